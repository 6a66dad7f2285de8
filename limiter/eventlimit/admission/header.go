package config

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/runtime/serializer/json"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

// The server finds these two in any case.
var headerKeys = []string{"apiVersion", "kind"}

var noKindWords = runtime.NewMissingKindErr(elided).Error()

func (f format) headerLines() string { return "apiVersion: " + f.apiVersion + "\nkind: " + f.kind }

// refused starts to explain why a decoder refused a text, with its syntax and
// its header. It returns the text as JSON if the rest is worth checking.
func (c checker) refused(t *text, f format, verdict error) (asJSON []byte) {
	asJSON, err := toJSON(t.data)
	if err != nil {
		c.syntax(t, err, serverWords(verdict))
		return nil
	}
	root := t.root()
	if yamlnode.IsNull(root) {
		c.emptyDocument(t, f)
		return nil
	}
	kind, version := findAnyCase(root, "kind").value, findAnyCase(root, "apiVersion").value
	found, err := kjson.DefaultMetaFactory.Interpret(asJSON)
	switch {
	case err != nil && !is(root, yaml.MappingNode):
		c.notAMapping(root, f, serverWords(err))
		return nil
	case err != nil:
		c.fail(cmp.Or(version, kind, root), fault{ruleHeaderUnknown, "apiVersion or kind is malformed" + c.stops(),
			serverWords(err), "write them as:\n" + f.headerLines()})
		return asJSON
	}

	var missing []string
	var server string
	if found.Version == "" {
		missing, server = append(missing, "apiVersion"), runtime.NewMissingVersionErr(elided).Error()
	}
	if found.Kind == "" {
		missing, server = append(missing, "kind"), noKindWords
	}
	shownKind, shownVersion := shown(found.Kind, harmlessKind), shown(found.GroupVersion().String(), harmlessVersion)
	server = cmp.Or(server, fmt.Sprintf("no kind %q is registered for version %q", shownKind, shownVersion))
	if f.kind == admissionFormat.kind && find(root, "imagePolicy", "podNodeSelectorPluginConfig").key != nil {
		server = noLimitsWords(nil) // it takes the file for an older plugin's, and gives this one nothing
	}
	if missing != nil {
		c.fail(root, fault{ruleHeaderMissing,
			fmt.Sprintf("the %s has no %s"+c.stops(), f.kind, strings.Join(missing, " and no ")),
			server, "begin it with these two lines, at this indentation:\n" + f.headerLines()})
	}
	if f.kind == admissionFormat.kind && t.reader != nil && isConfiguration(root) && !isAdmission(root) {
		c.fail(cmp.Or(kind, root), fault{ruleHeaderUnknown,
			"--" + fileFlag + " names the plugin's bare Configuration, not an AdmissionConfiguration" +
				c.stops(), server,
			"have the flag name a file like this, with this file's path in it:\n" + f.headerLines() +
				"\nplugins:\n- {name: " + pluginName + ", path: PATH}"})
		return nil
	}
	if found.Kind != "" && found.Kind != f.kind {
		c.fail(cmp.Or(kind, root), fault{ruleHeaderUnknown, fmt.Sprintf("kind is %q", shownKind) + c.stops(),
			server, "set kind: " + f.kind})
	}
	if t.reader != nil && !isAdmissionFile(root) && c.set.failed() {
		return nil // the flag names quite another file, whose keys are none of our business
	}
	if scheme, _ := f.codec(); found.Version != "" && !scheme.Recognizes(found.GroupVersion().WithKind(f.kind)) {
		c.fail(cmp.Or(version, root), fault{ruleHeaderUnknown,
			fmt.Sprintf("apiVersion %q has no %s"+c.stops(), shownVersion, f.kind),
			server, "set apiVersion: " + f.apiVersion})
	}
	return asJSON
}

func (c checker) emptyDocument(t *text, f format) {
	empty := fault{ruleHeaderMissing, "the file is empty" + c.stops(),
		noKindWords, "write the " + f.kind + " here; ratelab plan --emit makes one"}
	if len(t.documents) > 1 {
		empty.message = "only a file's first document is read, and that is empty" + c.stops()
		empty.fix = "remove the extra --- above the " + f.kind
	}
	c.fail(t.at(1, 1), empty)
}

func (c checker) notAMapping(root *yaml.Node, f format, server string) {
	fix := "make it a mapping that begins:\n" + f.headerLines()
	if root.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		fix = "remove the | or >, so that the lines below are YAML and not a string"
	}
	c.fail(root, fault{ruleWrongType, fmt.Sprintf("the %s is %s"+c.stops(), f.kind, describe(root)), server, fix})
}

// describe names what a node is without giving its value away.
func describe(n *yaml.Node) string {
	switch n.ShortTag() {
	case "!!map":
		return "a mapping"
	case "!!seq":
		return "a list"
	case "!!int", "!!float":
		return "a number"
	case "!!bool":
		return "true or false"
	}
	return "a string"
}

// unexplained keeps the verdict when nothing more exact was found to say.
func (c checker) unexplained(t *text, f format, verdict error) {
	if !c.set.failed() {
		c.fail(t.root(), fault{ruleWrongType, "this " + f.kind + " cannot be decoded" + c.stops(),
			serverWords(verdict), "give each key once, with a value of the right type"})
	}
}
