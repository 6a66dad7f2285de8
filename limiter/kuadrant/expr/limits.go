package expr

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/kuadrant/rustcel"
)

// maxKeyBytes is the stated limit on all the keys that counters compute.
const maxKeyBytes = 250_000_000

// longExpression is the length from which plain concatenation can multiply an input many times.
const longExpression = 1000

// ErrGatewayCrashes is the error of an expression that makes wasm-shim panic.
var ErrGatewayCrashes = errors.New("crashes the gateway's filter")

// run evaluates the expression, and sets v.Err if that passes a limit or has no answer.
func (v *Evaluator) run(variables map[string]any) (ref.Val, error) {
	value, _, err := v.program.Eval(variables)
	switch stopped, past := errors.AsType[interpreter.EvalCancelledError](err); {
	case past && stopped.Cause == interpreter.MemoryLimitExceeded:
		v.Err = fmt.Errorf("`%s` builds a value past the limit of %s\n  fix: make it join or repeat less",
			v.Brief(), words.Count(rustcel.MaxValueBytes, "byte"))
	case past && stopped.Cause == rustcel.CrashesGateway:
		v.Err = fmt.Errorf("`%s` %w on this traffic\n  fix: %s", v.Brief(), ErrGatewayCrashes, stopped.Message)
	case past && stopped.Cause == rustcel.NotModelled:
		v.Err = fmt.Errorf("ratelab does not model what `%s` matches in text that is not ASCII\n  fix: %s",
			v.Brief(), stopped.Message)
	case past:
		v.Err = fmt.Errorf("`%s` takes more than the limit of %s to evaluate once\n  fix: nest fewer loops in it",
			v.Brief(), words.Count(rustcel.MaxCost, "step"))
	}
	return value, err
}

// numberValue numbers a counter's value, and sets v.Err if the values come to too much.
func (v *Evaluator) numberValue(text string) int32 {
	known := v.texts.Len()
	id := v.texts.ID(text)
	if int(id) == known {
		v.table.keyBytes += len(text)
	}
	if v.table.keyBytes > maxKeyBytes {
		v.Err = fmt.Errorf("the keys that `%s` and any other counters make pass the limit of %s in all\n"+
			"  fix: count by something shorter", v.Brief(), words.Count(maxKeyBytes, "byte"))
	}
	return id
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
