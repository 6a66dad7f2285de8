package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/sim"
)

// client-go's throttle, when its config sets none.
const (
	defaultQPS   = 5
	DefaultBurst = 10
)

// The stated limits on a client's settings.
const (
	maxRetries = 1000
	MinQPS     = 1e-6
	MaxQPS     = 1e9
)

// openAIRetries is also what a custom policy starts from.
var openAIRetries = sim.RetryPolicy{
	Retries: 2, Backoff: 500 * time.Millisecond, MaxBackoff: 8 * time.Second, Jitter: 0.25, RetryAfter: true,
}

var clientPresets = map[string]sim.Client{
	"kubelet":            {Recorder: true, QPS: 50, Burst: 100, QPSSetting: "eventRecordQPS"},
	"controller-manager": {Recorder: true, QPS: 20, Burst: 30, QPSSetting: "--kube-api-qps"},
	"controller-runtime": {Recorder: true}, // it has had no throttle since v0.21
	"openai":             {Retry: openAIRetries},
	"client-go":          {Retry: sim.RetryPolicy{Retries: 10, RetryAfter: true, NeedsRetryAfter: true}},
}

// clientPreset returns the settings that a preset's name stands for, and whether there is such a preset.
func clientPreset(name string) (sim.Client, bool) {
	c, known := clientPresets[name]
	c.Preset = name
	return c, known
}

func presetNames() []string { return slices.Sorted(maps.Keys(clientPresets)) }

var retryKeys = []string{"retries", "backoff", "maxBackoff", "jitter", "retryAfter"}

// client reads a preset's name, or a mapping of settings that may start from a preset. For none, it returns nil.
func (d *decoder) client(node *yaml.Node) *sim.Client {
	if node.Kind == yaml.ScalarNode {
		if c, known := clientPreset(choice(d, node, append(presetNames(), "none")...)); known {
			return &c
		}
		return nil
	}
	// The keys are read afterwards, since what one means depends on the others.
	keys, errors := fields{}, len(d.errors)
	for _, key := range append([]string{"preset", "recorder", "qps", "burst"}, retryKeys...) {
		keys[key] = func(*yaml.Node) {}
	}
	set := d.object(node, "a client", keys)
	c := &sim.Client{}
	switch {
	case set["preset"] != nil:
		*c, _ = clientPreset(choice(d, set["preset"], presetNames()...))
		d.forbid(set, "beside preset", "recorder")
	case set["recorder"] != nil:
		d.recorderKind(set["recorder"])
		*c = sim.Client{Recorder: true, QPS: defaultQPS, Burst: DefaultBurst}
	case slices.ContainsFunc(retryKeys, func(key string) bool { return set[key] != nil }):
		c.Retry = openAIRetries
	case len(set) == 0 && len(d.errors) == errors:
		d.fail(node, "missing-key", "the client has no settings", "name a preset, as in client: kubelet, or remove it")
	}
	d.throttle(set, c)
	if c.Recorder {
		d.forbid(set, "for a recorder, which does not retry a rejected event", retryKeys...)
	} else {
		d.retryPolicy(set, &c.Retry)
	}
	return c
}

func (d *decoder) recorderKind(node *yaml.Node) {
	if text := d.text(node); !strings.EqualFold(text, "core") {
		d.fail(node, "bad-value", fmt.Sprintf("there is no recorder %q", clip(text)),
			"write recorder: core, which is client-go's core/v1 recorder; for a preset, write preset: NAME")
	}
}

func (d *decoder) throttle(set given, c *sim.Client) {
	if node := set["qps"]; node != nil {
		c.QPS = parsed(d, node, parseQPS, "write the requests a second, like qps: 5, or qps: -1 for no throttle")
	}
	if node := set["burst"]; node != nil {
		c.Burst = int(min(d.count(node, 1), math.MaxInt32))
	}
	switch {
	case c.QPS > 0:
		c.Burst = cmp.Or(c.Burst, DefaultBurst)
	case set["qps"] == nil && set["burst"] != nil:
		d.fail(set["burst"], "conflicting-key", "burst has no meaning for a client with no throttle", "add qps")
	default:
		c.Burst = 0
	}
}

// parseQPS returns 0 for a negative number, which turns client-go's throttle off.
func parseQPS(text string) (float64, error) {
	qps, err := parseNumber(strings.TrimSuffix(text, "/s"))
	switch {
	case err != nil || qps < 0:
		return 0, err
	case qps == 0:
		return 0, fmt.Errorf("a qps of 0 is ambiguous: client-go reads it as %d, and the kubelet as no throttle",
			defaultQPS)
	case qps < MinQPS || qps > MaxQPS:
		return 0, fmt.Errorf("a qps of %s is not between one millionth and one billion", clip(text))
	}
	return qps, nil
}

func (d *decoder) retryPolicy(set given, p *sim.RetryPolicy) {
	if node := set["retries"]; node != nil {
		p.Retries = int(min(d.count(node, 0), math.MaxInt32))
		if p.Retries > maxRetries {
			d.fail(node, "past-limit", "this passes the limit of 1,000 retries", "lower it")
		}
	}
	if p.NeedsRetryAfter {
		d.forbid(set, "for client-go, which retries only when Retry-After tells it to", retryKeys[1:]...)
		return
	}
	if node := set["backoff"]; node != nil {
		p.Backoff = d.duration(node)
		p.MaxBackoff = max(p.MaxBackoff, p.Backoff)
	}
	if node := set["maxBackoff"]; node != nil {
		p.MaxBackoff = d.duration(node)
		if set["backoff"] != nil && p.MaxBackoff < p.Backoff {
			d.fail(node, "bad-value", "maxBackoff is shorter than backoff", "make it at least as long")
		}
	}
	if node := set["jitter"]; node != nil {
		p.Jitter = parsed(d, node, parseJitter, "write it with its percent sign, like 25%")
	}
	if node := set["retryAfter"]; node != nil {
		p.RetryAfter = d.flag(node)
	}
}

func parseJitter(text string) (float64, error) {
	number, isShare := strings.CutSuffix(text, "%")
	percent, err := parseNumber(number)
	if err != nil || percent < 0 || percent > 100 || !isShare && percent != 0 {
		return 0, fmt.Errorf("%q is not a share from 0%% to 100%%", clip(text))
	}
	return percent / 100, nil
}
