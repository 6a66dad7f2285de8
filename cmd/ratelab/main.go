// Command ratelab shows what rate limits will do to real traffic before production does.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/ratelab/ratelab/internal/atomicfile"
	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/gcpace"
	"github.com/ratelab/ratelab/internal/words"
)

// The exit statuses, besides 0.
const (
	exitFailed      = 1 // a check failed
	exitBadInput    = 2
	exitInterrupted = 130
)

// tidiesUp is the annotation of a verb that must be left to finish after a first interrupt.
const tidiesUp = "tidies-up"

func main() {
	gcpace.Start()
	root := newRootCommand()
	verb, _, _ := root.Find(os.Args[1:]) // Execute reports a verb that is not there
	ctx := watchInterrupts(verb != nil && verb.Annotations[tidiesUp] != "")
	err := root.ExecuteContext(ctx)
	if err != nil && !errors.Is(err, context.Canceled) {
		complain(err)
	}
	_, failed := errors.AsType[diag.Failure](err)
	switch {
	case ctx.Err() != nil:
		os.Exit(exitInterrupted)
	case failed:
		os.Exit(exitFailed)
	case err != nil:
		os.Exit(exitBadInput)
	}
}

// watchInterrupts ends the process on a signal, leaving no partial file. If
// patient, the first signal only ends the context.
func watchInterrupts(patient bool) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		if patient {
			cancel()
			// One Ctrl-C arrives twice under a wrapper that forwards signals.
			time.Sleep(time.Second)
			for len(signals) > 0 {
				<-signals
			}
			<-signals
		}
		atomicfile.Abandon()
		cancel()
		os.Exit(exitInterrupted)
	}()
	return ctx
}

func complain(err error) {
	_, placed := errors.AsType[diag.List](err)
	switch message := words.PrintableLines(err.Error()); {
	case message == "": // the output has said it all
	case placed:
		fmt.Fprintln(os.Stderr, message)
	default:
		fmt.Fprintln(os.Stderr, "ratelab:", message)
	}
}
