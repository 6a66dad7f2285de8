package expr

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/numbering"
	"github.com/ratelab/ratelab/limiter/kuadrant/rustcel"
)

// An Outcome is what an expression gave: False or True for a predicate,
// one more than the index of its text for a counter, or a failure.
type Outcome int32

// The outcomes of a predicate that does not fail.
const (
	unevaluated Outcome = iota
	False
	True
)

func failure(cause int32) Outcome { return Outcome(-1 - cause) }

// Failed reports whether the expression gave an error, or a value of the wrong type.
func (o Outcome) Failed() bool { return o < 0 }

// Cause returns why it failed, as an ID in Table.Causes.
func (o Outcome) Cause() int32 { return int32(-1 - o) }

// An Evaluator runs one expression, once for each combination of the values that it reads.
type Evaluator struct {
	*Expression
	inputs   []input
	classes  []int32                   // by sender
	outcomes numbering.Sparse[Outcome] // by class, plus one
	texts    intern.Table              // a counter's values
	verbatim bool                      // its value is its one input's text
	table    *Table
	Err      error // why no answer can be trusted
	secrets  secretUse

	bodyFields []string // the attributes that it reads with requestBodyJSON
	// GaveNullOrBool is set once a counter has failed by giving one of those.
	GaveNullOrBool bool
}

// An input is one attribute of the traffic, and where the expression finds it.
type input struct {
	name   string
	column limiter.Column
	path   []string
	use    use
}

// NewEvaluator finds the columns that an expression reads.
func NewEvaluator(e *Expression, t *Table) *Evaluator {
	v := &Evaluator{Expression: e, table: t}
	v.secrets.saved = t.Senders.Saved
	for _, r := range e.References {
		if r.BodyPointer != "" {
			v.bodyFields = append(v.bodyFields, r.Name())
		}
	}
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
	if e.isAttribute && e.role == Counter && len(v.inputs) == 1 && v.inputs[0].name == e.References[0].Name() &&
		v.inputs[0].use == asText {
		v.verbatim = true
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
	return (in.untyped() || in.name+"." == HeaderPrefix) && isContainer(text)
}

func isContainer(text string) bool {
	return (strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")) && json.Valid([]byte(text))
}

// Outcome returns what the expression gives for a sender.
func (v *Evaluator) Outcome(sender int32) Outcome {
	known := v.outcomes.At(v.classes[sender] + 1)
	if *known == unevaluated {
		*known = v.evaluate(sender)
	}
	return *known
}

// text returns the value that a counter's outcome stands for.
func (v *Evaluator) text(o Outcome) string {
	if v.verbatim {
		return v.inputs[0].column.Values[o-1]
	}
	return v.texts.Text(int32(o - 1))
}

func (v *Evaluator) evaluate(sender int32) Outcome {
	if v.verbatim {
		in := &v.inputs[0]
		if text, set := in.real(sender); set && !in.holdsJSON(text) {
			return Outcome(in.column.IDs[sender] + 1)
		}
	}
	variables := v.variables(sender, nil)
	if v.LacksBodyField(sender) {
		return failure(v.table.Causes.ID(v.explain(variables, false)))
	}
	value, err := v.run(variables)
	v.checkSecrets(sender, value)
	if truth, ok := value.(types.Bool); ok && v.role != Counter {
		if truth {
			return True
		}
		return False
	}
	if text, ok := counterText(value); ok && v.role == Counter {
		return Outcome(v.numberValue(text) + 1)
	}
	if v.role == Counter && err == nil && (value == types.NullValue || value.Type() == types.BoolType) {
		v.GaveNullOrBool = true
	}
	return failure(v.table.Causes.ID(v.explain(variables, err == nil)))
}

func counterText(value ref.Val) (string, bool) {
	text, ok := rustcel.ToString(value).(types.String)
	return string(text), ok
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
		if r.BodyPointer != "" {
			value = variables[rustcel.BodyVariable(r.BodyPointer)]
		}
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
		return fmt.Sprintf("`%s` cannot be evaluated: %s", v, v.WhyMissing())
	case len(missing) > 0:
		return english.WordSeries(missing, "and") + " " + english.PluralWord(len(missing), "is", "are") + " missing"
	case len(notLists) > 0:
		return notLists[0] + " is text where the expression needs a list " +
			`(if the gateway gets a list, write it in the traffic as ["a","b"])`
	case wrongType && v.role != Counter:
		return fmt.Sprintf("`%s` is neither true nor false", v)
	case wrongType:
		return fmt.Sprintf("the counter `%s` is neither text nor a number", v)
	}
	return fmt.Sprintf("`%s` cannot be evaluated on their values", v)
}
