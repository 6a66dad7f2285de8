package admission

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/source"
)

// FirstEntry returns the entry that counts, if there is one, and warns of the others.
func (c Checker) FirstEntry(list *yaml.Node) *yaml.Node {
	entries := yamlnode.Items(list)
	used := slices.IndexFunc(entries, IsPluginEntry)
	if used < 0 {
		return nil
	}
	for i, entry := range entries {
		if i != used && ResemblesPluginEntry(entry) {
			c.Warn(entry, source.Problem{
				Rule: RulePluginTwice,
				Message: fmt.Sprintf("this entry is ignored: only the first one named %s counts, on line %d",
					PluginName, entries[used].Line),
				Fix: "move its limits into that entry's list, and remove it",
			})
		}
	}
	return entries[used]
}

// PluginAbsent reports a list of plugins that has no entry for this one.
func (c Checker) PluginAbsent(at, list *yaml.Node) {
	f := source.Problem{
		Rule:    RulePluginAbsent,
		Message: "there is no entry named " + PluginName + ", so an API server with the plugin on will not start",
		Server:  NoLimitsError,
		Fix:     "add an entry with name: " + PluginName + " and its configuration; ratelab plan --emit writes one",
	}
	if i := slices.IndexFunc(yamlnode.Items(list), ResemblesPluginEntry); i >= 0 {
		at = yamlnode.FindAnyCase(yamlnode.Items(list)[i], "name").Value
		f.Fix = "write name: " + PluginName + ", in exactly this case"
	}
	c.Fail(at, f)
}

// An Entry is the plugin's entry in a list of plugins.
type Entry struct {
	Node   *yaml.Node
	Inline *source.Text // its configuration, if it has one
	Path   string       // the file that it names, if it names one
}

// EntryIn returns the entry that the server uses among the Plugins of a text, or reports that there is none.
func (c Checker) EntryIn(t *source.Text, plugins []Plugin) (entry Entry, found bool) {
	list := yamlnode.Find(t.Root(), "plugins")
	entry.Node = cmp.Or(c.FirstEntry(list.Value), t.Root())
	i := slices.IndexFunc(plugins, func(p Plugin) bool { return p.Name == PluginName })
	if i < 0 {
		c.PluginAbsent(cmp.Or(list.Key, t.Root()), list.Value)
		if !yamlnode.Contains(t.Root(), IsForPlugin) {
			c.Set.MissingLimitsRule = RulePluginAbsent
		}
		return entry, false
	}
	entry.Path = plugins[i].Path
	if raw := plugins[i].Configuration; raw != nil {
		at := cmp.Or(yamlnode.Get(entry.Node, "configuration"), entry.Node)
		entry.Inline = source.DecodedText(t.File, at, raw.Raw)
	}
	return entry, true
}
