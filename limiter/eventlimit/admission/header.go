package admission

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/runtime/serializer/json"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/source"
)

// The server finds these two in any case.
var headerKeys = []string{"apiVersion", "kind"}

// NoKindError is what the server says of a document that has no kind.
var NoKindError = runtime.NewMissingKindErr(source.Elided).Error()

func (f format) headerLines() string { return "apiVersion: " + f.apiVersion + "\nkind: " + f.kind }

// explainHeader starts to explain why a decoder refused a text, with its syntax and
// its header. It returns the text as JSON if the rest is worth checking.
func (c Checker) explainHeader(t *source.Text, f format, decodeErr error) (asJSON []byte) {
	asJSON, err := source.ToJSON(t.Data)
	if err != nil {
		c.FailSyntax(t, err, safeMessage(decodeErr))
		return nil
	}
	root := t.Root()
	if yamlnode.IsNull(root) {
		c.emptyDocument(t, f)
		return nil
	}
	kind, version := yamlnode.FindAnyCase(root, "kind").Value, yamlnode.FindAnyCase(root, "apiVersion").Value
	found, err := kjson.DefaultMetaFactory.Interpret(asJSON)
	switch {
	case err != nil && !yamlnode.Is(root, yaml.MappingNode):
		c.notAMapping(root, f, safeMessage(err))
		return nil
	case err != nil:
		c.Fail(cmp.Or(version, kind, root), source.Problem{
			Rule:    RuleHeaderUnknown,
			Message: "apiVersion or kind is malformed" + c.StopsServer(),
			Server:  safeMessage(err),
			Fix:     "write them as:\n" + f.headerLines(),
		})
		return asJSON
	}

	var missing []string
	var server string
	if found.Version == "" {
		missing, server = append(missing, "apiVersion"), runtime.NewMissingVersionErr(source.Elided).Error()
	}
	if found.Kind == "" {
		missing, server = append(missing, "kind"), NoKindError
	}
	shownKind := source.IfHarmless(found.Kind, harmlessKind)
	shownVersion := source.IfHarmless(found.GroupVersion().String(), harmlessVersion)
	server = cmp.Or(server, fmt.Sprintf("no kind %q is registered for version %q", shownKind, shownVersion))
	if f.kind == admissionFormat.kind && yamlnode.Find(root, "imagePolicy", "podNodeSelectorPluginConfig").Key != nil {
		server = NoLimitsError // it takes the file for an older plugin's, and gives this one nothing
	}
	if missing != nil {
		c.Fail(root, source.Problem{
			Rule:    RuleHeaderMissing,
			Message: fmt.Sprintf("the %s has no %s", f.kind, strings.Join(missing, " and no ")) + c.StopsServer(),
			Server:  server,
			Fix:     "begin it with these two lines, at this indentation:\n" + f.headerLines(),
		})
	}
	if f.kind == admissionFormat.kind && c.NamedByFlag && IsConfiguration(root) && !IsAdmission(root) {
		c.Fail(cmp.Or(kind, root), source.Problem{
			Rule: RuleHeaderUnknown,
			Message: "--" + FileFlag + " names the plugin's bare Configuration, not an AdmissionConfiguration" +
				c.StopsServer(),
			Server: server,
			Fix: "have the flag name a file like this, with this file's path in it:\n" + f.headerLines() +
				"\nplugins:\n- {name: " + PluginName + ", path: PATH}",
		})
		return nil
	}
	if found.Kind != "" && found.Kind != f.kind {
		c.Fail(cmp.Or(kind, root), source.Problem{
			Rule:    RuleHeaderUnknown,
			Message: fmt.Sprintf("kind is %q", shownKind) + c.StopsServer(),
			Server:  server,
			Fix:     "set kind: " + f.kind,
		})
	}
	if c.NamedByFlag && !IsAdmissionFile(root) && c.Set.Failed() {
		return nil // the flag names quite another file, whose keys must not be printed
	}
	if scheme, _ := f.codec(); found.Version != "" && !scheme.Recognizes(found.GroupVersion().WithKind(f.kind)) {
		c.Fail(cmp.Or(version, root), source.Problem{
			Rule:    RuleHeaderUnknown,
			Message: fmt.Sprintf("apiVersion %q has no %s", shownVersion, f.kind) + c.StopsServer(),
			Server:  server,
			Fix:     "set apiVersion: " + f.apiVersion,
		})
	}
	return asJSON
}

func (c Checker) emptyDocument(t *source.Text, f format) {
	empty := source.Problem{
		Rule:    RuleHeaderMissing,
		Message: "the file is empty" + c.StopsServer(),
		Server:  NoKindError,
		Fix:     "write the " + f.kind + " here; ratelab plan --emit makes one",
	}
	if len(t.Documents) > 1 {
		empty.Message = "only a file's first document is read, and that is empty" + c.StopsServer()
		empty.Fix = "remove the extra --- above the " + f.kind
	}
	c.Fail(t.At(1, 1), empty)
}

func (c Checker) notAMapping(root *yaml.Node, f format, server string) {
	fix := "make it a mapping that begins:\n" + f.headerLines()
	if root.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		fix = "remove the | or >, so that the lines below are YAML and not a string"
	}
	c.Fail(root, source.Problem{
		Rule:    RuleWrongType,
		Message: fmt.Sprintf("the %s is %s", f.kind, Describe(root)) + c.StopsServer(),
		Server:  server,
		Fix:     fix,
	})
}

// Describe names what a node is without giving its value away.
func Describe(n *yaml.Node) string {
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

// failIfUnexplained reports the decoder's error when nothing more exact was found to say.
func (c Checker) failIfUnexplained(t *source.Text, f format, decodeErr error) {
	if !c.Set.Failed() {
		c.Fail(t.Root(), source.Problem{
			Rule:    RuleWrongType,
			Message: "this " + f.kind + " cannot be decoded" + c.StopsServer(),
			Server:  safeMessage(decodeErr),
			Fix:     "give each key once, with a value of the right type",
		})
	}
}
