package trace

import (
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/words"
)

// auditRule logs all that a replay needs, and no more.
const auditRule = `- level: Request
  verbs: [create, update, patch]
  omitStages: [RequestReceived]
  resources:
  - {group: "", resources: [events]}
  - {group: events.k8s.io, resources: [events]}`

// total returns the survey of some files together. Its lines mean nothing.
func total(files []*file) *survey {
	var all survey
	for _, f := range files {
		all.join(&f.survey)
	}
	return &all
}

func (c *collection) whyEmpty() *fault {
	audited := total(c.filesRead(kindAudit))
	switch {
	case audited.skipped[dryRun]+audited.skipped[fairness]+audited.skipped[failedEarly]+audited.skipped[noStatus] > 0:
		return newFault("no-events", "no write to events in this audit log reached the limiter. %s", skippedNote(c.filesRead())).
			fix("record a stretch in which events are written, and keep each line whole")
	case audited.records > 0:
		return newFault("no-events", "this audit log has %s but no completed write to events: many audit policies leave events out", words.Count(audited.records, "line")).
			fix("put this rule first under rules: in the file that --audit-policy-file names, and restart kube-apiserver\n%s", auditRule)
	case len(c.filesRead(kindDump)) > 0:
		return newFault("no-events", "this dump holds no events").fix("dump every namespace, with kubectl get events -A -o json")
	case len(c.filesRead()) > 0:
		return newFault("no-events", "there are no rows of events").fix("export the trace again")
	}
	return newFault("no-events", "the trace is empty").fix("export or copy it again")
}

// keyGroups are the attributes behind each kind of EventRateLimit key.
var keyGroups = [][]string{knownAttributes[attrNamespace:attrUser], knownAttributes[attrUser:attrAPI], knownAttributes[attrComponent:]}

func (c *collection) attributesOf(f *file) []string {
	switch {
	case f.format.kind == kindRows:
		return f.format.columns.recorded()
	case f.format.kind == kindDump:
		return slices.Concat(knownAttributes[:attrUser], knownAttributes[attrAPI:])
	case c.keys.mostlyLost():
		return knownAttributes[:attrComponent]
	}
	return knownAttributes[:]
}

// recorded returns the attributes that the trace has. A key that one file lacks
// is lacking, for that file's events would otherwise all share a bucket.
func (c *collection) recorded() map[string]bool {
	files := slices.DeleteFunc(c.filesRead(), func(f *file) bool { return f.kept == 0 })
	recorded := map[string]bool{}
	for _, f := range files {
		for _, name := range c.attributesOf(f) {
			recorded[name] = true
		}
	}
	for _, group := range keyGroups {
		has := func(f *file) bool {
			return slices.ContainsFunc(c.attributesOf(f), func(name string) bool { return slices.Contains(group, name) })
		}
		lacking := slices.IndexFunc(files, func(f *file) bool { return !has(f) })
		if lacking < 0 || !slices.ContainsFunc(files, has) {
			continue
		}
		for _, name := range group {
			delete(recorded, name)
		}
		if slices.ContainsFunc(group, c.attributes.reads) {
			c.say("files-differ", "%s has no %s, so the other files' cannot be used either.", files[lacking].name, strings.Join(group, ", "))
		}
	}
	return recorded
}

func (c *collection) howToRecord() string {
	switch {
	case len(c.filesRead(kindDump)) > 0:
		return "A dump does not say who wrote an event: replay an audit log that has writes to events at level Request."
	case len(c.filesRead(kindAudit)) > 0 && c.keys.mostlyLost():
		return "Log writes to events at level Request in the audit policy, and record for long enough to see most events created."
	case len(c.filesRead(kindRows)) == 0:
		return "An audit log cannot show that: record it in CSV or JSON Lines."
	}
	return "Add that column, or name the one that holds it with --column NAME=COLUMN."
}
