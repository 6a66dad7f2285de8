package trace

import (
	"strings"
	"testing"
)

// flags returns the options that --column gives, and keeps no attribute but route.
func flags(columns ...string) Options {
	o := Options{Columns: map[string]string{}, AskUnits: true, Reads: func(name string) bool { return name == "route" }}
	for _, column := range columns {
		name, text, _ := strings.Cut(column, "=")
		o.Columns[name] = text
	}
	return o
}

func TestMappedColumns(t *testing.T) {
	const stamps = "time,done\n2026-03-14T12:00:00Z,2026-03-14T12:00:01.5Z"
	for _, c := range []struct{ column, text, want string }{
		{"tokens=in+out", "time,in,out\n0,2,3\n1,4,\n2,-,-\n", "0s 5 tokens|1s 4 tokens|2s"},
		{"tokens=u.in+u.out", `{"time":0,"u":{"in":2,"out":3}}`, "0s 5 tokens"},
		{"tokens=a+b", "time,a+b,a\n0,7,1\n", "0s 7 tokens"},
		{"tokens=const:9", "time\n0\n", "0s 9 tokens"},
		{"route=const:chat", "time,route\n0,other\n", "0s route=chat"},
		{"latency=d:ms", "time;d\n0;95\n1;0,5\n2;1s\n3;1e3\n", "0s took 95ms|1s took 500µs|2s took 1s|3s took 1s"},
		{"latency=wait+work:us", "time,wait,work\n0,1,2\n", "0s took 3µs"},
		{"latency=took_ms", "time,took_ms\n0,2\n", "0s took 2ms"},
		{"latency=Latency", "time,latency\n0,2\n", "0s took 2s"},
		{"latency=d", "time,d\n0,95ms\n", "0s took 95ms"},
		{"latency=const:2s", "time\n0\n", "0s took 2s"},
		{"latency=done", stamps, "0s took 1.5s"},
		{"end=done", stamps, "0s took 1.5s"},
		{"end=done", "time,done\n1773489600000,1773489600250\n", "0s took 250ms"},
		{"time=t:ms", "t\n0\n1500\n", "0s|1.5s"},
		{"time=time:s", "time\n46095.5\n", "12h48m15.5s"},
		{"verdict=code", "time,code\n0,200\n1,429\n2,503\n3,-\n", "0s admitted|1s rejected|2s admitted|3s"},
		{"verdict=code:503", "time,code\n0,429\n1,503\n", "0s admitted|1s rejected"},
	} {
		t.Run(c.column, func(t *testing.T) {
			traffic, err := read(t, c.text, flags(c.column))
			if err != nil {
				t.Fatal(err)
			}
			wantEvents(t, traffic, strings.Split(c.want, "|")...)
		})
	}
}

func TestMappedColumnErrors(t *testing.T) {
	for _, c := range []struct{ columns, text, want string }{
		{"latency=d", "time,d\n0,95\n", "--column latency=d:ms or --column latency=d:s"},
		{"latency=d:fortnights", "time,d\n0,95\n", "one of the units"},
		{"latency=d:ms", "time,d\n0,soon\n", "not a length of time"},
		{"tokens=in+otu", "time,in,out\n0,1,2\n", "--column tokens=in+out"},
		{"tokens=a+b", "time,a,b\n0,2000000000,2000000000\n", "add up to more"},
		{"end=e", "time,e\n5,4\n", "before the request's time"},
		{"end=e latency=d:s", "time,e,d\n1,2,1\n", "both a latency and an end time"},
		{"verdict=v", "time,v\n0,1\n", "HTTP status code"},
		{"time=time", "time\n46095.5\n46095.50001\n", "--column time=time:s"},
	} {
		_, err := read(t, c.text, flags(strings.Fields(c.columns)...))
		wantError(t, err, c.want)
	}
}

func TestAScenariosColumnsAreSeconds(t *testing.T) {
	o := flags("latency=d")
	o.AskUnits = false
	traffic, err := read(t, "time,d\n46095.5,95\n", o)
	if err != nil {
		t.Fatal(err)
	}
	wantEvents(t, traffic, "12h48m15.5s took 1m35s")
}

func TestValuesAsLogsWriteThem(t *testing.T) {
	wantEvents(t, mustRead(t, `{"time":0,"tokens":"-","latency":"-","verdict":"-"}`), "0s")
	wantEvents(t, mustRead(t, `{"time":0,"stream":true}`+"\n"+`{"time":1,"stream":"a"}`), "0s stream=true", "1s [a]")
	for _, text := range []string{"1773489600500", "1773489600500000", "1773489600500000000", "1773489600500.0"} {
		traffic := mustRead(t, "time\n1773489600\n"+text+"\n")
		wantEvents(t, traffic, "0s", "500ms")
		wantNote(t, traffic, "seconds since 1970")
	}
}

func TestAnExemptRowKeepsItsVerdictForOtherLimiters(t *testing.T) {
	const text = "time,api,verdict\n0,events.k8s.io,rejected\n"
	wantEvents(t, mustRead(t, text), "0s api=events.k8s.io exempt")
	traffic, err := read(t, text, Options{NoExemptions: true})
	if err != nil {
		t.Fatal(err)
	}
	wantEvents(t, traffic, "0s api=events.k8s.io rejected")
}
