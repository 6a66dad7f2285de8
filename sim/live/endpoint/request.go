package endpoint

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/ratelab/ratelab/sim/live/template"
)

// A Request is what to send to an HTTP endpoint for each event. Its errors
// never quote it, since any part of it may be a secret.
type Request struct {
	TLS          *tls.Config // nil trusts the system's authorities
	RejectStatus []int       // the statuses that count as rejections; none means 429

	method    string
	url, body template.Template
	hasBody   bool
	headers   []header
	mediaType string
}

type header struct {
	name  string
	value template.Template
}

// ParseRequest reads headers of the form "Name: value". With no method, a
// request that has a body is a POST, and any other a GET.
func ParseRequest(method, address string, headers []string, body string) (*Request, error) {
	r := &Request{
		method:  strings.ToUpper(method),
		url:     template.Parse(strings.TrimSpace(address)),
		body:    template.Parse(body),
		hasBody: body != "",
	}
	if r.hasBody {
		r.method = cmp.Or(r.method, http.MethodPost)
	}
	r.method = cmp.Or(r.method, http.MethodGet)
	if !httpguts.ValidHeaderFieldName(r.method) {
		return nil, errors.New("--method is not an HTTP method\n  fix: use one word, such as POST")
	}
	for i, line := range headers {
		name, value, _ := strings.Cut(line, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		if value == "" || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("--header number %d is not a name, a colon and a value on one line\n"+
				"  fix: put it in single quotes, as in --header 'Authorization: Bearer {{env.API_KEY}}'", i+1)
		}
		if name == "Content-Type" {
			r.mediaType = value
		}
		if name != "Accept-Encoding" { // usage cannot be read from a compressed response
			r.headers = append(r.headers, header{name, template.Parse(value)})
		}
	}
	if r.hasBody && r.mediaType == "" {
		r.mediaType = guessMediaType(body)
		r.headers = append(r.headers, header{"Content-Type", template.Parse(r.mediaType)})
	}
	return r, nil
}

func guessMediaType(body string) string {
	start := strings.TrimSpace(template.Parse(body).Prefix())
	switch {
	case strings.HasPrefix(start, "{"), strings.HasPrefix(start, "["):
		return "application/json"
	case regexp.MustCompile(`^[\w.-]+=`).MatchString(start):
		return "application/x-www-form-urlencoded"
	}
	return "text/plain; charset=utf-8"
}

// Reads reports whether the request is filled in from an attribute.
func (r *Request) Reads(attribute string) bool {
	reads := func(t template.Template) bool { return slices.Contains(t.Attributes(), attribute) }
	return reads(r.url) || reads(r.body) ||
		slices.ContainsFunc(r.headers, func(h header) bool { return reads(h.value) })
}

func (r *Request) sets(name string) bool {
	return slices.ContainsFunc(r.headers, func(h header) bool { return h.name == name })
}
