package store

import (
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// A plainEvent is an event with no latency or tokens.
type plainEvent struct {
	at     time.Duration
	labels uint64
}

// A usageEvent is any event. Its fields are split so that it needs no padding.
type usageEvent struct {
	at, labels, latency halves
	tokens              int32
}

type halves struct{ low, high uint32 }

func split(n uint64) halves    { return halves{uint32(n), uint32(n >> 32)} }
func (h halves) whole() uint64 { return uint64(h.low) | uint64(h.high)<<32 }

// Where each field of an Event starts in its labels, which begin with the sender.
const (
	streamShift     = 24
	replicaShift    = streamShift + 14
	verdictShift    = replicaShift + 6
	noisyShift      = verdictShift + 3
	rejectedByShift = noisyShift + 1

	senderMask  = 1<<streamShift - 1
	streamMask  = 1<<(replicaShift-streamShift) - 1
	replicaMask = 1<<(verdictShift-replicaShift) - 1
	verdictMask = 1<<(noisyShift-verdictShift) - 1
)

func packLabels(e *limiter.Event) uint64 {
	return uint64(e.Sender) | uint64(e.Stream)<<streamShift | uint64(e.Replica)<<replicaShift |
		uint64(e.Observed)<<verdictShift | uint64(bitset.Bit(e.Noisy))<<noisyShift |
		uint64(e.RejectedBy)<<rejectedByShift
}

func unpackLabels(e *limiter.Event, labels uint64) {
	e.Sender = int32(labels & senderMask)
	e.Stream = uint16(labels >> streamShift & streamMask)
	e.Replica = uint8(labels >> replicaShift & replicaMask)
	e.Observed = limiter.Verdict(labels >> verdictShift & verdictMask)
	e.Noisy = labels>>noisyShift&1 != 0
	e.RejectedBy = uint16(labels >> rejectedByShift)
}

func (r *Renumbering) apply(labels uint64) uint64 {
	return labels>>verdictShift<<verdictShift | uint64(r.Senders[labels&senderMask]) |
		uint64(r.Streams[labels>>streamShift&streamMask])<<streamShift |
		uint64(r.Replicas[labels>>replicaShift&replicaMask])<<replicaShift
}

// Like copy, each of these four converts as many events as both slices hold, and returns how many.

func packPlain(to []plainEvent, from []limiter.Event) int {
	n := min(len(to), len(from))
	for i := range n {
		to[i] = plainEvent{from[i].At, packLabels(&from[i])}
	}
	return n
}

func unpackPlain(to []limiter.Event, from []plainEvent) int {
	n := min(len(to), len(from))
	for i := range n {
		event := &to[i]
		event.At, event.Latency, event.Tokens = from[i].at, 0, limiter.NoTokens
		unpackLabels(event, from[i].labels)
	}
	return n
}

func packUsage(to []usageEvent, from []limiter.Event) int {
	n := min(len(to), len(from))
	for i := range n {
		event, packed := &from[i], &to[i]
		packed.at, packed.labels = split(uint64(event.At)), split(packLabels(event))
		packed.latency, packed.tokens = split(uint64(event.Latency)), event.Tokens
	}
	return n
}

func unpackUsage(to []limiter.Event, from []usageEvent) int {
	n := min(len(to), len(from))
	for i := range n {
		event, packed := &to[i], &from[i]
		event.At, event.Latency = time.Duration(packed.at.whole()), time.Duration(packed.latency.whole())
		event.Tokens = packed.tokens
		unpackLabels(event, packed.labels.whole())
	}
	return n
}
