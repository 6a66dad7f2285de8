package main

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/ratelab/ratelab/internal/corpustest"
)

// The model's plan must admit what real controllers were recorded to send, under every type of limit.
func TestTheModelsPlanAdmitsRealControllers(t *testing.T) {
	corpus := corpustest.Dir(t)
	recordings, _ := filepath.Glob(filepath.Join(corpus, "controllers", "*.log.gz"))
	recordings = append(recordings, filepath.Join(corpus, "controllers", "scale-300-with-kubelets.csv"))
	execute := func(args ...string) []byte {
		var out bytes.Buffer
		root := newRootCommand()
		root.SetOut(&out)
		root.SetArgs(args)
		if err := root.ExecuteContext(t.Context()); err != nil {
			t.Fatalf("%v: %v", args, err)
		}
		return out.Bytes()
	}
	var configs []string
	for _, nodes := range []string{"10", "30", "100", "500"} {
		byDefault, allTypes := filepath.Join(t.TempDir(), nodes+".yaml"), filepath.Join(t.TempDir(), nodes+"-all.yaml")
		execute("plan", "cluster", "--set", "nodes="+nodes, "--emit", byDefault)
		execute("plan", "cluster", "--set", "nodes="+nodes, "--emit", allTypes, "--types",
			"Server,Namespace,User,SourceAndObject")
		configs = append(configs, "--config", byDefault, "--config", allTypes)
	}
	for _, recording := range recordings {
		var result struct {
			Runs []struct {
				Config           string
				Events, Rejected int64
			}
		}
		if err := json.Unmarshal(execute(append([]string{"run", recording, "-o", "json"}, configs...)...),
			&result); err != nil {
			t.Fatal(err)
		}
		if len(result.Runs) != len(configs)/2 {
			t.Fatalf("%s: got %d runs", recording, len(result.Runs))
		}
		for _, r := range result.Runs {
			if r.Events == 0 || r.Rejected > 0 {
				t.Errorf("%s rejects %d of the %d events in %s", r.Config, r.Rejected, r.Events, recording)
			}
		}
	}
}
