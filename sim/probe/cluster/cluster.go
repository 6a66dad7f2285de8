// Package cluster finds the EventRateLimit limits of a live kube-apiserver.
package cluster

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/live/apiserver"
	"github.com/ratelab/ratelab/sim/live/connect"
	"github.com/ratelab/ratelab/sim/probe"
)

// A Probe is the probe.Search of a kube-apiserver.
type Probe struct {
	server *connect.Server
	budget probe.Budget

	configName string
	config     eventlimit.Policy // nil if there is none to confirm
	wanted     []eventlimit.Type // the config's types that the probe tries to reach
}

// Open reads the kubeconfig, and sends nothing. The config to confirm may be nil.
func Open(ctx context.Context, o probe.Options, toConfirm *config.Config) (*Probe, error) {
	server, err := connect.Open(o.Target)
	if err != nil {
		return nil, err
	}
	p := newProbe(server, o.Budget, "", nil)
	if toConfirm != nil {
		if err := apiserver.CheckEnforces(toConfirm.Name, toConfirm.Policy); err != nil {
			return nil, err
		}
		p = newProbe(server, o.Budget, toConfirm.Name, toConfirm.Policy.(eventlimit.Policy))
	}
	return p, probe.Prepare(ctx, server, &limiter.Senders{Count: 1})
}

func newProbe(server *connect.Server, budget probe.Budget, configName string, config eventlimit.Policy) *Probe {
	p := &Probe{server: server, budget: budget, configName: configName, config: config}
	if config == nil {
		p.budget.Requests = cmp.Or(budget.Requests, DefaultRequests)
	} else {
		p.wanted, p.budget.Requests = budgetFor(config, budget.Requests)
	}
	return p
}

// Server implements probe.Search.
func (p *Probe) Server() *connect.Server { return p.server }

// Budget implements probe.Search.
func (p *Probe) Budget() probe.Budget { return p.budget }

// Describe implements probe.Search.
func (p *Probe) Describe() []string {
	if p.budget.Requests == 0 {
		return []string{"Nothing is sent, since a probe can reach none of the limits in " + p.configName + "."}
	}
	lines := p.server.DescribeCluster(fmt.Sprintf("Budget:  %s, all writing the same real Event", p.budget))
	if p.config == nil {
		return append(lines, "Warning: this empties the Server bucket, which all tenants share, "+
			"for up to a second in all. The cluster's real events may be dropped meanwhile.")
	}
	_, _, limited := serverLimitOf(p.config)
	if !limited {
		return append(lines, "Safety:  the config has no Server limit. The probe stops at once if it meets one.")
	}
	return append(lines, fmt.Sprintf("Safety:  the probe uses at most %.0f%% of the config's Server limit, "+
		"and stops at once if that limit rejects an event.", 100*serverShare))
}

// Run implements probe.Search.
func (p *Probe) Run(session *probe.Session) probe.Result {
	s := newSearch(session)
	if p.config == nil {
		s.discover()
	} else if len(p.wanted) > 0 {
		s.confirm(p.config, p.wanted)
	}
	return p.conclude(s)
}
