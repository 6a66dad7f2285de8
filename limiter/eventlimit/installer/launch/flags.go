package launch

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/source"
)

// The flags of kube-apiserver that bear on the plugin.
const (
	EnableFlag  = "enable-admission-plugins"
	DisableFlag = "disable-admission-plugins"
	legacyFlag  = "admission-control" // the whole list of plugins, from before the two above
	FileFlag    = admission.FileFlag
	RuntimeFlag = "runtime-config"
)

// The rules that this package adds. docs/lint.md explains each.
const (
	RuleFlagsOnly  = "flags-only"
	RuleServerFlag = "server-flag"
	RuleNotEnabled = "not-enabled"
)

// Rules lists them.
var Rules = []string{RuleFlagsOnly, RuleServerFlag, RuleNotEnabled}

// A Flag is a flag that a file passes to kube-apiserver.
type Flag struct {
	Name, Value string
	File        string
	At          *yaml.Node
	Patch       bool // a JSON patch sets it, so it says nothing of the other flags
	Fallback    bool // any other flag of its name beats it, wherever that is
}

// Flags are in the order that the server gets them.
type Flags []Flag

// MayListPlugin is ListsPlugin, but also true for a list that a template is yet to fill in.
func MayListPlugin(list string) bool { return ListsPlugin(list) || source.HasPlaceholder(list) }

// ListsPlugin reports whether a list of plugins has this one.
func ListsPlugin(list string) bool {
	names := strings.FieldsFunc(list, func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.Contains(names, admission.PluginName)
}

// Last returns the flag of that name that the server uses, or nil.
func (flags Flags) Last(name string) (winner *Flag) {
	for i, f := range flags {
		if f.Name == name && (winner == nil || winner.Fallback || !f.Fallback) {
			winner = &flags[i]
		}
	}
	return winner
}

// Enabling returns the flag that switches the plugin on, or nil.
func (flags Flags) Enabling() *Flag {
	for i, f := range slices.Backward(flags) {
		if (f.Name == EnableFlag || f.Name == legacyFlag) && MayListPlugin(f.Value) {
			return &flags[i]
		}
	}
	return nil
}

// Enable reports whether the flags switch the plugin on.
func (flags Flags) Enable() bool { return flags.Enabling() != nil }

// CheckFlags reports the flags on which the server stops before it reads any file.
func CheckFlags(c admission.Checker, flags Flags) {
	if flags.Enable() {
		CheckOverlap(c, flags)
	}
	for _, f := range flags {
		switch f.Name {
		case RuntimeFlag:
			checkRuntimeConfig(c, f)
		case legacyFlag:
			if flags.Last(EnableFlag) != nil || flags.Last(DisableFlag) != nil {
				c.In(f.File).Fail(f.At, source.Problem{
					Rule: RuleServerFlag,
					Message: "the old flag " + legacyFlag + " is used beside the flags that replace " +
						"it" + c.StopsServer(),
					Server: legacyFlag + " and " + EnableFlag + "/" + DisableFlag + " flags are mutually exclusive",
					Fix:    "move its plugins to " + EnableFlag + ", which kubeadm and k3s always pass",
				})
			}
			checkPluginNames(c, f)
		case EnableFlag:
			checkPluginNames(c, f)
		}
	}
}

// CheckOverlap refuses a flag that disables a plugin which is switched on.
func CheckOverlap(c admission.Checker, flags Flags) {
	for _, f := range flags {
		if f.Name == DisableFlag && ListsPlugin(f.Value) && flags.Last(legacyFlag) == nil {
			c.In(f.File).Fail(f.At, source.Problem{
				Rule:    RuleNotEnabled,
				Message: "the plugin is both enabled and disabled" + c.StopsServer(),
				Server:  "[" + admission.PluginName + "] in " + EnableFlag + " and " + DisableFlag + " overlapped",
				Fix:     "take " + admission.PluginName + " out of " + DisableFlag,
			})
		}
	}
}

var harmlessPlugins = lazyregexp.New(`^(?:[ ,]*(?:[A-Z][a-z]*){2,9}|[ ,]*(?i:event[a-z_-]{0,12}))*[ ,]*$`)

// checkPluginNames finds the names that no version of the server knows. It reads the list as the server does.
func checkPluginNames(c admission.Checker, f Flag) {
	names, err := csv.NewReader(strings.NewReader(f.Value)).Read()
	if err != nil || source.HasPlaceholder(f.Value) {
		return
	}
	for _, name := range names {
		_, near := diag.Nearest(name[:min(len(name), 2*len(admission.PluginName))], []string{admission.PluginName})
		if name == "" || strings.ContainsAny(name, " ,") || near && name != admission.PluginName {
			name = source.IfHarmless(name, harmlessPlugins)
			c.In(f.File).Fail(f.At, source.Problem{
				Rule:    RuleServerFlag,
				Message: fmt.Sprintf("there is no plugin named %q", name) + c.StopsServer(),
				Server:  fmt.Sprintf("%s plugin %q is unknown", f.Name, name),
				Fix: "write the list as in NodeRestriction," + admission.PluginName + ": in that case, " +
					"with no spaces, inner quotes or last comma",
			})
			return
		}
	}
}

// The groups of the server's config files, which it reads and does not serve. Guides often say to switch them on.
var unserved = lazyregexp.New(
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

func checkRuntimeConfig(c admission.Checker, f Flag) {
	key := unservedKey(f.Value)
	group, _, versioned := strings.Cut(key, "/")
	server := "unknown api groups " + group
	if !versioned {
		server = RuntimeFlag + " invalid key " + key
	}
	c.In(f.File).Fail(f.At, source.Problem{
		Rule:    RuleServerFlag,
		Message: RuntimeFlag + " names " + group + ", which is not an API" + c.StopsServer(),
		Server:  server,
		Fix:     "take " + key + " out of " + RuntimeFlag + "; the plugin needs nothing there",
	})
}

// ExplainFlagsOnly explains a launch that has flags for the plugin and no limits.
func ExplainFlagsOnly(l *Launch) (*Flag, source.Problem) {
	if file := l.Flags.Last(FileFlag); file != nil {
		return file, source.Problem{
			Rule: RuleFlagsOnly,
			Message: "the API server's limits are not in this file: a flag says that they must be in " +
				admission.SafePath(file.Value),
			Fix: "give ratelab that file too, from a control plane node, as in a.yaml,b.yaml",
		}
	}
	f := source.Problem{
		Rule:    RuleFlagsOnly,
		Message: "the plugin is on, and no file of limits is named, so the API server will not start",
		Server:  admission.NoLimitsError,
		Fix:     "write an AdmissionConfiguration (ratelab plan --emit makes one), and name it with " + FileFlag,
	}
	if l.Partial {
		f.Message = "the plugin is on, and no file of limits is named here; the API server does not start without one"
		f.Server = ""
	}
	if l.Installer == Talos {
		f.Fix = "add the plugin's configuration; ratelab plan --emit --as talos writes it"
	}
	return l.Flags.Enabling(), f
}
