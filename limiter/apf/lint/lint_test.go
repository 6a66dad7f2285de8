package lint_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/corpustest"
	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/lint"
)

func errorsOf(objects []config.Object) []lint.Problem {
	return slices.DeleteFunc(lint.Check(objects), func(p lint.Problem) bool { return p.Severity != diag.Error })
}

func TestErrors(t *testing.T) {
	for _, c := range validity {
		var paths []string
		for _, p := range errorsOf(read(t, c.text)) {
			paths = append(paths, p.Path)
			if p.Server == "" || p.Fix == "" || p.Rule == "" {
				t.Errorf("incomplete: %+v", p)
			}
		}
		if got := strings.Join(paths, " "); got != c.paths {
			t.Errorf("errors at %q, want %q, in\n%s", got, c.paths, c.text)
		}
	}
}

func TestWarnings(t *testing.T) {
	const (
		never      = "rule-never-matches "
		shadowed   = "schema-shadowed spec.matchingPrecedence"
		annotation = " metadata.annotations[apf.kubernetes.io/autoupdate-spec]"
		everywhere = `{verbs: [list], apiGroups: [""], resources: [pods], namespaces: ["*"]}`
		account    = "{kind: ServiceAccount, serviceAccount: {namespace: a, name: '*'}}"
		anyone     = "{kind: User, user: {name: '*'}}"
	)
	auto := func(value string) string {
		return ", annotations: {apf.kubernetes.io/autoupdate-spec: '" + value + "'}"
	}
	early := func(name, subject, rule string) string {
		return schema("name: "+name, "matchingPrecedence: 500, "+rules(subject, rule))
	}
	late := func(subject string) string {
		return schema("name: s", "matchingPrecedence: 9500, "+rules(subject, pods))
	}
	group := func(name string) string { return "{kind: Group, group: {name: '" + name + "'}}" }
	lists := strings.Replace(pods, "get", "list", 1)
	edited := "type: Limited, limited: {" + queued + "}"

	for _, c := range []struct{ text, want, says string }{
		{subject(alice), "", ""},
		{subject("{kind: User, user: {name: 'system:serviceaccount:a:*'}}"),
			never + subject0 + "user.name", "namespace: a,"},
		{subject(group("team-*")), never + subject0 + "group.name", ""},
		{podsWith("[pods]", "[pods, pods/*]"), never + resource0 + "resources[1]", ""},
		{podsWith("[pods]", "[Pod]"), never + resource0 + "resources[0]", ""},
		{podsWith("[pods]", "[deployments.apps]"), never + resource0 + "resources[0]", ""},
		{podsWith("[pods]", "[pods/log]"), never + resource0 + "resources[0]", "streams"},
		{podsWith(`[""]`, "[apps/v1]"), never + resource0 + "apiGroups[0]", `write "apps"`},
		{podsWith(`[""]`, "[v1]"), never + resource0 + "apiGroups[0]", `write ""`},
		{podsWith(`[""]`, "['*.k8s.io']"), never + resource0 + "apiGroups[0]", ""},
		{urls("list", "/apis"), never + url0 + "verbs", ""},
		{urls("get", "'/apis?a'"), never + url0 + "nonResourceURLs[0]", ""},
		{schema("name: s", ""), never + "spec.rules", ""},

		{schema("name: s", rules(alice, everywhere)), "rule-without-cluster-scope " + resource0 + "namespaces", ""},
		{schema("name: s", rules(alice, strings.Replace(everywhere, "list", "'*'", 1))),
			"rule-without-cluster-scope " + resource0 + "namespaces", ""},
		{schema("name: s", rules(alice, strings.Replace(everywhere, "list", "get", 1))), "", ""},
		{schema("name: s", rules(alice, strings.Replace(everywhere, "pods", "pods/status", 1))), "", ""},
		{schema("name: s", rules(alice,
			everywhere+`, {verbs: [list], apiGroups: ["*"], resources: ["*"], clusterScope: true}`)),
			"", ""},

		{late(account), shadowed, "below 9000"},
		{late(group("system:serviceaccounts:a")), shadowed, `"service-accounts" (9000)`},
		{late(alice), "", ""},
		{late(account + ", " + alice), "", ""},
		{subject(group("system:masters")), shadowed, "named exempt"},
		{urls("get", "/healthz/etcd"), shadowed, `"probes" (2)`},
		{urls("get", "/healthzz"), "", ""},
		{urls("'*'", "/healthz"), "", ""},
		{subject(alice) + schema("name: r", rules(alice, pods)), shadowed, `"r" (1000)`},
		{podsWith("get", "get, list") + early("a", alice, pods), "", ""},
		{podsWith("get", "get, list") + early("a", alice, pods) + early("b", anyone, lists),
			shadowed, `"a" (500), "b" (500)`},
		{podsWith("[a]", "['*']") + early("a", alice, pods), "", ""},
		{subject(anyone) + early("a", group("system:authenticated"), pods), "", ""},
		{subject(group("system:serviceaccounts:a")) + early("a", account, pods), shadowed, ""},

		{strings.Replace(early("a", alice, pods), "system", "l", 1) + subject(alice),
			"level-missing spec.priorityLevelConfiguration.name", ""},
		{strings.Replace(subject(alice), "system", "l", 1) + limited(queued), "", ""},
		{strings.Replace(subject(alice), "system", "l", 1) + limited(""),
			"apf-field spec.limited.limitResponse.type", ""},
		{limited("nominalConcurrencyShares: 0, limitResponse: {type: Reject}"),
			"level-without-shares spec.limited.nominalConcurrencyShares", ""},
		{limited("nominalConcurrencyShares: 0, " + queued), "", ""},

		{level("name: system", edited), "edit-undone" + annotation, ""},
		{level("name: system"+auto("true"), edited), "edit-undone" + annotation, ""},
		{level("name: system"+auto("no"), edited), "edit-undone" + annotation, ""},
		{level("name: system"+auto("false"), edited), "", ""},
		{level("name: exempt"+auto("true"), "type: Exempt, exempt: {nominalConcurrencyShares: 9}"), "", ""},
		{level("name: l"+auto("true"), edited), "object-deleted" + annotation, ""},
		{level("name: l"+auto("false"), edited), "", ""},
		{schema("name: endpoint-controller"+auto("true"), rules(alice, pods)), "", ""},
		{limited(queued) + limited(queued), "object-repeated metadata.name", ""},
	} {
		var got []string
		said := ""
		for _, p := range lint.Check(read(t, c.text)) {
			got, said = append(got, p.Rule+" "+p.Path), said+p.Message+"\n"+p.Fix
		}
		if strings.Join(got, "; ") != c.want || !strings.Contains(said, c.says) {
			t.Errorf("got %q, saying %q; want %q, saying %q, in\n%s", got, said, c.want, c.says, c.text)
		}
	}
}

func TestStockIsClean(t *testing.T) {
	if problems := lint.Check(config.Stock()); problems != nil {
		t.Errorf("%+v", problems)
	}
}

func TestConfigsOfRealServers(t *testing.T) {
	corpus := corpustest.Dir(t)
	files, _ := filepath.Glob(filepath.Join(corpus, "apf", "*.yaml"))
	if len(files) == 0 {
		t.Fatal("the corpus has no configs")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		objects := read(t, string(text))
		var got, want []string
		for _, p := range lint.Check(objects) {
			got = append(got, objects[p.Object].Meta().Name+" "+p.Rule)
		}
		if filepath.Base(file) == "classify.yaml" {
			want = []string{
				"dangling level-missing", "group-version rule-never-matches",
				"no-cluster-scope rule-without-cluster-scope",
				"shadowed schema-shadowed", "subresource-star rule-never-matches", "tie-a rule-without-cluster-scope",
				"tie-b rule-without-cluster-scope", "user-glob rule-never-matches",
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, c := range validity {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		objects, err := config.Read(text)
		if err != nil {
			return
		}
		_, err = config.New(objects, config.DefaultSeats)
		if errorsOf(objects) == nil && err != nil {
			t.Errorf("lint finds no error, but: %v", err)
		}
	})
}
