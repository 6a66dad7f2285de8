package endpoint

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
)

const (
	okHead       = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n"
	streamHead   = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
	chunkedHead  = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	emptyOK      = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
	upgrade      = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	earlyHints   = "HTTP/1.1 103 Early Hints\r\n\r\n"
	usageOf42    = `"usage": {"total_tokens": 42}}`
	tooManyBytes = "response headers too large"
)

// outcome is a record in words.
func outcome(r *live.Recording, record *live.Record) string {
	switch {
	case record.Observed == limiter.Failed:
		return r.Cause(record)
	case record.Tokens != limiter.NoTokens:
		return fmt.Sprintf("%d tokens", record.Tokens)
	}
	return record.Observed.String()
}

func outcomes(r *live.Recording) (all []string) {
	for i := range r.Records {
		all = append(all, outcome(r, &r.Records[i]))
	}
	return all
}

// block repeats a text to fill 64 KiB.
func block(text string) string { return strings.Repeat(text, 64<<10/len(text)) }

func gzipOfZeros(size int) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	fixture.Must(writer.Write(make([]byte, size)))
	writer.Close()
	return packed.String()
}

func TestAnyResponseTakesBoundedMemoryAndTime(t *testing.T) {
	type response = fixture.Response
	const endless, eightMB, slowly = fixture.Endless, 128, 10 * time.Millisecond
	for name, c := range map[string]struct {
		response response
		want     string
	}{
		"40 MB, then silence": {response{Start: okHead + `{"a": "`, Repeated: block("x"), Times: 640}, "timeout"},
		"endless body":        {response{Start: okHead, Repeated: block("x"), Times: endless}, "timeout"},
		"endless chunks":      {response{Start: chunkedHead, Repeated: block("1\r\n[\r\n"), Times: endless}, "timeout"},
		"endless events":      {response{Start: streamHead, Repeated: block("data: {\n"), Times: endless}, "timeout"},
		"slow body":           {response{Start: okHead, Repeated: " ", Times: endless, Pause: slowly}, "timeout"},
		"huge declared length": {
			response{Start: "HTTP/1.1 200 OK\r\nContent-Length: 9000000000000\r\n\r\n"}, "timeout",
		},
		"endless trailers": {
			response{Start: chunkedHead + "0\r\n", Repeated: block("A: b\r\n"), Times: endless}, "connection lost",
		},
		"endless 429": {
			response{Start: "HTTP/1.1 429 No\r\n\r\n", Repeated: block("x"), Times: endless}, "rejected",
		},
		"endless 500": {
			response{Start: "HTTP/1.1 500 No\r\n\r\n", Repeated: block("x"), Times: endless},
			"HTTP 500 Internal Server Error",
		},

		"silence": {response{}, "timeout"},
		"slow headers": {
			response{Start: "HTTP/1.1 200 OK\r\nA: ", Repeated: "b", Times: endless, Pause: slowly}, "timeout",
		},
		"endless header": {
			response{Start: "HTTP/1.1 200 OK\r\nA: ", Repeated: block("b"), Times: endless}, tooManyBytes,
		},
		"endless headers": {
			response{Start: "HTTP/1.1 200 OK\r\n", Repeated: block("A: b\r\n"), Times: endless}, tooManyBytes,
		},
		"endless status line": {response{Repeated: block("x"), Times: endless}, tooManyBytes},
		"not HTTP":            {response{Start: "SSH-2.0-OpenSSH\r\n"}, "the answer is not HTTP"},

		"103, then 200": {response{Start: earlyHints + emptyOK}, "admitted"},
		"endless 103s":  {response{Repeated: block(earlyHints), Times: endless}, tooManyBytes},
		"slow 100s": {
			response{Repeated: "HTTP/1.1 100 Continue\r\n\r\n", Times: endless, Pause: slowly}, "timeout",
		},
		"upgrade": {response{Start: upgrade}, "HTTP 101 Switching Protocols"},
		"upgrade, then frames": {
			response{Start: upgrade, Repeated: block("x"), Times: endless}, "HTTP 101 Switching Protocols",
		},
		"101 with no upgrade": {response{Start: "HTTP/1.1 101 What\r\n\r\n"}, "HTTP 101 Switching Protocols"},

		"gzip of 1 GB": {
			response{
				Start:    "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n",
				Repeated: gzipOfZeros(1 << 20), Times: 1024, HangUp: true,
			},
			"admitted",
		},
		"8 MB of [": {response{Start: okHead, Repeated: block("["), Times: eightMB, HangUp: true}, "admitted"},
		"deep JSON that mentions usage": {
			response{Start: okHead, Repeated: block("["), Times: eightMB, End: "{" + usageOf42, HangUp: true},
			"admitted",
		},
		"usage after 40 MB": {
			response{Start: okHead + `{"a": "`, Repeated: block("x"), Times: 640, End: `", ` + usageOf42, HangUp: true},
			"42 tokens",
		},
		"usage after a 40 MB event": {
			response{
				Start: streamHead + "data: ", Repeated: block("x"), Times: 640,
				End: "\n\ndata: {" + usageOf42 + "\n\n", HangUp: true,
			},
			"42 tokens",
		},
		"8 MB number": {
			response{
				Start:    okHead + `{"usage": {"total_tokens": `,
				Repeated: block("1"), Times: eightMB, End: "}}", HangUp: true,
			},
			"admitted",
		},
	} {
		t.Run(name, func(t *testing.T) {
			const requests, mostBytes = 2, 4 << 20
			options := fixture.Patient
			if c.want == "timeout" {
				options.Timeout = 200 * time.Millisecond
			}
			request, schedule := get(c.response.Serve(t)), fixture.ScheduleOf(fixture.EvenTraffic(requests, 0))
			var r *live.Recording
			allocated := fixture.Allocated(func() { r = sendTo(t.Context(), request, schedule, options) })
			if got := outcomes(r); !slices.Equal(got, slices.Repeat([]string{c.want}, requests)) {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if allocated > mostBytes {
				t.Errorf("%d requests allocated %d bytes", requests, allocated)
			}
			if c.want != "timeout" && r.Records[0].Latency >= options.Timeout {
				t.Error("only the timeout ended the request")
			}
		})
	}
}

func TestOneFailedRequestNeverFailsTheNext(t *testing.T) {
	write := func(text string) func(net.Conn) {
		return func(conn net.Conn) { _, _ = io.WriteString(conn, text) }
	}
	for name, fail := range map[string]func(net.Conn){
		"dropped connection": func(conn net.Conn) { conn.Close() },
		"silence":            write(""),
		"unfinished body":    write(okHead + "{"),
		"not HTTP":           write("nonsense\r\n\r\n"),
		"upgrade":            write(upgrade),
		"stray response":     write("HTTP/1.1 500 No\r\nContent-Length: 0\r\n\r\nHTTP/1.1 429 No\r\n\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var arrived atomic.Int32
			address := fixture.ServeRaw(t, func(conn net.Conn, _ *http.Request) {
				if arrived.Add(1) == 1 {
					fail(conn)
				} else {
					write(emptyOK)(conn)
				}
			})
			// The one worker idles for longer than the timeout between requests.
			options := live.Options{MaxInFlight: 1, Timeout: 500 * time.Millisecond}
			schedule := fixture.ScheduleOf(fixture.EvenTraffic(3, 1100*time.Millisecond))
			r := sendTo(t.Context(), get(address), schedule, options)
			got := outcomes(r)
			if r.Records[0].Observed != limiter.Failed || got[1] != "admitted" || got[2] != "admitted" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestInterruptEndsAnyResponse(t *testing.T) {
	for name, start := range map[string]string{"headers": "HTTP/1.1 200", "body": okHead, "upgrade": upgrade} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, interrupt := context.WithCancel(t.Context())
			address := fixture.ServeRaw(t, func(conn net.Conn, _ *http.Request) {
				_, _ = io.WriteString(conn, start)
				interrupt()
			})
			options := live.Options{MaxInFlight: 1, Timeout: limiter.Forever / 2}
			r := sendTo(ctx, get(address), fixture.ScheduleOf(fixture.EvenTraffic(2, time.Hour)), options)
			if len(r.Records) != 1 || r.Records[0].Observed != limiter.Failed {
				t.Errorf("got %q", outcomes(r))
			}
		})
	}
}

// serveHTTP2 returns a request for a server that speaks HTTP/2.
func serveHTTP2(t *testing.T, wrap func(net.Listener) net.Listener, handler http.HandlerFunc) *Request {
	server := httptest.NewUnstartedServer(handler)
	server.Listener, server.EnableHTTP2 = wrap(server.Listener), true
	server.StartTLS()
	t.Cleanup(server.Close)
	request := get(server.URL)
	request.TLS = &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	return request
}

func TestEndlessHTTP2ResponseLeavesItsConnectionToTheOthers(t *testing.T) {
	var arrived atomic.Int32
	chunk := []byte(block("x"))
	unwrapped := func(l net.Listener) net.Listener { return l }
	request := serveHTTP2(t, unwrapped, func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			w.WriteHeader(http.StatusHTTPVersionNotSupported)
		}
		for first := arrived.Add(1) == 1; first && r.Context().Err() == nil; {
			_, _ = w.Write(chunk)
		}
	})
	options := live.Options{MaxInFlight: 10, Timeout: time.Second}
	r := sendTo(t.Context(), request, fixture.ScheduleOf(fixture.EvenTraffic(3, 600*time.Millisecond)), options)
	if got := outcomes(r); !slices.Equal(got, []string{"timeout", "admitted", "admitted"}) {
		t.Errorf("got %q", got)
	}
}

// A mutingListener drops all that the server writes to its first connection, once muted is set.
type mutingListener struct {
	net.Listener
	accepted, muted atomic.Bool
}

type mutedConn struct {
	net.Conn
	muted *atomic.Bool
}

func (l *mutingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil || l.accepted.Swap(true) {
		return conn, err
	}
	return mutedConn{conn, &l.muted}, nil
}

func (c mutedConn) Write(data []byte) (int, error) {
	if c.muted.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func TestSilentHTTP2ConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	var listener mutingListener
	request := serveHTTP2(t,
		func(l net.Listener) net.Listener { listener.Listener = l; return &listener },
		func(http.ResponseWriter, *http.Request) { listener.muted.Store(true) })
	options := live.Options{MaxInFlight: 10, Timeout: time.Second}
	r := sendTo(t.Context(), request, fixture.ScheduleOf(fixture.EvenTraffic(2, 3500*time.Millisecond)), options)
	if got := outcomes(r); !slices.Equal(got, []string{"timeout", "admitted"}) {
		t.Errorf("got %q", got)
	}
}
