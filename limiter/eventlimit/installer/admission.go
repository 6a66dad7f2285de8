package installer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	strictjson "sigs.k8s.io/json"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/source"
)

// An admissionFile is an AdmissionConfiguration, as kube-apiserver decodes it.
type admissionFile struct {
	File
	asJSON  []byte
	plugins []pluginEntry
	entry   int // the index of the EventRateLimit entry that counts, or -1
}

type pluginEntry struct {
	Name          string          `json:"name"`
	Path          string          `json:"path"`
	Configuration json.RawMessage `json:"configuration"`
}

func (p pluginEntry) isEventRateLimit() bool { return p.Name == admission.PluginName }

// isInline reports whether the entry has a configuration, which wins over a path.
func (p pluginEntry) isInline() bool {
	return p.Configuration != nil && string(p.Configuration) != "null"
}

// readAdmission returns nil for any other kind of file.
func readAdmission(f File) *admissionFile {
	asJSON, err := source.ToJSON(f.Data)
	if err != nil {
		return nil
	}
	var decoded struct {
		Kind    string
		Plugins []pluginEntry
	}
	if json.Unmarshal(asJSON, &decoded) != nil || decoded.Kind != "AdmissionConfiguration" {
		return nil
	}
	entry := slices.IndexFunc(decoded.Plugins, pluginEntry.isEventRateLimit)
	return &admissionFile{File: f, asJSON: asJSON, plugins: decoded.Plugins, entry: entry}
}

// others returns the entries of other plugins. A nil file has none.
func (a *admissionFile) others() []pluginEntry {
	if a == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.plugins), pluginEntry.isEventRateLimit)
}

// limits returns those that are written in the entry, if it has any.
func (a *admissionFile) limits() eventlimit.Policy {
	var configuration struct {
		Limits eventlimit.Policy `json:"limits"`
	}
	if a.entry < 0 ||
		strictjson.UnmarshalCaseSensitivePreserveInts(a.plugins[a.entry].Configuration, &configuration) != nil {
		return nil
	}
	return configuration.Limits
}

// withoutEntry returns everything else that the file says, for comparing.
func (a *admissionFile) withoutEntry() (map[string]any, error) {
	var all map[string]any
	decoder := json.NewDecoder(bytes.NewReader(a.asJSON))
	decoder.UseNumber()
	if err := decoder.Decode(&all); err != nil {
		return nil, err
	}
	plugins, _ := all["plugins"].([]any)
	if a.entry >= 0 && a.entry < len(plugins) {
		plugins = slices.Delete(plugins, a.entry, a.entry+1)
	}
	all["plugins"] = append([]any{}, plugins...) // an absent list and an empty one are alike
	return all, nil
}

// isCopy reports whether data has the limits, and otherwise says just what this file does.
func (a *admissionFile) isCopy(data []byte, limits eventlimit.Policy) bool {
	b := readAdmission(File{Data: data})
	if b == nil || a.entry >= 0 && b.entry != a.entry || !SameLimits(b.limits(), limits) {
		return false
	}
	before, errBefore := a.withoutEntry()
	after, errAfter := b.withoutEntry()
	return cmp.Or(errBefore, errAfter) == nil && reflect.DeepEqual(before, after)
}

// SameLimits reports whether two policies have the same effect. Their order has none.
func SameLimits(a, b eventlimit.Policy) bool {
	count := map[eventlimit.Limit]int{}
	for _, l := range a {
		l.CacheSize = l.Buckets()
		count[l]++
	}
	for _, l := range b {
		l.CacheSize = l.Buckets()
		count[l]--
		if count[l] < 0 {
			return false
		}
	}
	return len(a) == len(b)
}
