package kuadrant

import (
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/manifest"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// openAIPointer is the only place where released gateways look for a response's usage.
const openAIPointer = "/usage/total_tokens"

// defaultPointers are where operators that have dataExtraction look, if a policy names no place.
var defaultPointers = []string{
	openAIPointer, "/usageMetadata/totalTokenCount", "/response/usage/total_tokens", "/usage/totalTokens",
}

// usagePointers returns a function that gives the JSON pointers in effect on a sender's path.
func (r *resolver) usagePointers() func(sender int32) []string {
	if !slices.ContainsFunc(r.Policies, func(p *policy.Policy) bool { return len(p.UsagePointers) > 0 }) {
		return func(int32) []string { return defaultPointers }
	}
	classes, paths := r.classes, r.paths // the rest of the resolver need not outlive it
	return func(sender int32) []string {
		if named := (*paths.At(classes[sender] + 1)).usagePointers; named != nil {
			return named
		}
		return defaultPointers
	}
}

// diagnoseUsage says which of the usages that a load counted a gateway may not have charged.
func diagnoseUsage(seen limiter.UsageSeen) []limiter.Finding {
	var f findingList
	if n := seen.NotSecondToLast + seen.StreamOfOtherType; n > 0 {
		f.say("usage-not-read", "The prediction charges the usage of %s that a gateway may let through free. "+
			"wasm-shim af0f9b45 reads only the second-to-last event of a stream, and only as text/event-stream: "+
			"%s had the usage in another event, and %s had another content type. A stream must end with its usage and "+
			"then data: [DONE].", words.Count(n, "streamed response"),
			humanize.Comma(seen.NotSecondToLast), humanize.Comma(seen.StreamOfOtherType))
	}
	for _, pointer := range slices.Sorted(maps.Keys(seen.ByPointer)) {
		if pointer != openAIPointer {
			f.say(manifest.RuleGatewayDiffers, "The prediction charges the usage at %s in %s. Operators up to 1.5.2 "+
				"have no dataExtraction and read only %s, so they would charge nothing.",
				pointer, words.Count(seen.ByPointer[pointer], "response"), openAIPointer)
		}
	}
	return f
}
