package main

import (
	"net/http"
	"sync"
	"testing"
)

func TestLoadWithClients(t *testing.T) {
	var mu sync.Mutex
	requests := map[string]int{} // by X-Try, so that each try starts afresh
	url := serveForTest(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		try := r.Header.Get("X-Try")
		requests[try]++
		if try == "" {
			t.Error("a load that was refused sent a request")
		}
		if requests[try] > 20 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	runLoadScript(t, "clients", map[string]string{"URL": url}, scriptCommands{})
}
