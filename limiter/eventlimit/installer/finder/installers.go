package finder

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
	"github.com/ratelab/ratelab/limiter/source"
)

// installerRules holds what the general search cannot know about one tool's files.
// Paths are those of yamlnode.Get, and start at the mapping that has one of the keys.
type installerRules struct {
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
	admission.Checker
	search *search
	text   *source.Text
	node   *yaml.Node
	under  string // the key that holds it; "" at the top of a document
	flags  launch.Flags
	server *launch.Launch
}

func (s site) get(path string) *yaml.Node { return yamlnode.Get(s.node, path) }

// isOn reports whether a switch is on, or is yet to be rendered.
func (s site) isOn(path string) bool {
	return yamlnode.IsTrue(s.get(path)) || source.IsTemplated(s.get(path))
}

const (
	kubesprayLimits  = "kube_apiserver_admission_event_rate_limits"
	kubesprayPlugins = "kube_apiserver_enable_admission_plugins"
	kubesprayFile    = "kube_apiserver_admission_control_config_file"

	kubermaticSwitch = "useEventRateLimitAdmissionPlugin"

	talosEnable = "add " + launch.EnableFlag + ": " + admission.PluginName + " to the API server's extraArgs"
)

var installers = []installerRules{
	{
		name: "KubeOne", keys: []string{"eventRateLimit"},
		when: func(s site) bool {
			return s.under == "features" || s.get("eventRateLimit.config.configFilePath") != nil
		},
		limits: "eventRateLimit.config.configFilePath", read: asPath,
		on:     func(s site) bool { return s.isOn("eventRateLimit.enable") },
		enable: "set enable: true",
	},
	{
		name: "kube-aws", keys: []string{"eventRateLimit"}, when: func(s site) bool { return s.under == "admission" },
		limits: "eventRateLimit.limits", read: asListInString,
		defaults: eventlimit.Policy{
			{Type: eventlimit.Namespace, QPS: 250, Burst: 500},
			{Type: eventlimit.User, QPS: 50, Burst: 250},
		},
		on:     func(s site) bool { return !yamlnode.IsFalse(s.get("eventRateLimit.enabled")) },
		enable: "set enabled: true",
	},
	{
		name: launch.RKE, keys: strings.Split(rkeBlock+"|"+rkeAdmission, "|"), when: isRKE, prepare: rkePrecedence,
		limits: rkeBlock + ".configuration", read: asRKECustom,
		defaults: eventlimit.Policy{{Type: eventlimit.Server, QPS: 5000, Burst: 20000}},
		on:       rkeOn,
		enable: "set enabled: true in services.kube-api.event_rate_limit; " +
			"if extra_args has " + launch.EnableFlag + ", it must list " + admission.PluginName + " too",
	},
	{
		name: "kubespray", keys: []string{kubesprayLimits, kubesprayPlugins}, prepare: kubesprayPassesFile,
		limits: kubesprayLimits, read: asKubesprayMap,
		on:     func(s site) bool { return launch.MayListPlugin(launch.CommaList(s.get(kubesprayPlugins))) },
		enable: "add " + admission.PluginName + " to " + kubesprayPlugins + ", and set " + kubesprayFile + ": true",
	},
	{
		name: launch.Talos, keys: []string{"admissionControl"}, when: hasEntry("admissionControl"),
		limits: "admissionControl", read: asPluginList("configuration"),
		on:     func(s site) bool { return s.flags.Enable() },
		enable: talosEnable,
	},
	{
		name: launch.Talos, keys: []string{"configuration"},
		when: func(s site) bool {
			return yamlnode.Text(s.get("kind")) == talosAdmissionKind && admission.ResemblesPluginEntry(s.node)
		},
		limits: "configuration", read: asTalosDocument,
		on:     func(s site) bool { return s.flags.Enable() },
		enable: talosEnable,
	},
	{
		name: "Gardener", keys: []string{"admissionPlugins"}, when: hasEntry("admissionPlugins"),
		limits: "admissionPlugins", read: asPluginList("config"),
		on: func(s site) bool {
			return slices.ContainsFunc(yamlnode.Items(s.get("admissionPlugins")), func(e *yaml.Node) bool {
				return admission.IsPluginEntry(e) && !yamlnode.IsTrue(yamlnode.Get(e, "disabled"))
			})
		},
		enable: "remove disabled: true",
	},
	{
		name: "Kubermatic", keys: []string{"eventRateLimitConfig", kubermaticSwitch},
		when: func(s site) bool {
			return s.isOn(kubermaticSwitch) ||
				yamlnode.FindAnyCase(s.get("eventRateLimitConfig"), eventlimit.TypeNames()...).Key != nil
		},
		limits: "eventRateLimitConfig", read: asMapByType,
		on: func(s site) bool {
			return s.isOn(kubermaticSwitch) || launch.MayListPlugin(launch.CommaList(s.get("admissionPlugins")))
		},
		enable: "set " + kubermaticSwitch + ": true",
	},
}

func hasEntry(key string) func(site) bool {
	return func(s site) bool {
		return slices.ContainsFunc(yamlnode.Items(s.get(key)), admission.ResemblesPluginEntry)
	}
}

// installerOf returns the installer that a mapping belongs to, or nil.
func installerOf(s site, entries []yamlnode.Entry) *installerRules {
	for i, in := range installers {
		hasKey := slices.ContainsFunc(entries, func(e yamlnode.Entry) bool {
			return slices.Contains(in.keys, e.Key.Value)
		})
		if hasKey && (in.when == nil || in.when(s)) {
			return &installers[i]
		}
	}
	return nil
}

// check reads the installer's limits or its defaults, and reports if the file never switches them on.
func (in *installerRules) check(s site) {
	if in.name == launch.RKE && s.text.Language == source.Terraform {
		s.node = asRKEYAML(s, s.node)
		if s.node == nil {
			return
		}
	}
	blockKey, _, _ := strings.Cut(in.limits, ".")
	block := yamlnode.Find(s.node, strings.Split(blockKey, "|")...)
	at, on := cmp.Or(block.Key, yamlnode.Find(s.node, in.keys...).Key), in.on(s)
	s.Set.Line = at.Line
	s.Unread = s.Unread || !on
	limits := s.get(in.limits)
	if yamlnode.Is(limits, yaml.ScalarNode) && limits.Value == "" && in.defaults == nil {
		limits = nil
	}
	switch {
	case in.prepare != nil && in.prepare(s):
	case yamlnode.Is(block.Value, yaml.ScalarNode) && source.IsTemplated(block.Value):
		s.Fail(block.Value, source.Unrendered)
	case !yamlnode.IsNull(limits) && (in.defaults != nil || !yamlnode.IsEmptyMapping(limits)):
		s.Note("These are the limits that %s gives the API server when the plugin is on.", in.name)
		in.read(s, limits)
	case in.defaults != nil && (on || s.isOn(blockKey+".enabled")):
		s.Note("The file sets no limits of its own, so these are %s's defaults.", in.name)
		s.Set.Policy = slices.Clone(in.defaults)
	case on:
		s.search.NoteAbsence(s.File, at, source.Problem{
			Rule: admission.RuleLimitsEmpty,
			Message: "the plugin is switched on with no limits, and " + in.name + " has no default, " +
				"so the API server will not start",
			Server: admission.NoLimitsError,
			Fix:    "set " + in.limits,
		})
	case block.Key != nil:
		s.search.NoteAbsence(s.File, at, source.Problem{
			Rule:    source.RuleNoLimits,
			Message: "the plugin is off, and the file holds no limits",
			Fix:     in.enable,
		})
	}
	if on {
		launch.CheckOverlap(s.Checker, s.flags)
	} else if s.Set.Policy != nil || s.Set.Failed() && yamlnode.IsFalse(yamlnode.Get(block.Value, "enable|enabled")) {
		warnNotEnabled(s.Checker, at, in.enable)
	}
}

// kubesprayPassesFile checks the second switch, without which the plugin is on and has no limits.
func kubesprayPassesFile(s site) (done bool) {
	if !launch.ListsPlugin(launch.CommaList(s.get(kubesprayPlugins))) ||
		s.isOn(kubesprayFile) || yamlnode.IsNull(s.get(kubesprayLimits)) {
		return false
	}
	f := source.Problem{
		Rule: launch.RuleNotEnabled,
		Message: "the plugin is on, but without " + kubesprayFile + " it gets no limits, " +
			"and the API server will not start",
		Server: admission.NoLimitsError,
		Fix:    "set " + kubesprayFile + ": true",
	}
	at, severity := s.get(kubesprayFile), diag.Error
	if at == nil {
		at, severity = yamlnode.Find(s.node, kubesprayPlugins).Key, diag.Warning
		f.Fix += ", unless another file of the inventory does"
	}
	s.Report(at, f, severity)
	return false
}

func warnNotEnabled(c admission.Checker, at *yaml.Node, fix string) {
	c.Warn(at, source.Problem{
		Rule:    launch.RuleNotEnabled,
		Message: "the file never switches these limits on, so they do nothing",
		Fix:     fix,
	})
}
