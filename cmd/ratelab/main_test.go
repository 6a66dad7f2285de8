package main

import (
	"flag"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the files that the scripts compare against")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ratelab": main, "ratelab-with-toy": mainWithToy})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", UpdateScripts: *update, RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("RATELAB_CORPUS", os.Getenv("RATELAB_CORPUS"))
			return nil
		},
	})
}

// exits is the script command `exits STATUS PROGRAM ARGS...`, since `! exec` cannot tell 1 from 2.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("got %s, want %s", got, args[0])
	}
}
