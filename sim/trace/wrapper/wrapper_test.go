package wrapper

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ratelab/ratelab/sim/trace/wrapper/wrappertest"
)

// event has escapes, and a body that quotes another event.
func event(id int) string {
	body := wrappertest.Quote(EventStart + `,"auditID":"quoted","stage":"x","user":{}} é<` + "\t\\")
	return fmt.Sprintf(`%s,"auditID":"%d","stage":"ResponseComplete","user":{"username":"a"},`+
		`"requestObject":{"note":%s},"stageTimestamp":"2026-03-14T12:00:00Z"}`, EventStart, id, body)
}

func logOf(events int) string {
	var log strings.Builder
	for i := range events {
		log.WriteString(event(i) + "\n")
	}
	return log.String()
}

func headOf(file string) string { return file[:min(len(file), readSize)] }

// found lists each event as ID@REPLICA, and "damaged:LINE" for one that is not valid JSON.
func found(file string) (events []string, export Export, err error) {
	export, err = Read(headOf(file), strings.NewReader(file), func(b *Batch) (*Batch, error) {
		b.Unquote(nil)
		for _, e := range b.Events {
			var fields struct{ AuditID string }
			if json.Unmarshal(b.Text[e.From:e.To], &fields) != nil {
				events = append(events, fmt.Sprint("damaged:", e.Line))
			} else {
				events = append(events, strings.TrimSuffix(fields.AuditID+"@"+e.Replica.Name, "@"))
			}
		}
		return b, nil
	})
	return events, export, err
}

func TestEveryShapeGivesEveryEventWhole(t *testing.T) {
	const events = 2000 // several windows and batches
	for _, shape := range wrappertest.Shapes {
		file, next := shape.Wrap(logOf(events)), 0
		if !Holds(headOf(file)) {
			t.Errorf("%s is not recognized", shape.Name)
		}
		_, err := Read(headOf(file), strings.NewReader(file), func(b *Batch) (*Batch, error) {
			b.Unquote(nil)
			for _, e := range b.Events {
				want := event(next)
				if shape.NewestFirst {
					want = event(events - 1 - next)
				}
				var got bytes.Buffer
				err := json.Compact(&got, b.Text[e.From:e.To])
				isWhole := err == nil && strings.Contains(got.String(), want[1:len(want)-1])
				if !isWhole || e.Replica.Name != shape.Replica {
					return nil, fmt.Errorf("event %d is %s, of %q", next, b.Text[e.From:e.To], e.Replica.Name)
				}
				next++
			}
			return b, nil
		})
		if err != nil || next != events {
			t.Errorf("%s gave %d events: %v", shape.Name, next, err)
		}
	}
}

func TestRawLogsAndRowsAreNotWrapped(t *testing.T) {
	for name, file := range map[string]string{
		"raw":       logOf(3),
		"cut start": logOf(3)[60:],
		"with klog": "I0314 12:00:00.1 1 server.go:1] \"Starting\" config={\"a\":1}\n" + logOf(3),
		"array":     "[" + event(0) + ",\n" + event(1) + "]",
		"webhook":   `{"kind":"EventList","items":[` + event(0) + "," + event(1) + "]}\n",
		"rows":      `{"time":0,"auditID":"a","stage":"b","user":"c"}`,
	} {
		if Holds(file) {
			t.Errorf("%s is taken for a wrapper", name)
		}
	}
}

func TestUnusualWrappers(t *testing.T) {
	quote, a, b := wrappertest.Quote, event(0), event(1)
	beforeUser, _, _ := strings.Cut(a, `{"username`)
	split := func(lines string) []string { return slices.Collect(strings.Lines(lines)) }
	criA, dockerA := split(wrappertest.CRI(200)(a)), split(wrappertest.Docker(200)(a))
	podPiece := func(pod, text string) string {
		return `{"log":` + quote(text) + `,"kubernetes":{"pod_name":"` + pod + "\"}}\n"
	}
	for _, c := range []struct{ name, file, want string }{
		{"strings alone", quote(a) + "\n" + quote(b), "0 1"},
		{"an array of strings", "[\n  " + quote(a) + ",\n  " + quote(b) + "\n]", "0 1"},
		{"commas before brackets", `{"a":[` + quote(a) + ",],}", "0"},
		{"spaces at the ends of lines", "kube-apiserver-a \r\n{ \r\n" + a[1:], "0@kube-apiserver-a"},
		{"logfmt", "level=info msg=" + quote(a) + " n=1\n", "0"},
		{"tabs between events", a + "\t" + b, "0 1"},
		{"a wrapper in a wrapper", `{"logStream":"s","message":` + quote(`{"log":`+quote(a)+`}`) + `}`, "0@s"},
		{"CRI in Loki", `{"line":` + quote(criA[0]) + "}\n" + `{"line":` + quote(criA[1]) + "}", "0"},
		{"fields copied to labels", `{"labels":{"auditID":"0","stage":"x"},"line":` + quote(a) + "}", "0"},
		{"a row with no name", `[{"logStream":"s","message":"hello"},{"message":` + quote(a) + "}]", "0"},
		{"the better field", `{"host":"relay","log":` + quote(a) + `,"logStream":"s"}`, "0@s"},
		{"kubectl's prefix", "[pod/kube-apiserver-a/kube-apiserver] " + a, "0@kube-apiserver-a"},
		{"grep's prefix", "kube-apiserver-audit-1.log:" + a, "0"},
		{"a level as prefix", "info " + a, "0"},
		{"stderr between CRI pieces", criA[0] + "2026-03-14T12:00:00Z stderr F I0314 hello\n" + criA[1], "0"},
		{"stderr between Docker pieces", dockerA[0] + `{"log":"hi\n","stream":"stderr"}` + "\n" + dockerA[1], "0"},
		{"pods' pieces mixed",
			podPiece("x", a[:99]) + podPiece("y", b[:99]) + podPiece("x", a[99:]) + podPiece("y", b[99:]), "0@x 1@y"},
		{"semicolons and a title",
			"My export\r\n\r\n@logStream;@message\r\ns;\"" + strings.ReplaceAll(a, `"`, `""`) + "\"\r\n", "0@s"},

		{"a last piece is missing", criA[0] + wrappertest.CRI(200)(b), "damaged:1 1"},
		{"a first piece is missing", criA[1] + wrappertest.CRI(200)(b), "damaged:1 1"},
		{"the file ends in a piece", dockerA[0], "damaged:1"},
		{"cut in a string", `{"log":` + quote(a)[:99] + "\n" + `{"log":` + quote(b) + "}", "damaged:1 1"},
		{"cut in an object", "n " + a[:120] + "\nn " + b, "damaged:1 1@n"},
		{"cut before a value", `{"e":` + beforeUser + "\n" + `{"e":` + b + "}", "damaged:1 1"},
		{"cut by the store", `{"message":` + quote(a[:99]+"[Truncated...]") + "}\n" + `{"message":` + quote(b) + "}",
			"damaged:1 1"},
		{"bad base64", `{"data":"H4sIAAAAAAAAA!"}`, "damaged:1"},
		{"too many layers", `{"a":` + quote(quote(quote(quote(quote(quote(a)))))) + "}", "damaged:1"},
	} {
		events, _, err := found(c.file)
		if got := strings.Join(events, " "); got != c.want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", c.name, got, err, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	document := wrappertest.Named("cloudwatch-filter").Wrap(logOf(5))
	var names strings.Builder
	for i := range MaxNames + 1 {
		fmt.Fprintf(&names, `{"logStream":"%d"}`, i)
	}
	for file, want := range map[string]string{
		document[:len(document)-200]: "is never closed",
		names.String():               "more than 10,000 names",
	} {
		if _, _, err := found(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestShortfall(t *testing.T) {
	wrap := func(shape string, events int) string { return wrappertest.Named(shape).Wrap(logOf(events)) }
	with := func(file, member string) string { return "{" + member + "," + file[1:] }
	hits := func(total string) string {
		return strings.Replace(wrap("elastic", 10), `"hits": {`, `"hits": {"total":`+total+",", 1)
	}
	for _, c := range []struct{ file, want string }{
		{wrap("logcli", 30), "exactly 30 rows, which is a row limit of logcli, so ratelab's guess"},
		{wrap("logcli", 31), ""},
		{wrap("cri", 30), ""},
		{wrap("loki", 100), "a row limit of Loki"},
		{wrap("insights-csv", 10_000), "exactly 10,000 rows"},
		{wrap("insights-json", 1000), "exactly 1,000 rows"},
		{with(wrap("insights-cli", 3), `"statistics":{"recordsMatched":70.0}`), "holds 3 of the 70 rows"},
		{with(wrap("insights-cli", 1000), `"statistics":{"recordsMatched":1000.0}`), ""},
		{with(wrap("cloudwatch-filter", 3), `"NextToken":"abc"`), "token for the next page"},
		{with(wrap("cloudwatch-filter", 3), `"NextToken":"abc"`) + wrap("cloudwatch-filter", 3), ""},
		{hits(`{"value":10,"relation":"eq"}`), ""},
		{hits(`{"value":10000,"relation":"gte"}`), "holds 10 of the more than 10,000 rows"},
		{with(wrap("elastic", 3), `"timed_out":true`), "had not finished"},
	} {
		_, export, err := found(c.file)
		got := export.Shortfall("f", nil)
		if err != nil || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%.60s: got %q and %v, want %q", c.file, got, err, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, shape := range wrappertest.Shapes {
		f.Add(shape.Wrap(logOf(2)))
	}
	f.Fuzz(func(t *testing.T, file string) {
		Holds(file)
		_, err := Read(file, strings.NewReader(file), func(b *Batch) (*Batch, error) {
			b.Unquote(nil)
			for _, e := range b.Events {
				if e.From > e.To || e.To > len(b.Text) || e.Line < 1 || e.Line > 1+strings.Count(file, "\n") {
					t.Errorf("%+v is outside the file", e)
				}
			}
			return b, nil
		})
		if _, explained := errors.AsType[*Error](err); err != nil && !explained {
			t.Error(err)
		}
	})
}

func FuzzUnescape(f *testing.F) {
	f.Add(wrappertest.Quote(event(0))[1:])
	f.Add(`\ud83d\ude00 \ud83d \/\\\\\""`)
	f.Fuzz(func(t *testing.T, text string) {
		got, length, closed := appendUnescaped(nil, text)
		var want string
		if json.Unmarshal([]byte(`"`+text), &want) != nil || strings.ToValidUTF8(text, "") != text {
			return
		}
		if string(got) != want || !closed || strings.TrimSpace(text[length:]) != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// BenchmarkTokenizer holds the whole search against a library that only splits the JSON and unquotes its strings.
func BenchmarkTokenizer(b *testing.B) {
	file := wrappertest.Named("cloudwatch-filter").Wrap(logOf(50_000))
	b.Run("wrapper", func(b *testing.B) {
		b.SetBytes(int64(len(file)))
		for b.Loop() {
			_, err := Read("", strings.NewReader(file), func(b *Batch) (*Batch, error) { return b, nil })
			if err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("jsontext", func(b *testing.B) {
		b.SetBytes(int64(len(file)))
		for b.Loop() {
			d := jsontext.NewDecoder(strings.NewReader(file), jsontext.AllowDuplicateNames(true))
			for token, err := d.ReadToken(); !errors.Is(err, io.EOF); token, err = d.ReadToken() {
				if err != nil {
					b.Fatal(err)
				}
				_ = token.String()
			}
		}
	})
}
