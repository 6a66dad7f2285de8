// Compare benchmarks two git revisions in turns, shows benchstat's comparison,
// and exits 1 if the second is significantly worse by more than a threshold. It
// exits 2 if it could not compare them.
//
//	go run ./bench/compare [flags] BASE [HEAD]
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
)

// With fewer samples, even a total separation barely reaches the significance level.
const minRounds = 6

type options struct {
	repository, pkg  string
	base, head       string
	bench, benchtime string
	rounds           int
	threshold        float64 // per cent
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	var o options
	flags := flag.NewFlagSet("compare [flags] BASE [HEAD]", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.repository, "repo", ".", "the root of the git repository")
	flags.StringVar(&o.pkg, "package", "bench", "the `folder` that holds the benchmarks")
	flags.StringVar(&o.bench, "bench", ".", "run only the benchmarks that match this `regexp`")
	flags.StringVar(&o.benchtime, "benchtime", "200ms", "how long one sample takes, as in go test")
	flags.IntVar(&o.rounds, "count", 10, "samples of each benchmark at each revision")
	flags.Float64Var(&o.threshold, "threshold", 10, "the `percent` by which time or memory may grow")
	if flags.Parse(args) != nil {
		return 2
	}
	if flags.NArg() < 1 || flags.NArg() > 2 {
		flags.Usage()
		return 2
	}
	o.base, o.head = flags.Arg(0), cmp.Or(flags.Arg(1), "HEAD")

	regressions, err := compare(ctx, o, stdout, stderr)
	if err != nil {
		fmt.Fprintln(stderr, "compare:", err)
		return 2
	}
	if len(regressions) == 0 {
		fmt.Fprintf(stdout, "\nok: nothing is significantly worse by more than %g%%\n", o.threshold)
		return 0
	}
	fmt.Fprintln(stdout)
	for _, r := range regressions {
		fmt.Fprintln(stdout, "regression:", r)
	}
	return 1
}

func compare(ctx context.Context, o options, stdout, progress io.Writer) (regressions []string, err error) {
	if o.rounds < minRounds {
		return nil, fmt.Errorf("-count %d is too few samples to show any regression: use %d or more",
			o.rounds, minRounds)
	}
	scratch, err := os.MkdirTemp("", "ratelab-compare")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	base, err := build(ctx, o, o.base, scratch)
	if err != nil {
		return nil, err
	}
	head, err := build(ctx, o, o.head, scratch)
	if err != nil {
		return nil, err
	}
	if err := interleave(ctx, o, base, head, progress); err != nil {
		return nil, err
	}
	table, err := benchstat(ctx, "text", base, head)
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(stdout, table)
	rows, err := benchstat(ctx, "csv", base, head)
	if err != nil {
		return nil, err
	}
	return judge(rows, o.threshold)
}
