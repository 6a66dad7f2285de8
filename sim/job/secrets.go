package job

import (
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// hideSecrets makes the senders' columns give pseudonyms for credentials. It writes
// only what differs, since the points of a sweep share a recording's senders.
func (j *Job) hideSecrets(senders *limiter.Senders) {
	if j.Options.ShowSecrets {
		return
	}
	if senders.Saved != j.Options.Readable {
		senders.Saved = j.Options.Readable
	}
	for name, column := range senders.Columns {
		if field := max(secret.FieldOf(name), j.sourceField(name)).Given(column.Values); field > column.Field {
			column.Field = field
			senders.Columns[name] = column
		}
	}
}

// sourceField judges the trace's column that --column reads under a name, as in --column user=api_key.
func (j *Job) sourceField(name string) secret.Field {
	if j.Scenario.Trace != nil {
		for ours, theirs := range j.Scenario.Trace.Columns {
			if field := secret.FieldOf(theirs); strings.EqualFold(ours, name) && field > secret.Text {
				return field
			}
		}
	}
	return secret.Public
}

// streamNames hides the credentials that a trace's streams are named by, as with --column stream=api_key.
func (j *Job) streamNames(t *sim.Traffic) []string {
	if j.Options.ShowSecrets || j.recorded == nil {
		return t.Streams
	}
	names, field := slices.Clone(t.Streams), max(secret.User, j.sourceField("stream"))
	for i := range j.recorded.Streams { // the scenario's own come after these
		names[i] = field.Hide(names[i])
	}
	return names
}
