//go:build unix

package main

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"
)

func TestInterruptLeavesNoPartialFile(t *testing.T) {
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if s != syscall.SIGHUP || !signal.Ignored(s) {
			t.Run(s.String(), func(t *testing.T) { interruptRun(t, s) })
		}
	}
}

func interruptRun(t *testing.T, s os.Signal) {
	folder := t.TempDir()
	run := exec.CommandContext(t.Context(), "ratelab", "run", "--duration", "2d", "--decisions", "d.csv", "--plot",
		"p.png")
	run.Dir = folder
	if run.Start() != nil {
		t.Fatal("ratelab did not start")
	}
	writing := func() bool {
		entries, _ := os.ReadDir(folder)
		if len(entries) == 0 {
			return false
		}
		info, err := entries[0].Info()
		return err == nil && info.Size() > 0
	}
	for deadline := time.Now().Add(time.Minute); !writing(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("ratelab never began to write")
		}
	}
	if err := run.Process.Signal(s); err != nil {
		t.Fatal(err)
	}
	err := run.Wait()
	if left, _ := os.ReadDir(folder); run.ProcessState.ExitCode() != exitInterrupted || len(left) > 0 {
		t.Errorf("it ended with %v, and left %v", err, left)
	}
}
