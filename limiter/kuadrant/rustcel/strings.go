package rustcel

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// stringMethods are those that wasm-shim adds to CEL.
var stringMethods = map[string]function{
	".charAt":     onText(charAt),
	".substring":  onText(substring),
	".split":      onText(split),
	".replace":    onText(replace),
	".join":       join,
	".trim":       converter(strings.TrimSpace),
	".lowerAscii": converter(onASCII(unicode.ToLower)),
	".upperAscii": converter(onASCII(unicode.ToUpper)),
	".indexOf":    onText(indexOf),
	".lastIndexOf": onText(func(text string, args []ref.Val) ref.Val {
		_, found := search(text, args, strings.LastIndex)
		return found // counted from where the search began
	}),
}

func onText(f func(text string, args []ref.Val) ref.Val) function {
	return func(args []ref.Val) ref.Val {
		if text, ok := textAt(args, 0); ok {
			return f(text, args[1:])
		}
		return nil
	}
}

func converter(f func(string) string) function {
	return onText(func(text string, _ []ref.Val) ref.Val { return types.String(f(text)) })
}

func textTest(f func(text, other string) ref.Val) function {
	return onText(func(text string, args []ref.Val) ref.Val {
		if other, ok := textAt(args, 0); ok && len(args) == 1 {
			return f(text, other)
		}
		return nil
	})
}

func infallible(f func(text, other string) bool) func(text, other string) ref.Val {
	return func(text, other string) ref.Val { return types.Bool(f(text, other)) }
}

func onASCII(f func(rune) rune) func(string) string {
	return func(text string) string {
		return strings.Map(func(r rune) rune {
			if r < utf8.RuneSelf {
				return f(r)
			}
			return r
		}, text)
	}
}

func textAt(args []ref.Val, i int) (string, bool) {
	if i >= len(args) {
		return "", false
	}
	text, ok := args[i].(types.String)
	return string(text), ok
}

// lastSize reads a position or a count that is the last argument, or is left out.
// The gateway casts it to WebAssembly's 32 bits, so -1 is a very large number.
func lastSize(args []ref.Val, i int, leftOut int64) (int64, bool) {
	if len(args) != i+1 {
		return leftOut, len(args) == i
	}
	switch n := args[i].(type) {
	case types.Int:
		return int64(uint32(n)), true
	case types.Uint:
		return int64(uint32(n)), true
	}
	return 0, false
}

func charAt(text string, args []ref.Val) ref.Val {
	if len(args) == 0 || args[0].Type() != types.IntType {
		return nil
	}
	characters := []rune(text)
	if i, _ := lastSize(args[:1], 0, 0); i < int64(len(characters)) {
		return types.String(characters[i])
	}
	return nil
}

// substring counts characters, and stops at the end of a text that is too short.
func substring(text string, args []ref.Val) ref.Val {
	if len(args) == 0 {
		return nil
	}
	characters := []rune(text)
	length := int64(len(characters))
	start, startOK := lastSize(args[:1], 0, 0)
	end, endOK := lastSize(args, 1, length)
	if !startOK || !endOK || end < start {
		return nil
	}
	return types.String(characters[min(start, length):min(end, length)])
}

func indexOf(text string, args []ref.Val) ref.Val {
	from, found := search(text, args, strings.Index)
	if at, ok := found.(types.Uint); ok {
		return types.Uint(from) + at
	}
	return found
}

// search counts bytes. What it finds is a uint, to which no int can be added, or else the int -1.
func search(text string, args []ref.Val, find func(text, part string) int) (from int64, found ref.Val) {
	part, partOK := textAt(args, 0)
	from, fromOK := lastSize(args, 1, 0)
	switch {
	case !partOK || !fromOK:
		return 0, nil
	case len(args) == 2 && from >= int64(len(text)):
		return 0, types.IntNegOne
	case from > 0 && !utf8.RuneStart(text[from]):
		stop(CrashesGateway, "indexOf and lastIndexOf count bytes, so start them where no character is cut in two")
	}
	if at := find(text[from:], part); at >= 0 {
		return from, types.Uint(at)
	}
	return 0, types.IntNegOne
}

func split(text string, args []ref.Val) ref.Val {
	separator, separatorOK := textAt(args, 0)
	most, mostOK := lastSize(args, 1, math.MaxUint32)
	if !separatorOK || !mostOK {
		return nil
	}
	parts := strings.Split(text, separator)
	if separator == "" {
		parts = slices.Concat([]string{""}, parts, []string{""}) // Rust finds it at both ends too
	}
	if most < int64(len(parts)) {
		if most > 0 {
			parts[most-1] = strings.Join(parts[most-1:], separator)
		}
		parts = parts[:most]
	}
	return types.NewStringList(types.DefaultTypeAdapter, parts)
}

// replace and join can give the product of their arguments' sizes, so they check the size before they build it.
func replace(text string, args []ref.Val) ref.Val {
	old, oldOK := textAt(args, 0)
	with, withOK := textAt(args, 1)
	most, mostOK := lastSize(args, 2, math.MaxUint32)
	if !oldOK || !withOK || !mostOK {
		return nil
	}
	times := int(min(int64(strings.Count(text, old)), most))
	checkSize(len(text) + times*(len(with)-len(old)))
	return types.String(strings.Replace(text, old, with, times))
}

func join(args []ref.Val) ref.Val {
	list, isList := args[0].(traits.Lister)
	between, isText := textAt(args, 1)
	if !isList || !isText && len(args) > 1 {
		return nil
	}
	var parts []string
	bytes := 0
	for _, e := range contents(list) {
		part, ok := e.(types.String)
		if !ok {
			return nil
		}
		parts, bytes = append(parts, string(part)), bytes+len(part)+len(between)
		checkSize(bytes)
	}
	return types.String(strings.Join(parts, between))
}
