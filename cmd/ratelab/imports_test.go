package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the bottom up. A package stands for those below
// it in the tree, unless they are listed too. It may import its own layer and those before it.
var layers = [][]string{
	{"internal"},
	{"limiter"},
	{"limiter/source"},
	{"limiter/eventlimit", "limiter/kuadrant", "limiter/apf"},
	{"limiter/config"},
	{"sim"},
	{"scenarios"},
	{"sim/client", "sim/compare", "sim/traffic", "sim/trace", "sim/live"},
	{"sim/tally"},
	{"sim/job"},
	{"sim/run", "sim/sweep"},
	{"sim/report", "sim/load"},
	{"sim/lint", "sim/plan"},
	{"sim/explain"},
	{"sim/probe"},
	{"cmd"},
}

// mayName lists, for each limiter, the packages outside it that may import it:
// the list of kinds, and those that plan, fit or load that one kind.
var mayName = map[string][]string{
	"limiter/eventlimit": {
		"limiter/config", "sim/plan/buckets", "sim/plan/buckets/backlog", "sim/explain/events", "sim/live/apiserver",
		"sim/probe/cluster",
	},
	"limiter/kuadrant": {"limiter/config", "sim/plan/quotas"},
	"limiter/apf":      {"limiter/config", "sim/explain/fairness"},
}

func within(path, tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") }

func layerOf(path string) (layer int) {
	longest := 0
	for i, trees := range layers {
		for _, tree := range trees {
			if within(path, tree) && len(tree) > longest {
				layer, longest = i, len(tree)
			}
		}
	}
	return layer
}

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/ratelab/ratelab/"
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".")
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		from, isOurs := strings.CutPrefix(paths[0], module)
		for _, path := range paths[1:] {
			to, importsOurs := strings.CutPrefix(path, module)
			if !isOurs || !importsOurs {
				continue
			}
			checked++
			if layerOf(to) > layerOf(from) {
				t.Errorf("%s imports %s, which is above it", from, to)
			}
			for kind, allowed := range mayName {
				if within(to, kind) && !within(from, kind) && !slices.Contains(allowed, from) {
					t.Errorf("%s imports %s; it should go through limiter.Kind", from, to)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("go list gave no imports")
	}
}
