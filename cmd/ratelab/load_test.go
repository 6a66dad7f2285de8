package main

import (
	"bytes"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/sim/live/livetest"
)

type scriptCommands = map[string]func(*testscript.TestScript, bool, []string)

// runLoadScript runs a script that needs servers, whose addresses are in env.
func runLoadScript(t *testing.T, name string, env map[string]string, commands scriptCommands) {
	commands["exits"], commands["steadily"], commands["expand"] = exits, steadily, expand
	testscript.Run(t, testscript.Params{
		Files: []string{filepath.Join("testdata", "load", name+".txtar")}, RequireExplicitExec: true, Cmds: commands,
		Setup: func(e *testscript.Env) error {
			for name, value := range env {
				e.Setenv(name, value)
			}
			return nil
		},
	})
}

// expand fills in the variables in a file.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

// steadily is exits for a load that must hold its schedule. It tries again when
// a busy machine did not let it, with a new $TRY and a $START that is still ahead.
func steadily(ts *testscript.TestScript, _ bool, args []string) {
	for try := 1; ; try++ {
		ts.Setenv("TRY", rand.Text())
		ts.Setenv("START", time.Now().Add(2*time.Second).Format(time.RFC3339Nano))
		got := "exit status 0"
		if err := ts.Exec(args[1], args[2:]...); err != nil {
			got = err.Error()
		}
		late := regexp.MustCompile(`schedule was not held|--start-at .* passed`).MatchString(ts.ReadFile("stderr"))
		switch {
		case late && try < 10:
		case late || got != "exit status "+args[0]:
			ts.Fatalf("got %s on try %d, want %s on schedule", got, try, args[0])
		default:
			return
		}
	}
}

func serveForTest(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// newGateway stands in for a model behind a limit of 1,000 tokens an hour for each X-Try.
func newGateway() http.HandlerFunc {
	var budgets sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		spent, _ := budgets.LoadOrStore(r.Header.Get("X-Try"), new(atomic.Int64))
		switch cost := gjson.GetBytes(body, "max_tokens").Int(); {
		case r.URL.Path == "/free":
		case r.Header.Get("Authorization") != "Bearer hunter2":
			http.Error(w, r.Header.Get("Authorization")+r.URL.String(), http.StatusUnauthorized)
		case !gjson.ValidBytes(body):
			w.WriteHeader(http.StatusBadRequest)
		case spent.(*atomic.Int64).Add(cost) > 1000:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: {\"usage\": {\"total_tokens\": %d}}\n\ndata: [DONE]\n\n", cost)
		}
	}
}

func TestLoadOnAnEndpoint(t *testing.T) {
	t.Parallel()
	untouched := serveForTest(t, func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a refused load sent %s %s", r.Method, r.URL)
	})
	gateway := serveForTest(t, newGateway())
	runLoadScript(t, "refusals", map[string]string{"SERVER": untouched}, scriptCommands{})
	secure := httptest.NewUnstartedServer(newGateway())
	secure.EnableHTTP2, secure.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	if err := os.WriteFile(authority, certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"GATEWAY": gateway, "SECURE": secure.URL, "AUTHORITY": authority}
	runLoadScript(t, "gateway", env, scriptCommands{})
}

func TestLoadAtASteadyRate(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	server := serveForTest(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%4 != 0 || r.URL.Path == "/down" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	runLoadScript(t, "rate", map[string]string{"SERVER": server}, scriptCommands{})
}

func TestLoadInTwoShards(t *testing.T) {
	t.Parallel()
	runLoadScript(t, "shards", map[string]string{"NGINX": livetest.StartNginx(t, 20, 9).Limited}, scriptCommands{})
}

func TestLoadOnAnAPIServer(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send a process an interrupt")
	}
	admission, err := filepath.Abs("testdata/load/admission.yaml")
	if err != nil {
		t.Fatal(err)
	}
	server, err := livetest.StartAPIServer(t, admission)
	if err != nil {
		t.Fatal(err)
	}
	endpoint := serveForTest(t, func(http.ResponseWriter, *http.Request) {})
	env := map[string]string{"KUBECONFIG": server.Kubeconfig, "ADMISSION": admission, "AUDIT": server.AuditLog}
	runLoadScript(t, "apiserver", env, scriptCommands{
		"midway": func(ts *testscript.TestScript, _ bool, args []string) {
			signalMidway(ts, server.AuditLog, args[0], args[1:])
		},
		"examples": func(ts *testscript.TestScript, _ bool, _ []string) {
			local := strings.NewReplacer("staging", "test --yes", "http://localhost:8080", endpoint)
			steadily(ts, false, []string{"0", "sh", "-ec", local.Replace(newLoadCommand().Example)})
		},
	})
}

// signalMidway runs ratelab until the server has seen ten more events, signals it, and prints how it ended.
func signalMidway(ts *testscript.TestScript, auditLog, signal string, args []string) {
	written := func() int { return bytes.Count([]byte(ts.ReadFile(auditLog)), []byte(`"name":"load-10"`)) }
	before := written()
	command := exec.Command("ratelab", args...)
	command.Dir, command.Stdout, command.Stderr = ts.MkAbs("."), ts.Stdout(), ts.Stderr()
	ts.Check(command.Start())
	for deadline := time.Now().Add(time.Minute); written() == before && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	ts.Check(command.Process.Signal(map[string]os.Signal{"interrupt": os.Interrupt, "kill": os.Kill}[signal]))
	ended := command.Wait()
	fmt.Fprintln(ts.Stderr(), ended)
}

func TestCommandLineIsShownWithoutSecrets(t *testing.T) {
	got := withoutSecrets([]string{
		"load", "t.yaml", "--url", "https://a.test/?k=s", "--url=https://me:s@a.test",
		"-H", "A: s", "-HB: s", "-yH=C: s",
		"--header=D: {{user}}", "--body", "--url", "--body=@file", "--seed", "3",
	})
	want := []string{
		"load", "t.yaml", "--url", "https://a.test/REDACTED", "--url=https://a.test/REDACTED",
		"-H", "A: REDACTED", "-H=B: REDACTED", "-yH=C: REDACTED",
		"--header=D: {{user}}", "--body", "REDACTED", "--body=@file", "--seed", "3",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
