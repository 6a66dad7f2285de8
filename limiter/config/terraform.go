package config

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	terraformBlock   = regexp.MustCompile(`(?m)^[ \t]*(event_rate_limit)\s*\{`)
	terraformGap     = regexp.MustCompile(`\A(?:\s|(?:#|//).*)*`)
	terraformLiteral = regexp.MustCompile(`\A(enabled|configuration)\s*=\s*(?:(true|false|null)\b|("(?:[^"\\\n]|\\.)*")|<<-?(\w+)\r?\n)`)
)

// terraform reads the event_rate_limit blocks of Rancher's provider as RKE's
// own, and searches the file's here-documents for any other limits.
func (s *search) terraform(t *text) {
	content := t.String()
	for _, match := range terraformBlock.FindAllStringSubmatchIndex(content, -1) {
		at := t.atOffset(content, match[2])
		if block := s.terraformAttributes(t, content, match[1]); block != nil {
			s.walk(t, made(at, yaml.MappingNode, "", word(at, "event_rate_limit"), block), nil, "kube_api")
		}
	}
	for _, block := range t.blocks() {
		s.nested(block)
	}
}

// terraformAttributes reads a block from just after its brace. It reports
// what is not a literal, and then returns nil.
func (s *search) terraformAttributes(t *text, content string, offset int) *yaml.Node {
	block := made(t.atOffset(content, offset), yaml.MappingNode, "")
	for {
		offset += len(terraformGap.FindString(content[offset:]))
		if strings.HasPrefix(content[offset:], "}") {
			return block
		}
		at := t.atOffset(content, offset)
		c, match := s.newSet(t.file, at), terraformLiteral.FindStringSubmatch(content[offset:])
		if match == nil {
			c.fail(at, fault{rule: ruleTemplate, message: "only Terraform can work out this part of the block, so its limits cannot be known yet",
				fix: "render it first: give ratelab the Configuration that it comes to, or the cluster as Rancher shows it"})
			return nil
		}
		offset += len(match[0])
		key, value, quoted, delimiter := match[1], match[2], match[3], match[4]
		start := origin{at.Line, at.Column, true}
		if quoted != "" {
			value, _ = strconv.Unquote(quoted)
		} else if delimiter != "" {
			start = origin{line: at.Line}
			end := regexp.MustCompile(`(?m)^[ \t]*` + delimiter + `\s*$|\z`).FindStringIndex(content[offset:])
			value, offset = content[offset:offset+end[0]], offset+end[1]
		}
		inner := &text{file: t.file, outer: t, origin: start, data: []byte(value)}
		if !s.parsed(c, inner) {
			return nil
		}
		if inner.broken != nil {
			c.syntax(inner, inner.broken, "")
			return nil
		}
		block.Content = append(block.Content, word(at, key), inner.root())
	}
}
