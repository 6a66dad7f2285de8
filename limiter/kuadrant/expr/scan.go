package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/limiter/kuadrant/rustcel"
)

// A scanner finds the attributes that an expression reads.
type scanner struct {
	*Expression
	locals    []string // the variables of the loops around the current node
	loopDepth int      // of the deepest loop
	canGrow   bool     // its work can outgrow its input
}

// Reference returns the attribute that a chain of selections and constant indexes names.
func (s *scanner) reference(node ast.Expr) (Reference, bool) {
	var operand ast.Expr
	var key string
	dotted := false
	switch call := node.AsCall(); {
	case node.Kind() == ast.IdentKind:
		name := node.AsIdent()
		known := slices.Contains(roots, name) || s.role != Predicate && slices.Contains(envoyRoots, name)
		return Reference{Path: []string{name}, dotted: 1}, known && !slices.Contains(s.locals, name)
	case node.Kind() == ast.SelectKind && !node.AsSelect().IsTestOnly():
		operand, key, dotted = node.AsSelect().Operand(), node.AsSelect().FieldName(), true
	case call.FunctionName() == operators.Index && isText(call.Args()[1]):
		operand, key = call.Args()[0], textOf(call.Args()[1])
	default:
		return Reference{}, false
	}
	return s.member(operand, key, dotted)
}

func (s *scanner) member(operand ast.Expr, key string, dotted bool) (Reference, bool) {
	ref, ok := s.reference(operand)
	if dotted && ref.dotted == len(ref.Path) {
		ref.dotted++
	}
	ref.Path = append(ref.Path, key)
	return ref, ok
}

func isText(node ast.Expr) bool {
	_, ok := node.AsLiteral().(types.String)
	return ok
}

func textOf(node ast.Expr) string { return string(node.AsLiteral().(types.String)) }

func (s *scanner) add(ref Reference, use use) {
	name := strings.Join(ref.Path[:min(2, len(ref.Path))], ".")
	switch {
	case slices.Contains(unmodelledAttributes, name):
		s.Unmodelled = name + ", which differs for each request"
	case slices.Contains(envoyRoots, ref.Path[0]):
		s.Unmodelled = "Envoy's " + ref.Path[0] + " attributes"
	case s.role == PlanPredicate && ref.Path[0] != "auth" && !slices.Contains(sharedWithAuthorino, name):
		s.Unmodelled = name + " in the predicate of a plan"
	case ref.dotted < 2 && ref.Path[0] != "auth":
		s.Unmodelled = "a use of " + ref.Path[0] + " as a whole, or by index"
	default:
		ref.use = use
		s.References = append(s.References, ref)
	}
}

func (s *scanner) scan(node ast.Expr, use use) {
	if ref, ok := s.reference(node); ok {
		s.add(ref, use)
		return
	}
	switch node.Kind() {
	case ast.LiteralKind:
		s.scanLiteral(node, secret.Text)
	case ast.SelectKind:
		s.scanMember(node.AsSelect().Operand(), node.AsSelect().FieldName(), true)
	case ast.CallKind:
		s.scanCall(node.AsCall(), use)
	case ast.ComprehensionKind:
		loop := node.AsComprehension()
		s.scan(loop.IterRange(), asList)
		s.scan(loop.AccuInit(), asText)
		s.locals = append(s.locals, loop.IterVar(), loop.AccuVar())
		s.loopDepth = max(s.loopDepth, len(s.locals)/2)
		s.scan(loop.LoopStep(), asText)
		s.scan(loop.Result(), asText)
		s.locals = s.locals[:len(s.locals)-2]
	case ast.ListKind:
		for _, element := range node.AsList().Elements() {
			s.scan(element, asText)
		}
	case ast.MapKind:
		for _, entry := range node.AsMap().Entries() {
			s.scan(entry.AsMapEntry().Key(), asText)
			s.scan(entry.AsMapEntry().Value(), asText)
		}
	}
}

// scanMember scans a test for one key, which need not read the rest of the map.
func (s *scanner) scanMember(operand ast.Expr, key string, dotted bool) {
	if ref, ok := s.member(operand, key, dotted); ok {
		s.add(ref, asPresence)
	} else {
		s.scan(operand, asText)
	}
}

func (s *scanner) scanCall(call ast.CallExpr, result use) {
	args := call.Args()
	uses := make([]use, len(args))
	s.canGrow = s.canGrow || rustcel.Grows(call, len(s.locals) > 0)
	if s.role == PlanPredicate && slices.Contains(unboundedInAuthorino, call.FunctionName()) {
		s.Unmodelled = call.FunctionName() + " in the predicate of a plan"
	}
	if s.scanCompared(call) {
		return
	}
	switch name := call.FunctionName(); name {
	case rustcel.BodyFunction:
		s.scanBodyCall(call)
		return
	case "responseBodyJSON":
		s.Unmodelled = name + ", since traffic holds no responses"
	case operators.OptSelect, operators.OptIndex:
		if isText(args[1]) {
			s.scanMember(args[0], textOf(args[1]), name == operators.OptSelect)
			return
		}
	case operators.In:
		if ref, ok := s.reference(args[1]); ok && ref.Name()+"." == HeaderPrefix && isText(args[0]) {
			s.scanMember(args[1], textOf(args[0]), false)
			return
		}
		uses[0], uses[1] = impliedUse(args[1]), asList
	case operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot:
		uses = slices.Repeat([]use{asBool}, len(args))
	case operators.Conditional:
		uses = []use{asBool, result, result}
	case operators.Equals, operators.NotEquals:
		uses[0], uses[1] = impliedUse(args[1]), impliedUse(args[0])
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		// Only text is ordered against text; two attributes that are ordered are numbers.
		if !isText(args[0]) && !isText(args[1]) {
			uses[0], uses[1] = asNumber, asNumber
		}
	case operators.Add:
		if result == asNumber || impliedUse(args[0]) == asNumber || impliedUse(args[1]) == asNumber {
			uses[0], uses[1] = asNumber, asNumber
		}
	case operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo, operators.Negate:
		uses = slices.Repeat([]use{asNumber}, len(args))
	}
	if call.IsMemberFunction() {
		s.scan(call.Target(), map[string]use{"join": asList}[call.FunctionName()])
	}
	for i, arg := range args {
		s.scan(arg, uses[i])
	}
}

// impliedUse returns what an attribute must be to equal a node, or to be in it.
func impliedUse(node ast.Expr) use {
	if elements := node.AsList().Elements(); len(elements) > 0 {
		node = elements[0]
	}
	switch node.AsLiteral().(type) {
	case types.Int, types.Uint, types.Double:
		return asNumber
	case types.Bool:
		return asBool
	}
	return asText
}
