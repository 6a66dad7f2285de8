package trace

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/ratelab/ratelab/sim/trace/value"
)

const cleanCSV = "time,namespace,tokens,latency,noisy\n0.25,café,1200,0.5,true\n1200.5,web,0,,\n"

func TestRowsAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(cleanCSV,
		",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	const first, second = `{"time":0.25,"namespace":"caf\u00e9","tokens":1200,"latency":0.5,"noisy":true}`,
		`{"Tokens":"0","latency":null,"NAMESPACE":"web","time":1.2005e3}`
	for name, text := range map[string]string{
		"clean":            cleanCSV,
		"utf-16 and tabs":  utf16,
		"old Mac":          strings.ReplaceAll(cleanCSV, "\n", "\r"),
		"code fence":       "```csv\n" + cleanCSV + "```\n",
		"cut off":          cleanCSV + "1300,we",
		"cut off in quote": cleanCSV + `1300,"we`,
		"German": "\ufeffsep=;\r\nExport, März;;\r\n;;\r\nTime;Namespace;TOKENS;Latency;Noisy;\r\n1.200," +
			"5;web;0;;0;\r\n;;;;;\r\n0,25;cafe\u0301;1.200;0,5;1;\r\n",
		"quoted": "\"time\", " +
			"\"namespace\",tokens,latency,noisy\n\"1,200.5\",\" web " +
			"\",0.0,,no\n\n2.5E-01,\"café\",\"1,200\",500ms,TRUE",
		"joined": "time,namespace,tokens,latency,noisy\n0.25,café,1200,0.5,1\ntime,namespace,tokens," +
			"latency,noisy\n1200.5,web,0,,0\n",
		"JSON Lines":    first + "\n\n" + second,
		"JSON cut off":  `ace":"x"}` + "\n" + first + "\n" + second + "\n" + first[:20],
		"JSON array":    "[\n" + first + ",\n" + second + "\n]",
		"JSON indented": strings.ReplaceAll(first+second, ",", ",\n  "),
	} {
		t.Run(name, func(t *testing.T) {
			traffic := mustRead(t, text)
			wantEvents(t, traffic, "250ms noisy namespace=café 1200 tokens took 500ms",
				"20m0.5s namespace=web 0 tokens")
			if strings.Contains(name, "cut off") {
				wantFindings(t, traffic, "unreadable-lines")
			} else {
				wantFindings(t, traffic)
			}
			if !traffic.HasTokens || traffic.HasVerdicts || traffic.Start != 0 || !traffic.Origin.IsZero() {
				t.Errorf("got %+v", traffic)
			}
		})
	}
}

func TestALoneColumnMayHaveDecimalCommas(t *testing.T) {
	wantEvents(t, mustRead(t, "time\n0,5\n1,25\n"), "500ms", "1.25s")
	_, err := read(t, "time\n1,200\n", Options{})
	wantError(t, err, "thousands separator")
}

func TestTimestampSpellings(t *testing.T) {
	want := time.Date(2026, 3, 14, 21, 26, 53, 500e6, time.UTC)
	for _, text := range []string{
		"2026-03-14T21:26:53.5Z", "2026-03-14 21:26:53.500", "2026-03-14t21:26:53,5z", "2026-03-15T02:56:53.5+05:30",
		"2026-03-14 22:26:53.5 +0100",
		"2026-03-14 21:26:53.5+00", "2026/03/14 21:26:53.5 UTC", "14.03.2026 21:26:53,5", "14/03/2026 21:26:53.5",
		"3/14/2026 9:26:53.5\u202fpm",
		"Mar 14, 2026 @ 21:26:53.500", "Sat, 14 Mar 2026 21:26:53.5 GMT", "2026-03-14 22:26:53.5 +0100 CET",
		"20260314T212653.5Z", "1773523613.5",
	} {
		if got := mustRead(t, "time;user\n"+text+";a\n").Origin; !got.Equal(want) {
			t.Errorf("%s is %v", text, got)
		}
	}
	_, err := value.ParseTime("03/04/2026 10:00")
	wantError(t, err, "could swap")
}

func TestRowErrors(t *testing.T) {
	many := func(column string, n int) string {
		text := "time," + column + "\n"
		for i := range n {
			text += fmt.Sprintf("%d,x%[1]d\n", i)
		}
		return text
	}
	for text, want := range map[string][]string{
		"":                       {"empty"},
		"time,user\n":            {"no rows"},
		"timestamp,user\n1,a\n":  {"--column time=timestamp"},
		`{"ts":1,"user":"a"}`:    {"--column time=ts"},
		"PK\x03\x04xl/":          {"workbook"},
		"time,User,user\n1,a,b":  {"stdin:1:", "two columns"},
		"time,user\n1,a\n2\n3,a": {"stdin:3:", "1 cells"},
		"time,user\n0,5,a\n":     {"stdin:2:", "3 cells"},
		"time,user\n1,a\"b\n":    {"stdin:2:", "quote"},
		"time,user\n1,a\n,b\n":   {"stdin:3:", "no time"},
		"time\n1\nTotal\n":       {"stdin:3:", "totals"},
		"time\n1\nNaN\n":         {"stdin:3:"},

		"time\n1773523613\n17735236135\n":                    {"stdin:3:", "milliseconds"},
		"time\n0\n400000000\n":                               {"stdin:2:", "10 years", "milliseconds"},
		"time\n1773523613\n0\n1773523614\n":                  {"stdin:3:", "1970"},
		"time\n2026-03-14T00:00:00Z\n1970-01-01T00:00:00Z\n": {"stdin:3:", "1970"},
		"time\n13/03/2026 10:00\n04/03/2026 10:00\n":         {"stdin:3:", "could swap"},
		"time\n2026-03-14 10:00:00 CST\n":                    {"stdin:2:", "offset"},
		"time,user\n999,a\n\"1,200\",a\n":                    {"stdin:3:", "thousands"},
		"time;user\n0,5;a\n1.200;a\n":                        {"stdin:2:", "thousands"},
		"time,tokens\n1,1.000\n":                             {"stdin:2:", "thousands"},
		"time,tokens\n1,-1\n":                                {"stdin:2:", "whole number"},
		"time,tokens\n1,1.200\n":                             {"stdin:2:", "whole number"},
		"time,latency\n1,-1\n":                               {"stdin:2:", "latency"},
		"time,verdict\n1,ok\n":                               {"stdin:2:", "none of admitted"},
		"time,noisy\n1,maybe\n":                              {"stdin:2:", "neither true nor false"},
		"{\"time\":1}\n{\"time\":\n{\"time\":3}\n":           {"stdin:2:", "not a valid JSON"},
		"{\"time\":1}\n{\"time\" 2}\n":                       {"stdin:2:", "not a valid JSON"},
		"[{\"time\":1},\n{\"time\":2}":                       {"truncated"},

		many("server", 65):     {"stdin:66:", "64 replicas"},
		many("stream", 10_001): {"10,000 streams"},
	} {
		_, err := read(t, text, Options{})
		wantError(t, err, want...)
	}
}

func TestColumnsCanBeRenamed(t *testing.T) {
	o := Options{Columns: map[string]string{"Time": "ts", "tokens": "usage.total_tokens", "user": "SERVER"}}
	for _, text := range []string{"ts,usage.total_tokens,tokens,server\n1,7,x,a\n",
		`{"ts":1,"usage":{"total_tokens":7},"tokens":"x","server":"a"}`} {
		traffic, err := read(t, text, o)
		if err != nil {
			t.Fatal(err)
		}
		wantEvents(t, traffic, "1s user=a 7 tokens")
		wantNote(t, traffic, `tokens (from "usage.total_tokens")`)
	}
	_, err := read(t, "time,total\n1,2\n", Options{Columns: map[string]string{"tokens": "totl"}})
	wantError(t, err, "--column tokens=total")
}

func TestJSONAttributes(t *testing.T) {
	wantEvents(t, mustRead(t, `{"time":0,"auth":{"identity":{"Tier":"gold","id":7,"groups":["a", "b"]}},`+
		`"request.headers.x":true,"Object":{"Namespace":""}}
{"time":0,"auth.identity.Tier":"free","api":"events.k8s.io"}
{"time":0,"verdict":"Rejected","rejected_by":["a","b"],"stream":"s"}`),
		`0s object.namespace= auth.identity.Tier=gold auth.identity.groups=["a","b"] auth.identity.id=7 `+
			`request.headers.x=true`,
		"0s api=events.k8s.io auth.identity.Tier=free exempt", "0s [s] rejected by a and b")
}

func TestARefusedRequestHasNoKnownCost(t *testing.T) {
	wantEvents(t, mustRead(t, "time,tokens,verdict,rejected_by\n0,0,admitted,\n1,0,rejected,\n2,0,rejected,free\n"),
		"0s 0 tokens admitted", "1s rejected", "2s 0 tokens rejected by free")
}

func TestServersBecomeReplicas(t *testing.T) {
	wantEvents(t, mustRead(t, "time,server\n0,cp10\n1,cp9\n"), "0s @1", "1s @0")
	wantEvents(t, mustRead(t, "time,server\n0,2\n1,1\n"), "0s @1", "1s @0")
	wantEvents(t, mustRead(t, "time,server,verdict\n0,2,admitted\n"), "0s @2 admitted")
}

func TestRowFindings(t *testing.T) {
	wantFindings(t, mustRead(t, "time,namespace\n0,web\n1,Web.\n"), "look-alikes")
	wantFindings(t, mustRead(t, "time\n"+strings.Repeat("2026-03-14 10:00\n", 3)), "coarse-times")
	wantFindings(t, mustRead(t, "time,latency\n0,850\n1,1200\n"), "latency-units")
}

// A file of many chunks must keep its ties in order and its lines counted, with line breaks inside cells.
func TestRowsAcrossChunks(t *testing.T) {
	const rows = 40_000
	var text strings.Builder
	want := make([]string, rows)
	text.WriteString("time,user\n")
	for i := range rows {
		fmt.Fprintf(&text, "%d,\"line\n%d\"\n", 1+i%2, i)
		want[i%2*rows/2+i/2] = fmt.Sprintf("%ds user=line\n%d", 1+i%2, i)
	}
	wantEvents(t, mustRead(t, text.String()), want...)
	_, err := read(t, text.String()+"x,y\n", Options{})
	wantError(t, err, fmt.Sprintf("stdin:%d:", 2*rows+2))
}

func TestNoRowVanishes(t *testing.T) {
	wantFindings(t, mustRead(t, "0,a\ntime,user\n1,b\n"), "unreadable-lines")
	wantFindings(t, mustRead(t, "{\"time\":0}\n{\"time\":1}{\"time\":2}\n"), "unreadable-lines")
	wantFindings(t, mustRead(t, "# exported\n{\"time\":0}\n"))
	rows := mustRead(t, "{\n\"time\": 0}\n{\n\"items\": [],\n\"time\": 1}\n")
	wantEvents(t, rows, "0s", "1s items=[]")
}

func TestRemarksAroundAJSONDocument(t *testing.T) {
	const liteLLM = `{"startTime":"2026-03-14T12:00:0%dZ","endTime":"2026-03-14T12:00:09Z","total_tokens":5,` +
		`"request_id":"r","call_type":"acompletion","api_key":"k","spend":0}`
	for _, row := range []string{`{"time":%d}`, liteLLM} {
		for _, array := range []string{"[\n" + row + ",\n" + row + "\n]", "[" + row + "," + row + "]"} {
			array = fmt.Sprintf(array, 1, 2)
			want := describe(mustRead(t, array))
			for _, around := range []string{"```json\n%s\n```", "// exported\n%s\n", "My export\n\n%s\n# end\n"} {
				wantEvents(t, mustRead(t, fmt.Sprintf(around, array)), want...)
			}
		}
	}
	_, err := read(t, "[\n{\"time\":1}\n]\nerror: connection reset\n", Options{})
	wantError(t, err, "this is not JSON")
}
