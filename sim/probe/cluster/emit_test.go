package cluster

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/sim/probe/probetest"
)

func TestEmitReplacesOnlyItsOwnFile(t *testing.T) {
	const limits = "User=7/23 SourceAndObject=3/9"
	r, _ := trial{server: limits}.run(t, probetest.Loopback, 1)
	path := filepath.Join(t.TempDir(), "found.yaml")
	for range 2 {
		if err := r.Emit(path, io.Discard, io.Discard); err != nil {
			t.Fatal(err)
		}
	}
	loaded, err := config.Load(path, "", nil)
	if err != nil || !installer.SameLimits(loaded.Policy.(eventlimit.Policy), policy(limits)) {
		t.Fatalf("read %v back: %v", loaded, err)
	}

	edited := string(loaded.Contents[path]) + "# mine\n"
	if err := os.WriteFile(path, []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	err = r.Emit(path, io.Discard, io.Discard)
	if now, _ := os.ReadFile(path); err == nil || string(now) != edited {
		t.Errorf("an edited file was replaced: %v", err)
	}
}
