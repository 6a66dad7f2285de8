package main

import (
	"net/http"
	"sync"
	"testing"
)

func TestLoadWithClients(t *testing.T) {
	var mu sync.Mutex
	requests := map[string]int{} // by path, so that each try starts afresh
	url := serveForTest(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		requests[r.URL.Path]++
		if r.URL.Path == "/" {
			t.Error("a load that was refused sent a request")
		}
		if requests[r.URL.Path] > 20 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	runLoadScript(t, "clients", map[string]string{"URL": url}, scriptCommands{})
}
