package main

import (
	"fmt"
	"net/http"
	"testing"
)

func TestLoadReadsUsageWhereThePolicySays(t *testing.T) {
	t.Parallel()
	server := serveForTest(t, func(w http.ResponseWriter, r *http.Request) {
		const usage = `{"usage": {"total_tokens": 7, "output_tokens": 3}}`
		switch r.URL.Path {
		case "/gemini":
			fmt.Fprint(w, `{"usageMetadata": {"totalTokenCount": 11}}`)
		case "/no-done":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "data: {}\n\ndata: "+usage+"\n\n")
		case "/done":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "data: "+usage+"\n\ndata: [DONE]\n\n")
		default:
			fmt.Fprint(w, usage)
		}
	})
	runLoadScript(t, "kuadrant_usage", map[string]string{"SERVER": server}, scriptCommands{})
}
