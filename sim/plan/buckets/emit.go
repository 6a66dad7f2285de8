package buckets

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// ConfigFiles returns the files of the current config.
func ConfigFiles(j *job.Job) (files []installer.File) {
	for _, c := range j.Given {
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

// Emit writes the limits to a file that has been checked.
func Emit(target installer.Target, limits eventlimit.Policy, path string, stdout io.Writer) error {
	data, err := configText(target, limits)
	if err != nil {
		return err
	}
	if err := checkKeepsPlugins(path, data); err != nil {
		return err
	}
	return sizing.Emit(path, stdout, func(w io.Writer) error {
		if file, isFile := w.(*os.File); isFile && target.Original() != "" && !output.WritesStdout(path) {
			if err := restrictLike(file, target.Original()); err != nil {
				return err
			}
		}
		_, err := w.Write(data)
		return err
	})
}

// configText reads a copy of the user's file back with the server's own decoders before it returns it.
func configText(target installer.Target, limits eventlimit.Policy) ([]byte, error) {
	data, err := target.Write(limits)
	if err != nil || target.Original() == "" {
		return data, err
	}
	loaded, err := config.Load(config.Stdin, "", bytes.NewReader(data))
	if err == nil {
		if got, _ := loaded.Policy.(eventlimit.Policy); installer.SameLimits(got, limits) {
			return data, nil
		}
	}
	return nil, errors.New("the copy would not give a server the planned limits, so nothing was written\n" +
		"  fix: run this without --emit, and paste the entry that the report shows into the file")
}

// checkKeepsPlugins protects an earlier copy, which may by now be the only file with its other plugins' settings.
func checkKeepsPlugins(path string, replacement []byte) error {
	if !output.Replaces(path) {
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
	if source, err := os.Stat(original); err == nil && original != job.Stdio && source.Mode().IsRegular() {
		allowed = source.Mode().Perm()
		if allowed&0o044 != 0o044 {
			allowed &= 0o600
		}
	}
	return file.Chmod(info.Mode().Perm() & allowed)
}
