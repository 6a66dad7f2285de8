package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

const shopPolicy = `apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata: {name: shop}
spec:
  targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: shop}
  limits:
    all: {rates: [{limit: 5, window: 10s}]}
`

const (
	admissionHeader     = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration"
	configurationHeader = "apiVersion: eventratelimit.admission.k8s.io/v1alpha1\nkind: Configuration"
)

func bare(limit string) string { return configurationHeader + "\nlimits: [" + limit + "]\n" }

// outcome is a config's limits, or else its error.
func outcome(c *Config, err error) string {
	if err != nil {
		return err.Error()
	}
	return "limits " + terms(c.Policy.Settings()) + "."
}

func TestLoadArguments(t *testing.T) {
	dir := t.TempDir()
	user, server := bare("{type: User, qps: 1, burst: 2}"), bare("{type: Server, qps: 3, burst: 4}")
	must(t, os.Mkdir(filepath.Join(dir, "sub"), 0o700))
	for name, content := range map[string]string{
		"user.yaml": user, "server.yaml": server, "odd,name.yaml": server, "odd#2": user, "sub/node.yaml": user,
		"two.yaml":    user + "---\n" + server,
		"half.yaml":   "a: [{type: User, qps: 1, burst: 0}]\nb: [{type: User, qps: 1, burst: 5}]\n",
		"outer.yaml":  admissionHeader + "\nplugins: [{name: EventRateLimit, path: /no/such/node.yaml}]\n",
		"shop.yaml":   shopPolicy,
		"search.yaml": strings.NewReplacer("shop", "search", "all", "each").Replace(shopPolicy),
		"huge.yaml":   user + strings.Repeat("#", yamlnode.MaxSize),
	} {
		writeFile(t, dir, name, content)
	}
	for arg, want := range map[string]string{
		"-":                        "limits Server:3/4.",
		"user.yaml":                "limits User:1/2/4096.",
		"odd,name.yaml":            "limits Server:3/4.",
		"odd#2":                    "limits User:1/2/4096.",
		"two.yaml":                 "--config 'two.yaml#2'  (line 5: Server=3/4)",
		"two.yaml#2":               "limits Server:3/4.",
		"two.yaml#3":               "the file holds 2 sets",
		"half.yaml":                "burst is 0",
		"half.yaml#2":              "limits User:1/5/4096.",
		"user.yaml,server.yaml":    "2 different sets",
		"outer.yaml":               "/no/such/node.yaml, which cannot be read",
		"outer.yaml,sub/node.yaml": "limits User:1/2/4096.",
		"shop.yaml, search.yaml":   "limits all each.",
		"user.yaml,gone.yaml":      "gone.yaml: ",
		"sub":                      "cannot read",
		"huge.yaml":                "over the limit of 16 MiB",
	} {
		if got := outcome(Load(arg, dir, strings.NewReader(server))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s\nwant %s", arg, got, want)
		}
	}
}

func TestLoadListsEveryFileAndWarning(t *testing.T) {
	dir := t.TempDir()
	inner := writeFile(t, dir, "inner.yaml", bare("{type: User, qps: 1, burst: 2, cachesize: 3}"))
	outer := writeFile(t, dir, "outer.yaml", admissionHeader+"\nplugins: [{name: EventRateLimit, path: inner.yaml}]\n")
	c, err := Load("outer.yaml", dir, nil)
	must(t, err)
	if c.Name != "outer.yaml" || !slices.Equal(c.Files, []string{outer, inner}) ||
		len(c.Warnings) != 1 || c.Warnings[0].File != inner {
		t.Errorf("got %+v", c)
	}
}

func TestContentsAreTheBytesRead(t *testing.T) {
	dir, limits := t.TempDir(), "\ufeff"+bare("{type: User, qps: 1, burst: 2}")
	inner := writeFile(t, dir, "inner.yaml", limits)
	outer := admissionHeader + "\r\nplugins: [{name: EventRateLimit, path: " + inner + "}]\r\n"
	c, err := Load(Stdin, "", strings.NewReader(outer))
	must(t, err)
	if len(c.Contents) != 2 || string(c.Contents[Stdin]) != outer || string(c.Contents[inner]) != limits {
		t.Errorf("got %q", c.Contents)
	}
}

func TestLoadForPlanTakesAFileForOtherPlugins(t *testing.T) {
	const limits = "configuration: {apiVersion: eventratelimit.admission.k8s.io/v1alpha1, kind: Configuration, " +
		"limits: [{type: Server, qps: 1, burst: 2}]}"
	for plugins, want := range map[string]string{
		"[]":                                       "no policy",
		"[{name: PodSecurity, path: pss.yaml}]":    "no policy",
		"[{name: PodSecurity, pth: pss.yaml}]":     `unknown key "pth"`,
		"[{name: EventRatelimit, path: a.yaml}]":   "no entry named",
		"[{name: Throttle, " + limits + "}]":       "no entry named",
		"[{name: EventRateLimit, " + limits + "}]": "limits Server:1/2.",
	} {
		file := admissionHeader + "\nplugins: " + plugins
		got := "no policy"
		if c, err := LoadForPlan(Stdin, "", strings.NewReader(file)); err != nil || c.Policy != nil {
			got = outcome(c, err)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s\nwant %s", plugins, got, want)
		}
	}
}

func TestInline(t *testing.T) {
	indented := func(text string) string { return "\n  " + strings.ReplaceAll(text, "\n", "\n  ") }
	for value, want := range map[string]string{
		" {limits: [{type: User, qps: 1, burst: 2}]}": "limits User:1/2/4096.",
		" [{type: User, qps: 1, burst: 2}]":           "limits User:1/2/4096.",
		" {limits: [{type: User, qps: 1, burst: 0}]}": "s.yaml:2:47: error: burst is 0",
		" {limits: []}": "s.yaml:2:10: error: there are no limits",
		" {seed: 1}":    "s.yaml:2:9: error: the file holds no",
		indented(bare("{type: Server, qps: 3, burst: 4}")):      "limits Server:3/4.",
		indented(asRKEWroteIt):                                  "s.yaml:7:7: error: the Configuration has no api",
		indented(shopPolicy):                                    "limits all.",
		"\n-" + indented(shopPolicy):                            "limits all.",
		" &c {limits: [{type: User, qps: 1, burst: 2}], x: *c}": "over the limit of 16 MiB",
	} {
		var scenario yaml.Node
		must(t, yaml.Unmarshal([]byte("kind: Scenario\nconfig:"+value), &scenario))
		if got := outcome(Inline("s.yaml", scenario.Content[0].Content[3])); !strings.Contains(got, want) {
			t.Errorf("%s: got %s\nwant %s", value, got, want)
		}
	}
}

func TestLimitFlags(t *testing.T) {
	const three = "{type: User, qps: 1, burst: 1}, {type: Server, qps: 2, burst: 2}, {type: User, qps: 3, burst: 3}"
	base, err := Load(Stdin, "", strings.NewReader(bare(three)))
	must(t, err)
	for flags, want := range map[string]string{
		"user=5/6/7":            "limits User:5/6/7 Server:2/2.",
		"Namespace=5/6":         "limits User:1/1/4096 Server:2/2 User:3/3/4096 Namespace:5/6/4096.",
		"Server=010/20":         "limits User:1/1/4096 Server:10/20 User:3/3/4096.",
		"User=1/2 USER=3/4":     "User is named twice",
		"Namspace=1/2":          "did you mean Namespace?",
		"User=1":                "write TYPE=QPS/BURST",
		"User=0/1":              "1 or more",
		"User=1/1/-1":           "cacheSize of 0 or more",
		"User=0.5/1":            "qps must be a whole number",
		"User=1/2147483648":     "burst must be a whole number",
		"Server=1/2/3":          "no cache",
		"SourceAndObject=1/2/0": "SourceAndObject:1/2/4096.",
	} {
		limits, err := ParseLimits(strings.Fields(flags))
		got := outcome(base, err)
		if err == nil {
			got = outcome(base.Override(limits))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}

	limits, err := ParseLimits([]string{"server=5/6", "User=1/2/3"})
	must(t, err)
	if alone, _ := (*Config)(nil).Override(limits); alone.Name != "Server=5/6 User=1/2/3" {
		t.Errorf("got the name %q", alone.Name)
	}
	policy, err := Load(Stdin, "", strings.NewReader(shopPolicy))
	must(t, err)
	if got := outcome(policy.Override(limits)); !strings.Contains(got, "holds Kuadrant policies") {
		t.Errorf("got %s", got)
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	var pages []byte
	for _, name := range []string{"lint.md", "kuadrant.md", "apf.md"} {
		page, err := os.ReadFile(filepath.Join("..", "..", "docs", name))
		must(t, err)
		pages = append(pages, page...)
	}
	for _, rule := range Rules() {
		if !strings.Contains(string(pages), "`"+rule+"`") {
			t.Errorf("no page explains %s", rule)
		}
	}
}
