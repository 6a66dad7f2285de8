//go:build unix

package main

import (
	"context"
	"runtime"
	"syscall"
	"time"
	_ "unsafe" // for go:linkname

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/kubernetes/plugin/pkg/admission/eventratelimit"
	configuration "k8s.io/kubernetes/plugin/pkg/admission/eventratelimit/apis/eventratelimit"
	"k8s.io/utils/clock"

	"github.com/ratelab/ratelab/bench/stopwatch"
	"github.com/ratelab/ratelab/bench/upstream/plugin"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// Only the plugin's unexported constructor takes a clock. Sleeping in a
// synctest bubble would cost about as much as Validate, and could be left out
// only by subtraction; with this, the virtual clock costs less than a real one.
//
//go:linkname newPlugin k8s.io/kubernetes/plugin/pkg/admission/eventratelimit.newEventRateLimit
func newPlugin(*configuration.Configuration, flowcontrol.Clock) (*eventratelimit.Plugin, error)

type setClock struct {
	clock.RealClock
	now time.Time
}

func (c *setClock) Now() time.Time { return c.now }

// timeValidate times the plugin's Validate on one thread, with all that it needs made beforehand.
func timeValidate(
	limits []eventlimit.Limit, requests []admission.Attributes, events []limiter.Event,
) (reading stopwatch.Reading, rejected int64, err error) {
	config, err := eventratelimit.LoadConfiguration(plugin.File(limits))
	if err != nil {
		return reading, 0, err
	}
	virtual := &setClock{}
	validator, err := newPlugin(config, virtual)
	if err != nil {
		return reading, 0, err
	}
	ctx := context.Background()
	runtime.GC()

	start, startCPU := time.Now(), cpuTime()
	for _, event := range events {
		virtual.now = start.Add(event.At)
		if validator.Validate(ctx, requests[event.Sender], nil) != nil {
			rejected++
		}
	}
	return stopwatch.Reading{Wall: time.Since(start), CPU: cpuTime() - startCPU}, rejected, nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
