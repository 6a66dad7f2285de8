package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	forms "github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/limiter/kuadrant"
)

// A Form is a way to write EventRateLimit's limits out, and the value of --as.
type Form = forms.Form

// Forms lists them.
var Forms = forms.Forms

// Emit writes a policy as a new file. The form is for EventRateLimit's limits alone.
func Emit(form Form, policy limiter.Policy) ([]byte, error) {
	return EmitTo(forms.Target{Form: form}, policy)
}

// EmitTo is Emit for a target that may have an admission file to copy.
func EmitTo(target forms.Target, policy limiter.Policy) ([]byte, error) {
	switch policy := policy.(type) {
	case eventlimit.Policy:
		data, err := target.Write(policy)
		if err == nil && target.Original() != "" {
			err = checkLoadsBack(data, policy)
		}
		return data, err
	case *kuadrant.Policies:
		body, err := policy.YAML()
		return []byte(forms.Seal(string(body))), err
	}
	return nil, errors.New("there are no limits to write")
}

// checkLoadsBack reads a copy with the server's own decoders.
func checkLoadsBack(data []byte, want eventlimit.Policy) error {
	loaded, err := Load(Stdin, "", bytes.NewReader(data))
	if err == nil {
		if got, _ := loaded.Policy.(eventlimit.Policy); forms.SameLimits(got, want) {
			return nil
		}
	}
	return errors.New("the copy would not give a server the planned limits, so nothing was written\n" +
		"  fix: run this without --emit, and paste the entry that the report shows into the file")
}

// CheckReplaceable returns an error if writing to a path would destroy
// anything but what Emit wrote.
func CheckReplaceable(path string) error {
	info, err := os.Stat(path)
	if path == Stdin || errors.Is(err, fs.ErrNotExist) || err == nil && (!info.Mode().IsRegular() || info.Size() == 0) {
		return nil
	}
	data, err := readNamed(path)
	if _, tooLarge := errors.AsType[diag.List](err); err != nil && !tooLarge {
		return err
	}
	if !forms.Sealed(data) {
		return fmt.Errorf("%s was not written by ratelab, or has been edited since, so it is left alone; emit to a new file and merge the limits in",
			words.Printable(path))
	}
	return nil
}
