package scenarios

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
)

// The header of a scenario file.
const (
	apiVersion = "ratelab/v1"
	kind       = "Scenario"
)

func (d *decoder) scenario(root *yaml.Node, set map[string]float64) *Scenario {
	s := &Scenario{Position: d.position(root), Seed: 1, Balance: Sticky, dir: d.dir}
	d.readParams(root, set)
	if len(d.errors) > 0 {
		return nil
	}
	s.Params = d.params
	keys := d.object(root, "a scenario", fields{
		"apiVersion":  func(n *yaml.Node) { choice(d, n, apiVersion) },
		"kind":        func(n *yaml.Node) { choice(d, n, kind) },
		"description": func(n *yaml.Node) { s.Description = strings.TrimSpace(d.text(n)) },
		"duration":    func(n *yaml.Node) { s.Duration = d.positiveDuration(n) },
		"seed":        func(n *yaml.Node) { s.Seed = d.count(n, math.MinInt64) },
		"params":      func(*yaml.Node) {},
		"config":      func(n *yaml.Node) { s.config = d.expandTree(n) },
		"servers":     func(n *yaml.Node) { d.servers(n, s) },
		"trace":       func(n *yaml.Node) { s.Trace = d.trace(n) },
		"streams":     func(n *yaml.Node) { s.Streams = list(d, n, "streams", d.stream) },
		"faults":      func(n *yaml.Node) { s.Faults = list(d, n, "faults", d.fault) },
		"expect":      func(n *yaml.Node) { s.Expect = slices.Concat(list(d, n, "expect", d.expectations)...) },
	}, "apiVersion", "kind")
	if len(d.errors) == 0 {
		d.checkStreams(s, cmp.Or(keys["streams"], root))
	}
	slices.SortStableFunc(d.errors, func(a, b diag.Diagnostic) int { return cmp.Compare(a.Line, b.Line) })
	return s
}

func (d *decoder) checkStreams(s *Scenario, node *yaml.Node) {
	if len(s.Streams) == 0 && s.Trace == nil {
		d.fail(node, "missing-key", "the scenario has no streams and no trace", "add a stream with a name and a rate")
	}
	lines := map[string]int{}
	for i, stream := range s.Streams {
		if line, taken := lines[stream.Name]; taken {
			d.fail(node.Content[i], "duplicate-stream",
				fmt.Sprintf("the stream on line %d is also named %q", line, clip(stream.Name)),
				"give each stream its own name")
		}
		if stream.Match != nil && s.Trace == nil {
			d.fail(node.Content[i], "conflicting-key", "match names recorded events, but the scenario has no trace",
				"add trace: {files: [...]}, or give the stream a rate")
		}
		lines[stream.Name] = stream.Line
	}
}

func (d *decoder) servers(node *yaml.Node, s *Scenario) {
	d.object(node, "servers", fields{
		"replicas": func(n *yaml.Node) { s.Replicas = int(min(d.count(n, 1), math.MaxInt32)) },
		"balance":  func(n *yaml.Node) { s.Balance = choice(d, n, Sticky, BalanceRoundRobin, BalanceRandom) },
	})
}

func (d *decoder) trace(node *yaml.Node) *Trace {
	t := &Trace{Position: d.position(node)}
	set := d.object(node, "trace", fields{
		"files":     func(n *yaml.Node) { t.Files = d.texts(n) },
		"perServer": func(n *yaml.Node) { t.PerServer = d.flag(n) },
		"columns":   func(n *yaml.Node) { t.Columns = d.textMap(n, "columns") },
		"from":      func(n *yaml.Node) { t.From = d.text(n) },
		"to":        func(n *yaml.Node) { t.To = d.text(n) },
	}, "files")
	if set["files"] != nil && len(t.Files) == 0 {
		d.fail(set["files"], "bad-value", "the trace has no files", "name a file or a folder")
	}
	for i, file := range t.Files {
		if file != "-" && !filepath.IsAbs(file) {
			t.Files[i] = filepath.Join(d.dir, file)
		}
	}
	return t
}

func (d *decoder) fault(node *yaml.Node) Fault {
	restart, outage := &limiter.Restart{}, &limiter.Outage{Stop: limiter.Forever}
	errors := len(d.errors)
	set := d.object(node, "a fault", fields{
		"restart":    func(n *yaml.Node) { restart.Replica = int(min(d.count(n, 0), math.MaxInt32)) },
		"at":         func(n *yaml.Node) { restart.At = d.duration(n) },
		"unenforced": func(n *yaml.Node) { outage.Length = d.duration(n) },
		"every":      func(n *yaml.Node) { outage.Every = d.positiveDuration(n) },
		"start":      func(n *yaml.Node) { outage.Start = d.duration(n) },
		"stop":       func(n *yaml.Node) { outage.Stop = d.duration(n) },
		"limits":     func(n *yaml.Node) { outage.Limits = d.texts(n) },
		"reset":      func(n *yaml.Node) { outage.Reset = d.flag(n) },
	})
	switch {
	case len(d.errors) > errors:
	case set["restart"] != nil:
		d.require(node, "a restart", set, "at")
		d.forbid(set, "in a restart", "unenforced", "every", "start", "stop", "limits", "reset")
		return Fault{Position: d.position(node), Restart: restart}
	case set["unenforced"] == nil:
		d.fail(node, "missing-key", "a fault needs restart or unenforced",
			"write {restart: 0, at: 2m} or {unenforced: 5s, every: 20s}")
	case set["at"] != nil:
		d.fail(set["at"], "conflicting-key", "at belongs to a restart", "use start to say when an outage begins")
	case set["every"] != nil && outage.Length > outage.Every:
		d.fail(set["every"], "bad-value", "an outage cannot last longer than the period it repeats in",
			"make every at least as long as unenforced")
	case set["limits"] != nil && len(outage.Limits) == 0:
		d.fail(set["limits"], "bad-value", "the outage names no limit", "name one, or remove the key to mean all")
	case outage.Stop <= outage.Start:
		d.fail(set["stop"], "bad-value", "stop must come after start", "both count from the scenario's start")
	}
	return Fault{Position: d.position(node), Outage: outage}
}
