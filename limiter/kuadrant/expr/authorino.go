package expr

import (
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"

	"github.com/ratelab/ratelab/limiter/kuadrant/rustcel"
)

// A PlanPolicy's predicates are evaluated by Authorino, with cel-go, and not by the gateway.
var authorinoEnv = sync.OnceValue(func() *cel.Env {
	options := []cel.EnvOption{ext.Strings(), cel.OptionalTypes()}
	for _, root := range []string{"auth", "request", "source", "destination", "metadata"} {
		options = append(options, cel.Variable(root, cel.DynType))
	}
	return rustcel.MustEnv(options...)
})

// sharedWithAuthorino lists the attributes, besides those under auth, that mean there what they mean on the gateway.
var sharedWithAuthorino = []string{
	"request.method", "request.path", "request.url_path", "request.host", "request.scheme", "request.headers",
}

// unboundedInAuthorino lists the functions with which cel-go builds a value of any size before a limit can stop it.
var unboundedInAuthorino = []string{"replace", "join", "format"}
