package trace

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

const (
	rejectionWords = "limit reached on type "
	fairnessWords  = "Too many requests, please try again later"
)

// An outcome is what EventRateLimit did with a completed write to events.
type outcome struct {
	skip       reason          // why the write never reached the limiter, or keep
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

func (e *auditEvent) responseStatus() (s responseStatus) {
	for w := members(e.status); w.next(); {
		switch w.key {
		case "code":
			whole, _, _ := strings.Cut(jsonText(w.value), ".") // as some log stores export it
			s.code, _ = strconv.Atoi(whole)
		case "status":
			s.isObject = jsonText(w.value) != ""
		case "reason":
			s.reason = jsonText(w.value)
		case "message":
			s.message = jsonText(w.value)
		}
	}
	s.isObject = s.isObject || s.reason != ""
	// Before Kubernetes 1.24 only the response's body has the message.
	if s.isObject && s.message == "" && member(e.response, "kind") == `"Status"` {
		s.message = jsonText(member(e.response, "message"))
	}
	return s
}

func (e *auditEvent) outcome() outcome {
	s := e.responseStatus()
	switch {
	case e.isDryRun():
		return outcome{skip: dryRun}
	case s.code == 0:
		return outcome{skip: noStatus}
	case s.code/100 == 2:
		return outcome{verdict: limiter.Admitted, stored: true}
	case s.code == 429 && strings.Contains(s.message, rejectionWords):
		return outcome{verdict: limiter.Rejected, rejectedBy: rejectingLimits(s.message)}
	case s.code == 429 && s.isObject && s.message == "":
		return outcome{verdict: limiter.Rejected, guess: guessRejected}
	case s.code == 429 && (s.message == "" || strings.HasPrefix(s.message, fairnessWords)):
		return outcome{skip: fairness} // API Priority and Fairness answers in plain text
	}
	return e.failure(s)
}

// failure tells the errors of the steps after EventRateLimit, which spent a token, from those before it.
func (e *auditEvent) failure(s responseStatus) outcome {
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
		spent.twice = e.verb != "patch" || member(e.request, "kind") == ""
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

func (e *auditEvent) isDryRun() bool {
	if !strings.Contains(e.uri, "dryRun") {
		return false
	}
	_, query, _ := strings.Cut(jsonText(e.uri), "?")
	values, _ := url.ParseQuery(query) // like kube-apiserver, use the pairs that are well formed
	return values.Has("dryRun")
}

// authorized is false if the authorizer forbade the request, or failed.
func (e *auditEvent) authorized() bool {
	return member(e.annotations, "authorization.k8s.io/decision") != `"forbid"` &&
		member(e.annotations, "authorization.k8s.io/reason") != `"internal error"`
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
// Mutating webhooks run before EventRateLimit, and validating ones after it.
func (e *auditEvent) calledMutatingWebhook(name string) bool {
	for w := members(e.annotations); w.next(); {
		isCall := strings.HasPrefix(w.key, "mutation.webhook.admission.k8s.io/")
		if isCall && jsonText(member(jsonText(w.value), "webhook")) == name {
			return true
		}
	}
	return false
}

// rejectingLimits returns the types that a 429's message names, as in a rejected_by cell.
func rejectingLimits(message string) string {
	types := make([]string, 0, 4)
	_, message, _ = strings.Cut(message, rejectionWords)
	for rest := range strings.SplitSeq(message, rejectionWords) {
		if name, _, _ := strings.Cut(rest, " "); name != "" && !slices.Contains(types, name) {
			types = append(types, name)
		}
	}
	return strings.Join(types, limitJoint)
}
