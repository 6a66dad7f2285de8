package limitador

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// leaves and branches are a grammar of expressions. $B is a boolean, $S a string, $N a number, $L a list of strings,
// $M a map, $O an optional value, and $A any of them. $I is a position, and $R a regular expression.
var leaves = map[string][]string{
	"B": {
		"true", "false", "auth.identity.claims.admin", "has(auth.identity.org)", "has(request.referer)",
		"'x-team' in request.headers", "has(auth.identity.claims.level)", "auth.identity.org == 'red'",
		"has(auth.identity.claims.level.x)", "has(request.headers.x)",
	},
	"S": {
		"''", "'a'", "','", "'/'", "'é'", "'日本'", "' Éa B '", "'a,b,,é'", "'42'", "'-7'", "'+3'", "'1.50'", "'1e3'",
		"'0x1p2'", "'1_0'", "'inf'", "'NaN'", "'1e999'", "'٤٢'", "'true'", "request.path", "request.path",
		"request.method", "request.referer", "request.headers['x-team']", "request.headers['x-team']",
		"auth.identity.userid", "auth.identity.claims.name", "'!!'", "'''a'''", "r'(--'",
	},
	"N": {
		"0", "1", "2", "3", "-1", "40", "0u", "1u", "2u", "0.0", "1.0", "2.5", "-1.5", "1e21", "1e-7",
		"9223372036854775807", "18446744073709551615u", "4294967297", "request.size", "auth.identity.claims.level",
	},
	"I": {"0", "1", "1", "2", "3", "5", "20", "-1"},
	"L": {"[]", "['a', 'é']", "['1', 'x', '2']", "auth.identity.claims.groups"},
	"M": {"{'a': 'b'}", "{1: 'a'}", "{1u: 'a'}", "{true: 'a'}", "auth.identity.claims.quota"},
	"O": {"auth.identity.?org", "request.headers[?'x-team']", "auth.identity.claims[?'name']"},
	"R": {
		"'^a'", "'é+'", "'^.$'", "'(?i)É'", "'('", "'^/[a-z0-9]+/'", `'^\\w+$'`, `'\\d'`, `'^[\\w,]+$'`, `'\\s'`,
		`'\\W'`, `'^\\D*$'`, `'\\\\d'`,
	},
}

var branches = map[string][]string{
	"B": {
		"($B && $B)", "($B || $B)", "($A && $B)", "($B || $A)", "!($B)", "(!!($B))", "($S == $S)", "($A != $A)",
		"($N == $N)", "($N < $N)", "($N >= $N)", "($S <= $S)", "($A > $A)", "($S in $L)", "($A in $M)",
		"($N in [1, 2u, 2.5])", "$S.startsWith($S)", "$S.endsWith($S)", "$S.contains($S)", "$S.matches($R)",
		"matches($S, $R)", "$L.exists(x, x == $S)", "$L.exists(x, int(x) > 1)", "$L.all(x, int(x) < 2)",
		"$L.all(x, $B)", "$L.exists_one(x, x.size() == 2)", "$M.exists(x, x == $A)", "has($M.a)", "bool($S)",
		"(type($A) == string)", "($L == $L)", "($M == $M)", "$O.hasValue()", "($B ? $B : $A)", "(-($B))",
		"$L.existsOne(x, $B)",
	},
	"S": {
		"($S + $S)", "$S.substring($I)", "$S.substring($I, $I)", "$S.substring($N, $N)", "$S.charAt($I)",
		"$S.charAt($N)", "$S.lowerAscii()", "$S.upperAscii()", "$S.trim()", "$S.replace($S, $S)",
		"$S.replace($S, $S, $N)", "$L.join()", "$L.join($S)", "$L[$I]", "$L[$N]", "$M[$A]", "$M.a", "string($N)",
		"string($A)", "string(bytes($S))", "($B ? $S : $S)", "$O.orValue($S)", "$O.value()", "dyn($S)",
		"'%s'.format([$S])", "$S.reverse()", "strings.quote($S)", "$A.trim()",
	},
	"N": {
		"size($S)", "$S.size()", "size($L)", "size($A)", "$S.indexOf($S)", "$S.indexOf($S, $I)", "$S.lastIndexOf($S)",
		"$S.lastIndexOf($S, $I)", "($N + $N)", "($N - $N)", "($N * $N)", "($N / $N)", "($N % $N)", "(-($N))",
		"int($N)", "uint($N)", "double($N)", "int($S)", "uint($S)", "double($S)", "int($A)", "(--($N))",
		"($N - --($N))",
	},
	"I": {"$N", "$S.indexOf($S)", "size($S)"},
	"L": {
		"$S.split($S)", "$S.split(',')", "$S.split($S, $I)", "[$S, $S]", "[$A]", "($L + $L)", "($L + $M)",
		"$L.map(x, x + $S)", "$L.filter(x, x != $S)", "$L.map(x, $B, x.upperAscii())",
	},
	"M": {"{$S: $A}", "{$A: $S}"},
	"O": {
		"$M[?$A]", "$M.?a", "$L[?$I]", "$O.or($O)", "$O.?a", "$O['a']", "optional.of($S)", "optional.none()",
		"optional.ofNonZeroValue($A)", "$O.optMap(x, $S)",
	},
}

var symbol = regexp.MustCompile(`\$[A-Z]`)

// generate returns an expression of a kind, nested no more than depth deep.
func generate(r *rand.Rand, kind string, depth int) string {
	if kind == "A" {
		kind = pick(r, "B", "S", "N", "N", "L", "M")
	}
	if depth == 0 || branches[kind] == nil {
		leaf := pick(r, leaves[kind]...)
		if strings.ContainsAny(leaf[:1], "-0123456789") {
			return "(" + leaf + ")"
		}
		return leaf
	}
	return symbol.ReplaceAllStringFunc(pick(r, branches[kind]...), func(s string) string {
		return generate(r, s[1:], r.IntN(depth))
	})
}
