// Package wrappertest writes an audit log again in the shapes that log stores and shippers give it.
package wrappertest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// The names that the shapes give their replica.
const (
	Stream = "kube-apiserver-audit-0123456789abcdef0123456789abcdef"
	Pod    = "kube-apiserver-7c9d-abcde"
	Node   = "master-0.example"
)

const stamp = "2026-03-14T12:00:00.25Z"

// A Shape is one way of wrapping a log.
type Shape struct {
	Name        string
	Replica     string // that it names, or ""
	NewestFirst bool

	start, joint, end string
	row               func(event string) string
	finish            func(text string) string
}

// Wrap returns the file that holds a raw log's events.
func (s Shape) Wrap(log string) string {
	var rows []string
	for line := range strings.Lines(log) {
		rows = append(rows, s.row(strings.TrimSpace(line)))
	}
	if s.NewestFirst {
		slices.Reverse(rows)
	}
	text := s.start + strings.Join(rows, s.joint) + s.end
	if s.finish != nil {
		return s.finish(text)
	}
	return text
}

// Named returns a shape from Shapes.
func Named(name string) Shape {
	return Shapes[slices.IndexFunc(Shapes, func(s Shape) bool { return s.Name == name })]
}

// Shapes all keep each event whole.
var Shapes = []Shape{
	{
		Name: "cloudwatch-filter", Replica: Stream, start: `{"events":[`, joint: ",", end: `]}`, finish: indented,
		row: quotedIn(`{"logStreamName":"` + Stream + `","timestamp":1773489600250,"message":%s,"eventId":"4"}`),
	},
	{
		Name: "insights-cli", Replica: Stream, NewestFirst: true, finish: indented,
		start: `{"results":[`, joint: ",", end: `],"status":"Complete"}`,
		row: quotedIn(`[{"field":"@message","value":%s},{"field":"@logStream","value":"` + Stream + `"}]`),
	},
	{
		Name: "insights-json", Replica: Stream, NewestFirst: true, start: "[", joint: ",", end: "]", finish: indented,
		row: plainIn(`{"@timestamp":"2026-03-14 12:00:00.250","@logStream":"` + Stream + `","@message":%s}`),
	},
	{
		Name: "insights-csv", Replica: Stream, NewestFirst: true, start: "@timestamp,@message,@logStream\n",
		row: func(event string) string {
			return `2026-03-14 12:00:00.250,"` + strings.ReplaceAll(event, `"`, `""`) + `",` + Stream + "\n"
		},
	},
	{Name: "s3-export", row: plainIn(stamp + " %s\n")},
	{Name: "tail", Replica: Stream, row: plainIn(stamp + " " + Stream + " %s\n")},
	{
		Name: "tail-json", Replica: Stream,
		row: func(event string) string { return stamp + " " + Stream + " \n" + indented(event) },
	},
	{
		Name: "subscription", Replica: Stream, joint: ",", row: quotedIn(`{"id":"4","message":%s}`),
		start: `{"logEvents":[`, end: `],"logStream":"` + Stream + `","messageType":"DATA_MESSAGE"}`,
	},
	{
		Name: "lambda", Replica: Stream, joint: ",", row: quotedIn(`{"id":"4","message":%s}`),
		start: `{"logStream":"` + Stream + `","logEvents":[`, end: `]}`,
		finish: func(text string) string { return `{"awslogs":{"data":"` + compressed(text) + `"}}` },
	},
	{
		Name: "aks-storage", Replica: Pod,
		row: quotedIn(`{"category":"kube-audit","properties":{"log":%s,"pod":"` + Pod + `"},` +
			`"time":"` + stamp + "\"}\n"),
	},
	{
		Name: "logcli", NewestFirst: true,
		row: quotedIn(`{"labels":{},"line":%s,"timestamp":"` + stamp + "\"}\n"),
	},
	{
		Name: "loki", Replica: Node, NewestFirst: true, joint: ",", row: quotedIn(`["1773489600250000000",%s]`),
		start: `{"data":{"resultType":"streams","result":[{"stream":{"node":"` + Node + `"},"values":[`, end: `]}]}}`,
	},
	{
		Name: "elastic", Replica: Node, start: `{"hits":{"hits":[`, joint: ",", end: `]}}`, finish: indented,
		row: plainIn(`{"_source":{"host":{"name":"` + Node + `"},"kubernetes":{"audit":%s}}}`),
	},
	{Name: "fluentbit", row: quotedIn(`{"date":1773489600.25,"log":%s}` + "\n")},
	{Name: "fluentbit-file", row: quotedIn(`kube.audit: [1773489600.25, {"log":%s}]` + "\n")},
	{
		Name: "fluentbit-parsed", Replica: Node,
		row: func(event string) string {
			return `{"date":1773489600.25,` + event[1:len(event)-1] + `,"hostname":"` + Node + "\"}\n"
		},
	},
	{Name: "docker", row: Docker(16 << 10)},
	{Name: "cri", row: CRI(16 << 10)},
	{Name: "cri-split", row: CRI(100)},
	{Name: "openshift", Replica: Node, row: plainIn(Node + " %s\n")},
	{Name: "syslog", Replica: Node, row: plainIn("Mar 14 12:00:00 " + Node + " k3s[812]: %s\n")},
}

func plainIn(pattern string) func(string) string {
	return func(event string) string { return fmt.Sprintf(pattern, event) }
}

func quotedIn(pattern string) func(string) string {
	return func(event string) string { return fmt.Sprintf(pattern, Quote(event)) }
}

// Quote returns a text as a JSON string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

// Docker returns the lines that its json-file driver writes for an event, in pieces of some size.
func Docker(size int) func(event string) string {
	return func(event string) (lines string) {
		for piece := range slices.Chunk([]byte(event+"\n"), size) {
			lines += `{"log":` + Quote(string(piece)) + `,"stream":"stdout","time":"` + stamp + "\"}\n"
		}
		return lines
	}
}

// CRI is Docker for containerd and CRI-O.
func CRI(size int) func(event string) string {
	return func(event string) (lines string) {
		for ; len(event) > size; event = event[size:] {
			lines += stamp + " stdout P " + event[:size] + "\n"
		}
		return lines + stamp + " stdout F " + event + "\n"
	}
}

func indented(text string) string {
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(text), "", "    "); err != nil {
		panic(err)
	}
	return out.String() + "\n"
}

func compressed(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		panic("compressing to memory failed")
	}
	return base64.StdEncoding.EncodeToString(out.Bytes())
}
