package kuadrant

import (
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/ratelab/ratelab/internal/secret"
)

// roots are the names that the operator declares, with an AuthPolicy in place.
var roots = []string{"request", "source", "destination", "connection", "ratelimit", "auth"}

// envoyRoots are further names that the gateway knows, and so only a counter can use.
var envoyRoots = []string{"metadata", "filter_state", "response"}

// The environments are built on first use, so that no other command pays for them.
var (
	predicateEnv = sync.OnceValue(func() *cel.Env { return newEnv() })
	// Only the gateway parses a counter, and it knows more syntax than the operator.
	counterEnv = sync.OnceValue(func() *cel.Env { return newEnv(cel.OptionalTypes(), gatewayMacros) })
)

func newEnv(options ...cel.EnvOption) *cel.Env {
	options = append(options, ext.Strings(ext.StringsVersion(4))) // as in the operator's check
	for _, root := range roots {
		options = append(options, cel.Variable(root, cel.DynType))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		panic(err) // no input bears on the options
	}
	return env
}

type expressionKey struct {
	text      string
	predicate bool // as opposed to a counter
}

// An Expression is a compiled predicate or counter.
type Expression struct {
	expressionKey
	program         cel.Program // nil if it does not parse
	Invalid         string      // why it does not parse or type-check
	Unmodelled      string      // what it uses that is not modelled
	MissingFunction string      // a function in it that the gateway does not have
	Yields          types.Kind
	References      []Reference
	isAttribute     bool     // it is one attribute and nothing else
	literals        []string // the texts that it may hold a credential against
	patterns        []string // the regular expressions among them
	Credentials     []string // the credentials that are written in it
}

// String gives the expression on one line, with pseudonyms for the credentials in it.
func (e *Expression) String() string { return strings.Join(strings.Fields(e.hide(e.text)), " ") }

// A Reference is one place where an expression reads an attribute.
type Reference struct {
	Path   []string
	dotted int // how much of the path is written with dots
	use    use
}

func (r Reference) Name() string { return strings.Join(r.Path, ".") }

// A use is what an expression takes an attribute to be. Traffic holds only text, so this is what tells 7 from "7".
type use uint8

const (
	asText use = iota
	asNumber
	asBool
	asList
	asPresence // only whether it is there
)

func compile(key expressionKey) *Expression {
	e, env := &Expression{expressionKey: key, Yields: types.DynKind}, counterEnv
	if key.predicate {
		env = predicateEnv
	}
	tree, issues := env().Parse(key.text)
	if issues.Err() != nil {
		e.Credentials = secret.Text.Credentials(key.text)
		e.Invalid = e.hide(firstIssue(issues))
		return e
	}
	s := scanner{Expression: e}
	root := tree.NativeRep().Expr()
	s.scan(root, map[bool]use{true: asBool, false: asText}[key.predicate])
	_, e.isAttribute = s.reference(root)
	var options []cel.ProgramOption
	if s.loopDepth > 1 || s.canGrow || len(key.text) > longExpression {
		options = evaluationLimits(s.loopDepth)
	}
	// The gateway runs it unchecked, and so must this: the checker narrows int(request.headers['n']) to int of an int.
	var err error
	if e.program, err = e.plan(options); err != nil {
		e.Invalid = err.Error()
	} else if checked, issues := env().Check(tree); issues.Err() == nil {
		e.Yields = checked.OutputType().Kind()
	} else if fault := firstIssue(issues); key.predicate || strings.HasPrefix(fault, "undeclared") {
		e.Invalid = e.hide(fault)
	}
	return e
}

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
		known := slices.Contains(roots, name) || !s.predicate && slices.Contains(envoyRoots, name)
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
	s.canGrow = s.canGrow || grows(call, len(s.locals) > 0)
	if s.scanCompared(call) {
		return
	}
	switch name := call.FunctionName(); name {
	case "requestBodyJSON", "responseBodyJSON":
		s.Unmodelled = name + ", since traffic holds no bodies"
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
