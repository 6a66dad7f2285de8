package main

import (
	"fmt"
	"os"
	"os/exec"
)

const examples = "docs/examples"

// A shell runs one page's commands in a scratch copy of the examples.
type shell struct {
	dir      string
	programs string // the folder that holds ratelab
	status   int    // of the last command
}

func newShell(programs string) (*shell, error) {
	dir, err := os.MkdirTemp("", "ratelab-page")
	if err != nil {
		return nil, err
	}
	return &shell{dir: dir, programs: programs}, os.CopyFS(dir, os.DirFS(examples))
}

// run is a runner.
func (s *shell) run(command string, statusShown bool) (string, error) {
	sh := exec.Command("sh", "-c", fmt.Sprintf("(exit %d); %s", s.status, command))
	sh.Dir = s.dir
	// The writer's locale must not shape the output, nor their kubeconfig be within reach.
	sh.Env = []string{
		"PATH=" + s.programs + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + s.dir, "TZ=UTC", "LC_ALL=C",
	}
	output, err := sh.CombinedOutput()
	s.status = sh.ProcessState.ExitCode()
	if s.status < 0 || s.status > 1 && !statusShown {
		return "", fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return string(output), nil
}
