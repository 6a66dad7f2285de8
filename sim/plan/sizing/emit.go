package sizing

import (
	"errors"
	"fmt"
	"io"

	"github.com/ratelab/ratelab/internal/seal"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/config"
)

// Emit writes a config. It replaces only a file that a plan wrote and nobody has edited.
func Emit(path string, stdout io.Writer, write func(io.Writer) error) error {
	// The file may have appeared while the plan was made.
	if err := CheckReplaceable(path); err != nil {
		return err
	}
	return output.Write(path, stdout, write)
}

// CheckReplaceable returns an error for a path that Emit would leave alone.
func CheckReplaceable(path string) error {
	if !output.Replaces(path) {
		return nil
	}
	data, err := config.ReadFile(path, nil)
	if _, tooLarge := errors.AsType[diag.List](err); err != nil && !tooLarge {
		return err
	}
	if !seal.Intact(data) {
		return fmt.Errorf("%s was not written by ratelab, or has been edited since, so it is left alone; "+
			"emit to a new file and merge the limits in", words.Printable(path))
	}
	return nil
}
