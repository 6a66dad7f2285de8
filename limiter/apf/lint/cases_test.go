package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter/apf/config"
)

const (
	header = "apiVersion: flowcontrol.apiserver.k8s.io/v1\n"
	alice  = "{kind: User, user: {name: alice}}"
	pods   = `{verbs: [get], apiGroups: [""], resources: [pods], namespaces: [a]}`
	queued = "limitResponse: {type: Queue, queuing: {}}"

	rule0     = "spec.rules[0]."
	subject0  = rule0 + "subjects[0]."
	resource0 = rule0 + "resourceRules[0]."
	url0      = rule0 + "nonResourceRules[0]."
	queuing0  = "spec.limited.limitResponse.queuing."
)

func object(kind, metadata, spec string) string {
	return fmt.Sprintf("---\n%skind: %s\nmetadata: {%s}\nspec: {%s}\n", header, kind, metadata, spec)
}

func level(metadata, spec string) string { return object(config.LevelKind, metadata, spec) }
func limited(fields string) string       { return level("name: l", "type: Limited, limited: {"+fields+"}") }

func queuing(fields string) string {
	return limited("limitResponse: {type: Queue, queuing: {" + fields + "}}")
}

func schema(metadata, fields string) string {
	return object(config.SchemaKind, metadata, "priorityLevelConfiguration: {name: system}, "+fields)
}

func rules(subject, resourceRule string) string {
	return "rules: [{subjects: [" + subject + "], resourceRules: [" + resourceRule + "]}]"
}

func subject(s string) string { return schema("name: s", rules(s, pods)) }

// podsWith returns a schema for alice's pods, with one part of its rule replaced.
func podsWith(old, changed string) string {
	return schema("name: s", rules(alice, strings.Replace(pods, old, changed, 1)))
}

func urls(verbs, urls string) string {
	return schema("name: s", fmt.Sprintf(
		"rules: [{subjects: [%s], nonResourceRules: [{verbs: [%s], nonResourceURLs: [%s]}]}]", alice, verbs, urls))
}

func read(t testing.TB, text string) []config.Object {
	t.Helper()
	objects, err := config.Read([]byte(text))
	if err != nil || len(objects) == 0 {
		t.Fatalf("%d objects, %v, in:\n%s", len(objects), err, text)
	}
	return objects
}

// validity has objects, and the paths of their errors. A real server is asked about the same objects.
var validity = []struct{ text, paths string }{
	{subject(alice), ""},
	{schema("name: s, namespace: ignored, generation: -1", ""), ""},
	{schema("generateName: s-", ""), ""},
	{schema("name: s", "") + "status: {conditions: [{type: a}, {type: a}, {}]}\n", ""},
	{schema("", ""), "metadata.name"},
	{schema("name: Team_A", ""), "metadata.name"},
	{schema("name: s, labels: {a: 'b c'}", ""), "metadata.labels"},
	{schema("name: s, annotations: {'a b': c}", ""), "metadata.annotations"},
	{schema("name: s, finalizers: [mine]", ""), "metadata.finalizers[0]"},
	{schema("name: s, finalizers: [orphan, example.com/mine]", ""), ""},
	{schema("name: s, annotations: {a: false}", ""), "metadata.annotations"},
	{strings.Replace(subject(alice), "/v1", "/v1beta3", 1), "apiVersion"},
	{strings.Replace(limited("assuredConcurrencyShares: 5"), "/v1", "/v1beta2", 1), "apiVersion"},
	{strings.Replace(limited(queued), "/v1", "/v1beta1", 1), "apiVersion"},
	{strings.Replace(limited(queued), "/v1", "/v2", 1), "apiVersion"},
	{schema("name: s", "MatchingPrecedence: 5"), "spec.MatchingPrecedence"},
	{schema("name: s", "matchingPrecedence: '5'"), "spec.matchingPrecedence"},
	{schema("name: s", "matchingPrecedence: 3000000000"), "spec.matchingPrecedence"},
	{schema("name: s", "matchingPrecedence: -1"), "spec.matchingPrecedence"},
	{schema("name: s", "matchingPrecedence: 0"), ""},
	{schema("name: s", "matchingPrecedence: 1"), "spec.matchingPrecedence"},
	{schema("name: s", "matchingPrecedence: 2"), ""},
	{schema("name: s", "matchingPrecedence: 10000"), ""},
	{schema("name: s", "matchingPrecedence: 10001"), "spec.matchingPrecedence"},
	{schema("name: s", "distinguisherMethod: {type: byUser}"), "spec.distinguisherMethod.type"},
	{schema("name: s", "distinguisherMethod: {}"), "spec.distinguisherMethod.type"},
	{object(config.SchemaKind, "name: s", ""), "spec.priorityLevelConfiguration.name"},
	{strings.Replace(subject(alice), "system", "System", 1), "spec.priorityLevelConfiguration.name"},
	{schema("name: s", "rules: [{}]"), rule0 + "subjects spec.rules[0]"},
	{schema("name: exempt", ""), "spec"},
	{schema("name: catch-all", ""), "spec"},
	{schema("name: probes", ""), ""},
	{subject("{kind: user, user: {name: a}}"), subject0 + "kind"},
	{subject("{user: {name: a}}"), subject0 + "kind"},
	{subject("{kind: User, name: a}"), subject0 + "name " + subject0 + "user"},
	{subject("{kind: User, group: {name: a}}"), subject0 + "user " + subject0 + "group"},
	{subject("{kind: User, user: {}}"), subject0 + "user.name"},
	{subject("{kind: Group, group: {}, serviceAccount: {}}"), subject0 + "group.name " + subject0 + "serviceAccount"},
	{subject("{kind: ServiceAccount, user: {name: a}}"), subject0 + "user " + subject0 + "serviceAccount"},
	{subject("{kind: ServiceAccount, serviceAccount: {name: '*', namespace: a}}"), ""},
	{subject("{kind: ServiceAccount, serviceAccount: {name: 'a*', namespace: a}}"), subject0 + "serviceAccount.name"},
	{subject("{kind: ServiceAccount, serviceAccount: {name: a, namespace: '*'}}"),
		subject0 + "serviceAccount.namespace"},
	{subject("{kind: ServiceAccount, serviceAccount: {name: a}}"), subject0 + "serviceAccount.namespace"},
	{podsWith("[get]", "[]"), resource0 + "verbs"},
	{podsWith("[get]", "get"), "spec.rules.resourceRules.verbs"},
	{podsWith("[get]", "[get, '*']"), resource0 + "verbs"},
	{podsWith("[get]", "[get, LIST]"), resource0 + "verbs"},
	{podsWith(`[""]`, "[]"), resource0 + "apiGroups"},
	{podsWith(`[""]`, "['*', apps]"), resource0 + "apiGroups"},
	{podsWith(`[""]`, "[apps/v1]"), ""},
	{podsWith("[pods]", "[]"), resource0 + "resources"},
	{podsWith("[pods]", "['*', '*']"), resource0 + "resources"},
	{podsWith("[pods]", "[pods/*]"), ""},
	{podsWith("[a]", "[]"), resource0 + "namespaces"},
	{podsWith("[a]", "[], clusterScope: true"), ""},
	{podsWith("[a]", "[a, '*']"), resource0 + "namespaces"},
	{podsWith("[a]", "[a, team-*]"), resource0 + "namespaces[1]"},
	{urls("get", "/, /a, /a/, /a/*, /*"), ""},
	{urls("post", "/a"), url0 + "verbs"},
	{urls("get", ""), url0 + "nonResourceURLs"},
	{urls("get", "'*', /a"), url0 + "nonResourceURLs"},
	{urls("get", "''"), url0 + "nonResourceURLs[0]"},
	{urls("get", "a"), url0 + "nonResourceURLs[0]"},
	{urls("get", "/a b"), url0 + "nonResourceURLs[0]"},
	{urls("get", "/a//b"), url0 + "nonResourceURLs[0]"},
	{urls("get", "/a*, /*/*"), url0 + "nonResourceURLs[0] " + url0 + "nonResourceURLs[1]"},

	{limited(queued), ""},
	{level("name: l", ""), "spec.type"},
	{level("name: l", "type: limited"), "spec.type"},
	{level("name: l", "type: Exempt"), "spec.type"},
	{level("name: l", "type: Limited, exempt: {}"), "spec.exempt spec.limited"},
	{level("name: l, annotations: {flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares: ''}",
		"type: Limited, limited: {"+queued+"}"), "metadata.annotations"},
	{level("name: exempt", "type: Exempt"), ""},
	{level("name: exempt", "type: Exempt, exempt: {nominalConcurrencyShares: 9, lendablePercent: 50}"), ""},
	{level("name: exempt", "type: Exempt, exempt: {nominalConcurrencyShares: -1, lendablePercent: 101}"),
		"spec.exempt.nominalConcurrencyShares spec.exempt.lendablePercent"},
	{level("name: exempt", "type: Exempt, limited: {}"), "spec.limited spec"},
	{level("name: exempt", "type: Limited, limited: {"+queued+"}"), "spec.type spec"},
	{level("name: catch-all",
		"type: Limited, limited: {nominalConcurrencyShares: 5, limitResponse: {type: Reject}}"), ""},
	{level("name: catch-all", "type: Limited, limited: {limitResponse: {type: Reject}}"), "spec"},
	{limited(queued + ", assuredConcurrencyShares: 5"), "spec.limited.assuredConcurrencyShares"},
	{limited(queued + ", nominalConcurrencyShares: 0, lendablePercent: 100, borrowingLimitPercent: 900"), ""},
	{limited(queued + ", nominalConcurrencyShares: -1"), "spec.limited.nominalConcurrencyShares"},
	{limited(queued + ", lendablePercent: -1"), "spec.limited.lendablePercent"},
	{limited(queued + ", borrowingLimitPercent: -1"), "spec.limited.borrowingLimitPercent"},
	{limited(""), "spec.limited.limitResponse.type"},
	{limited("limitResponse: {type: Queue}"), "spec.limited.limitResponse.queuing"},
	{limited("limitResponse: {type: Reject, queuing: {}}"), "spec.limited.limitResponse.queuing"},
	{queuing("queueLengthLimit: -1, handSize: -1"), queuing0 + "queueLengthLimit " + queuing0 + "handSize"},
	{queuing("queues: -1"), queuing0 + "queues " + queuing0 + "handSize"},
	{queuing("queues: 4"), queuing0 + "handSize"},
	{queuing("queues: 181"), ""},
	{queuing("queues: 182"), queuing0 + "handSize"},
	{queuing("queues: 10000000, handSize: 2"), ""},
	{queuing("queues: 10000001, handSize: 2"), queuing0 + "queues"},
}
