package jsonscan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// FuzzScanner holds the scanner against encoding/json.
func FuzzScanner(f *testing.F) {
	f.Add(`{"a\\":"\\\"}", "b" : [{"c":"]"}],"\u0064":-1e3,"e":null}`)
	f.Add(`{"a": 12,"a":{"b":1},"a":{"b":1,"c":2}}`)
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(strings.TrimSpace(text), "")
		got, s := map[string]json.RawMessage{}, Members(text)
		for s.Next() {
			got[Text(`"`+s.Key+`"`)] = json.RawMessage(s.Value)
		}
		var want map[string]json.RawMessage
		// Libraries differ on what half of a surrogate pair becomes.
		if json.Unmarshal([]byte(text), &want) != nil || !strings.HasPrefix(text, "{") ||
			strings.Contains(strings.ToLower(text), `\ud`) {
			return
		}
		if !s.Whole() || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

const auditLine = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Request",` +
	`"auditID":"5d6f3c1e-8a0b-4c52-9f77-0b1c2d3e4f50","stage":"ResponseComplete",` +
	`"requestURI":"/api/v1/namespaces/ci/events","verb":"create",` +
	`"user":{"username":"system:node:n1","groups":["system:nodes","system:authenticated"]},` +
	`"sourceIPs":["10.0.0.7"],"userAgent":"kubelet/v1.33.0 (linux/amd64) kubernetes/60a317e",` +
	`"objectRef":{"resource":"events","namespace":"ci","name":"p.1842","apiVersion":"v1"},` +
	`"responseStatus":{"metadata":{},"code":201},"requestObject":{"kind":"Event","apiVersion":"v1",` +
	`"metadata":{"name":"p.1842","namespace":"ci"},"involvedObject":{"kind":"Pod","namespace":"ci","name":"p"},` +
	`"reason":"BackOff","message":"Back-off pulling image \"nginx\"","source":{"component":"kubelet","host":"n1"}},` +
	`"requestReceivedTimestamp":"2026-03-14T12:00:00.000000Z","stageTimestamp":"2026-03-14T12:00:00.004000Z"}`

// BenchmarkMembers steps over every member of a line of an audit log.
func BenchmarkMembers(b *testing.B) {
	run := func(name string, count func() int) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(auditLine)))
			for b.Loop() {
				if n := count(); n != 15 {
					b.Fatalf("found %d members", n)
				}
			}
		})
	}
	run("jsonscan", func() (n int) {
		for s := Members(auditLine); s.Next(); {
			n++
		}
		return n
	})
	values := make([]string, 15)
	var fields []Field
	for s := Members(auditLine); s.Next(); {
		fields = append(fields, Field{Key: s.Key, Value: &values[len(fields)]})
	}
	picker := NewPicker(fields...)
	picker.Pick(auditLine)
	// This gives the template the wildcards that it would have in a log.
	picker.Pick(strings.NewReplacer("5d6f", "x", "ci", "x", "n1", "x", "1842", "x", "12:", "x", `"p"`, `""`).
		Replace(auditLine))
	run("picker", func() int {
		clear(values)
		picker.Pick(auditLine)
		return len(values) - max(0, slices.Index(values, "")+1)
	})
	run("gjson", func() (n int) {
		gjson.Parse(auditLine).ForEach(func(_, _ gjson.Result) bool { n++; return true })
		return n
	})
	var in bytes.Buffer
	decoder := jsontext.NewDecoder(&in)
	run("jsontext", func() (n int) {
		in.WriteString(auditLine)
		decoder.Reset(&in, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		_, err := decoder.ReadToken()
		for ; err == nil && decoder.PeekKind() != '}'; n++ {
			err = cmp.Or(decoder.SkipValue(), decoder.SkipValue())
		}
		in.Reset()
		return n
	})
}
