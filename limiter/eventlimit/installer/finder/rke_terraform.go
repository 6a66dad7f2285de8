package config

import (
	"go.yaml.in/yaml/v3"
)

// asRKEYAML rewrites the kube_api block of Rancher's Terraform provider as
// cluster.yml has it. There each Configuration is a string, and each plugin is a block.
// It returns nil once it has reported what cannot be read.
func asRKEYAML(s site, n *yaml.Node) *yaml.Node {
	mapping, plugins := made(n, yaml.MappingNode, ""), made(n, yaml.SequenceNode, "")
	for _, p := range pairs(n) {
		value := p.value
		switch key := p.key.Value; {
		case key == "configuration" && scalar(value) != "":
			value = parseString(s, value)
		case key == "enabled" && isTemplated(value):
			s.fail(value, unrendered)
			return nil
		case is(value, yaml.MappingNode) && oneOf(key, "event_rate_limit", "admission_configuration"),
			key == "plugins" && meansPlugin(value):
			value = asRKEYAML(s, value)
		}
		switch {
		case value == nil:
			return nil
		case p.key.Value == "plugins" && is(value, yaml.MappingNode):
			plugins.Content = append(plugins.Content, value)
		default:
			mapping.Content = append(mapping.Content, p.key, value)
		}
	}
	if plugins.Content != nil {
		mapping.Content = append(mapping.Content, word(n, "plugins"), plugins)
	}
	return mapping
}
