package filetype

import (
	"regexp"
	"slices"
	"strings"
)

// An Other is a kind of file that people have in place of a trace, and that cannot be replayed.
type Other struct {
	Name, Lacks, Fix string

	marks   []string       // texts that it has, all of them
	pattern *regexp.Regexp // that it matches too, if set
}

const (
	recordAuditLog = "record an audit log, with kube-apiserver's --audit-policy-file and --audit-log-path"
	notSamples     = "replay a log with a line for each event or request, such as an audit log or an access log; " +
		"or write the rates in a scenario, starting from `ratelab scenarios cluster`"
)

var others = []Other{
	{
		Name:  "a GKE audit log from Cloud Logging",
		Lacks: "has only one of a request's two times, no HTTP status, and no writes to core events",
		Fix: "GKE cannot export those; for an estimate, replay a dump from kubectl get events -A -o json; " +
			"to size limits, use a model: ratelab plan cluster --set nodes=100",
		marks:   []string{"protoPayload", "k8s"},
		pattern: regexp.MustCompile(`(?m)"protoPayload"\s*:|^[- ]*protoPayload:|protoPayload\.methodName`),
	},
	{
		Name:  "an export of the AKSAudit table of AKS",
		Lacks: "rewrites each audit event, and has no column for the impersonated user",
		Fix: "in the cluster's diagnostic settings, send the category kube-audit to a storage account, " +
			"and give the PT1H.json files",
		marks: []string{"AuditId", "RequestReceivedTime"},
	},
	{
		Name:    "a log of AdmissionReview requests",
		Lacks:   "has no arrival times, and none of the writes that were rejected before the webhook",
		Fix:     recordAuditLog,
		marks:   []string{"AdmissionReview", "admission.k8s.io/"},
		pattern: regexp.MustCompile(`(?m)"kind"\s*:\s*"AdmissionReview"|^kind: AdmissionReview`),
	},
	{
		Name:  "an audit log in the legacy format",
		Lacks: "does not say which limit rejected a write, or what the write was about",
		Fix:   "set kube-apiserver's --audit-log-format to json, and record again",
		marks: []string{` AUDIT: id="`},
	},
	{
		Name:  "the result of a Prometheus query",
		Lacks: "holds samples of a rate, and not the events or their senders",
		Fix:   notSamples,
		marks: []string{`"metric"`, `"value`},
		pattern: regexp.MustCompile(
			`"resultType"\s*:\s*"(matrix|vector)"|"metric"\s*:\s*\{[^{}]*\},\s*"values?"\s*:\s*\[`),
	},
	{
		Name:  "a page of Prometheus metrics",
		Lacks: "holds totals, and not the events or their times",
		Fix:   notSamples,
		pattern: regexp.MustCompile(`\A\s*(# (HELP|TYPE) [a-zA-Z_:][\w:]* |` +
			`[a-zA-Z_:][\w:]*\{\w+="[^\n]*\} [-+\dNI][\w.+-]*( \d+)?\r?(\n|\z))`),
	},
}

// Unread returns what a file is, if it is of a kind that is known not to be a trace. Otherwise it returns nil.
func Unread(start string) *Other {
	const most = 64 << 10
	start = start[:min(most, len(start))]
	if hasTimeColumn(start) {
		return nil
	}
	for i, other := range others {
		lacksMark := slices.ContainsFunc(other.marks, func(mark string) bool { return !strings.Contains(start, mark) })
		if !lacksMark && (other.pattern == nil || other.pattern.MatchString(start)) {
			return &others[i]
		}
	}
	return nil
}

// timeColumn matches the first line of a table, whose rows may mention anything.
var timeColumn = regexp.MustCompile(`(?i)(^|[,;\t|{])\s*"?time"?\s*($|[,;\t|:])`)

func hasTimeColumn(start string) bool {
	first, _ := FirstLines(start)
	return timeColumn.MatchString(first[:min(len(first), 1<<10)])
}
