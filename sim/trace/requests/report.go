package requests

import (
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// longQueueWait is a wait that shows a server to have been short of seats.
const longQueueWait = 100 * time.Millisecond

// allRequestsRule logs all that a replay of every request needs.
const allRequestsRule = `- level: Metadata
  omitStages: [RequestReceived]`

// Report says what the logs cannot show.
func (l *Log) Report() {
	l.trace.Note("Every request of the audit log is replayed. The replay lacks any that the audit policy " +
		"leaves out, and any watches that were open from before the log until after it.")
	if !l.verbs["get"] && !l.verbs["list"] {
		l.warn("no-reads", "The log has no get or list at all, so its audit policy may leave out most requests, "+
			"and a real server may reject more.")
	}
	if l.slowed > 0 {
		finding := sim.Throttled()
		finding.Message += " It shows that " + words.Count(l.slowed, "request") + " waited over 100 ms for seats."
		l.trace.Findings = append(l.trace.Findings, finding)
	}
	if l.guessed > 0 {
		l.warn("durations-guessed", "The log has no stageTimestamp for "+words.Count(l.guessed, "request")+
			", so their durations are guessed from the others'. Keep that field when you filter or export the log.")
	}
}

func (l *Log) warn(rule, message string) {
	finding := limiter.Finding{Rule: rule, Message: message, Headline: limiter.AmongCaveats}
	l.trace.Findings = append(l.trace.Findings, finding)
}

// WhyEmpty explains why the logs held no request. It is nil if they have no lines.
func (l *Log) WhyEmpty(files []*record.File) *record.Error {
	lines := record.Total(files).Records
	if lines == 0 {
		return nil
	}
	return record.Errorf("no-events", "this audit log has %s but no answered request of a known user",
		words.Count(lines, "line")).
		WithFix("put this rule last under rules: in the file that --audit-policy-file names, "+
			"and restart kube-apiserver\n%s", allRequestsRule)
}
