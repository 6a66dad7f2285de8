package manifest

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// The CRD's rules for dataExtraction.response.
const (
	mostPointers  = 8
	mostExtracted = 16
)

var pointerPattern = regexp.MustCompile(`^(/([^/~"\\]|~[01])*)+$`)

// dataExtraction reads where a token policy looks for the usage in a response.
func (r *reader) dataExtraction(f yamlnode.Entry, p *policy.Policy) {
	if !f.IsSet() || p.Kind != policy.TokenKind {
		return
	}
	p.UsagePointers = []string{}
	extraction, ok := r.mapping(f.Value, "dataExtraction", "response")
	if !ok || !extraction.Get("response").IsSet() {
		return
	}
	response, _ := r.mapping(extraction.Get("response").Value, "dataExtraction.response")
	if len(response.Entries) > mostExtracted {
		r.refuse(response.Node, ruleField, fmt.Sprintf("dataExtraction.response has more than %d fields, "+
			"so the cluster will refuse this policy", mostExtracted), "keep only totalTokens")
	}
	for _, field := range response.Entries {
		pointers := r.pointers(field)
		// The CRD takes any name here, so that extensions can add their own.
		_, isMisspelled := diag.Nearest(field.Key.Value, []string{"totalTokens"})
		if field.Key.Value == "totalTokens" {
			p.UsagePointers = append(p.UsagePointers, pointers...)
		} else if isMisspelled {
			r.warn(field.Key, ruleUnknown, fmt.Sprintf("the cluster accepts %q and token limits ignore it, "+
				"so they look for the usage in the default places", field.Key.Value), "write totalTokens")
		}
	}
}

func (r *reader) pointers(f yamlnode.Entry) []string {
	nodes := r.list(f)
	if yamlnode.Is(f.Value, yaml.SequenceNode) && (len(nodes) == 0 || len(nodes) > mostPointers) {
		r.refuse(f.Value, ruleField, fmt.Sprintf("%s has %s, so the cluster will refuse this policy",
			f.Key.Value, words.Count(int64(len(nodes)), "pointer")), fmt.Sprintf("list from 1 to %d", mostPointers))
	}
	var pointers []string
	for _, node := range nodes {
		text := yamlnode.Text(node)
		if pointerPattern.MatchString(text) {
			pointers = append(pointers, text)
			continue
		}
		fix := "start each key with a slash, as in /usage/total_tokens, and use no double quote or backslash"
		if respelled := "/" + strings.ReplaceAll(strings.TrimLeft(text, "$."), ".", "/"); dottedPath.MatchString(text) {
			fix = "write " + respelled
		}
		r.refuse(node, ruleField, fmt.Sprintf("%q is no JSON pointer, so the cluster will refuse this policy", text),
			fix)
	}
	return pointers
}

var dottedPath = regexp.MustCompile(`^[$.]*\w+([./]\w+)*$`)
