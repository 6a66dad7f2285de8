package manifest

import (
	"fmt"
	"strings"

	"cel.dev/cel-go/common/types"
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// failureEffects says, by kind, what a failed expression does to a request.
var failureEffects = map[string]string{
	policy.RequestKind: "passes uncounted by every request limit of its route",
	policy.TokenKind:   "passes uncounted by this limit",
}

const missingFunctionFix = "write it another way, such as with +, startsWith, split or text.matches(pattern)"

func (r *reader) predicates(f yamlnode.Entry, kind string) []*expr.Expression {
	var all []*expr.Expression
	for _, node := range r.texts(f, "a when entry", "predicate", "request.method == 'POST'") {
		e := r.expression(node, expr.Predicate)
		switch {
		case e.Unmodelled != "":
		case e.Invalid != "":
			lost := "this limit"
			if kind == policy.RequestKind {
				lost = "every request limit of the route"
			}
			r.refuse(node, ruleInvalidCEL, fmt.Sprintf("the operator will reject this predicate "+
				"(InvalidCelExpression) and drop %s: %s", lost, e.Invalid),
				"correct the expression; it can read request, source, destination, connection and auth, and text "+
					"goes in quotes")
		case e.MissingFunction != "":
			r.warn(node, ruleAlwaysFails, fmt.Sprintf("the operator accepts this predicate, but %s, so a request that "+
				"reaches the call %s", e.WhyMissing(), failureEffects[kind]), missingFunctionFix)
		case e.Yields != types.BoolKind && e.Yields != types.DynKind:
			r.warn(node, ruleAlwaysFails, "this predicate is never true or false, so it fails, and a request that "+
				"reaches it "+failureEffects[kind], "make it a comparison")
		}
		all = append(all, e)
	}
	return all
}

func (r *reader) counter(node *yaml.Node, l *policy.Limit) {
	e, trimmed := r.expression(node, expr.Counter), strings.TrimSpace(node.Value)
	l.Counters = append(l.Counters, e)
	effect := "so it fails, and a request that the limit applies to " + failureEffects[l.Policy.Kind]
	switch {
	case e.Unmodelled != "":
	case !e.Parses():
		r.refuse(node, ruleInvalidCEL, "this counter is not valid CEL, which the operator does not check and the "+
			"gateway cannot load: "+e.Invalid, "correct the expression")
	case e.Invalid != "":
		r.warn(node, ruleAlwaysFails, fmt.Sprintf("this counter cannot be evaluated (%s), %s", e.Invalid, effect),
			"name a whole attribute, such as auth.identity.userid")
	case e.MissingFunction != "":
		r.warn(node, ruleAlwaysFails, e.WhyMissing()+", "+effect, missingFunctionFix)
	case e.Yields == types.BoolKind || e.Yields == types.NullTypeKind:
		effect += "; " + NullCounterDiffers
		fallthrough
	case e.Yields == types.ListKind || e.Yields == types.MapKind:
		r.warn(node, ruleAlwaysFails, "this counter is neither text nor a number, "+effect,
			"make it yield text, as in `condition ? 'yes' : 'no'`")
	}
	// The operator pastes the trimmed text between double quotes for Limitador, and the gateway sends it untrimmed.
	switch {
	case strings.ContainsAny(trimmed, "\"\r\n"):
		l.BreaksLimitador = true
		r.warn(node, RuleCounterQuote,
			"a double quote or a line break in a counter makes Limitador reject its whole limits file, for every "+
				"route: it keeps its old limits, or fails to start",
			"write it on one line, with single quotes"+strings.ReplaceAll(e.ToPaste(": %s"), `"`, `'`))
	case strings.Contains(trimmed, `\`):
		r.refuse(node, ruleNotModelled, "ratelab does not model a backslash in a counter: the operator hands it to "+
			"Limitador unescaped, so the limit is unlikely to work",
			"write the counter without a backslash")
	}
	if trimmed != node.Value {
		l.NeverMatches = true
		r.warn(node, RuleCounterSpace, fmt.Sprintf("white space around this counter (a YAML | or > block ends in a "+
			"newline) means that the limit %q never applies", l.Key),
			"write it with nothing around it"+e.ToPaste(": `expression: %s`"))
	}
}

// expression reports what predicates and counters can both get wrong.
func (r *reader) expression(node *yaml.Node, role expr.Role) *expr.Expression {
	e := r.compile(node.Value, role)
	if e.Unmodelled != "" {
		r.refuse(node, ruleNotModelled, "ratelab does not model "+e.Unmodelled,
			"remove it to replay the rest, or read an attribute in its place, such as a header that the traffic sets")
		return e
	}
	for _, ref := range e.References {
		r.checkReference(node, ref)
	}
	return e
}

func (r *reader) checkReference(node *yaml.Node, ref expr.Reference) {
	if ref.BodyPointer != "" {
		r.warn(node, RuleGatewayDiffers, "ratelab replays requestBodyJSON as it is documented, but "+BodyDiffers,
			"check with `ratelab load` that your gateway enforces this limit, or read the value from a header")
	}
	if ref.IsMiscased() {
		header := strings.TrimPrefix(ref.Name(), expr.HeaderPrefix)
		r.warn(node, ruleHeaderCase, fmt.Sprintf("the gateway gives header names in lower case, so %q is never found",
			header), "write '"+strings.ToLower(header)+"'")
	}
	if ref.IsUnknown() {
		name := strings.Join(ref.Path[:2], ".")
		fix := "read a well-known attribute, such as source.remote_address, or what an AuthPolicy exports, under auth"
		if nearest, likely := diag.Nearest(ref.Path[1], expr.KnownUnder(ref.Path[0])); likely && ref.Path[1] != "auth" {
			fix = "write " + ref.Path[0] + "." + nearest
		}
		r.warn(node, ruleUnknownAttribute,
			fmt.Sprintf("the gateway has no attribute %s, so it is null: it equals no text, and any other use fails "+
				"and lets the request through", name), fix)
	}
}

// compile compiles a text once, however often it appears.
func (r *reader) compile(text string, role expr.Role) *expr.Expression {
	key := source{text, role}
	if r.expressions[key] == nil {
		r.expressions[key] = expr.Compile(text, role)
	}
	return r.expressions[key]
}
