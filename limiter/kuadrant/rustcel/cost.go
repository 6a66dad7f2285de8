package kuadrant

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/ratelab/ratelab/internal/words"
)

// The stated limits on expressions.
const (
	maxCost       = 1_000_000   // steps in one evaluation
	maxValueBytes = 1_000_000   // of one text or list that an evaluation builds
	maxKeyBytes   = 250_000_000 // of all the keys that counters compute
	maxPairs      = 200_000_000 // of a limit in effect and a sender, each of which holds a key's number
)

const (
	maxElements = maxValueBytes / 10 // CEL sizes a value in elements, and counts 10 bytes of text as one
	// longExpression is the length from which plain concatenation can multiply an input many times.
	longExpression = 1000
)

// evaluationLimits slow an evaluation, so only the expressions that could pass them get them.
func evaluationLimits(loopDepth int) []cel.ProgramOption {
	// CEL's search for a name doubles with each loop around it, and is not counted.
	// So deep in loops, a step counts as many.
	const freeDepth = 6
	steps := uint64(maxCost) >> max(0, loopDepth-freeDepth)
	// By default, a list that is a few levels deep or a few thousand long counts as too large to measure.
	sizes := types.NewSizeCalculator(
		types.SizeCalculatorMaxDepth(maxElements), types.SizeCalculatorMaxTraversal(maxElements))
	return []cel.ProgramOption{
		cel.CostTracking(costBySize{}), cel.CostLimit(steps),
		cel.MemoryTracking(types.MemoryTrackerSizeCalculator(sizes)), cel.MemoryLimit(maxElements),
	}
}

// grows reports whether a call can multiply the size of a value, or the work of the loop that it is in.
func grows(call ast.CallExpr, inLoop bool) bool {
	switch call.FunctionName() {
	case "replace", "join":
		return inLoop || call.IsMemberFunction() && call.Target().Kind() == ast.CallKind
	case operators.Add, "split":
		return inLoop
	}
	return false
}

// skipElements are the functions that do not visit the elements of a list.
var skipElements = []string{operators.Add, operators.Index, overloads.Size}

// costBySize charges a call for the length of its arguments. CEL's own costs need a type-checked expression.
type costBySize struct{}

func (costBySize) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	const bytesPerStep = 100
	cost := uint64(1)
	function = strings.TrimPrefix(strings.TrimPrefix(function, functionPrefix), ".")
	for _, arg := range args {
		switch arg := arg.(type) {
		case types.String:
			cost += uint64(len(arg)) / bytesPerStep
		case types.Bytes:
			cost += uint64(len(arg)) / bytesPerStep
		case traits.Lister:
			if !slices.Contains(skipElements, function) {
				cost += uint64(arg.Size().(types.Int))
			}
		}
	}
	return &cost
}

// ErrGatewayCrashes is the error of an expression that makes wasm-shim panic.
var ErrGatewayCrashes = errors.New("crashes the gateway's filter")

// These add to CEL's own causes for ending an evaluation.
const (
	crashesGateway interpreter.CancellationCause = -1 - iota
	beyondModel
)

// stop ends an evaluation as CEL's own limits do: Eval turns the panic into an error, which || cannot absorb.
func stop(cause interpreter.CancellationCause, fix string) {
	panic(interpreter.EvalCancelledError{Cause: cause, Message: fix})
}

func checkSize(bytes int) {
	if bytes > maxValueBytes {
		stop(interpreter.MemoryLimitExceeded, "")
	}
}

// run evaluates the expression, and sets v.err if that passes a limit or has no answer.
func (v *Evaluator) run(variables map[string]any) (ref.Val, error) {
	value, _, err := v.program.Eval(variables)
	switch stopped, past := errors.AsType[interpreter.EvalCancelledError](err); {
	case past && stopped.Cause == interpreter.MemoryLimitExceeded:
		v.Err = fmt.Errorf("`%s` builds a value past the limit of %s\n  fix: make it join or repeat less",
			v.Brief(), words.Count(maxValueBytes, "byte"))
	case past && stopped.Cause == crashesGateway:
		v.Err = fmt.Errorf("`%s` %w on this traffic\n  fix: %s", v.Brief(), ErrGatewayCrashes, stopped.Message)
	case past && stopped.Cause == beyondModel:
		v.Err = fmt.Errorf("ratelab does not model what `%s` matches in text that is not ASCII\n  fix: %s",
			v.Brief(), stopped.Message)
	case past:
		v.Err = fmt.Errorf("`%s` takes more than the limit of %s to evaluate once\n  fix: nest fewer loops in it",
			v.Brief(), words.Count(maxCost, "step"))
	}
	return value, err
}

// numberValue numbers a counter's value, and sets v.err if the values come to too much.
func (v *Evaluator) numberValue(text string) int32 {
	known := len(v.texts.texts)
	id := v.texts.id(text)
	if int(id) == known {
		*v.kept += len(text)
	}
	if *v.kept > maxKeyBytes {
		v.Err = fmt.Errorf("the keys that `%s` and any other counters make pass the limit of %s in all\n"+
			"  fix: count by something shorter", v.Brief(), words.Count(maxKeyBytes, "byte"))
	}
	return id
}

// checkRoomFor refuses a limit whose table of keys would be one too many.
func (r *resolver) checkRoomFor(l *Limit) error {
	senders := int64(r.table.Senders.Count)
	if r.keyTables[l.Index] != nil || int64(r.keyTableCount+1)*senders <= maxPairs {
		return nil
	}
	return fmt.Errorf("more than %s on %s pass the limit of 200 million for limits times senders\n"+
		"  fix: replay fewer policies or senders at a time",
		words.Count(int64(r.keyTableCount), "limit"), words.Count(senders, "sender"))
}

// Brief gives enough of an expression to find it by.
func (e *Expression) Brief() string {
	const most = 200
	text := e.String()
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
