package finder

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/source"
)

// The functions here deal with RKE's block as it is pasted from a thread.

func lostIndentation(root *yaml.Node) bool {
	block := yamlnode.Find(root, "event_rate_limit")
	return block.Key != nil && yamlnode.IsNull(block.Value) && yamlnode.Get(root, "enabled") != nil
}

var (
	pastedStart = lazyregexp.New(`\A((?:\s*(?:#.*|\.\.\.)\r?\n)*)\s*event_rate_limit: *(?:#.*)?\r?\n( +)`)
	mayMatter   = lazyregexp.New(`(?i)\A\s*(?:configuration|enabled)|limit|qps|burst|cache|admission|\{[{%]`)
)

// pastedBlock returns the block that a fragment starts with, where the lines
// after it step out to levels that were not copied. It returns nil if those
// lines could be a misplaced part of the block, or could override it.
func pastedBlock(t *source.Text) *source.Text {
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
	block := t.Portion(blankLines + content[len(preamble):end])
	if yaml.Unmarshal(block.Data, new(yaml.Node)) != nil {
		return nil
	}
	return block
}
