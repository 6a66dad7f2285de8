package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/sim/live/connect"
)

func TestLoadSendsKeysAndWritesPseudonyms(t *testing.T) {
	server := serveForTest(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer SEKRET-of-tenant-") {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	runLoadScript(t, "secrets", map[string]string{"SERVER": server}, scriptCommands{})
}

func TestSendsAsCredential(t *testing.T) {
	for _, c := range []struct {
		options connect.Options
		want    bool
	}{
		{connect.Options{Headers: []string{"X-API-Key: {{ user }}"}}, true},
		{connect.Options{URL: "http://a.test/?api_key={{user}}"}, true},
		{connect.Options{Body: `{"token": "{{user}}"}`}, true},
		{connect.Options{URL: "http://a.test/{{user}}?u={{user}}", Headers: []string{"X-User: {{user}}"}}, false},
		{connect.Options{Headers: []string{"Authorization: Bearer {{env.KEY_{{user}}}}"}}, false},
	} {
		if got := sendsAsCredential(c.options, "user"); got != c.want {
			t.Errorf("%+v: got %t", c.options, got)
		}
	}
}

func TestSelectorIsShownWithItsPseudonym(t *testing.T) {
	got := withoutSecrets([]string{"--noisy", "user=a, namespace=b", "--noisy=auth.identity.key=SEKRET-of-alice"})
	want := []string{
		"--noisy", "user=a, namespace=b", "--noisy=auth.identity.key=" + secret.Pseudonym("SEKRET-of-alice"),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
