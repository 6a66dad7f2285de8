package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types/ref"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/rustcel"
)

// bodyPrefix starts the attribute of each field of a request's body: request.body.model is requestBodyJSON('/model').
const bodyPrefix = "request.body."

var (
	// A key with a dot in it could not be told from two keys in an attribute's name.
	plainPointer = regexp.MustCompile(`^(/[\w-]+)+$`)
	bodyCall     = regexp.MustCompile(`^(?i:requestBodyJSON)\(['"](/.+)['"]\)$`)
)

func bodyPath(pointer string) []string { return strings.Split("request/body"+pointer, "/") }

// scanBodyCall notes a call of requestBodyJSON.
func (s *scanner) scanBodyCall(call ast.CallExpr) {
	pointer, isLiteral := rustcel.BodyPointer(call)
	switch {
	case s.role == PlanPredicate:
		s.Invalid = "Authorino has no function " + rustcel.BodyFunction
	case !isLiteral || !plainPointer.MatchString(pointer):
		s.Unmodelled = "requestBodyJSON with anything but a literal pointer of plain keys, such as '/model'"
	default:
		s.References = append(s.References, Reference{Path: bodyPath(pointer), BodyPointer: pointer})
	}
}

// LacksBodyField reports whether the expression reads a field that a sender's body does not have.
// The gateway waits for every such field before it evaluates anything, so no && or ?: can guard against that.
func (v *Evaluator) LacksBodyField(sender int32) bool {
	return slices.ContainsFunc(v.bodyFields, func(name string) bool {
		ids := v.table.Column(name).IDs
		return ids[sender] == limiter.Unset
	})
}

// bodyValue sets v.Err for a list or an object, since what the gateway makes of those is not known.
func (v *Evaluator) bodyValue(in *input, text string) ref.Val {
	if isContainer(text) {
		v.Err = fmt.Errorf("ratelab does not model requestBodyJSON on a list or an object, and %s holds one\n"+
			"  fix: point it at a single text or number", in.name)
	}
	return rustcel.BodyValue(text)
}
