package kuadrant

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/dustin/go-humanize/english"
	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/limiter"
)

// An Outcome is what an expression gave: isFalse or isTrue for a predicate,
// one more than the index of its text for a counter, or a failure.
type Outcome int32

const (
	unevaluated Outcome = iota
	False
	True
)

func failure(cause int32) Outcome { return Outcome(-1 - cause) }
func (o Outcome) Failed() bool    { return o < 0 }
func (o Outcome) Cause() int32    { return int32(-1 - o) }

// An Evaluator runs one expression, once for each combination of the values that it reads.
type Evaluator struct {
	*Expression
	inputs   []input
	classes  []int32         // by sender
	outcomes Sparse[Outcome] // by class, plus one
	texts    interner        // a counter's values
	verbatim bool            // its value is its one input's text
	causes   *interner
	Err      error // why no answer can be trusted
	secrets  secretUse
	kept     *int // the bytes of text that all counters have made
}

// An input is one attribute of the traffic, and where the expression finds it.
type input struct {
	name   string
	column limiter.Column
	path   []string
	use    use
}

func newEvaluator(e *Expression, t *Table, causes *interner, kept *int) *Evaluator {
	v := &Evaluator{Expression: e, causes: causes, kept: kept}
	v.secrets.saved = t.Senders.Saved
	var names []string
	for _, name := range t.names {
		in := input{name: name}
		for _, r := range e.References {
			path, ok := r.locate(name)
			if !ok {
				continue
			}
			if in.path == nil || r.Name() == name {
				in.path = path
			}
			if r.Name() == name && (r.use == asNumber || r.use == asBool) {
				in.use = r.use
			}
		}
		if in.path == nil {
			continue
		}
		if !in.untyped() {
			in.use = fixedUses[name]
		}
		in.column = t.Column(name)
		v.inputs, names = append(v.inputs, in), append(names, name)
	}
	v.classes = t.Classes(names)
	if e.isAttribute && !e.predicate && len(v.inputs) == 1 && v.inputs[0].name == e.References[0].Name() && v.inputs[0].use == asText {
		v.verbatim, v.texts.texts = true, v.inputs[0].column.Values
	}
	return v
}

// real returns a sender's value as the gateway sees it, credentials and all.
func (in *input) real(sender int32) (text string, set bool) {
	if id := in.column.IDs[sender]; id != limiter.Unset {
		return in.column.Values[id], true
	}
	return "", false
}

// untyped reports whether the attribute may be of any type, as all that an AuthPolicy exports may.
func (in *input) untyped() bool { return in.path[0] == "auth" }

// holdsJSON reports whether a text stands for a list or a map.
func (in *input) holdsJSON(text string) bool {
	return (strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")) && (in.untyped() || in.name+"." == HeaderPrefix) && json.Valid([]byte(text))
}

func (v *Evaluator) Outcome(sender int32) Outcome {
	known := v.outcomes.At(v.classes[sender] + 1)
	if *known == unevaluated {
		*known = v.evaluate(sender)
	}
	return *known
}

// text returns the value that a counter's outcome stands for.
func (v *Evaluator) text(o Outcome) string { return v.texts.texts[o-1] }

func (v *Evaluator) evaluate(sender int32) Outcome {
	if v.verbatim {
		in := &v.inputs[0]
		if text, set := in.real(sender); set && !in.holdsJSON(text) {
			return Outcome(in.column.IDs[sender] + 1)
		}
	}
	variables := v.variables(sender, nil)
	value, err := v.run(variables)
	v.checkSecrets(sender, value)
	if truth, ok := value.(types.Bool); ok && v.predicate {
		return map[types.Bool]Outcome{false: False, true: True}[truth]
	}
	if text, ok := counterText(value); ok && !v.predicate {
		return Outcome(v.numberValue(text) + 1)
	}
	return failure(v.causes.id(v.explain(variables, err == nil)))
}

func counterText(value ref.Val) (string, bool) {
	text, ok := toString(value).(types.String)
	return string(text), ok
}

// variables builds what the gateway would hand to CEL, which takes nested maps of anything.
// Each value passes through change first, unless that is nil.
func (v *Evaluator) variables(sender int32, change func(*input, string) string) map[string]any {
	root := map[string]any{}
	for i := range v.inputs {
		in := &v.inputs[i]
		if text, set := in.real(sender); set {
			if change != nil {
				text = change(in, text)
			}
			put(root, in.path, v.typed(in, text))
		}
	}
	for _, r := range v.References {
		if r.failsIfAbsent() {
			put(root, r.alwaysPresent(), map[string]any{})
		} else {
			put(root, r.Path[:r.dotted], types.NullValue)
		}
	}
	return root
}

// put sets a path unless something is there, or in its way.
func put(node map[string]any, path []string, value any) {
	existing, taken := node[path[0]]
	switch {
	case !taken && len(path) == 1:
		node[path[0]] = value
		return
	case !taken:
		existing = map[string]any{}
		node[path[0]] = existing
	}
	if child, ok := existing.(map[string]any); ok && len(path) > 1 {
		put(child, path[1:], value)
	}
}

func lookUp(node any, path []string) any {
	for _, key := range path {
		parent, _ := node.(map[string]any)
		node = parent[key]
	}
	return node
}

func (v *Evaluator) typed(in *input, text string) any {
	switch {
	case in.holdsJSON(text):
		return fromJSON(gjson.Parse(text))
	case in.use == asText:
		return text
	case in.use == asBool && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
		return strings.EqualFold(text, "true")
	case in.use == asNumber && gjson.Valid(text) && gjson.Parse(text).Type == gjson.Number:
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil && !in.untyped() {
			return whole
		}
		return fromJSON(gjson.Parse(text))
	case !in.untyped():
		want := map[use]string{asNumber: "a number", asBool: "true or false"}[in.use]
		v.Err = fmt.Errorf("the traffic has a %s that is not %s, as it always is on a gateway\n  fix: correct it, or leave it unset", in.name, want)
	}
	return text
}

// fromJSON makes every number a double, as the protobuf Struct in which an AuthPolicy exports it does.
func fromJSON(value gjson.Result) any {
	switch {
	case value.IsArray():
		list := []any{}
		for _, element := range value.Array() {
			list = append(list, fromJSON(element))
		}
		return list
	case value.IsObject():
		object := map[string]any{}
		for key, element := range value.Map() {
			object[key] = fromJSON(element)
		}
		return object
	case value.Type == gjson.Null:
		return types.NullValue
	}
	return value.Value()
}

// explain says why the expression failed. It names attributes and never their values, which may be secrets.
func (v *Evaluator) explain(variables map[string]any, wrongType bool) string {
	var missing, notLists []string
	for _, r := range v.References {
		path := r.Path
		if r.use == asPresence {
			path = path[:len(path)-1]
		}
		value := lookUp(variables, path)
		_, text := value.(string)
		switch name := strings.Join(path, "."); {
		case slices.Contains(missing, name):
		case value == nil || value == types.NullValue:
			missing = append(missing, name)
		case text && r.use == asList:
			notLists = append(notLists, name)
		}
	}
	switch {
	case v.Invalid != "":
		return fmt.Sprintf("`%s` cannot be evaluated: %s", v, v.Invalid)
	case v.MissingFunction != "" && len(missing) == 0:
		return fmt.Sprintf("`%s` cannot be evaluated: %s", v, v.lackedFunction())
	case len(missing) > 0:
		return english.WordSeries(missing, "and") + " " + english.PluralWord(len(missing), "is", "are") + " missing"
	case len(notLists) > 0:
		return fmt.Sprintf(`%s is text where the expression needs a list (if the gateway gets a list, write it in the traffic as ["a","b"])`, notLists[0])
	case wrongType && v.predicate:
		return fmt.Sprintf("`%s` is neither true nor false", v)
	case wrongType:
		return fmt.Sprintf("the counter `%s` is neither text nor a number", v)
	}
	return fmt.Sprintf("`%s` cannot be evaluated on their values", v)
}
