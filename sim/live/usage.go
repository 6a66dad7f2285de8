package live

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/limiter"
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
	err = readBody(response.Body, buffer)
	return usageIn(buffer.Bytes(), limiter.NoTokens), err
}

// readBody keeps the start of a body, and reads on to its end.
func readBody(body io.Reader, buffer *bytes.Buffer) error {
	buffer.Reset()
	n, err := buffer.ReadFrom(io.LimitReader(body, maxDocument))
	if n == maxDocument {
		_, err = io.Copy(io.Discard, body)
	}
	return err
}

// streamedUsage reads server-sent events, or a JSON document a line.
func streamedUsage(body io.Reader, data *bytes.Buffer) (int32, error) {
	tokens := int32(limiter.NoTokens)
	data.Reset()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxDocument)
	for lines.Scan() {
		switch more, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:")); {
		case isData && data.Len() < maxDocument:
			data.Write(more) // an event may span several lines
		case len(more) == 0:
			tokens = usageIn(data.Bytes(), tokens)
			data.Reset()
		case more[0] == '{':
			tokens = usageIn(more, tokens)
		}
	}
	err := lines.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		_, err = io.Copy(io.Discard, body)
	}
	return usageIn(data.Bytes(), tokens), err
}

// usageIn returns a JSON document's usage, or else the one known before.
func usageIn(document []byte, known int32) int32 {
	if !bytes.Contains(document, []byte(`"total_tokens"`)) {
		return known
	}
	usage := gjson.GetBytes(document, "usage.total_tokens")
	if usage.Type != gjson.Number || !(usage.Num >= 0) { // gjson takes NaN for a number
		return known
	}
	return int32(min(usage.Num, math.MaxInt32))
}
