package traffic

import (
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
)

func TestNoBuiltinSendsMoreThanARecorderWouldWithoutSayingSo(t *testing.T) {
	for _, name := range scenarios.Names() {
		source, err := scenarios.Builtin(name)
		if err != nil {
			t.Fatal(err)
		}
		made := withDefaults(t, source)
		if len(made.Findings) > 0 {
			t.Errorf("%s: %v", name, made.Findings)
		}
	}
}

func TestTheFindingAgreesWithTheRecorder(t *testing.T) {
	const objects = `, pick: round-robin, attributes: {object.name: "o{i}"}`
	for stream, want := range map[string]bool{
		"rate: 1/s, count: 25" + objects:                                                   false,
		"rate: 1/s, count: 26" + objects:                                                   true,
		"rate: 1/m, count: 30" + objects:                                                   false,
		"rate: 1/m, count: 40" + objects:                                                   true,
		"rate: 99/s, count: 2500, senders: 100" + objects:                                  false,
		"rate: 400/s, count: 120000, senders: 4000" + objects:                              true,
		"rate: 400/s, count: 150000, senders: 5000" + objects:                              false,
		`rate: 9/s, count: 90, senders: 90, attributes: {object.uid: "{i/45}"}`:            true,
		`rate: 9/s, count: 500, senders: 500, pick: zipf, attributes: {object.uid: "{i}"}`: true,
	} {
		build := func(client string) *sim.Traffic {
			source, err := scenarios.Parse("s.yaml", []byte("apiVersion: ratelab/v1\nkind: Scenario\nduration: 1h\n"+
				"streams: [{name: a, arrival: even, "+stream+client+"}]"))
			if err != nil {
				t.Fatal(err)
			}
			return withDefaults(t, source)
		}
		drops := hasEvent(build(", client: controller-runtime"), func(e *limiter.Event) bool { return !e.Reaches() })
		if found := len(build("").Findings) > 0; found != want || drops != want {
			t.Errorf("%s: the finding is %v and a recorder's drops are %v; want %v", stream, found, drops, want)
		}
	}
}

// withDefaults returns a scenario's traffic, with no attribute spelled out.
func withDefaults(t *testing.T, source *scenarios.Source) *sim.Traffic {
	t.Helper()
	scenario, err := source.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	made, err := New(scenario, Options{Reads: func(string) bool { return false }})
	if err != nil {
		t.Fatal(err)
	}
	return made
}
