package endpoint

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/ratelab/ratelab/limiter"
)

// openAIUsage is where the tokens are looked for if no limiter says otherwise.
var openAIUsage = newPointerTree("/usage/total_tokens")

// A usageReader reads each response where a limiter would, and counts what it saw.
type usageReader struct {
	bySender []*pointerTree // nil for openAIUsage

	mu   sync.Mutex
	seen limiter.UsageSeen
}

// pointersKey finds, in a request's context, the pointerTree for its response.
type pointersKey struct{}

// ReadUsageAs makes the endpoint look for tokens where a limiter does. It must come before the first Send.
func (e *Endpoint) ReadUsageAs(u *limiter.Usage, senders int) {
	var pointers []string
	var tree *pointerTree
	trees := map[string]*pointerTree{}
	for sender := range int32(senders) {
		if own := u.Pointers(sender); tree == nil || !slices.Equal(own, pointers) {
			pointers = own
			key := fmt.Sprintf("%q", own)
			if trees[key] == nil {
				trees[key] = newPointerTree(own...)
			}
			tree = trees[key]
		}
		e.usage.bySender = append(e.usage.bySender, tree)
	}
}

// UsageSeen counts the responses that reported tokens. It must come after the last Judge.
func (e *Endpoint) UsageSeen() limiter.UsageSeen { return e.usage.seen }

// withPointers marks a request's context with where to look in its response.
func (r *usageReader) withPointers(ctx context.Context, sender int32) context.Context {
	if r.bySender == nil {
		return ctx
	}
	return context.WithValue(ctx, pointersKey{}, r.bySender[sender])
}

func (r *usageReader) read(response *http.Response, buffer []byte) (int32, error) {
	if r.bySender == nil {
		found, err := readUsage(response.Body, buffer, openAIUsage)
		return found.tokens, err
	}
	found, err := readUsage(response.Body, buffer, response.Request.Context().Value(pointersKey{}).(*pointerTree))
	if found.tokens != limiter.NoTokens {
		r.count(found, response.Header.Get("Content-Type"))
	}
	return found.tokens, err
}

func (r *usageReader) count(found usage, contentType string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen.ByPointer == nil {
		r.seen.ByPointer = map[string]int64{}
	}
	r.seen.ByPointer[found.pointer]++
	switch isEventStream := strings.Contains(contentType, "text/event-stream"); {
	case isEventStream && found.eventsAfter != 1:
		r.seen.NotSecondToLast++
	case !isEventStream && found.streamed:
		r.seen.StreamOfOtherType++
	}
}
