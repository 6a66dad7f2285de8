package config

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

// The functions here deal with RKE's block as it is pasted from a thread.

func lostIndentation(root *yaml.Node) bool {
	block := find(root, "event_rate_limit")
	return block.key != nil && yamlnode.IsNull(block.value) && get(root, "enabled") != nil
}

var (
	pastedStart = pattern(`\A((?:\s*(?:#.*|\.\.\.)\r?\n)*)\s*event_rate_limit: *(?:#.*)?\r?\n( +)`)
	mayMatter   = pattern(`(?i)\A\s*(?:configuration|enabled)|limit|qps|burst|cache|admission|\{[{%]`)
)

// pastedBlock returns the block that a fragment starts with, where the lines
// after it step out to levels that were not copied. It returns nil if those
// lines could be a misplaced part of the block, or could override it.
func pastedBlock(t *text) *text {
	content := t.String()
	match := pastedStart().FindStringSubmatch(content)
	if match == nil {
		return nil
	}
	preamble, indent := match[1], match[2]
	end := len(match[0]) - len(indent)
	for line := range strings.Lines(content[end:]) {
		if !strings.HasPrefix(line, indent) && strings.TrimSpace(line) != "" {
			break
		}
		end += len(line)
	}
	if mayMatter().MatchString(content[end:]) {
		return nil
	}
	blankLines := strings.Repeat("\n", strings.Count(preamble, "\n"))
	block := &text{file: t.file, outer: t, origin: t.origin, data: []byte(blankLines + content[len(preamble):end])}
	if yaml.Unmarshal(block.data, new(yaml.Node)) != nil {
		return nil
	}
	return block
}
