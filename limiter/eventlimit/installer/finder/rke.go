package finder

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
	"github.com/ratelab/ratelab/limiter/source"
)

// RKE's keys, as cluster.yml and as Rancher's API spell them.
const (
	rkeBlock     = "event_rate_limit|eventRateLimit"
	rkeAdmission = "admission_configuration|admissionConfiguration"
)

func underKubeAPI(s site) bool { return yamlnode.OneOf(s.under, launch.RKEServiceKeys...) }

// isRKE also takes a fragment that starts at the block, and a block in the
// wrong place. Other tools use the same keys, but never with enabled alone.
func isRKE(s site) bool {
	block := s.get(rkeBlock)
	if underKubeAPI(s) || s.under == "" && block != nil && yamlnode.Get(block, "limits") == nil {
		return true
	}
	if s.get("event_rate_limit") == nil {
		return false
	}
	inClusterFile := yamlnode.Get(s.text.Root(), "services|nodes") != nil
	return s.under == "" || inClusterFile && yamlnode.Get(block, "enabled") != nil
}

// rkeReads reports whether the block is where RKE looks for it, as far as a fragment shows.
func rkeReads(s site) bool { return underKubeAPI(s) || s.under == "" && s.get("services|nodes") == nil }

func rkeArgs(s site) launch.Flags {
	return append(launch.FlagsOf(s.File, s.get("extra_args|extraArgs")),
		launch.FlagsOf(s.File, s.get("extra_args_array|extraArgsArray"))...)
}

func rkeEnabled(s site) bool { return s.isOn(rkeBlock + ".enabled") }

// rkeOn knows that a list of plugins in extra_args replaces RKE's own.
func rkeOn(s site) bool {
	if args := rkeArgs(s); args.Last(launch.EnableFlag) != nil {
		return args.Enable()
	}
	return rkeEnabled(s) && rkeReads(s)
}

// rkeOwnFlag returns the flag that RKE adds for enabled: true, where a file of the user's own has the limits.
func rkeOwnFlag(s site) launch.Flags {
	if args := rkeArgs(s); args.Last(launch.FileFlag) == nil || args.Last(launch.EnableFlag) != nil || !rkeOn(s) {
		return nil
	}
	at := s.get(rkeBlock + ".enabled")
	return launch.Flags{{Name: launch.EnableFlag, Value: admission.PluginName, File: s.text.File, At: at}}
}

// rkePrecedence deals with the two settings that beat event_rate_limit: a file
// of the user's own, and then an entry in admission_configuration.
func rkePrecedence(s site) (done bool) {
	s.OverwrittenKeys(yamlnode.New(s.node, yaml.MappingNode, "", rkeLimitEntries(s)...))
	s.IgnoredKeys(s.get(rkeBlock), []string{"enabled", "configuration"})
	entry, args := s.FirstEntry(s.get(rkeAdmission+".plugins")), rkeArgs(s)
	warnings := s.Checker
	if s.server.File != nil {
		warnings = s.search.flagChecker.In(s.File) // the limits are in another set
	}
	overridden := func(loser *yaml.Node, winner string, at *yaml.Node) {
		if !yamlnode.IsNull(loser) {
			warnings.Warn(loser, source.Problem{
				Rule:    RuleOverridden,
				Message: fmt.Sprintf("RKE ignores these limits, because %s on line %d comes first", winner, at.Line),
				Fix:     "keep the limits in one place",
			})
		}
	}
	custom := s.get(rkeBlock + ".configuration")
	switch file := args.Last(launch.FileFlag); {
	case file != nil:
		overridden(entry, launch.FileFlag, file.At)
		overridden(custom, launch.FileFlag, file.At)
		if s.server.File == nil {
			_, f := launch.ExplainFlagsOnly(&launch.Launch{Flags: args})
			s.Fail(file.At, f)
		}
	case entry != nil:
		overridden(custom, "the entry in admission_configuration", entry)
		s.Note("RKE takes these limits from admission_configuration.")
		asEntry(s, entry)
	case args.Enable() && !rkeEnabled(s):
		s.Fail(args.Last(launch.EnableFlag).At, source.Problem{
			Rule: launch.RuleNotEnabled,
			Message: "extra_args switches the plugin on, but RKE gives it no limits without enabled: true, " +
				"so the API server will not start",
			Server: admission.NoLimitsError,
			Fix:    "set enabled: true in event_rate_limit",
		})
	default:
		return false
	}
	return true
}

// rkeLimitEntries returns the keys and values of the service that concern the plugin.
func rkeLimitEntries(s site) (content []*yaml.Node) {
	for _, p := range yamlnode.Entries(s.node) {
		if p.MergeKey == nil && yamlnode.OneOf(p.Key.Value, strings.Split(rkeBlock+"|"+rkeAdmission, "|")...) {
			content = append(content, p.Key, p.Value)
		}
	}
	return content
}

func asRKECustom(s site, n *yaml.Node) {
	asConfiguration(s, n)
	s.Warn(yamlnode.Find(s.get(rkeBlock), "configuration").Key, source.Problem{
		Rule: RuleRKECustom,
		Message: "RKE before v1.4.4 drops apiVersion, kind and cacheSize from a custom configuration, " +
			"and the API server then will not start",
		Server: admission.NoKindError,
		Fix: "use RKE v1.4.4 or later, and then pass --ignore " + RuleRKECustom + " to lint; " +
			"or remove configuration to get Server 5000/20000",
	})
}

func misspellsRKEBlock(key string) bool {
	spellings := strings.Split(rkeBlock, "|")
	_, likely := diag.Nearest(key, spellings)
	return likely && !slices.Contains(spellings, key)
}

// misspeltRKEBlock checks the limits in a block that RKE will pass over.
func (s *search) misspeltRKEBlock(t *source.Text, block yamlnode.Entry) {
	f := source.Problem{
		Rule: launch.RuleNotEnabled,
		Message: fmt.Sprintf("RKE does not know the key %q, so this block does nothing",
			admission.SafeKey(block.Key.Value, block.Value)),
		Fix: "write event_rate_limit",
	}
	custom := yamlnode.Get(block.Value, "configuration")
	if yamlnode.IsNull(custom) {
		f.Rule = source.RuleNoLimits
		s.NoteAbsence(t.File, block.Key, f)
		return
	}
	c := s.newSet(t.File, block.Key)
	c.Unread = true
	c.Configuration(source.TextOf(t.File, custom))
	c.Warn(block.Key, f)
}
