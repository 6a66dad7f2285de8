package launch

import (
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// The functions here find kube-apiserver's flags, however an installer spells them.

// RKE2FileSetting names the admission file, unless kube-apiserver-arg names another.
const RKE2FileSetting = "pod-security-admission-config-file"

var serverFlagNames = map[string]string{
	EnableFlag: EnableFlag, DisableFlag: DisableFlag, FileFlag: FileFlag,
	legacyFlag: legacyFlag, RuntimeFlag: RuntimeFlag,
	RKE2FileSetting: FileFlag,
	// kOps, and for the last kind too
	"enableAdmissionPlugins": EnableFlag, "appendAdmissionPlugins": EnableFlag, "disableAdmissionPlugins": DisableFlag,
	"admissionControlConfigFile": FileFlag, "runtimeConfig": RuntimeFlag,
}

var (
	// The prefixes are those of the command lines of k3s and minikube, and += is k3s's way to add to a default.
	flagWord = lazyregexp.New(
		`(?s)\A(?:--kube-apiserver-arg=|(?:--extra-config=)?apiserver\.)?-{0,2}([a-z_-]+)\+?=(.*)`)
	moreWords = lazyregexp.New(`\s-|\n\s*\S`)
	// Many things are named admission-control, but only the flag's value is a list of plugins.
	pluginList = lazyregexp.New(`^[A-Z]\w+(?:, ?[A-Z]\w+)*$|(?i:eventratelimit)(?:,|$)`)
)

// FlagsOf returns the flags that one string, list or mapping sets.
func FlagsOf(file string, n *yaml.Node) (flags Flags) {
	add := func(spelling, value string, at *yaml.Node, patch bool) {
		name := serverFlagNames[strings.ReplaceAll(strings.TrimPrefix(spelling, "--"), "_", "-")]
		f := Flag{Name: name, Value: strings.TrimSpace(value), File: file, At: at, Patch: patch,
			Fallback: strings.HasSuffix(spelling, RKE2FileSetting)}
		switch {
		case name == "" || f.Value == "" || f.Value[0] == '-':
		case name == legacyFlag && !pluginList().MatchString(f.Value):
		case name == RuntimeFlag && unservedKey(f.Value) == "":
		default:
			flags = append(flags, f)
		}
	}
	if value := yamlnode.Text(n); strings.Contains(value, "admission") || strings.Contains(value, RuntimeFlag) {
		if match := flagWord().FindStringSubmatch(value); match != nil && !moreWords().MatchString(match[2]) {
			add(match[1], match[2], n, false)
		}
	}
	list := yamlnode.Items(n)
	for i := 1; i < len(list); i++ {
		if strings.HasPrefix(yamlnode.Text(list[i-1]), "--") {
			add(list[i-1].Value, yamlnode.Text(list[i]), list[i-1], false)
		}
	}
	for _, p := range yamlnode.Entries(n) {
		switch key := p.Key.Value; {
		case key == "name" && serverFlagNames[strings.TrimPrefix(yamlnode.Text(p.Value), "--")] != "":
			add(p.Value.Value, CommaList(yamlnode.Get(n, "value")), p.Key, false)
		case key == "path" && serverFlagNames[path.Base(yamlnode.Text(p.Value))] != "":
			add(path.Base(p.Value.Value), CommaList(yamlnode.Get(n, "value")), p.Key, true)
		case key == "runtimeConfig":
			for _, setting := range yamlnode.Entries(p.Value) {
				add(key, setting.Key.Value, setting.Key, false)
			}
		case serverFlagNames[strings.TrimPrefix(key, "--")] != "":
			add(key, CommaList(p.Value), p.Key, false)
		}
	}
	return flags
}

// CommaList returns a string, or a list of them with commas between.
func CommaList(n *yaml.Node) string {
	var words []string
	for _, item := range yamlnode.Items(n) {
		words = append(words, yamlnode.Text(item))
	}
	return yamlnode.Text(n) + strings.Join(words, ",")
}
