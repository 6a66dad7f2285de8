package expr

import (
	"fmt"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"github.com/tidwall/gjson"
)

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
		switch {
		case r.BodyPointer != "":
		case r.failsIfAbsent() || v.role == PlanPredicate:
			put(root, r.alwaysPresent(), map[string]any{})
		default:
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
	case strings.HasPrefix(in.name, bodyPrefix):
		return v.bodyValue(in, text)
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
		v.Err = fmt.Errorf("the traffic has a %s that is not %s, as it always is on a gateway\n  fix: correct it, or "+
			"leave it unset", in.name, want)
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
