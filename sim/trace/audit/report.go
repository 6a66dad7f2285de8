package trace

import (
	"time"

	"github.com/ratelab/ratelab/internal/words"
)

// findMissing reports whatever may have kept an event out of the replay.
func (c *collection) findMissing() {
	for _, f := range c.filesRead() {
		c.findDamage(f)
	}
	c.findUnfinished()
	audited := total(c.filesRead(kindAudit))
	if n := audited.skipped[noStatus]; n > 0 {
		c.say("no-status", "The log has no responseStatus.code for %s to events, which could not be replayed. "+
			"Keep that field when you filter or export the log.", words.Count(n, "write"))
	}
	if n := audited.guesses[guessSpent]; n > 0 {
		c.say("server-errors", "%s to events ended in a server error or a timeout, "+
			"and the log does not show at which step. "+
			"The replay assumes that each passed the limiter and spent a token, as a write that fails in etcd does.",
			words.Count(n, "write"))
	}
	const noMessages = "The log has no responseStatus.message, as before Kubernetes 1.24, so it cannot tell "
	if n := audited.guesses[guessRejected]; n > 0 {
		c.say("no-messages", noMessages+"which limit rejected %s. Each such 429 was a Status object, "+
			"which API Priority and Fairness does not send, so it is counted as a rejection by EventRateLimit.",
			words.Count(n, "write"))
	}
	if n := audited.guesses[guessFailedEarly]; n > 0 {
		c.say("no-messages", noMessages+"what denied %s to events. These were not replayed, "+
			"although a write that a validating webhook denies has spent a token.", words.Count(n, "write"))
	}
}

func (c *collection) findDamage(f *file) {
	_, within, line := f.damage()
	if within == 0 {
		line = f.firstLost
	}
	if n := max(within, f.lost); n > 0 {
		c.say("unreadable-lines", "%s has %s that could not be read, the first at line %d. "+
			"Any events there are missing.", f.name, words.Count(n, "line"), line)
	}
	if f.truncated {
		c.say("dump-truncated", "%s may be truncated, because it lacks the keys with which kubectl ends a dump: "+
			"kind after a list's items, or kind and metadata in an Event.", f.name)
	}
	if f.format.paged {
		c.say("dump-truncated", "%s is one page of a longer list, because it has metadata.continue. "+
			"Unless the other pages were given too, events are missing; "+
			"kubectl get events -A -o json gets them all.", f.name)
	}
	if line := f.format.rowAboveHeader; line > 0 {
		c.say("unreadable-lines", "%s has what looks like an event at line %d, above its header, "+
			"where nothing is read. Move the header to the top.", f.name, line)
	}
}

// countUnfinished counts the writes that have a RequestReceived line and no completion in any file.
// It must run before the writes are turned into events.
func (c *collection) countUnfinished() {
	begun := map[uint64]time.Duration{}
	audited := total(c.filesRead(kindAudit))
	for _, r := range audited.begun {
		begun[r.id] = r.at
	}
	for _, id := range audited.skippedIDs {
		delete(begun, id)
	}
	for i := 0; i < c.writes.length && len(begun) > 0; i++ {
		delete(begun, c.writes.at(i).id)
	}
	c.unfinished = int64(len(begun))
	// A write or two is under way whenever a log is copied, and those belong to the time after it.
	underWay := c.unfinished <= max(2, audited.kept/100)
	for _, at := range begun {
		underWay = underWay && audited.clock.last.at-at < clockJitter
	}
	if underWay {
		c.unfinished = 0
	}
}

func (c *collection) findUnfinished() {
	if c.unfinished > 0 {
		c.say("unfinished-writes", "%s to events began but never completed in the log, and could not be replayed. "+
			"kube-apiserver loses that line for a server-side apply with a YAML body, at level Request and above.",
			words.Count(c.unfinished, "write"))
	}
}
