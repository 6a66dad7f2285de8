package audit

import (
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// Report warns of whatever may have kept a write out of the replay, or given it the wrong verdict or key.
func (l *Logs) Report() {
	t := l.trace
	l.reportOmissions()
	l.noteReplicas()
	if l.requests != nil {
		l.requests.Report()
		return
	}
	if n := int64(len(l.hidden.guessed)); n > 0 {
		t.WarnFirst("too-large-guess",
			"A guess: %s came straight after the same sender's create that was too large for "+
				"etcd. Each is taken to have been too large as well, and so to have spent a token on a first try "+
				"before its second was rejected. The log shows only the 429.", words.Count(n, "rejected create"))
	}
	if l.triedTwice > 0 {
		t.Note("Counted twice: %s too large for etcd. "+
			"kube-apiserver tries such a write twice, and each try spends a token.", words.Count(l.triedTwice, "write"))
	}
	if k := l.keys; k.lost > 0 {
		t.Warn("lost-keys", "The log does not show the source and object of %s (%s), "+
			"mostly patches of events created before it starts. Each of the %s got a bucket of its own, "+
			"so a real server may reject more. Level RequestResponse shows more of them.",
			words.Count(k.lostWrites, "write"), words.Share(k.lostWrites, k.writes), words.Count(k.lost, "lost key"))
	}
	if l.unfinished > 0 {
		t.Warn("unfinished-writes", "%s to events began but never completed in the log, and could not be replayed. "+
			"kube-apiserver loses that line for a server-side apply with a YAML body, at level Request and above.",
			words.Count(l.unfinished, "write"))
	}
	if n := l.skipped[noStatus]; n > 0 {
		t.Warn("no-status", "The log has no responseStatus.code for %s to events, which could not be replayed. "+
			"Keep that field when you filter or export the log.", words.Count(n, "write"))
	}
	if n := l.guesses[guessSpent]; n > 0 {
		t.Warn("server-errors", "%s to events ended in a server error or a timeout, "+
			"and the log does not show at which step. "+
			"The replay assumes that each passed the limiter and spent a token, as a write that fails in etcd does.",
			words.Count(n, "write"))
	}
	const noMessages = "The log has no responseStatus.message, as before Kubernetes 1.24, so it cannot tell "
	if n := l.guesses[guessRejected]; n > 0 {
		t.Warn("no-messages", noMessages+"which limit rejected %s. Each such 429 was a Status object, "+
			"which API Priority and Fairness does not send, so it is counted as a rejection by the event limiter.",
			words.Count(n, "write"))
	}
	if n := l.guesses[guessFailedEarly]; n > 0 {
		t.Warn("no-messages", noMessages+"what denied %s to events. These were not replayed, "+
			"although a write that a validating webhook denies has spent a token.", words.Count(n, "write"))
	}
}

// policyRule logs all that a replay needs, and no more.
const policyRule = `- level: Request
  verbs: [create, update, patch]
  omitStages: [RequestReceived]
  resources:
  - {group: "", resources: [events]}
  - {group: events.k8s.io, resources: [events]}`

// WhyEmpty tells a log whose writes were all skipped from one that has none.
func (l *Logs) WhyEmpty() *record.Error {
	if l.requests != nil {
		return l.requests.WhyEmpty(l.trace.FilesOf(l))
	}
	if l.skipped[dryRun]+l.skipped[fairness]+l.skipped[failedEarly]+l.skipped[noStatus] > 0 {
		return record.Errorf("no-events", "no write to events in this audit log reached the limiter. %s",
			record.SkippedNote(l.trace.FilesRead())).
			WithFix("record a period in which events are written, and keep each line whole")
	}
	lines := record.Total(l.trace.FilesOf(l)).Records
	if lines == 0 {
		return nil
	}
	if l.provider != nil {
		return notLogged(l.provider)
	}
	return record.Errorf("no-events", "this audit log has %s but no completed write to events: "+
		"many audit policies leave events out", words.Count(lines, "line")).
		WithFix("put this rule first under rules: in the file that --audit-policy-file names, "+
			"and restart kube-apiserver\n%s", policyRule)
}

// HowToRecord says how to log the Events' sources and objects, if most are missing.
func (l *Logs) HowToRecord() string {
	if !l.keys.mostlyLost() {
		return ""
	}
	return "Log writes to events at level Request in the audit policy, " +
		"and record for long enough to see most events created."
}

// countUnfinished counts the writes that have a RequestReceived line and no completion in any file.
// It must run before the writes are turned into events.
func (l *Logs) countUnfinished() int64 {
	begun := map[uint64]time.Duration{}
	for _, r := range l.begun {
		begun[r.id] = r.at
	}
	for _, id := range l.skippedIDs {
		delete(begun, id)
	}
	for i := 0; i < l.writes.Len() && len(begun) > 0; i++ {
		delete(begun, l.writes.At(i).id)
	}
	// A write or two is under way whenever a log is copied, and those belong to the time after it.
	total := record.Total(l.trace.FilesOf(l))
	underWay := int64(len(begun)) <= max(2, total.Kept/100)
	for _, at := range begun {
		underWay = underWay && total.Clock.Last.At-at < record.ClockJitter
	}
	if underWay {
		return 0
	}
	return int64(len(begun))
}

// countRejectedByFairness counts a write once, however many copies of the log hold it.
func (l *Logs) countRejectedByFairness() (n int64) {
	seen := map[request]bool{}
	for _, r := range l.fairness {
		if r.id == 0 || !seen[r] {
			seen[r] = true
			n++
		}
	}
	return n
}
