package installer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/seal"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// errLayout means that a way of editing does not suit how the file is written.
var errLayout = errors.New("the edit does not suit the file's layout")

// copyWith returns the file with other limits. It tries the edits that change
// the fewest bytes first, and takes the first whose result decodes as it should.
func (a *admissionFile) copyWith(limits eventlimit.Policy) ([]byte, error) {
	edits := []func(*editor, eventlimit.Policy) (string, error){a.editNumbers, a.replaceConfiguration, a.reencode}
	if a.entry < 0 {
		edits = append(edits[:0], addEntry, a.reencode)
	}
	original := yamlnode.UTF8(a.Data)
	for _, edit := range edits {
		e, err := newEditor(seal.Remove(original))
		if err != nil {
			break
		}
		text, err := edit(e, limits)
		if err != nil {
			continue
		}
		if !looksLikeJSON(original) { // JSON has no comments
			text = seal.Add(text)
		}
		data, err := encodingOf(a.Data).NewEncoder().Bytes([]byte(text))
		if err == nil && a.isCopy(data, limits) {
			return data, nil
		}
	}
	return nil, fmt.Errorf("cannot copy %s and be sure that only its limits change, so nothing was written\n"+
		"  fix: run this without --emit, and paste the entry that the report shows into the file",
		words.Printable(a.Name))
}

// addEntry puts the entry after those of the other plugins.
func addEntry(e *editor, limits eventlimit.Policy) (string, error) {
	entries := sequenceOf(entryNode(limits))
	switch i := yamlnode.WrittenIndex(e.root, "plugins"); {
	case i < 0:
		return e.extend(e.root, mappingOf(word("plugins"), entries)), nil
	case len(e.root.Content[i+1].Content) == 0:
		return e.replacePair(e.root, i, mappingOf(word("plugins"), entries)), nil
	default:
		return e.extend(e.root.Content[i+1], entries), nil
	}
}

// entryIn returns the entry's node, or nil if the list of plugins is written elsewhere.
func (a *admissionFile) entryIn(e *editor) *yaml.Node {
	if plugins := yamlnode.WrittenValue(e.root, "plugins"); plugins != nil && a.entry < len(plugins.Content) {
		return plugins.Content[a.entry]
	}
	return nil
}

// editNumbers changes the limits where they stand, and appends the new ones.
// It makes one change at a time, since each moves what follows and may reach an alias.
func (a *admissionFile) editNumbers(e *editor, limits eventlimit.Policy) (string, error) {
	const changesPerLimit = 3 // qps, burst and cacheSize
	for range changesPerLimit*len(limits) + 1 {
		list := yamlnode.WrittenValue(yamlnode.WrittenValue(a.entryIn(e), "configuration"), "limits")
		if list == nil || len(list.Content) == 0 {
			break
		}
		text, err := nextChange(e, list, limits)
		if err != nil || text == e.text {
			return text, err
		}
		e, err = newEditor(text)
		if err != nil {
			return "", err
		}
	}
	return "", errLayout
}

// nextChange brings a list one change nearer to the limits. With none to make, it returns the same text.
func nextChange(e *editor, list *yaml.Node, limits eventlimit.Policy) (string, error) {
	unmatched := slices.Clone(limits)
	for _, item := range list.Content {
		var old struct {
			Type       eventlimit.Type
			QPS, Burst int32
			CacheSize  int32 `yaml:"cacheSize"`
		}
		if err := item.Decode(&old); err != nil {
			return "", err
		}
		i := slices.IndexFunc(unmatched, func(l eventlimit.Limit) bool { return l.Type == old.Type })
		if i < 0 {
			return "", errLayout
		}
		want := unmatched[i]
		unmatched = slices.Delete(unmatched, i, i+1)
		switch {
		case old.QPS != want.QPS:
			return setNumber(e, item, "qps", want.QPS)
		case old.Burst != want.Burst:
			return setNumber(e, item, "burst", want.Burst)
		case eventlimit.Limit{Type: old.Type, CacheSize: old.CacheSize}.Buckets() != want.Buckets():
			return setNumber(e, item, "cacheSize", want.Buckets())
		}
	}
	if len(unmatched) == 0 {
		return e.text, nil
	}
	added := limitNode(unmatched[0])
	added.Style = list.Content[len(list.Content)-1].Style & yaml.FlowStyle
	return e.extend(list, sequenceOf(added)), nil
}

func setNumber(e *editor, limit *yaml.Node, key string, n int32) (string, error) {
	if value := yamlnode.WrittenValue(limit, key); value != nil {
		return e.setScalar(value, number(n).Value)
	}
	// The server does not let a key override one that << brings in.
	if limit.Kind != yaml.MappingNode || yamlnode.WrittenIndex(limit, "<<") >= 0 {
		return "", errLayout
	}
	return e.extend(limit, mappingOf(word(key), number(n))), nil
}

// replaceConfiguration writes the entry's configuration anew, in place of the old one or of a path.
func (a *admissionFile) replaceConfiguration(e *editor, limits eventlimit.Policy) (string, error) {
	entry := a.entryIn(e)
	if yamlnode.WrittenIndex(entry, "configuration") >= 0 && yamlnode.WrittenIndex(entry, "path") >= 0 {
		return "", errLayout // replacing one would leave a path that is never read
	}
	for _, key := range []string{"configuration", "path"} {
		if i := yamlnode.WrittenIndex(entry, key); i >= 0 {
			return e.replacePair(entry, i, mappingOf(word("configuration"), configurationNode(limits))), nil
		}
	}
	return "", errLayout
}

// reencode writes the whole document anew, which keeps its order and comments but not its spacing.
// Aliases of anything in the old entry are written out, so that other plugins keep their values.
func (a *admissionFile) reencode(e *editor, limits eventlimit.Policy) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(e.text), &document); err != nil {
		return "", err
	}
	plugins := yamlnode.WrittenValue(document.Content[0], "plugins")
	if plugins == nil || a.entry >= len(plugins.Content) {
		return "", errLayout
	}
	entry := entryNode(limits)
	if a.entry < 0 {
		plugins.Content = append(plugins.Content, entry)
	} else {
		removed := map[*yaml.Node]bool{}
		for n := range yamlnode.WrittenNodes(plugins.Content[a.entry]) {
			removed[n], n.Anchor = true, ""
			entry.HeadComment = joinLines(entry.HeadComment, n.HeadComment, n.LineComment, n.FootComment)
			n.HeadComment, n.LineComment, n.FootComment = "", "", ""
		}
		plugins.Content[a.entry] = entry
		for n := range yamlnode.WrittenNodes(&document) {
			if removed[n.Alias] {
				comment := n.LineComment
				*n = *n.Alias
				n.LineComment = comment
			}
		}
	}
	text, err := encode(&document)
	from := e.start(e.root)
	return e.splice(0, from+documentEnd.FindStringIndex(e.text[from:])[0], text, ""), err
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
