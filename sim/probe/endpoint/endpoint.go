// Package endpoint finds the rate limit of any HTTP endpoint.
package endpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live/connect"
	"github.com/ratelab/ratelab/sim/probe"
)

// DefaultRequests is a low budget, since requests may cost money.
const DefaultRequests = 300

// suffixAttribute is what each new key adds to the value of the key header.
const suffixAttribute = "key.suffix"

// A Probe is the probe.Search of an HTTP endpoint.
type Probe struct {
	server    *connect.Server
	budget    probe.Budget
	keyHeader string // "" if keys are not to be tested
	mainIsNew bool   // the user gave that header no value
}

// Open checks the request, and sends nothing. keyHeader names a header that the limit may be keyed on, or is empty.
func Open(ctx context.Context, o probe.Options, keyHeader string) (*Probe, error) {
	p := &Probe{budget: o.Budget, keyHeader: strings.TrimSuffix(strings.TrimSpace(keyHeader), ":")}
	p.budget.Requests = cmp.Or(p.budget.Requests, DefaultRequests)
	senders := &limiter.Senders{Count: 1}
	if keyHeader != "" {
		if !httpguts.ValidHeaderFieldName(p.keyHeader) {
			return nil, errors.New("--key-header takes the name of a header, without a value\n" +
				"  fix: write it as --key-header X-Api-Key, and give a real key with --header if the server needs one")
		}
		id := "ratelab-" + strings.ToLower(rand.Text()[:8])
		o.Target.Headers, senders = p.withKeyHeader(o.Target.Headers, id), keySenders(id)
	}
	var err error
	p.server, err = connect.Open(o.Target)
	if err != nil {
		return nil, err
	}
	return p, probe.Prepare(ctx, p.server, senders)
}

// withKeyHeader makes the key header vary. The main key is the user's own value for it, or else the id.
func (p *Probe) withKeyHeader(headers []string, id string) []string {
	headers = slices.Clone(headers)
	i := slices.IndexFunc(headers, func(header string) bool {
		name, _, _ := strings.Cut(header, ":")
		return strings.EqualFold(strings.TrimSpace(name), p.keyHeader)
	})
	if i < 0 {
		i, headers, p.mainIsNew = len(headers), append(headers, p.keyHeader+": "+id), true
	}
	// A header with no value is left as it is, to be refused as in a load.
	if _, value, _ := strings.Cut(headers[i], ":"); strings.TrimSpace(value) != "" {
		headers[i] = strings.TrimSpace(headers[i]) + "{{" + suffixAttribute + "}}"
	}
	return headers
}

func keySenders(id string) *limiter.Senders {
	suffixes := limiter.Column{Values: []string{""}, IDs: []int32{probe.MainKey}}
	for key := int32(1); key < keyCount; key++ {
		suffixes.Values = append(suffixes.Values, fmt.Sprintf("-%s-%d", id, key))
		suffixes.IDs = append(suffixes.IDs, key)
	}
	return &limiter.Senders{Count: keyCount, Columns: map[string]limiter.Column{suffixAttribute: suffixes}}
}

// Server implements probe.Search.
func (p *Probe) Server() *connect.Server { return p.server }

// Budget implements probe.Search.
func (p *Probe) Budget() probe.Budget { return p.budget }

// Describe implements probe.Search.
func (p *Probe) Describe() []string {
	return []string{fmt.Sprintf("Probing %s with %s.", p.server.Address, p.budget)}
}

// Run implements probe.Search.
func (p *Probe) Run(session *probe.Session) probe.Result {
	s := newSearch(session, p.keyHeader != "", p.mainIsNew)
	s.run()
	return p.conclude(s)
}
