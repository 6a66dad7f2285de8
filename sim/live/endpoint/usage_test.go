package endpoint

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
)

func usageOf(body string, bufferSize int) int32 {
	return fixture.Must(readUsage(strings.NewReader(body), make([]byte, bufferSize), openAIUsage)).tokens
}

func TestUsage(t *testing.T) {
	const usage = `{"usage": {"total_tokens": 42}}`
	for i, c := range []struct {
		body string
		want int32
	}{
		{usage, 42},
		{"\n" + usage, 42},
		{`{"usage": {"total_tokens": 0}}`, 0},
		{`{"usage": {"total_tokens": -3}}`, limiter.NoTokens},
		{`{"usage": {"total_tokens": 1e30}}`, 1<<31 - 1},
		{`{"usage": null, "choices": [` + usage + `]}`, limiter.NoTokens},
		{"data: {\"usage\": null}\n\n: ping\n\nevent: end\ndata: " + usage + "\n\ndata: [DONE]\n\n", 42},
		{"data:{\"usage\":{\"total_tokens\":1}}\r\n\r\ndata:" + usage, 42},
		{"data: {\"usage\":\ndata: {\"total_tokens\": 42}}\n\n", 42},
		{"data: \"" + strings.Repeat("x", 1<<20) + "\"\n\ndata: " + usage + "\n\n", 42},
		{"data: {}\n\ndata: [DONE]\n\n", limiter.NoTokens},
		{"{}\n" + usage + "\n", 42},
		{"data: {}\ndata: " + usage + "\ndata: [DONE]\n", 42},
		{"data: {}\n\ndata: " + usage + "\n\ndata: [DONE]\n\n", 42},
		{`{"usage": {"total_tokens": 1}}` + "\n" + usage + "\n", 42},
		{"\ufeff" + usage, 42},
		{"{\n\n\"usage\": {\"total_tokens\": 42}}", 42},
		{"{\n \"usage\": {\n  \"total_tokens\": 42\n }\n}", 42},
		{`{"usage": {"details": {"total_tokens": 1}, "total_tokens": 42, "more": {"total_tokens": 2}}}`, 42},
		{`{"usage": {}, "other": {"total_tokens": 1}}`, limiter.NoTokens},
		{`{"usage": {"total_tokens": "42"}}`, limiter.NoTokens},
		{`{"usage": {"total_tokens": null, "n": 1}}`, limiter.NoTokens},
		{`{"usage": {"total_tokens": 4`, limiter.NoTokens},
		{`{"text": "\\\"}{\\", "usage": {"total_tokens": 42}}`, 42},
		{"data: " + usage + "\n\n: {\"usage\": {\"total_tokens\": 1}}\n\n", 42},
		// One malformed event does not hide the next.
		{"data: {\"cut\n\ndata: " + usage + "\n\n", 42},
		{"data: {[\r\n\r\nid: \"{\r\ndata: " + usage + "\r\n\r\n", 42},
	} {
		for _, bufferSize := range []int{1, 7, 4096} {
			if got := usageOf(c.body, bufferSize); got != c.want {
				t.Errorf("case %d, read %d bytes at a time: got %d, want %d", i, bufferSize, got, c.want)
			}
		}
	}
}

func TestPointers(t *testing.T) {
	long := strings.Repeat("k", 100)
	pointers := newPointerTree("/first", "/a/b/c", "/list/1/n", "/2", "/x~1y/~0", "/"+long, "/a")
	for body, want := range map[string]int32{
		`{"a": {"b": {"c": 7}}}`:                                7,
		`{"a": 7}`:                                              7,
		`{"first": 1, "a": {"b": {"c": 7}}}`:                    1,
		`{"a": {"b": {"c": 7}}, "first": 1}`:                    1,
		`{"first": "1", "a": 7}`:                                7,
		`{"first": 1}` + "\n" + `{"a": 7}`:                      7,
		`{"list": [{"n": 1, "m": [1, 2]}, {"n": 7}, {"n": 2}]}`: 7,
		`{"list": ["a,b", {"n": 7}]}`:                           7,
		`[1, [2, 3, 4], 7, 8]`:                                  7,
		`{"x/y": {"~": 7}}`:                                     7,
		`{"` + long + `": 7}`:                                   7,
		`{"` + long + `k": 7}`:                                  limiter.NoTokens,
		`{"b": {"a": 7, "first": 1}}`:                           limiter.NoTokens,
	} {
		for _, size := range []int{1, 4096} {
			if got := fixture.Must(readUsage(strings.NewReader(body), make([]byte, size),
				pointers)); got.tokens != want {
				t.Errorf("%s: got %d, want %d", body, got.tokens, want)
			}
		}
	}
}

func TestWhereInAStreamTheUsageWas(t *testing.T) {
	const (
		document = `{"usage": {"total_tokens": 42}}`
		event    = "data: " + document + "\n\n"
		chunk    = "data: {}\n\n"
		done     = "data: [DONE]\n\n"
		stream   = "text/event-stream; charset=utf-8"
	)
	for _, c := range []struct {
		contentType, body   string
		misplaced, mistyped int64
	}{
		{"application/json", document + "\n\n", 0, 0},
		{stream, chunk + event + done, 0, 0},
		{stream, strings.ReplaceAll(event+": ping\n\n"+done+"\n", "\n", "\r\n"), 0, 0},
		{stream, chunk + event, 1, 0},
		{stream, event + chunk + done, 1, 0},
		{stream, event + "data: [DONE]", 1, 0},
		{stream, document, 1, 0},
		{"application/json", event + done, 0, 1},
		{"application/x-ndjson", "{}\n" + document + "\n", 0, 1},
	} {
		var r usageReader
		r.count(fixture.Must(readUsage(strings.NewReader(c.body), make([]byte, 9), openAIUsage)), c.contentType)
		if r.seen.NotSecondToLast != c.misplaced || r.seen.StreamOfOtherType != c.mistyped {
			t.Errorf("%s %q: got %+v", c.contentType, c.body, r.seen)
		}
	}
}

func FuzzUsage(f *testing.F) {
	f.Add("data: {\"usage\":{\"total_tokens\":7}}\n\n")
	f.Add(`{"usage":{"total_tokens":NaN}}`)
	f.Add(`{"a":[{"usage":1}],"usage":{"b":"\"","total_tokens":2.5e1}}`)
	f.Fuzz(func(t *testing.T, body string) {
		got := usageOf(body, 4096)
		if piecemeal := usageOf(body, 1); piecemeal != got {
			t.Errorf("%d tokens, but %d when read a byte at a time", got, piecemeal)
		}
		if got < limiter.NoTokens || got >= 0 && !strings.Contains(body, "total_tokens") {
			t.Errorf("%d tokens", got)
		}
		// A library must agree on any valid document, once it has dropped repeated keys and needless escapes.
		var document map[string]any
		if json.Unmarshal([]byte(body), &document) != nil {
			return
		}
		want := int32(limiter.NoTokens)
		usage, _ := document["usage"].(map[string]any)
		if total, isNumber := usage["total_tokens"].(float64); isNumber && total >= 0 {
			want = int32(min(total, math.MaxInt32))
		}
		if got := usageOf(string(fixture.Must(json.MarshalIndent(document, "", ""))), 4096); got != want {
			t.Errorf("%d tokens, and encoding/json finds %d", got, want)
		}
	})
}

func BenchmarkUsage(b *testing.B) {
	const usage = `"usage":{"prompt_tokens":9,"completion_tokens":33,"total_tokens":42}}`
	const chunk = `data: {"id":"chat-1","object":"chat.completion.chunk",` +
		`"choices":[{"delta":{"content":"word"}}]}` + "\n\n"
	for name, body := range map[string]string{
		"document": `{"choices":[{"message":{"content":"` + strings.Repeat("word ", 400) + `"}}],` + usage,
		"stream":   strings.Repeat(chunk, 400) + "data: {" + usage + "\n\ndata: [DONE]\n\n",
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			buffer := make([]byte, 16<<10)
			for b.Loop() {
				fixture.Must(readUsage(strings.NewReader(body), buffer, openAIUsage))
			}
		})
	}
}
