package endpoint

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
)

func usageOf(kind, body string) int32 {
	return fixture.Must(readUsage(&http.Response{Header: http.Header{"Content-Type": {kind}}, Body: io.NopCloser(strings.NewReader(body))}, new(bytes.Buffer)))
}

func TestUsage(t *testing.T) {
	const usage, stream = `{"usage": {"total_tokens": 42}}`, "text/event-stream; charset=utf-8"
	for i, c := range []struct {
		kind, body string
		want       int32
	}{
		{"application/json", usage, 42},
		{"text/plain", "\n" + usage, 42},
		{"application/json", `{"usage": {"total_tokens": 0}}`, 0},
		{"application/json", `{"usage": {"total_tokens": -3}}`, limiter.NoTokens},
		{"application/json", `{"usage": {"total_tokens": 1e30}}`, 1<<31 - 1},
		{"application/json", `{"usage": null, "choices": [` + usage + `]}`, limiter.NoTokens},
		{stream, "data: {\"usage\": null}\n\n: ping\n\nevent: end\ndata: " + usage + "\n\ndata: [DONE]\n\n", 42},
		{stream, "data:{\"usage\":{\"total_tokens\":1}}\r\n\r\ndata:" + usage, 42},
		{stream, "data: {\"usage\":\ndata: {\"total_tokens\": 42}}\n\n", 42},
		{stream, "data: \"" + strings.Repeat("x", 1<<20) + "\"\n\ndata: " + usage + "\n\n", 42},
		{stream, "data: {}\n\ndata: [DONE]\n\n", limiter.NoTokens},
		{"application/x-ndjson", "{}\n" + usage + "\n", 42},
		{stream, "data: {}\ndata: " + usage + "\ndata: [DONE]\n", 42},
		// The content type is not always the truth.
		{"text/plain", "data: {}\n\ndata: " + usage + "\n\ndata: [DONE]\n\n", 42},
		{"application/json", `{"usage": {"total_tokens": 1}}` + "\n" + usage + "\n", 42},
		{"application/json", "\ufeff" + usage, 42},
		{"application/json", "{\n\n\"usage\": {\"total_tokens\": 42}}", 42},
		{stream, "{\n \"usage\": {\n  \"total_tokens\": 42\n }\n}", 42},
	} {
		if got := usageOf(c.kind, c.body); got != c.want {
			t.Errorf("case %d: got %d, want %d", i, got, c.want)
		}
	}
}

func FuzzUsage(f *testing.F) {
	f.Add("data: {\"usage\":{\"total_tokens\":7}}\n\n")
	f.Add(`{"usage":{"total_tokens":NaN}}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, kind := range []string{"application/json", "text/event-stream"} {
			if got := usageOf(kind, body); got < limiter.NoTokens || got >= 0 && !strings.Contains(body, "total_tokens") {
				t.Errorf("%s: %d tokens", kind, got)
			}
		}
	})
}
