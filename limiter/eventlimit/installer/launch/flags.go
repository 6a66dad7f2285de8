package config

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
)

// The flags of kube-apiserver that bear on the plugin.
const (
	enableFlag  = "enable-admission-plugins"
	disableFlag = "disable-admission-plugins"
	legacyFlag  = "admission-control" // the whole list of plugins, from before the two above
	fileFlag    = "admission-control-config-file"
	runtimeFlag = "runtime-config"
)

// A serverFlag is a flag that a file passes to kube-apiserver.
type serverFlag struct {
	name, value string
	file        string
	at          *yaml.Node
	patch       bool // a JSON patch sets it, so it says nothing of the other flags
	fallback    bool // any other flag of its name beats it, wherever that is
}

type serverFlags []serverFlag

// listsPlugin gives a list that is yet to be rendered the benefit of the doubt.
func listsPlugin(list string) bool { return namesPlugin(list) || templateMark().MatchString(list) }

func namesPlugin(list string) bool {
	return slices.Contains(strings.FieldsFunc(list, func(r rune) bool { return !unicode.IsLetter(r) }), pluginName)
}

// last returns the flag of that name that the server heeds, or nil.
func (flags serverFlags) last(name string) (winner *serverFlag) {
	for i, f := range flags {
		if f.name == name && (winner == nil || winner.fallback || !f.fallback) {
			winner = &flags[i]
		}
	}
	return winner
}

// enabling returns the flag that switches the plugin on, or nil.
func (flags serverFlags) enabling() *serverFlag {
	for i, f := range slices.Backward(flags) {
		if (f.name == enableFlag || f.name == legacyFlag) && listsPlugin(f.value) {
			return &flags[i]
		}
	}
	return nil
}

func (flags serverFlags) enable() bool { return flags.enabling() != nil }

// checkFlags reports the flags on which the server stops before it reads any file.
func (c checker) checkFlags(flags serverFlags) {
	if flags.enable() {
		c.checkOverlap(flags)
	}
	for _, f := range flags {
		switch f.name {
		case runtimeFlag:
			c.checkRuntimeConfig(f)
		case legacyFlag:
			if flags.last(enableFlag) != nil || flags.last(disableFlag) != nil {
				c.in(f.file).fail(f.at, fault{ruleServerFlag,
					"the old flag " + legacyFlag + " is used beside the flags that replace it" + c.stops(),
					legacyFlag + " and " + enableFlag + "/" + disableFlag + " flags are mutually exclusive",
					"move its plugins to " + enableFlag + ", which kubeadm and k3s always pass"})
			}
			c.checkPluginNames(f)
		case enableFlag:
			c.checkPluginNames(f)
		}
	}
}

// checkOverlap refuses a flag that disables a plugin which is switched on.
func (c checker) checkOverlap(flags serverFlags) {
	for _, f := range flags {
		if f.name == disableFlag && namesPlugin(f.value) && flags.last(legacyFlag) == nil {
			c.in(f.file).fail(f.at, fault{ruleNotEnabled, "the plugin is both enabled and disabled" + c.stops(),
				"[" + pluginName + "] in " + enableFlag + " and " + disableFlag + " overlapped",
				"take " + pluginName + " out of " + disableFlag})
		}
	}
}

var harmlessPlugins = pattern(`^(?:[ ,]*(?:[A-Z][a-z]*){2,9}|[ ,]*(?i:event[a-z_-]{0,12}))*[ ,]*$`)

// checkPluginNames finds the names that no version of the server knows. It reads the list as the server does.
func (c checker) checkPluginNames(f serverFlag) {
	names, err := csv.NewReader(strings.NewReader(f.value)).Read()
	if err != nil || templateMark().MatchString(f.value) {
		return
	}
	for _, name := range names {
		_, near := diag.Nearest(name[:min(len(name), 2*len(pluginName))], []string{pluginName})
		if name == "" || strings.ContainsAny(name, " ,") || near && name != pluginName {
			name = shown(name, harmlessPlugins)
			c.in(f.file).fail(f.at, fault{ruleServerFlag, fmt.Sprintf("there is no plugin named %q", name) + c.stops(),
				fmt.Sprintf("%s plugin %q is unknown", f.name, name),
				"write the list as in NodeRestriction," + pluginName + ": in that case, " +
					"with no spaces, inner quotes or last comma"})
			return
		}
	}
}

// The groups of the server's config files, which it reads and does not serve. Guides often say to switch them on.
var unserved = pattern(
	`^(?:(?:eventratelimit|resourcequota)\.admission|apiserver|[a-z.-]{1,40}\.config)\.k8s\.io(?:/v\w{1,10})?$`)

// unservedKey returns the first key of a runtime-config value that names such a group, or "".
func unservedKey(value string) string {
	for setting := range strings.SplitSeq(value, ",") {
		key, _, _ := strings.Cut(strings.TrimSpace(setting), "=")
		if unserved().MatchString(key) {
			return key
		}
	}
	return ""
}

func (c checker) checkRuntimeConfig(f serverFlag) {
	key := unservedKey(f.value)
	group, _, versioned := strings.Cut(key, "/")
	server := "unknown api groups " + group
	if !versioned {
		server = runtimeFlag + " invalid key " + key
	}
	c.in(f.file).fail(f.at, fault{ruleServerFlag, runtimeFlag + " names " + group + ", which is not an API" + c.stops(),
		server, "take " + key + " out of " + runtimeFlag + "; the plugin needs nothing there"})
}
