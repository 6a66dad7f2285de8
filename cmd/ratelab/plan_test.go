package main

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/ratelab/ratelab/sim/live/livetest"
)

func TestRealServerStartsOnAnEmittedPlan(t *testing.T) {
	file := filepath.Join(t.TempDir(), "admission.yaml")
	root := newRootCommand()
	root.SetOut(io.Discard)
	root.SetArgs([]string{"plan", "cluster", "--types", "Server,Namespace,User,SourceAndObject", "--emit", file})
	if err := root.ExecuteContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, refusal := livetest.StartAPIServer(t, file); refusal != nil {
		t.Fatal(refusal)
	}
}
