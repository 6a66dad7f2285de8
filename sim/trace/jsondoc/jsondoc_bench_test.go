package jsondoc

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ratelab/ratelab/sim/trace/record"
)

// BenchmarkCut finds the records of an array. This runs on one goroutine, so it bounds how fast such a file is read.
func BenchmarkCut(b *testing.B) {
	const records = 1000
	const object = `{"kind":"Event","stage":"ResponseComplete","requestURI":"/api/v1/namespaces/ci/events",` +
		`"user":{"username":"system:node:n1","groups":["system:nodes","system:authenticated"]},` +
		`"objectRef":{"resource":"events","namespace":"ci","name":"p.1842"},"responseStatus":{"code":201},` +
		`"requestReceivedTimestamp":"2026-03-14T12:00:00.000000Z","stageTimestamp":"2026-03-14T12:00:00.004000Z"}`
	text := "[" + strings.Repeat(object+",\n", records-1) + object + "]"
	b.Run("Cutter", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			var chunk record.Chunk
			if _, bad := new(Cutter).Cut(text, true, &chunk); bad != nil || len(chunk.Spans) != records {
				b.Fatal(bad, len(chunk.Spans))
			}
		}
	})
	b.Run("jsontext", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			decoder := jsontext.NewDecoder(strings.NewReader(text),
				jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
			_, err := decoder.ReadToken()
			for err == nil && decoder.PeekKind() != ']' {
				_, err = decoder.ReadValue()
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}
