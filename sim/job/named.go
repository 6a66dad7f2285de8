package job

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim/trace"
)

// CheckOutputs refuses outputs that could not be written, or that would replace a file that the job reads or names.
func (j *Job) CheckOutputs(outputs ...output.File) error {
	j.outputs = outputs
	return output.Check(outputs, j.namedFiles)
}

// CheckOutputs is Job.CheckOutputs for other inputs, such as kubeconfigs. It also protects the files that they name.
func CheckOutputs(inputs []string, outputs ...output.File) error {
	return output.Check(outputs, func() []string {
		var named fileSet
		for _, input := range inputs {
			named.addFile(input)
		}
		return named.paths
	})
}

// namedFiles returns the files that the job reads, and those that its inputs only name:
// another admission plugin's config, or a scenario's own config and trace when flags replace them.
func (j *Job) namedFiles() []string {
	var named fileSet
	for _, c := range j.Configs {
		named.addConfig(c)
	}
	if j.source != nil {
		named.addScenario(j.Scenario)
		if defaults, err := j.source.Resolve(nil); err == nil { // --set may have changed a file's name
			named.addScenario(defaults)
		}
	}
	return slices.Concat(j.Inputs, named.paths)
}

// fileKeys are the keys whose values name files, in admission configs and in kubeconfigs.
var fileKeys = []string{
	"path", "kubeConfigFile",
	"certificate-authority", "client-certificate", "client-key", "tokenFile",
	"idp-certificate-authority", "command", "args",
}

// A fileSet gathers files, and the files that they name in turn. It takes no notice of mistakes
// in them, because a config that cannot be loaded is still the user's work.
type fileSet struct {
	paths    []string
	searched []fs.FileInfo
}

func (s *fileSet) addScenario(scenario *scenarios.Scenario) {
	if scenario.Trace != nil {
		for _, arg := range scenario.Trace.Files {
			files, _ := trace.Files([]string{arg}) // one that is missing cannot be replaced
			s.paths = append(s.paths, files...)
		}
	}
	node, folder := scenario.ConfigSource()
	if node == nil {
		return
	}
	if node.Kind == yaml.ScalarNode {
		s.addConfigArgument(node.Value, folder)
	} else {
		s.search(node, folder)
	}
	if own, err := scenario.Config(); err == nil {
		s.addConfig(own)
	}
}

// addConfigArgument tries every reading of "a,b#2", since a file's name may hold either mark.
func (s *fileSet) addConfigArgument(arg, folder string) {
	names := []string{arg}
	if choice := strings.LastIndex(arg, "#"); choice >= 0 {
		names = append(names, arg[:choice])
	}
	for _, name := range names {
		s.addName(name, folder)
		for part := range strings.SplitSeq(name, ",") {
			s.addName(strings.TrimSpace(part), folder)
		}
	}
}

func (s *fileSet) addConfig(c *config.Config) {
	for _, file := range c.Files {
		s.paths = append(s.paths, file)
		s.searchText(c.Contents[file], filepath.Dir(file))
	}
}

// addName takes a name as it is written in a file. An absolute one may be a path
// on a node, in which case a file of that name in the folder stands in for it.
func (s *fileSet) addName(name, folder string) {
	if !filepath.IsAbs(name) {
		s.addFile(filepath.Join(folder, name))
	} else if _, err := os.Stat(name); err == nil {
		s.addFile(name)
	} else {
		s.addFile(filepath.Join(folder, filepath.Base(name)))
	}
}

func (s *fileSet) addFile(path string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	if slices.ContainsFunc(s.searched, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return
	}
	s.paths, s.searched = append(s.paths, path), append(s.searched, info)
	if text, err := config.ReadFile(path, nil); err == nil {
		s.searchText(text, filepath.Dir(path))
	}
}

func (s *fileSet) searchText(text []byte, folder string) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return
		}
		s.search(&document, folder)
	}
}

func (s *fileSet) search(node *yaml.Node, folder string) {
	for i, child := range node.Content {
		s.search(child, folder)
		if node.Kind != yaml.MappingNode || i%2 == 0 || !slices.Contains(fileKeys, node.Content[i-1].Value) {
			continue
		}
		value := yamlnode.Unalias(child)
		s.addName(value.Value, folder)
		for _, element := range value.Content {
			s.addName(element.Value, folder)
		}
	}
}
