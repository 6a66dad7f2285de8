package audit

import (
	"time"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// kube-apiserver tries a write that is too large for etcd twice. If the limiter admits the first try and rejects
// the second, the log shows only a 429. A client that has just sent one such Event is likely to send another,
// so its next create, if it follows at once and is rejected, is taken to have spent a token first.

// straightAfter is the most time between the two creates' arrivals.
const straightAfter = 5 * time.Second

// An attempt is a write as its client sees it.
type attempt struct {
	user, namespace string // valid until the batch has been merged
	isCreate        bool
	isTooLarge      bool
	source          *source // set in a wrapper
}

// A lastWrite is what is remembered of a client.
type lastWrite struct {
	attempt
	event  limiter.Event
	detail write
}

// hiddenTries finds the first tries that the log does not show.
type hiddenTries struct {
	last    map[uint64]lastWrite // of each client
	guessed map[request]bool
}

// addHiddenTries appends those first tries to a batch that is about to be kept.
func (a *parser) addHiddenTries(batch *record.Batch, file *record.File) {
	h := &a.logs.hidden
	// An export may have the newest first, so there the rejection can come before the write that explains it.
	if h.last == nil && a.triedTwice == 0 && a.source == nil {
		return
	}
	if h.last == nil {
		h.last, h.guessed = map[uint64]lastWrite{}, map[request]bool{}
	}
	for i, current := range a.attempts {
		client := intern.Hash(current.user)*31 + intern.Hash(current.namespace)
		current.user, current.namespace = "", ""
		later := lastWrite{current, batch.Events[i], a.writes[i]}
		earlier := h.last[client]
		h.last[client] = later
		if later.event.At < earlier.event.At {
			earlier, later = later, earlier
		}
		isRejectedCreate := later.isCreate && later.event.Observed == limiter.Rejected
		if !earlier.isTooLarge || !earlier.isCreate || !isRejectedCreate ||
			later.event.At-earlier.event.At > straightAfter || h.guessed[request{later.detail.id, later.event.At}] {
			continue
		}
		h.guessed[request{later.detail.id, later.event.At}] = true
		later.event.At-- // so that it sorts before the second try
		later.event.Observed, later.event.RejectedBy = limiter.Admitted, 0
		batch.Events, a.writes = append(batch.Events, later.event), append(a.writes, later.detail)
		a.attempts = append(a.attempts, later.attempt)
		file.Kept++
	}
}
