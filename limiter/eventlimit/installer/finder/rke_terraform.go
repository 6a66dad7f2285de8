package finder

import (
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/source"
)

// asRKEYAML rewrites the kube_api block of Rancher's Terraform provider as
// cluster.yml has it. There each Configuration is a string, and each plugin is a block.
// It returns nil once it has reported what cannot be read.
func asRKEYAML(s site, n *yaml.Node) *yaml.Node {
	mapping, plugins := yamlnode.New(n, yaml.MappingNode, ""), yamlnode.New(n, yaml.SequenceNode, "")
	for _, p := range yamlnode.Entries(n) {
		value := p.Value
		switch key := p.Key.Value; {
		case key == "configuration" && yamlnode.Text(value) != "":
			value = parseString(s, value)
		case key == "enabled" && source.IsTemplated(value):
			s.Fail(value, source.Unrendered)
			return nil
		case yamlnode.Is(value, yaml.MappingNode) && yamlnode.OneOf(key, "event_rate_limit", "admission_configuration"),
			key == "plugins" && admission.ResemblesPluginEntry(value):
			value = asRKEYAML(s, value)
		}
		switch {
		case value == nil:
			return nil
		case p.Key.Value == "plugins" && yamlnode.Is(value, yaml.MappingNode):
			plugins.Content = append(plugins.Content, value)
		default:
			mapping.Content = append(mapping.Content, p.Key, value)
		}
	}
	if plugins.Content != nil {
		mapping.Content = append(mapping.Content, yamlnode.NewScalar(n, "plugins"), plugins)
	}
	return mapping
}
