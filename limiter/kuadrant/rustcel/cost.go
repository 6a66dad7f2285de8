package rustcel

import (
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
)

// The stated limits on one evaluation.
const (
	MaxCost       = 1_000_000 // in steps
	MaxValueBytes = 1_000_000 // of one text or list that it builds
)

// CEL sizes a value in elements, and counts 10 bytes of text as one.
const maxElements = MaxValueBytes / 10

// Limits enforces MaxCost and MaxValueBytes. That slows an evaluation, so give it only to an expression that needs it.
func Limits(loopDepth int) []cel.ProgramOption {
	// CEL's search for a name doubles with each loop around it, and is not counted.
	// So deep in loops, a step counts as many.
	const freeDepth = 6
	steps := uint64(MaxCost) >> max(0, loopDepth-freeDepth)
	// By default, a list that is a few levels deep or a few thousand long counts as too large to measure.
	sizes := types.NewSizeCalculator(
		types.SizeCalculatorMaxDepth(maxElements), types.SizeCalculatorMaxTraversal(maxElements))
	return []cel.ProgramOption{
		cel.CostTracking(costBySize{}), cel.CostLimit(steps),
		cel.MemoryTracking(types.MemoryTrackerSizeCalculator(sizes)), cel.MemoryLimit(maxElements),
	}
}

// Grows reports whether a call can multiply the size of a value, or the work of the loop that it is in.
func Grows(call ast.CallExpr, inLoop bool) bool {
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

// These add to CEL's own causes for ending an evaluation.
const (
	CrashesGateway interpreter.CancellationCause = -1 - iota
	NotModelled
)

// stop ends an evaluation as CEL's own limits do: Eval turns the panic into an error, which || cannot absorb.
func stop(cause interpreter.CancellationCause, fix string) {
	panic(interpreter.EvalCancelledError{Cause: cause, Message: fix})
}

func checkSize(bytes int) {
	if bytes > MaxValueBytes {
		stop(interpreter.MemoryLimitExceeded, "")
	}
}
