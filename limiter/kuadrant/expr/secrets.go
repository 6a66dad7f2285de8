package expr

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"

	"github.com/ratelab/ratelab/internal/secret"
)

// scanLiteral notes a text in the expression, which is held against an attribute of the given field.
func (s *scanner) scanLiteral(node ast.Expr, field secret.Field) {
	for _, element := range node.AsList().Elements() {
		s.scanLiteral(element, field)
	}
	if !isText(node) {
		return
	}
	text := textOf(node)
	s.credentials = append(s.credentials, field.Credentials(text)...)
	s.literals = append(s.literals, text)
}

// scanCompared judges a call's literals by the attribute beside them. It reports whether that leaves nothing to scan.
func (s *scanner) scanCompared(call ast.CallExpr) bool {
	operands := call.Args()
	if call.IsMemberFunction() {
		operands = append([]ast.Expr{call.Target()}, operands...)
	}
	if len(operands) != 2 {
		return false
	}
	if call.FunctionName() == overloads.Matches && isText(operands[1]) {
		s.patterns = append(s.patterns, textOf(operands[1]))
	}
	for i, operand := range operands {
		attribute, ok := s.reference(operand)
		if !ok {
			continue
		}
		field, other := secret.FieldOf(attribute.Name()), operands[1-i]
		// A search of a path for a word, such as "completions", is not aimed at a key in its query.
		if field == secret.URL && call.FunctionName() == overloads.Contains && isText(other) &&
			!strings.Contains(textOf(other), "=") && field.Hide(textOf(other)) == textOf(other) {
			s.add(attribute, asText)
			return true
		}
		if slices.Contains([]string{operators.Equals, operators.NotEquals, operators.In}, call.FunctionName()) {
			s.scanLiteral(other, field)
		}
	}
	return false
}

// hide replaces the credentials that are written in the expression, wherever a text repeats them.
func (e *Expression) hide(text string) string {
	if len(e.credentials) == 0 {
		return text
	}
	// One pass, with the longest first, since one credential may hold another.
	var pairs []string
	longestFirst := func(a, b string) int { return len(b) - len(a) }
	for _, credential := range slices.SortedFunc(slices.Values(e.credentials), longestFirst) {
		pairs = append(pairs, credential, secret.Pseudonym(credential))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// ToPaste formats the expression for a user to copy, which a pseudonym in it would spoil.
func (e *Expression) ToPaste(format string) string {
	if len(e.credentials) > 0 {
		return ""
	}
	return fmt.Sprintf(format, e)
}

// ShownText returns a counter's value for a sender, as a report may show it.
func (v *Evaluator) ShownText(sender int32) string {
	text := v.text(v.Outcome(sender))
	if v.verbatim {
		return v.inputs[0].column.Field.Hide(text)
	}
	if !v.hidesSecrets() {
		return text
	}
	credentials := slices.Clip(v.credentials)
	for i := range v.inputs {
		value, _ := v.inputs[i].real(sender)
		credentials = append(credentials, v.inputs[i].column.Field.Credentials(value)...)
	}
	return secret.HideDerived(text, credentials)
}

func (v *Evaluator) hidesSecrets() bool {
	return slices.ContainsFunc(v.inputs, func(in input) bool { return in.column.Field != secret.Public })
}
