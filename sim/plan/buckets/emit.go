package job

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/limiter/kuadrant"
)

// An Emitter writes a plan out so that it can take the place of the job's current config.
type Emitter struct {
	target     installer.Target
	isKuadrant bool
}

// Emitter returns an error if the form does not suit the current config.
func (j *Job) Emitter(form config.Form) (*Emitter, error) {
	if len(j.given) > 1 {
		return nil, errors.New("a plan is held against one --config, the current one; `ratelab run` compares several")
	}
	if len(j.Configs) == 1 {
		switch _, isEventLimit := j.Configs[0].Policy.(eventlimit.Policy); {
		case !isEventLimit && form != "":
			return nil, fmt.Errorf("--as %s is a form of EventRateLimit's limits; "+
				"leave it out to get Kuadrant's policies", form)
		case !isEventLimit:
			return &Emitter{isKuadrant: true}, nil
		}
	}
	target, err := installer.NewTarget(form, j.configFiles())
	return &Emitter{target: target}, err
}

// CheckForm returns Emitter's error before any trace is read. It leaves a job
// that reads a pipe to Emitter, since a pipe can be read only once.
func CheckForm(o Options, form config.Form) error {
	isPipe := func(name string) bool {
		info, err := os.Stat(name)
		return name == Stdio || err == nil && !info.Mode().IsRegular() && !info.IsDir()
	}
	names := slices.Concat(o.Traffic, strings.FieldsFunc(strings.Join(o.Configs, ","), func(r rune) bool {
		return r == ',' || r == '#'
	}))
	if form == "" || slices.ContainsFunc(names, isPipe) {
		return nil
	}
	j, err := Open(o)
	if err == nil {
		_, err = j.Emitter(form)
	}
	return err
}

// configFiles returns the files of the current config.
func (j *Job) configFiles() (files []installer.File) {
	for _, c := range j.given {
		for _, name := range c.Files {
			files = append(files, installer.File{Name: name, Data: c.Contents[name]})
		}
	}
	// An admission file that is written out in the scenario counts, if it has anything else to lose.
	if own, _ := j.Scenario.ConfigSource(); files == nil && own != nil {
		block := *own
		block.Style = 0 // a server takes a file that starts with { for JSON
		if data, err := yaml.Marshal(&block); err == nil && installer.LosesPlugins(data, nil) {
			files = append(files, installer.File{Name: j.Scenario.File, Data: data})
		}
	}
	return files
}

// Preview returns what a report may show of the config.
func (e *Emitter) Preview(policy limiter.Policy) (string, error) {
	if limits, is := policy.(eventlimit.Policy); is {
		return e.target.Preview(limits), nil
	}
	if policies, is := policy.(*kuadrant.Policies); is && policies.HoldsCredentials() {
		// With pseudonyms in it, a policy that was copied from the report would not work.
		return "# The policies are not shown, because a credential is written in one. --emit FILE writes them.\n", nil
	}
	data, err := config.EmitTo(e.target, policy)
	return string(data), err
}

// Write writes the config to an output that has been checked.
func (e *Emitter) Write(path string, stdout io.Writer, policy limiter.Policy) error {
	data, err := config.EmitTo(e.target, policy)
	if err != nil {
		return err
	}
	if err := checkKeepsPlugins(path, data); err != nil {
		return err
	}
	return WriteFile(path, stdout, func(w io.Writer) error {
		if file, is := w.(*os.File); is && e.target.Original() != "" && !WritesStdout(path) {
			if err := restrictLike(file, e.target.Original()); err != nil {
				return err
			}
		}
		_, err := w.Write(data)
		return err
	})
}

// checkKeepsPlugins protects an earlier copy, which may by now be the only file with its other plugins' settings.
func checkKeepsPlugins(path string, replacement []byte) error {
	if info := statOutput(path); info == nil || !info.Mode().IsRegular() || WritesStdout(path) {
		return nil
	}
	old, err := config.ReadFile(path, nil)
	if err == nil && installer.LosesPlugins(old, replacement) {
		return fmt.Errorf("%s has settings of other plugins that the new file lacks, so it is left alone\n"+
			"  fix: emit to a new file; to keep those settings, also pass it as --config", words.Printable(path))
	}
	return err
}

// restrictLike makes a new file no more readable than its original. Their groups
// may differ, so it is its owner's alone unless everyone can read the original.
func restrictLike(file *os.File, original string) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	allowed := fs.FileMode(0o600)
	if source, err := os.Stat(original); err == nil && original != Stdio && source.Mode().IsRegular() {
		if allowed = source.Mode().Perm(); allowed&0o044 != 0o044 {
			allowed &= 0o600
		}
	}
	return file.Chmod(info.Mode().Perm() & allowed)
}

// Rollout returns the steps for a config that was written to path, which is "" if
// the report shows it. It is nil for Kuadrant's policies, which are only applied.
func (e *Emitter) Rollout(path string) *installer.Rollout {
	if e.isKuadrant {
		return nil
	}
	if path != "" && WritesStdout(path) {
		path = Stdio
	}
	rollout := e.target.Rollout(path)
	return &rollout
}
