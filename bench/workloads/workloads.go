// Package workloads holds the traffic that ratelab's speed is measured on.
// Unlike the built-in scenarios, it is harsher than real clients can be.
package workloads

import (
	"embed"
	"fmt"
	"os"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/traffic"
)

// Names lists the workloads. Each is a NAME.yaml in this folder.
var Names = []string{"calm", "storm", "churn"}

// Files holds the workloads and their limits.yaml.
//
//go:embed *.yaml
var Files embed.FS

// Load returns a workload's traffic and limits.
func Load(path string) (*sim.Traffic, eventlimit.Policy, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	source, err := scenarios.Parse(path, text)
	if err != nil {
		return nil, nil, err
	}
	scenario, err := source.Resolve(nil)
	if err != nil {
		return nil, nil, err
	}
	config, err := scenario.Config()
	if err != nil {
		return nil, nil, err
	}
	if config == nil {
		return nil, nil, fmt.Errorf("%s has no config", path)
	}
	limits, ok := config.Policy.(eventlimit.Policy)
	if !ok {
		return nil, nil, fmt.Errorf("%s has no EventRateLimit config", path)
	}
	t, err := traffic.New(scenario, traffic.Options{Name: path, Reads: limits.Reads})
	return t, limits, err
}
