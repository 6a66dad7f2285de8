package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// RKE's keys, as cluster.yml and as Rancher's API spell them.
const (
	rkeBlock     = "event_rate_limit|eventRateLimit"
	rkeAdmission = "admission_configuration|admissionConfiguration"
)

// rancherSchemas starts the type that Rancher's API adds to every mapping.
const rancherSchemas = "/v3/schemas/"

var rkeServices = []string{"kube-api", "kube_api", "kubeApi"}

func underKubeAPI(s site) bool { return oneOf(s.under, rkeServices...) }

// isRKE also takes a fragment that starts at the block, and a block in the
// wrong place. Other tools use the same keys, but never with enabled alone.
func isRKE(s site) bool {
	block := s.get(rkeBlock)
	if underKubeAPI(s) || s.under == "" && block != nil && get(block, "limits") == nil {
		return true
	}
	return s.get("event_rate_limit") != nil && (s.under == "" || get(block, "enabled") != nil && get(s.text.root(), "services|nodes") != nil)
}

// rkeReads reports whether the block is where RKE looks for it, as far as a fragment shows.
func rkeReads(s site) bool { return underKubeAPI(s) || s.under == "" && s.get("services|nodes") == nil }

func rkeArgs(s site) serverFlags {
	return append(flagsOf(s.file, s.get("extra_args|extraArgs")), flagsOf(s.file, s.get("extra_args_array|extraArgsArray"))...)
}

func rkeEnabled(s site) bool { return s.says(rkeBlock + ".enabled") }

// rkeOn knows that a list of plugins in extra_args replaces RKE's own.
func rkeOn(s site) bool {
	if args := rkeArgs(s); args.last(enableFlag) != nil {
		return args.enable()
	}
	return rkeEnabled(s) && rkeReads(s)
}

// rkeOwnFlag returns the flag that RKE adds for enabled: true, where a file of the user's own has the limits.
func rkeOwnFlag(s site) serverFlags {
	if args := rkeArgs(s); args.last(fileFlag) == nil || args.last(enableFlag) != nil || !rkeOn(s) {
		return nil
	}
	return serverFlags{{name: enableFlag, value: pluginName, file: s.text.file, at: s.get(rkeBlock + ".enabled")}}
}

// rkePrecedence deals with the two places that beat event_rate_limit: a file
// of the user's own, and then an entry in admission_configuration.
func rkePrecedence(s site) (done bool) {
	s.overwrittenKeys(made(s.node, yaml.MappingNode, "", rkePairs(s)...))
	s.ignoredKeys(s.get(rkeBlock), []string{"enabled", "configuration"})
	entry, args := s.firstEntry(s.get(rkeAdmission+".plugins")), rkeArgs(s)
	warnings := s.checker
	if s.launch.file != nil {
		warnings = s.search.flagFindings.in(s.file) // the limits are in another set
	}
	overridden := func(loser *yaml.Node, winner string, at *yaml.Node) {
		if !yamlnode.IsNull(loser) {
			warnings.warn(loser, fault{rule: ruleOverridden,
				message: fmt.Sprintf("RKE ignores these limits, because %s on line %d comes first", winner, at.Line),
				fix:     "keep the limits in one place"})
		}
	}
	custom := s.get(rkeBlock + ".configuration")
	switch file := args.last(fileFlag); {
	case file != nil:
		overridden(entry, fileFlag, file.at)
		overridden(custom, fileFlag, file.at)
		if s.launch.file == nil {
			_, f := flagsOnly(&launch{flags: args})
			s.fail(file.at, f)
		}
	case entry != nil:
		overridden(custom, "the entry in admission_configuration", entry)
		s.note("RKE takes these limits from admission_configuration.")
		asEntry(s, entry)
	case args.enable() && !rkeEnabled(s):
		s.fail(args.last(enableFlag).at, fault{ruleNotEnabled,
			"extra_args switches the plugin on, but RKE gives it no limits without enabled: true, so the API server will not start",
			noLimitsWords(nil), "set enabled: true in event_rate_limit"})
	default:
		return false
	}
	return true
}

// rkePairs returns the keys and values of the service that concern the plugin.
func rkePairs(s site) (content []*yaml.Node) {
	for _, p := range pairs(s.node) {
		if p.merge == nil && oneOf(p.key.Value, strings.Split(rkeBlock+"|"+rkeAdmission, "|")...) {
			content = append(content, p.key, p.value)
		}
	}
	return content
}

func asRKECustom(s site, n *yaml.Node) {
	asConfiguration(s, n)
	s.warn(find(s.get(rkeBlock), "configuration").key, fault{ruleRKECustom,
		"RKE before v1.4.4 drops apiVersion, kind and cacheSize from a custom configuration, and the API server then will not start",
		noKindWords,
		"use RKE v1.4.4 or later, and then pass --ignore " + ruleRKECustom + " to lint; or remove configuration to get Server 5000/20000"})
}

func misspellsRKEBlock(key string) bool {
	spellings := strings.Split(rkeBlock, "|")
	_, likely := diag.Nearest(key, spellings)
	return likely && !slices.Contains(spellings, key)
}

// misspeltRKEBlock checks the limits in a block that RKE will pass over.
func (s *search) misspeltRKEBlock(t *text, block pair) {
	f := fault{rule: ruleNotEnabled, message: fmt.Sprintf("RKE does not know the key %q, so this block does nothing", shownKey(block.key.Value, block.value)),
		fix: "write event_rate_limit"}
	custom := get(block.value, "configuration")
	if yamlnode.IsNull(custom) {
		f.rule = ruleNoLimits
		s.absent(t.file, block.key, f)
		return
	}
	c := s.newSet(t.file, block.key)
	c.unread = true
	c.configuration(partOf(t.file, custom))
	c.warn(block.key, f)
}
