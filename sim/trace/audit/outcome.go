package audit

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

const (
	fairnessWords = "Too many requests, please try again later"
)

// An outcome is what the limiter did with a completed write to events.
type outcome struct {
	skip       skipReason      // why the write never reached the limiter, or keep
	verdict    limiter.Verdict // Admitted or Rejected
	rejectedBy string          // as in a rejected_by cell
	stored     bool            // the write succeeded
	twice      bool            // kube-apiserver tried it twice, and each try spent a token
	guess      guess
}

// A guess marks an outcome that the log does not prove. Each kind has a finding.
type guess uint8

const (
	noGuess          guess = iota
	guessSpent             // a server error, taken to have come after the limiter
	guessRejected          // a 429 with no message, taken to be the limiter's
	guessFailedEarly       // a denial with no message, taken to have come before the limiter
	guessKinds
)

// A responseStatus is the part of a response that an audit log holds at every level.
type responseStatus struct {
	code            int
	reason, message string
	isObject        bool // the response was a Status object, and not plain text
}

func (m *members) responseStatus() (s responseStatus) {
	whole, _, _ := strings.Cut(jsonscan.Text(m.status.code), ".") // as some log stores export it
	s.code, _ = strconv.Atoi(whole)
	s.reason, s.message = jsonscan.Text(m.status.reason), jsonscan.Text(m.status.message)
	s.isObject = jsonscan.Text(m.status.status) != "" || s.reason != ""
	// Before Kubernetes 1.24 only the response's body has the message.
	if s.isObject && s.message == "" && m.response.kind == `"Status"` {
		s.message = jsonscan.Text(m.response.message)
	}
	return s
}

func (e *entry) outcome(rejectedBy func(message string) []string) outcome {
	s := e.all.responseStatus()
	var limits []string
	if s.code == 429 && rejectedBy != nil {
		limits = rejectedBy(s.message)
	}
	switch {
	case e.isDryRun():
		return outcome{skip: dryRun}
	case s.code == 0:
		return outcome{skip: noStatus}
	case s.code/100 == 2:
		return outcome{verdict: limiter.Admitted, stored: true}
	case len(limits) > 0:
		return outcome{verdict: limiter.Rejected, rejectedBy: strings.Join(limits, record.LimitSeparator)}
	case s.code == 429 && s.isObject && s.message == "":
		return outcome{verdict: limiter.Rejected, guess: guessRejected}
	case s.isFromFairness():
		return outcome{skip: fairness}
	}
	return e.failure(s)
}

// failure tells the errors of the steps after the limiter, which spent a token, from those before it.
func (e *entry) failure(s responseStatus) outcome {
	spent, early := outcome{verdict: limiter.Admitted}, outcome{skip: failedEarly}
	webhook := webhookIn(s.message)
	switch {
	case webhook != "" && e.calledMutatingWebhook(webhook):
		return early
	case webhook != "", s.code == 409 && s.reason == "AlreadyExists",
		containsAny(s.message, "ValidatingAdmissionPolicy '", "resourceVersion should not be set on objects to be"):
		return spent
	case containsAny(s.message, "etcdserver: request is too large", "trying to send message larger than max"):
		// kube-apiserver tries again without managedFields, unless the write is a server-side apply.
		spent.twice = e.verb != "patch" || e.all.request.kind == ""
		return spent
	case !e.authorized():
		return early
	case s.code >= 500 || s.code == 429:
		spent.guess = guessSpent
		return spent
	case s.isObject && s.message == "" && slices.Contains([]int{400, 403, 422}, s.code):
		early.guess = guessFailedEarly // a validating webhook's denial looks the same
	}
	return early
}

func (e *entry) isDryRun() bool {
	if !strings.Contains(e.uri, "dryRun") {
		return false
	}
	_, query, _ := strings.Cut(jsonscan.Text(e.uri), "?")
	values, _ := url.ParseQuery(query) // like kube-apiserver, use the pairs that are well formed
	return values.Has("dryRun")
}

// authorized is false if the authorizer forbade the request, or failed.
func (e *entry) authorized() bool {
	for w := jsonscan.Members(e.all.annotations); w.Next(); {
		switch annotationKey(w.Key) + "=" + w.Value {
		case `authorization.k8s.io/decision="forbid"`, `authorization.k8s.io/reason="internal error"`:
			return false
		}
	}
	return true
}

// annotationKey undoes Elastic's pipeline, which turns dots into underscores, and Fluent Bit's escaping of slashes.
func annotationKey(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "_", "."), `\/`, "/")
}

// webhookIn returns the name of the webhook that denied a write or could not be called, or "".
func webhookIn(message string) string {
	message = strings.TrimPrefix(message, "Internal error occurred: ")
	for _, lead := range []string{`admission webhook "`, `failed calling webhook "`} {
		if rest, found := strings.CutPrefix(message, lead); found {
			name, _, _ := strings.Cut(rest, `"`)
			return name
		}
	}
	return ""
}

// calledMutatingWebhook relies on the annotation that every call of a mutating webhook leaves, even one that fails.
// Mutating webhooks run before the limiter, and validating ones after it.
func (e *entry) calledMutatingWebhook(name string) bool {
	for w := jsonscan.Members(e.all.annotations); w.Next(); {
		isCall := strings.HasPrefix(annotationKey(w.Key), "mutation.webhook.admission.k8s.io/")
		if isCall && jsonscan.Text(jsonscan.Member(jsonscan.Text(w.Value), "webhook")) == name {
			return true
		}
	}
	return false
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
