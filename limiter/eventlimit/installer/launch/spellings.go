package config

import (
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The functions here find kube-apiserver's flags, however an installer spells them.

// rke2FileSetting names the admission file, unless kube-apiserver-arg names another.
const rke2FileSetting = "pod-security-admission-config-file"

var serverFlagNames = map[string]string{
	enableFlag: enableFlag, disableFlag: disableFlag, fileFlag: fileFlag,
	legacyFlag: legacyFlag, runtimeFlag: runtimeFlag,
	rke2FileSetting: fileFlag,
	// kOps, and for the last kind too
	"enableAdmissionPlugins": enableFlag, "appendAdmissionPlugins": enableFlag, "disableAdmissionPlugins": disableFlag,
	"admissionControlConfigFile": fileFlag, "runtimeConfig": runtimeFlag,
}

var (
	// The prefixes are those of the command lines of k3s and minikube, and += is k3s's way to add to a default.
	flagWord  = pattern(`(?s)\A(?:--kube-apiserver-arg=|(?:--extra-config=)?apiserver\.)?-{0,2}([a-z_-]+)\+?=(.*)`)
	moreWords = pattern(`\s-|\n\s*\S`)
	// Many things are named admission-control, but only the flag's value is a list of plugins.
	pluginList = pattern(`^[A-Z]\w+(?:, ?[A-Z]\w+)*$|(?i:eventratelimit)(?:,|$)`)
)

// flagsOf returns the flags that one string, list or mapping sets.
func flagsOf(file string, n *yaml.Node) (flags serverFlags) {
	add := func(spelling, value string, at *yaml.Node, patch bool) {
		name := serverFlagNames[strings.ReplaceAll(strings.TrimPrefix(spelling, "--"), "_", "-")]
		f := serverFlag{name: name, value: strings.TrimSpace(value), file: file, at: at, patch: patch,
			fallback: strings.HasSuffix(spelling, rke2FileSetting)}
		switch {
		case name == "" || f.value == "" || f.value[0] == '-':
		case name == legacyFlag && !pluginList().MatchString(f.value):
		case name == runtimeFlag && unservedKey(f.value) == "":
		default:
			flags = append(flags, f)
		}
	}
	if value := scalar(n); strings.Contains(value, "admission") || strings.Contains(value, runtimeFlag) {
		if match := flagWord().FindStringSubmatch(value); match != nil && !moreWords().MatchString(match[2]) {
			add(match[1], match[2], n, false)
		}
	}
	list := items(n)
	for i := 1; i < len(list); i++ {
		if strings.HasPrefix(scalar(list[i-1]), "--") {
			add(list[i-1].Value, scalar(list[i]), list[i-1], false)
		}
	}
	for _, p := range pairs(n) {
		switch key := p.key.Value; {
		case key == "name" && serverFlagNames[strings.TrimPrefix(scalar(p.value), "--")] != "":
			add(p.value.Value, joined(get(n, "value")), p.key, false)
		case key == "path" && serverFlagNames[path.Base(scalar(p.value))] != "":
			add(path.Base(p.value.Value), joined(get(n, "value")), p.key, true)
		case key == "runtimeConfig":
			for _, setting := range pairs(p.value) {
				add(key, setting.key.Value, setting.key, false)
			}
		case serverFlagNames[strings.TrimPrefix(key, "--")] != "":
			add(key, joined(p.value), p.key, false)
		}
	}
	return flags
}

// joined returns a string, or a list of them with commas between.
func joined(n *yaml.Node) string {
	var words []string
	for _, item := range items(n) {
		words = append(words, scalar(item))
	}
	return scalar(n) + strings.Join(words, ",")
}

func (c checker) notEnabled(at *yaml.Node, fix string) {
	c.warn(at, fault{rule: ruleNotEnabled, message: "the file never switches these limits on, so they do nothing", fix: fix})
}
