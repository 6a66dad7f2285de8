// Package expr evaluates the predicates and counters of policies on the attributes of senders.
package expr

import (
	"cmp"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/limiter/kuadrant/rustcel"
)

// roots are the names that the operator declares, with an AuthPolicy in place.
var roots = []string{"request", "source", "destination", "connection", "ratelimit", "auth"}

// envoyRoots are further names that the gateway knows, and so only a counter can use.
var envoyRoots = []string{"metadata", "filter_state", "response"}

// The environments are built on first use, so that no other command pays for them.
var (
	predicateEnv = sync.OnceValue(func() *cel.Env { return newEnv() })
	// Only the gateway parses a counter, and it knows more syntax than the operator.
	counterEnv = sync.OnceValue(func() *cel.Env { return newEnv(rustcel.Syntax()...) })
)

func newEnv(options ...cel.EnvOption) *cel.Env {
	options = append(options, ext.Strings(ext.StringsVersion(4))) // as in the operator's check
	options = append(options, cel.Function(rustcel.BodyFunction,
		cel.Overload("request_body_json", []*cel.Type{cel.StringType}, cel.DynType)))
	for _, root := range roots {
		options = append(options, cel.Variable(root, cel.DynType))
	}
	return rustcel.MustEnv(options...)
}

// A Role is what a policy uses an expression for.
type Role uint8

// The roles.
const (
	Counter Role = iota
	Predicate
	PlanPredicate // chooses a plan of a PlanPolicy
)

// An Expression is a compiled predicate or counter.
type Expression struct {
	text            string
	role            Role
	program         cel.Program // nil if it does not parse
	Invalid         string      // why it does not parse or type-check
	Unmodelled      string      // what it uses that is not modelled
	MissingFunction string      // a function in it that the gateway does not have
	Yields          types.Kind
	References      []Reference
	isAttribute     bool     // it is one attribute and nothing else
	literals        []string // the texts that it may hold a credential against
	patterns        []string // the regular expressions among them
	credentials     []string // the credentials that are written in it
}

// String gives the expression on one line, with pseudonyms for the credentials in it.
func (e *Expression) String() string { return strings.Join(strings.Fields(e.hide(e.text)), " ") }

// A Reference is one place where an expression reads an attribute.
type Reference struct {
	Path   []string
	dotted int // how much of the path is written with dots
	use    use

	BodyPointer string // set if it is a call of requestBodyJSON
}

// Name returns the attribute as traffic spells it.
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

// Compile never fails: the Expression says what is wrong with it.
func Compile(text string, role Role) *Expression {
	e := &Expression{text: text, role: role, Yields: types.DynKind}
	env, result := counterEnv(), asText
	switch role {
	case Predicate:
		env, result = predicateEnv(), asBool
	case PlanPredicate:
		env, result = authorinoEnv(), asBool
	}
	tree, issues := env.Parse(text)
	if issues.Err() != nil {
		e.credentials = secret.Text.Credentials(text)
		e.Invalid = e.hide(firstIssue(issues))
		return e
	}
	s := scanner{Expression: e}
	root := tree.NativeRep().Expr()
	s.scan(root, result)
	_, e.isAttribute = s.reference(root)
	var options []cel.ProgramOption
	if s.loopDepth > 1 || s.canGrow || len(text) > longExpression {
		options = rustcel.Limits(s.loopDepth)
	}
	var program rustcel.Program
	var err error
	if role == PlanPredicate {
		program.Program, err = env.Program(tree, options...)
	} else {
		program, err = rustcel.Compile(text, options...)
	}
	if err != nil {
		e.Invalid = err.Error()
		return e
	}
	e.program, e.MissingFunction = program.Program, program.MissingFunction
	e.Unmodelled = cmp.Or(program.Unmodelled, e.Unmodelled)

	// The types are checked only for lint. The gateway runs an expression unchecked.
	checked, issues := env.Check(tree)
	if issues.Err() == nil {
		e.Yields = checked.OutputType().Kind()
	} else if issue := firstIssue(issues); role != Counter || strings.HasPrefix(issue, "undeclared") {
		e.Invalid = cmp.Or(e.Invalid, e.hide(issue))
	}
	return e
}

// Parses reports whether the expression is CEL at all.
func (e *Expression) Parses() bool { return e.program != nil }

// HoldsCredentials reports whether a credential is written in the expression.
func (e *Expression) HoldsCredentials() bool { return len(e.credentials) > 0 }

// WhyMissing says which function the gateway does not have.
func (e *Expression) WhyMissing() string { return "the gateway has no function " + e.MissingFunction }

// firstIssue words the first mistake in an expression, without the listing that CEL draws.
func firstIssue(issues *cel.Issues) string {
	message, _, _ := strings.Cut(issues.Errors()[0].Message, " (in container")
	message, _, _ = strings.Cut(message, " expecting {")
	return message
}
