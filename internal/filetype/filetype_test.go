package filetype

import "testing"

func TestOf(t *testing.T) {
	for start, want := range map[string]Type{
		"time,namespace\n0,a\n":                                      Table,
		"id,time\n{3F2504E0-4F89-11D3-9A0C-0305E82C3300},0\n":        Table,
		"# mine\napiVersion: ratelab/v1\n":                           Scenario,
		`{"apiVersion": "ratelab/v9", "kind": "Scenario"}`:           Scenario,
		`{"apiVersion":"audit.k8s.io/v1","stage":"Panic"}`:           AuditLog,
		`{"apiVersion": "v1", "items": [{"kind": "Pod"`:              JSONDump,
		`{"metadata": {}, "involvedObject": {"kind": "Scenario"}}`:   JSONDump,
		"apiVersion: v1\nitems:\n":                                   YAMLDump,
		"- count: 1\n  involvedObject:\n    kind: Scenario\n":        YAMLDump,
		"---\n{\n  involvedObject: {\n":                              YAMLDump,
		`{"time": 0, "op": "List", "items": 3}`:                      JSONRows,
		`{"time": 0, "op": "List", "items": [], "apiVersion": "v1"}`: JSONRows,
		"# exported\n{\"time\": 0}\n":                                JSONRows,
	} {
		if got := Of(start); got != want {
			t.Errorf("%q is type %d, want %d", start, got, want)
		}
	}
}
