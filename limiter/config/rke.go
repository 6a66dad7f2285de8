package config

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// RKE's keys, as cluster.yml and as Rancher's API spell them.
const (
	rkeBlock     = "event_rate_limit|eventRateLimit"
	rkeAdmission = "admission_configuration|admissionConfiguration"
)

func underKubeAPI(s site) bool { return oneOf(s.under, "kube-api", "kube_api", "kubeApi") }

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

// rkePrecedence deals with the two places that beat event_rate_limit: a file
// of the user's own, and then an entry in admission_configuration.
func rkePrecedence(s site) (done bool) {
	s.overwrittenKeys(made(s.node, yaml.MappingNode, "", rkePairs(s)...))
	s.ignoredKeys(s.get(rkeBlock), []string{"enabled", "configuration"})
	entry, args := s.firstEntry(s.get(rkeAdmission+".plugins")), rkeArgs(s)
	overridden := func(loser *yaml.Node, winner string, at *yaml.Node) {
		if !isNull(loser) {
			s.warn(loser, fault{rule: ruleOverridden, message: fmt.Sprintf("RKE ignores these limits, because %s on line %d comes first", winner, at.Line),
				fix: "keep the limits in one place"})
		}
	}
	custom := s.get(rkeBlock + ".configuration")
	switch file := args.last(fileFlag); {
	case file != nil:
		overridden(entry, fileFlag, file.at)
		overridden(custom, fileFlag, file.at)
		_, f := flagsOnly(args)
		s.fail(file.at, f)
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

func lostIndentation(root *yaml.Node) bool {
	block := find(root, "event_rate_limit")
	return block.key != nil && isNull(block.value) && get(root, "enabled") != nil
}

var (
	pastedStart = regexp.MustCompile(`\A\s*event_rate_limit: *\r?\n( +)`)
	mayMatter   = regexp.MustCompile(`(?i)configuration|limit|qps|burst|cache|admission|\{[{%]`)
)

// pastedBlock returns the block that a fragment starts with, where the lines
// after it step out to levels that were not copied. It returns nil if those
// lines could be a misplaced part of the block, or could override it.
func pastedBlock(t *text) *text {
	content := t.String()
	match := pastedStart.FindStringSubmatch(content)
	if match == nil {
		return nil
	}
	end := len(match[0]) - len(match[1])
	for line := range strings.Lines(content[end:]) {
		if !strings.HasPrefix(line, match[1]) && strings.TrimSpace(line) != "" {
			break
		}
		end += len(line)
	}
	if rest := content[end:]; rest == "" || mayMatter.MatchString(rest) {
		return nil
	}
	block := &text{file: t.file, outer: t, origin: t.origin, data: []byte(content[:end])}
	if _, broken := parseDocuments(block.data); broken != nil {
		return nil
	}
	return block
}
