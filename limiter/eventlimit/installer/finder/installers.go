package config

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// An installer is what the general search cannot know about one tool's files.
// Paths are those of get, and start at the mapping that has one of the keys.
type installer struct {
	name     string
	keys     []string               // a mapping with one of these is the installer's...
	when     func(site) bool        // ...if this, where set, agrees
	limits   string                 // the path to the limits
	read     func(site, *yaml.Node) // checks them, in the shape that they have there
	defaults eventlimit.Policy      // in force when the plugin is on and the limits are absent
	on       func(site) bool        // whether the file switches the plugin on
	enable   string                 // how to do that
	prepare  func(site) (done bool) // what comes before the limits, and may replace them
}

// A site is a mapping that may be an installer's.
type site struct {
	checker
	search *search
	text   *text
	node   *yaml.Node
	under  string // the key that holds it; "" at the top of a document
	flags  serverFlags
	launch *launch
}

func (s site) get(path string) *yaml.Node { return get(s.node, path) }

// says reports whether a switch is on, or is yet to be rendered.
func (s site) says(path string) bool { return isTrue(s.get(path)) || isTemplated(s.get(path)) }

const (
	kubesprayLimits  = "kube_apiserver_admission_event_rate_limits"
	kubesprayPlugins = "kube_apiserver_enable_admission_plugins"
	kubesprayFile    = "kube_apiserver_admission_control_config_file"

	kubermaticSwitch = "useEventRateLimitAdmissionPlugin"

	talosEnable = "add " + enableFlag + ": " + pluginName + " to the API server's extraArgs"
)

var installers = []installer{
	{
		name: "KubeOne", keys: []string{"eventRateLimit"},
		when: func(s site) bool {
			return s.under == "features" || s.get("eventRateLimit.config.configFilePath") != nil
		},
		limits: "eventRateLimit.config.configFilePath", read: asPath,
		on: func(s site) bool { return s.says("eventRateLimit.enable") }, enable: "set enable: true",
	},
	{
		name: "kube-aws", keys: []string{"eventRateLimit"}, when: func(s site) bool { return s.under == "admission" },
		limits: "eventRateLimit.limits", read: asListInString,
		defaults: eventlimit.Policy{{Type: eventlimit.Namespace, QPS: 250, Burst: 500}, {Type: eventlimit.User, QPS: 50, Burst: 250}},
		on:       func(s site) bool { return !isFalse(s.get("eventRateLimit.enabled")) }, enable: "set enabled: true",
	},
	{
		name: byRKE, keys: strings.Split(rkeBlock+"|"+rkeAdmission, "|"), when: isRKE, prepare: rkePrecedence,
		limits: rkeBlock + ".configuration", read: asRKECustom,
		defaults: eventlimit.Policy{{Type: eventlimit.Server, QPS: 5000, Burst: 20000}},
		on:       rkeOn,
		enable:   "set enabled: true in services.kube-api.event_rate_limit; if extra_args has " + enableFlag + ", it must list " + pluginName + " too",
	},
	{
		name: "kubespray", keys: []string{kubesprayLimits, kubesprayPlugins}, prepare: kubesprayPassesFile,
		limits: kubesprayLimits, read: asKubesprayMap,
		on:     func(s site) bool { return listsPlugin(joined(s.get(kubesprayPlugins))) },
		enable: "add " + pluginName + " to " + kubesprayPlugins + ", and set " + kubesprayFile + ": true",
	},
	{
		name: byTalos, keys: []string{"admissionControl"}, when: hasEntry("admissionControl"),
		limits: "admissionControl", read: asPluginList("configuration"),
		on: func(s site) bool { return s.flags.enable() }, enable: talosEnable,
	},
	{
		name: byTalos, keys: []string{"configuration"},
		when:   func(s site) bool { return scalar(s.get("kind")) == talosAdmissionKind && meansPlugin(s.node) },
		limits: "configuration", read: asTalosDocument,
		on: func(s site) bool { return s.flags.enable() }, enable: talosEnable,
	},
	{
		name: "Gardener", keys: []string{"admissionPlugins"}, when: hasEntry("admissionPlugins"),
		limits: "admissionPlugins", read: asPluginList("config"),
		on: func(s site) bool {
			return slices.ContainsFunc(items(s.get("admissionPlugins")), func(e *yaml.Node) bool { return isPlugin(e) && !isTrue(get(e, "disabled")) })
		},
		enable: "remove disabled: true",
	},
	{
		name: "Kubermatic", keys: []string{"eventRateLimitConfig", kubermaticSwitch},
		when: func(s site) bool {
			return s.says(kubermaticSwitch) || findAnyCase(s.get("eventRateLimitConfig"), typeNames()...).key != nil
		},
		limits: "eventRateLimitConfig", read: asMapByType,
		on: func(s site) bool {
			return s.says(kubermaticSwitch) || listsPlugin(joined(s.get("admissionPlugins")))
		},
		enable: "set " + kubermaticSwitch + ": true",
	},
}

func hasEntry(key string) func(site) bool {
	return func(s site) bool { return slices.ContainsFunc(items(s.get(key)), meansPlugin) }
}

// installerOf returns the installer that a mapping belongs to, or nil.
func installerOf(s site, entries []pair) *installer {
	for i, in := range installers {
		if slices.ContainsFunc(entries, func(p pair) bool { return slices.Contains(in.keys, p.key.Value) }) && (in.when == nil || in.when(s)) {
			return &installers[i]
		}
	}
	return nil
}

func (in *installer) check(s site) {
	if in.name == byRKE && s.text.language == inTerraform {
		if s.node = asRKEYAML(s, s.node); s.node == nil {
			return
		}
	}
	blockKey, _, _ := strings.Cut(in.limits, ".")
	block := find(s.node, strings.Split(blockKey, "|")...)
	at, on := cmp.Or(block.key, find(s.node, in.keys...).key), in.on(s)
	s.set.Line, s.unread = at.Line, s.unread || !on
	limits := s.get(in.limits)
	if is(limits, yaml.ScalarNode) && limits.Value == "" && in.defaults == nil {
		limits = nil
	}
	switch {
	case in.prepare != nil && in.prepare(s):
	case is(block.value, yaml.ScalarNode) && isTemplated(block.value):
		s.fail(block.value, unrendered)
	case !yamlnode.IsNull(limits) && (in.defaults != nil || !isEmptyMapping(limits)):
		s.note("These are the limits that %s gives the API server when the plugin is on.", in.name)
		in.read(s, limits)
	case in.defaults != nil && (on || s.says(blockKey+".enabled")):
		s.note("The file sets no limits of its own, so these are %s's defaults.", in.name)
		s.set.Policy = slices.Clone(in.defaults)
	case on:
		s.search.absent(s.file, at, fault{ruleLimitsEmpty, "the plugin is switched on with no limits, and " + in.name + " has no default, so the API server will not start",
			noLimitsWords(nil), "set " + in.limits})
	case block.key != nil:
		s.search.absent(s.file, at, fault{rule: ruleNoLimits,
			message: "the plugin is off, and the file holds no limits", fix: in.enable})
	}
	if on {
		s.checkOverlap(s.flags)
	} else if s.set.Policy != nil || s.set.failed() && isFalse(get(block.value, "enable|enabled")) {
		s.notEnabled(at, in.enable)
	}
}

// kubesprayPassesFile checks the second switch, without which the plugin is on and has no limits.
func kubesprayPassesFile(s site) (done bool) {
	if !namesPlugin(joined(s.get(kubesprayPlugins))) || s.says(kubesprayFile) || yamlnode.IsNull(s.get(kubesprayLimits)) {
		return false
	}
	f := fault{ruleNotEnabled, "the plugin is on, but without " + kubesprayFile + " it gets no limits, and the API server will not start",
		noLimitsWords(nil), "set " + kubesprayFile + ": true"}
	at, severity := s.get(kubesprayFile), diag.Error
	if at == nil {
		at, severity = find(s.node, kubesprayPlugins).key, diag.Warning
		f.fix += ", unless another file of the inventory does"
	}
	s.report(at, f, severity)
	return false
}
