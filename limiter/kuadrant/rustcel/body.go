package rustcel

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// BodyFunction reads a field of a request's JSON body.
const BodyFunction = "requestBodyJSON"

// BodyVariable returns the variable under which a Program expects the field at a JSON pointer.
// No expression can spell it.
func BodyVariable(pointer string) string { return "@body:" + pointer }

// BodyPointer returns the pointer of a call of BodyFunction. The gateway looks in the body only for a literal one.
func BodyPointer(call ast.CallExpr) (pointer string, ok bool) {
	if call.FunctionName() != BodyFunction || call.IsMemberFunction() || len(call.Args()) != 1 {
		return "", false
	}
	literal, ok := call.Args()[0].AsLiteral().(types.String)
	return string(literal), ok
}

// BodyValue gives a field the type that the gateway does, which goes by its text alone.
func BodyValue(text string) ref.Val {
	switch text {
	case "null":
		return types.NullValue
	case "true", "false":
		return types.Bool(text == "true")
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(whole)
	}
	if whole, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, 64); err == nil {
		return types.Uint(whole)
	}
	if strings.EqualFold(text, "+nan") || strings.EqualFold(text, "-nan") {
		return types.Double(math.NaN()) // Go takes no sign before it
	}
	// Rust has no hexadecimal floats or underscores, and reads a number that is too large as infinity.
	number, err := strconv.ParseFloat(text, 64)
	if (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(text, "xX_") {
		return types.Double(number)
	}
	return types.String(text)
}
