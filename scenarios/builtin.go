package scenarios

import (
	"embed"
	"path"
	"slices"
	"strings"
)

// Default is the scenario that runs when none is named.
const Default = "noisy-namespace"

//go:embed builtin/*.yaml
var builtins embed.FS

// Schema is the JSON Schema of the scenario format, for editors.
//
//go:embed schema.json
var Schema []byte

// Names lists the built-in scenarios, sorted.
func Names() []string {
	files, _ := builtins.ReadDir("builtin") // embedded, so it is there
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	slices.Sort(names)
	return names
}

// IsBuiltin reports whether a built-in scenario has the name.
func IsBuiltin(name string) bool { return slices.Contains(Names(), name) }

// Text returns a built-in scenario's file.
func Text(name string) ([]byte, error) { return builtins.ReadFile(path.Join("builtin", name+".yaml")) }

// Builtin returns a built-in scenario.
func Builtin(name string) (*Source, error) {
	text, err := Text(name)
	if err != nil {
		return nil, err
	}
	source, err := Parse(name, text)
	if err != nil {
		return nil, err
	}
	source.Builtin = true
	return source, nil
}

// An Entry describes a built-in scenario.
type Entry struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Params      map[string]float64 `json:"params"`
	Default     bool               `json:"default,omitempty"`
}

// Catalog describes every built-in scenario.
func Catalog() ([]Entry, error) {
	var entries []Entry
	for _, name := range Names() {
		source, err := Builtin(name)
		if err != nil {
			return nil, err
		}
		s, err := source.Resolve(nil)
		if err != nil {
			return nil, err
		}
		entries = append(entries, Entry{name, s.Description, s.Params, name == Default})
	}
	return entries, nil
}
