package main

import (
	"bytes"
	"net/http"
	"net/http/httputil"
	"sync/atomic"
	"testing"
)

func TestLoadPrintsNothingThatAServerSendsUnasked(t *testing.T) {
	t.Parallel()
	var echoed atomic.Bool
	t.Cleanup(func() {
		if !echoed.Load() {
			t.Error("the server never had the key to echo")
		}
	})
	echo := serveForTest(t, func(w http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, false)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, err = conn.Write(append([]byte("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"), request...))
		if err == nil && bytes.Contains(request, []byte("hunter2")) {
			echoed.Store(true)
		}
	})
	runLoadScript(t, "echo", map[string]string{"SERVER": echo}, scriptCommands{})
}
