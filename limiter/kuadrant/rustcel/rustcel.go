// Package rustcel makes cel-go evaluate an expression as Kuadrant's gateway does.
//
// The gateway evaluates with Rust's CEL, which differs from cel-go in most functions and in a few operators.
// So cel-go runs an expression after those calls are pointed at the functions here.
// bench/upstream/limitador compares the results with those of Rust's CEL.
package rustcel

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/parser"
)

// A function takes its arguments after its receiver, if it has one. It returns nil to fail.
type function func(args []ref.Val) ref.Val

// functionPrefix keeps these functions apart from cel-go's, and no expression can spell it.
const functionPrefix = "@gateway:"

// gatewayFunctions holds them by name, which starts with a dot for a method.
var gatewayFunctions = func() map[string]function {
	all := maps.Clone(coreFunctions)
	maps.Copy(all, stringMethods)
	return all
}()

// timeFunctions are left to cel-go.
var timeFunctions = []string{
	"timestamp", "duration", ".getFullYear", ".getMonth", ".getDayOfYear", ".getDayOfMonth", ".getDate",
	".getDayOfWeek", ".getHours", ".getMinutes", ".getSeconds", ".getMilliseconds",
}

// gatewayMacros add the macro that only the gateway has, and leave as plain calls the two that it lacks.
var gatewayMacros = cel.Macros(parser.ExistsOneMacroNew,
	cel.ReceiverMacro("optMap", 2, noExpansion), cel.ReceiverMacro("optFlatMap", 2, noExpansion))

func noExpansion(cel.MacroExprFactory, ast.Expr, []ast.Expr) (ast.Expr, *cel.Error) { return nil, nil }

// Syntax gives the options with which cel-go parses what the gateway parses.
func Syntax() []cel.EnvOption { return []cel.EnvOption{cel.OptionalTypes(), gatewayMacros} }

var parserEnv = sync.OnceValue(func() *cel.Env { return MustEnv(Syntax()...) })

// MustEnv returns an environment with options on which no input bears, so that an error is a bug.
func MustEnv(options ...cel.EnvOption) *cel.Env {
	env, err := cel.NewEnv(options...)
	if err != nil {
		panic(err)
	}
	return env
}

var gatewayEnv = sync.OnceValue(func() *cel.Env {
	options := []cel.EnvOption{
		cel.EnableErrorOnBadPresenceTest(true),
		// A loop ends at its first error, where cel-go goes on to look for an element that settles it.
		cel.Function(functionPrefix+operators.NotStrictlyFalse,
			cel.Overload("goes_on", []*cel.Type{cel.DynType}, cel.BoolType, cel.OverloadIsNonStrict(),
				cel.UnaryBinding(func(v ref.Val) ref.Val { return types.Bool(v == types.True) }))),
	}
	for name, f := range gatewayFunctions {
		options = append(options, cel.Function(functionPrefix+name,
			cel.Overload(functionPrefix+name+"_dyn", []*cel.Type{cel.DynType}, cel.DynType),
			cel.SingletonFunctionBinding(func(args ...ref.Val) ref.Val {
				if last := len(args) - 1; strings.HasPrefix(name, ".") {
					args = slices.Concat(args[last:], args[:last])
				}
				if result := f(args); result != nil {
					return result
				}
				return types.NoSuchOverloadErr()
			})))
	}
	return MustEnv(options...)
})

// repeatedSigns finds runs of ! and of -, and the strings and comments in which they mean nothing.
var repeatedSigns = regexp.MustCompile(`(?s)[rR]'[^']*'|[rR]"[^"]*"|'''.*?'''|""".*?"""|` +
	`'(\\.|[^'])*'|"(\\.|[^"])*"|//[^\n]*|!(\s*!)+|[-+*/%<>=&|?:,(\[{]\s*-(\s*-)+`)

// A Program evaluates an expression as the gateway does.
type Program struct {
	cel.Program
	MissingFunction string // a function in it that the gateway does not have
	Unmodelled      string // a form of call in it whose result is not known
}

// Compile makes a program. Like the gateway, it checks no types.
func Compile(source string, options ...cel.ProgramOption) (Program, error) {
	var p Program
	// Rust's CEL reads !!x as !x, and --x as -x. What comes before a minus tells a sign from a subtraction.
	text := repeatedSigns.ReplaceAllStringFunc("("+source+"\n)", func(match string) string {
		switch {
		case strings.HasPrefix(match, "!"):
			return "!"
		case strings.HasSuffix(match, "-") && !strings.HasPrefix(match, "//"):
			return match[:1] + " -"
		}
		return match
	})
	tree, issues := parserEnv().Parse(text)
	if issues.Err() != nil {
		return p, issues.Err()
	}
	factory, nextID := ast.NewExprFactory(), ast.MaxID(tree.NativeRep())
	redirect := func(node ast.Expr, name string, args ...ast.Expr) {
		node.SetKindCase(factory.NewCall(node.ID(), functionPrefix+name, args...))
	}
	ast.PostOrderVisit(tree.NativeRep().Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		switch node.Kind() {
		case ast.SelectKind:
			// cel-go would select through an optional value, which only a call can give.
			if s := node.AsSelect(); !s.IsTestOnly() && s.Operand().Kind() == ast.CallKind {
				nextID++
				redirect(node, selectField, s.Operand(), factory.NewLiteral(nextID, types.String(s.FieldName())))
			}
		case ast.MapKind:
			for _, entry := range node.AsMap().Entries() {
				nextID++
				key, moved := entry.AsMapEntry().Key(), factory.NewUnspecifiedExpr(nextID)
				moved.SetKindCase(key)
				redirect(key, checkKey, moved)
			}
		case ast.CallKind:
			if pointer, readsBody := BodyPointer(node.AsCall()); readsBody {
				node.SetKindCase(factory.NewIdent(node.ID(), BodyVariable(pointer)))
			} else if name, args := signature(node.AsCall()); p.differsOnGateway(name, args) {
				redirect(node, name, args...)
			}
		}
	}))
	var err error
	p.Program, err = gatewayEnv().Program(tree, options...)
	return p, err
}

// signature returns a call's name in gatewayFunctions, and its arguments in the order that the gateway evaluates
// them, which puts a receiver last.
func signature(call ast.CallExpr) (string, []ast.Expr) {
	switch {
	case !call.IsMemberFunction():
		return call.FunctionName(), call.Args()
	case call.Target().AsIdent() == "optional":
		return "optional." + call.FunctionName(), call.Args()
	}
	return "." + call.FunctionName(), append(slices.Clone(call.Args()), call.Target())
}

// differsOnGateway reports whether cel-go's own function will not do, and notes one that the gateway lacks.
func (p *Program) differsOnGateway(name string, args []ast.Expr) bool {
	_, isOperator := operators.FindReverse(name)
	switch {
	case name == operators.Add:
		return args[0].AsIdent() != parser.HiddenAccumulatorName // cel-go appends to a loop's result in place
	case gatewayFunctions[name] != nil || name == operators.NotStrictlyFalse:
		return true
	case isOperator || name == operators.Conditional || slices.Contains(timeFunctions, name):
		return false
	case stringMethods["."+name] != nil:
		p.Unmodelled = name + "(text), as opposed to text." + name + "()"
	default:
		p.MissingFunction = strings.TrimPrefix(name, ".")
	}
	return true
}
