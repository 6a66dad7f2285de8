package trace

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/corpustest"
	"github.com/ratelab/ratelab/limiter"
)

// accessLog writes four requests: one served, and a 429 each from Envoy's limiter, from Kuadrant and from the backend.
// A layout has the second, the status, the flags, the details and the upstream host.
func accessLog(layout string) (log string) {
	for second, r := range [][4]string{
		{"200", "-", "via_upstream", "10.0.0.9:80"},
		{"429", "RL", "local_rate_limited", "-"},
		{"429", "-", "-", "-"},
		{"429", "-", "via_upstream", "10.0.0.9:80"},
	} {
		log += fmt.Sprintf(layout+"\n", second, r[0], r[1], r[2], r[3])
	}
	return log
}

var (
	envoyLog = accessLog(`[2026-03-14T12:00:0%[1]d.000Z] "GET /a?b HTTP/2" %[2]s %[3]s 0 5 20 - ` +
		`"1.1.1.1, 10.2.2.2" "curl" "id" "shop.example" "%[5]s"`)
	istioLog = accessLog(`[2026-03-14T12:00:0%d.000Z] "GET /a?b HTTP/2" %s %s %s - "-" 0 5 20 - "1.1.1.1" ` +
		`"curl" "id" "shop.example" "%s" outbound|80||m - 10.0.0.1:80 10.2.2.2:5000 - route`)
	istioJSON = accessLog(`{"start_time":"2026-03-14T12:00:0%d.000Z","response_code":%s,"response_flags":%q,` +
		`"response_code_details":%q,"upstream_host":%q,"method":"GET","path":"/a?b","authority":"shop.example",` +
		`"duration":20,"x_forwarded_for":"1.1.1.1","downstream_remote_address":"10.2.2.2:5000"}`)
	envoyGatewayJSON = accessLog(`{"start_time":"2026-03-14T12:00:0%d.000Z","response_code":"%s","response_flags":%q,` +
		`"response_code_details":%q,"upstream_host":%q,"method":"GET","x-envoy-origin-path":"/a?b",` +
		`":authority":"shop.example","duration":"20","x-forwarded-for":"10.2.2.2","downstream_remote_address":"-"}`)
)

const (
	nginxLog = `10.2.2.2 - ann [14/Mar/2026:13:00:00 +0100] "GET /a HTTP/1.1" 503 5 "-" "curl"
10.2.2.2 - - [14/Mar/2026:13:00:01 +0100] "GET /a HTTP/1.1" 429 5 "-" "curl"
`
	liteLLMRows = `{"startTime":"2026-03-14T12:00:02Z","endTime":"2026-03-14T12:00:02Z","total_tokens":0,` +
		`"metadata":"{\"error_information\":{\"error_code\":\"429\",\"error_class\":\"RateLimitError\"}}"},
{"startTime":"2026-03-14T12:00:01Z","endTime":"2026-03-14T12:00:01Z","total_tokens":0,` +
		`"metadata":{"error_information":{"error_code":"429","error_class":"ProxyRateLimitError"}}},
{"startTime":"2026-03-14T12:00:00Z","endTime":"2026-03-14T12:00:00.5Z","total_tokens":7,"metadata":{},` +
		`"requester_ip_address":"10.2.2.2"}`
)

func readsRequests(name string) bool {
	return slices.Contains([]string{"request.host", "request.method", "request.path", "source.address"}, name)
}

func TestEnvoyAndIstio(t *testing.T) {
	const message = "2026-03-14T11:59:59Z\tinfo\tEnvoy proxy is ready\n"
	for name, c := range map[string]struct{ log, address string }{
		"Envoy":         {envoyLog, "10.2.2.2"},
		"Istio":         {message + istioLog + message, "10.2.2.2:5000"},
		"Istio in JSON": {message + istioJSON + `{"level":"info"}` + "\n", "10.2.2.2:5000"},
		"Envoy Gateway": {envoyGatewayJSON, "10.2.2.2"},
		"an array, CRLF": {
			"[\r\n" + strings.ReplaceAll(strings.TrimSpace(istioJSON), "\n", ",\r\n") + "]", "10.2.2.2:5000",
		},
	} {
		t.Run(name, func(t *testing.T) {
			request := " request.host=shop.example request.method=GET request.path=/a?b source.address=" +
				c.address + " took 20ms"
			for isCompared, backend := range map[bool]string{false: " rejected", true: ""} {
				traffic, err := read(t, c.log, Options{Reads: readsRequests, IsCompared: isCompared})
				if err != nil {
					t.Fatal(err)
				}
				wantEvents(t, traffic, "0s"+request+" admitted", "1s"+request+" rejected", "2s"+request+" rejected",
					"3s"+request+backend)
				wantFindings(t, traffic, "backend-429")
			}
		})
	}
}

func TestOtherGateways(t *testing.T) {
	const get = " request.method=GET request.path=/a source.address=10.2.2.2"
	const liteLLM = "0s source.address=10.2.2.2 7 tokens took 500ms admitted|1s rejected|2s 0 tokens"
	for name, c := range map[string]struct{ log, column, want string }{
		"nginx":           {nginxLog, "", "0s" + get + " admitted|1s" + get + " rejected"},
		"nginx's default": {nginxLog, "verdict=status:429,503", "0s" + get + " rejected|1s" + get + " rejected"},
		"LiteLLM":         {"[" + liteLLMRows + "]", "", liteLLM},
		"LiteLLM's page":  {`{"data":[` + liteLLMRows + `],"total":3}`, "", liteLLM},
		"Azure": {
			"Title\nTIMESTAMP;ContextTokens;GeneratedTokens\n2026-03-14 12:00:00.0000100;4;3\n", "", "0s 7 tokens",
		},
		"Azure, one side": {
			"TIMESTAMP,ContextTokens,GeneratedTokens\n2026-03-14 12:00:00,4,3\n", "tokens=ContextTokens", "0s 4 tokens",
		},
		"Azure, as a scenario may have named it": {
			"TIMESTAMP,ContextTokens,GeneratedTokens\n2026-03-14 12:00:00,4,3\n", "time=TIMESTAMP", "0s",
		},
		"BurstGPT": {"Timestamp,Elapsed time,Request tokens,Response tokens\n5,2,4,0\n", "", "5s 4 tokens took 2s"},
		"no route, and TCP": {
			`{"start_time":"2026-03-14T12:00:00Z","response_code":404,"response_flags":"NR","method":"GET"}` + "\n" +
				`{"start_time":"2026-03-14T12:00:01Z","response_code":0,"method":null}`,
			"", "0s request.method=GET failed|1s failed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := flags(strings.Fields(c.column)...)
			o.Reads, o.IsCompared = readsRequests, true
			traffic, err := read(t, c.log, o)
			if err != nil {
				t.Fatal(err)
			}
			wantEvents(t, traffic, strings.Split(c.want, "|")...)
		})
	}
}

func TestGatewayFindings(t *testing.T) {
	wantFindings(t, mustRead(t, `{"data":[`+liteLLMRows+`],"total":90}`), "export-cut-short", "backend-429")
	row := `{"startTime":"2026-03-14T12:00:00.5Z","endTime":"2026-03-14T12:00:01Z","total_tokens":1}` + "\n"
	wantFindings(t, mustRead(t, strings.Repeat(row, 10_000)), "export-cut-short")
	wantFindings(t, mustRead(t, nginxLog[:70]+"\n"+nginxLog), "unreadable-lines")
	wantFindings(t, mustRead(t, istioJSON[:70]+"\n"+istioJSON), "backend-429", "unreadable-lines")
}

func TestFormatSettlesADoubt(t *testing.T) {
	shipped := strings.ReplaceAll(istioJSON, `{"start`, `{"time":5,"start`)
	plain := mustRead(t, shipped)
	wantNote(t, plain, "--format envoy-json")
	forced, err := read(t, shipped, Options{Format: "istio"})
	if err != nil || plain.HasVerdicts || !forced.HasVerdicts {
		t.Errorf("got %v, %+v and %+v", err, plain, forced)
	}
	_, err = read(t, nginxLog, Options{Format: "envoy"})
	wantError(t, err, "default log format")
	_, err = read(t, nginxLog, Options{Format: "apache"})
	wantError(t, err, "choose from audit")
}

func TestFilesThatAreNotReadAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`[{"protoPayload": {"serviceName": "k8s.io"}, "timestamp": "2026-03-14T12:00:00Z"}]`:     "GKE audit log",
		"TimeGenerated [UTC],AuditId,RequestReceivedTime [UTC]\n1,2,3\n":                         "AKSAudit table",
		`{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{}}`:             "AdmissionReview",
		`2026-03-14T12:00:00Z AUDIT: id="a" stage="ResponseComplete" method="create"`:            "--audit-log-format",
		`{"data":{"resultType":"matrix","result":[{"metric":{},"values":[[1773489600,"2"]]}]}}`:  "Prometheus query",
		"# HELP apiserver_request_total Requests.\napiserver_request_total{code=\"200\"} 12\n":   "Prometheus metrics",
		"apiserver_request_total{code=\"200\"} 12\napiserver_request_total{code=\"429\"} 1e+3\n": "Prometheus metrics",
		`10.0.0.1 [14/Mar/2026:13:00:00 +0100] "GET /a HTTP/1.1" 200`:                            "like an access log",
		`{"log":"I0314 starting\n","stream":"stderr","time":"2026-03-14T12:00:00Z"}`:             "no Kubernetes audit",
	} {
		_, err := read(t, text, Options{})
		wantError(t, err, want, "fix:")
	}
	wantEvents(t, mustRead(t, "time,AuditId,RequestReceivedTime\n0,,\n"), "0s")
}

func TestGatewayCorpus(t *testing.T) {
	folder := filepath.Join(corpustest.Dir(t), "gateway")
	table, err := os.ReadFile(filepath.Join(folder, "EXPECTED.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		traffic := mustReadFiles(t, Options{}, filepath.Join(folder, cells[0]))
		var requests, rejected, tokens, latency float64
		var times []float64
		for e := range traffic.Events {
			requests++
			if e.Observed == limiter.Rejected {
				rejected++
			}
			tokens += float64(max(0, e.Tokens))
			latency += e.Latency.Seconds()
			times = append(times, e.At.Seconds())
		}
		for i, got := range []float64{requests, rejected, tokens, times[len(times)-1] - times[0], latency / requests} {
			want, _ := strconv.ParseFloat(cells[1+i], 64) // a dash is 0
			if math.Abs(got-want) > 1e-6 {
				t.Errorf("%s: column %d is %v, want %v", cells[0], 2+i, got, want)
			}
		}
	}
}
