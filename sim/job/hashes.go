package job

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/ratelab/ratelab/scenarios"
)

// An Input is a file that was read.
type Input struct {
	Name   string
	SHA256 string
}

// Hashes lists the job's inputs. Each hash is of the bytes that were read,
// whatever has become of the file since. Traces need Options.HashInputs.
func (j *Job) Hashes() ([]Input, error) {
	var inputs []Input
	add := func(name string, text []byte) {
		sum := sha256.Sum256(text)
		if input := hashedInput(name, sum[:]); !slices.Contains(inputs, input) {
			inputs = append(inputs, input)
		}
	}
	if j.Builtin {
		text, err := scenarios.Text(j.Name())
		if err != nil {
			return nil, err
		}
		add(j.Name()+" (built in)", text)
	} else if j.source != nil {
		add(j.Name(), j.sourceText)
	}
	for _, c := range j.Configs {
		for _, file := range c.Files {
			add(file, c.Contents[file])
		}
	}
	return append(inputs, j.hashes...), nil
}

func hashedInput(name string, sum []byte) Input {
	return Input{Name: name, SHA256: hex.EncodeToString(sum)}
}
