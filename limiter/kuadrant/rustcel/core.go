package rustcel

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// These name two steps that are not calls in CEL.
const selectField, checkKey = "_._", "{_:}"

// coreFunctions are those of Rust's CEL itself.
var coreFunctions = map[string]function{
	"size": unary(size), ".size": unary(size),
	"int": unary(toInt), "uint": unary(toUint), "double": unary(toDouble), "string": unary(ToString),
	"bytes": unary(func(v ref.Val) ref.Val { return v.ConvertToType(types.BytesType) }),

	".contains": textTest(infallible(strings.Contains)), ".matches": textTest(matches),
	".startsWith": textTest(infallible(strings.HasPrefix)), ".endsWith": textTest(infallible(strings.HasSuffix)),

	operators.Equals:    binary(func(a, b ref.Val) ref.Val { return types.Bool(equal(a, b)) }),
	operators.NotEquals: binary(func(a, b ref.Val) ref.Val { return types.Bool(!equal(a, b)) }),

	operators.Less: ordering(-1), operators.LessEquals: ordering(-1, 0),
	operators.Greater: ordering(1), operators.GreaterEquals: ordering(0, 1),

	operators.Add: binary(add), operators.Negate: unary(negate), operators.In: binary(isIn),
	operators.Index: binary(index), selectField: binary(element), checkKey: unary(asKey),
	operators.OptIndex: binary(optionalIndex), operators.OptSelect: binary(optionalSelect),

	"optional.none":           func([]ref.Val) ref.Val { return types.OptionalNone },
	"optional.of":             unary(func(v ref.Val) ref.Val { return types.OptionalOf(v) }),
	"optional.ofNonZeroValue": unary(optionalUnlessZero),
	".hasValue":               unary(hasValue),
	".value":                  unary(func(v ref.Val) ref.Val { return mustBeOptional(v).GetValue() }),
	".or":                     binary(or), ".orValue": binary(orValue),
}

func unary(f func(ref.Val) ref.Val) function {
	return func(args []ref.Val) ref.Val {
		if len(args) != 1 {
			return nil
		}
		return f(args[0])
	}
}

func binary(f func(a, b ref.Val) ref.Val) function {
	return func(args []ref.Val) ref.Val {
		if len(args) != 2 {
			return nil
		}
		return f(args[0], args[1])
	}
}

// size counts the bytes of a text, and not its characters.
func size(v ref.Val) ref.Val {
	switch v := v.(type) {
	case types.String:
		return types.Int(len(v))
	case traits.Sizer:
		return v.Size()
	}
	return nil
}

// toInt and toUint never fail on a number: a whole one wraps around, and a double stops at the nearest end.
func toInt(v ref.Val) ref.Val {
	switch v := v.(type) {
	case types.Int, types.String:
		return v.ConvertToType(types.IntType)
	case types.Uint:
		return types.Int(v)
	case types.Double:
		switch {
		case isNaN(v):
			return types.IntZero
		case v >= math.MaxInt64:
			return types.Int(math.MaxInt64)
		}
		return types.Int(max(v, math.MinInt64))
	}
	return nil
}

func toUint(v ref.Val) ref.Val {
	switch v := v.(type) {
	case types.Uint:
		return v
	case types.Int:
		return types.Uint(v)
	case types.String:
		return types.String(strings.TrimPrefix(string(v), "+")).ConvertToType(types.UintType)
	case types.Double:
		switch {
		case v >= math.MaxUint64:
			return types.Uint(math.MaxUint64)
		case v > 0:
			return types.Uint(v)
		}
		return types.Uint(0)
	}
	return nil
}

func toDouble(v ref.Val) ref.Val {
	switch v := v.(type) {
	case types.Int, types.Uint, types.Double:
		return v.ConvertToType(types.DoubleType)
	case types.String:
		// Rust reads no hexadecimal and no underscores, and takes a number that is too large as infinite.
		number, err := strconv.ParseFloat(string(v), 64)
		if (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(string(v), "xX_") {
			return types.Double(number)
		}
	}
	return nil
}

var infinities = strings.NewReplacer("+Inf", "inf", "-Inf", "-inf")

// ToString is the gateway's string(). It returns nil for a boolean, and writes a double with no exponent.
func ToString(v ref.Val) ref.Val {
	switch v := v.(type) {
	case types.String, types.Int, types.Uint, types.Timestamp, types.Duration:
		return v.ConvertToType(types.StringType)
	case types.Double:
		return types.String(infinities.Replace(strconv.FormatFloat(float64(v), 'f', -1, 64)))
	case types.Bytes:
		return types.String([]rune(string(v)))
	}
	return nil
}

// ordering makes a comparison that is true for some results of Compare. It fails on NaN.
func ordering(results ...types.Int) function {
	return binary(func(a, b ref.Val) ref.Val {
		comparer, ok := a.(traits.Comparer)
		if !ok || isNaN(a) || isNaN(b) {
			return nil
		}
		if result, ok := comparer.Compare(b).(types.Int); ok {
			return types.Bool(slices.Contains(results, result))
		}
		return nil
	})
}

func isNaN(v ref.Val) bool {
	number, ok := v.(types.Double)
	return ok && math.IsNaN(float64(number))
}

// add also joins a map's keys to a list.
func add(a, b ref.Val) ref.Val {
	_, isList := a.(traits.Lister)
	if m, isMap := b.(traits.Mapper); isList && isMap {
		b = types.NewRefValList(types.DefaultTypeAdapter, contents(m))
	}
	if a, ok := a.(traits.Adder); ok {
		return a.Add(b)
	}
	return nil
}

func negate(v ref.Val) ref.Val {
	switch v := v.(type) {
	case types.Int:
		return -v
	case types.Double:
		return -v
	case types.Bool:
		return !v
	}
	return nil
}
