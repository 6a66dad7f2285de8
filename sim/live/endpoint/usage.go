package endpoint

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live"
)

// maxDocument is the most of a response, or of one line of a stream, that is searched for usage.
const maxDocument = 32 << 20

// readUsage reads a response to its end, and returns the last usage.total_tokens in it.
func readUsage(response *http.Response, buffer *bytes.Buffer) (tokens int32, err error) {
	kind := strings.ToLower(response.Header.Get("Content-Type"))
	switch {
	case response.Body == http.NoBody:
		return limiter.NoTokens, nil
	case strings.HasPrefix(kind, "text/event-stream"), strings.Contains(kind, "ndjson"), strings.Contains(kind, "jsonl"):
		return streamedUsage(response.Body, buffer)
	}
	err = live.ReadBody(response.Body, buffer)
	if body := buffer.Bytes(); err == nil && mentionsUsage(body) && !gjson.ValidBytes(body) { // a stream by another name
		return streamedUsage(bytes.NewReader(body), new(bytes.Buffer))
	}
	return usageIn(buffer.Bytes(), limiter.NoTokens), err
}

// streamedUsage reads server-sent events, or a JSON document a line.
func streamedUsage(body io.Reader, data *bytes.Buffer) (int32, error) {
	tokens := int32(limiter.NoTokens)
	data.Reset()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxDocument)
	for lines.Scan() {
		switch line := bytes.TrimPrefix(lines.Bytes(), []byte("data:")); {
		case len(lines.Bytes()) == 0:
			tokens = usageIn(data.Bytes(), tokens)
			data.Reset()
		case isOtherField(lines.Bytes()):
		case data.Len() == 0 && gjson.ValidBytes(line):
			tokens = usageIn(line, tokens)
		case data.Len() < maxDocument:
			data.Write(line) // a document may span several lines
		}
	}
	err := lines.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		_, err = io.Copy(io.Discard, body)
	}
	return usageIn(data.Bytes(), tokens), err
}

// isOtherField reports whether a line of an event is a comment, or a field other than its data.
func isOtherField(line []byte) bool {
	name, _, found := bytes.Cut(line, []byte(":"))
	return found && slices.Contains([]string{"", "event", "id", "retry"}, string(name))
}

func mentionsUsage(text []byte) bool { return bytes.Contains(text, []byte(`"total_tokens"`)) }

// usageIn returns a JSON document's usage, or else the one known before.
func usageIn(document []byte, known int32) int32 {
	if !mentionsUsage(document) {
		return known
	}
	usage := gjson.GetBytes(document, "usage.total_tokens")
	if usage.Type != gjson.Number || !(usage.Num >= 0) { // gjson takes NaN for a number
		return known
	}
	return int32(min(usage.Num, math.MaxInt32))
}
