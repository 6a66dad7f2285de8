package lint

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/match"
)

// Rules can only add requests to a schema. So earlier schemas take all that a rule matches if they take one
// example for each combination of its values, where a wildcard's example is a name that no rule spells out.
const (
	unnamed     = "\x00"
	maxExamples = 200_000 // for one schema; past this, it is not called shadowed
)

func (c *checker) checkShadowed(merged *config.Config) {
	position := slices.IndexFunc(merged.Schemas, func(s config.Schema) bool { return s.Name == c.Schema.Name })
	if position < 0 {
		return
	}
	takers, tried := map[int]bool{}, 0
	for _, rule := range c.Schema.Spec.Rules {
		for request := range examples(rule) {
			taker := match.First(merged.Schemas[:position], &request)
			tried++
			if taker < 0 || tried > maxExamples {
				return
			}
			takers[taker] = true
		}
	}
	// The exempt schema cannot be overtaken, so the fix names the first of the others.
	var names []string
	fix := "remove this schema, since no schema can come before the one named exempt"
	for i, s := range slices.Backward(merged.Schemas[:position]) {
		if !takers[i] {
			continue
		}
		names = append(names, fmt.Sprintf("%q (%d)", s.Name, s.Spec.MatchingPrecedence))
		if s.Spec.MatchingPrecedence > 2 {
			fix = fmt.Sprintf("set matchingPrecedence below %d, or remove this schema", s.Spec.MatchingPrecedence)
		} else if s.Spec.MatchingPrecedence == 2 {
			fix = fmt.Sprintf("raise the matchingPrecedence of %q above this schema's, or remove this schema", s.Name)
		}
	}
	if len(names) > 0 {
		slices.Reverse(names)
		c.warn(ruleShadowed, spec.Child("matchingPrecedence"),
			"it gets no requests, because all that it matches go to schemas that are tried first: "+
				strings.Join(names, ", "), fix)
	}
}

func examples(rule flowcontrol.PolicyRulesWithSubjects) iter.Seq[match.Request] {
	return func(yield func(match.Request) bool) {
		var targets []iter.Seq[match.Request]
		for _, r := range rule.ResourceRules {
			targets = append(targets, resourceExamples(r))
		}
		for _, r := range rule.NonResourceRules {
			targets = append(targets, slices.Values(pathExamples(r)))
		}
		var senders []match.Request
		for _, subject := range rule.Subjects {
			senders = append(senders, senderExamples(subject)...)
		}
		for _, target := range targets {
			for request := range target {
				for _, sender := range senders {
					request.User, request.Groups = sender.User, sender.Groups
					if !yield(request) {
						return
					}
				}
			}
		}
	}
}

// senderExamples returns senders with only the name and the groups that the subject makes certain.
func senderExamples(s flowcontrol.Subject) []match.Request {
	sender := func(name string, groups ...string) match.Request {
		if namespace, ok := strings.CutPrefix(name, serviceaccount.ServiceAccountUsernamePrefix); ok {
			namespace, _, _ = strings.Cut(namespace, ":")
			groups = serviceaccount.MakeGroupNames(namespace)
		}
		return match.Request{User: name, Groups: match.Groups(name, groups)}
	}
	switch {
	case s.ServiceAccount != nil:
		name := examplesOf([]string{s.ServiceAccount.Name}, unnamed)[0]
		return []match.Request{sender(serviceaccount.MakeUsername(s.ServiceAccount.Namespace, name))}
	case s.User != nil && s.User.Name != "*":
		return []match.Request{sender(s.User.Name)}
	case s.User != nil || s.Group.Name == "*":
		return []match.Request{sender(unnamed), sender(user.Anonymous)}
	case s.Group.Name == serviceaccount.AllServiceAccountsGroup:
		return []match.Request{sender(serviceaccount.MakeUsername(unnamed, unnamed))}
	}
	if namespace, ok := strings.CutPrefix(s.Group.Name, serviceaccount.ServiceAccountGroupPrefix); ok {
		return []match.Request{sender(serviceaccount.MakeUsername(namespace, unnamed))}
	}
	return []match.Request{sender(unnamed, s.Group.Name)}
}

func resourceExamples(r flowcontrol.ResourcePolicyRule) iter.Seq[match.Request] {
	namespaces := examplesOf(r.Namespaces, unnamed)
	if r.ClusterScope {
		namespaces = append(slices.Clip(namespaces), "")
	}
	return func(yield func(match.Request) bool) {
		for _, verb := range examplesOf(r.Verbs, verbs...) {
			for _, group := range examplesOf(r.APIGroups, unnamed) {
				for _, resource := range examplesOf(r.Resources, unnamed) {
					for _, namespace := range namespaces {
						request := match.Request{Verb: verb, APIGroup: group, Resource: resource, Namespace: namespace}
						if !request.Bypasses() && !yield(request) {
							return
						}
					}
				}
			}
		}
	}
}

// pathExamples needs no example below a URL: a rule that matches a path matches all that lies below it.
func pathExamples(r flowcontrol.NonResourcePolicyRule) []match.Request {
	var requests []match.Request
	for _, verb := range examplesOf(r.Verbs, unnamed) {
		for _, url := range examplesOf(r.NonResourceURLs, "/*") {
			requests = append(requests, match.Request{Verb: verb, Path: strings.TrimSuffix(url, "*")})
		}
	}
	return requests
}

func examplesOf(values []string, forWildcard ...string) []string {
	if slices.Contains(values, "*") {
		return forWildcard
	}
	return values
}
