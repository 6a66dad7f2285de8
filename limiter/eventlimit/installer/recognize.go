package installer

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
)

const (
	enableFlag       = launch.EnableFlag
	kubesprayPlugins = "kube_apiserver_enable_admission_plugins"
)

var (
	enableArgument = regexp.MustCompile(`(?m)^[^#\n]*?` + enableFlag + `(?:\+?=| +)["']?([A-Z][\w,]*)`)
	validPlugin    = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
)

// documentsOf returns the roots of a file's documents, as far as it is YAML.
func documentsOf(f File) (roots []*yaml.Node) {
	decoder := yaml.NewDecoder(strings.NewReader(yamlnode.UTF8(f.Data)))
	for {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return roots
		}
		if !yamlnode.IsNull(document.Content[0]) {
			roots = append(roots, document.Content[0])
		}
	}
}

// holdsOnlyLimits reports whether documents are bare Configurations, or lists of limits.
func holdsOnlyLimits(roots []*yaml.Node) bool {
	return len(roots) > 0 && !slices.ContainsFunc(roots, func(root *yaml.Node) bool {
		isList := root.Kind == yaml.SequenceNode && len(root.Content) > 0 &&
			yamlnode.WrittenValue(root.Content[0], "qps") != nil
		return !isList && yamlnode.WrittenValue(root, "limits") == nil
	})
}

// formOf returns the form of the installer that the documents are for, or "" if it has none.
func formOf(roots []*yaml.Node) Form {
	for _, root := range roots {
		switch kind := yamlnode.TextAt(root, "kind"); {
		case kind == "KubeAdmissionControlConfig" || kind == launch.TalosServerKind:
			return TalosDocuments
		case yamlnode.Get(root, "cluster.apiServer.admissionControl") != nil:
			return Talos
		case yamlnode.Get(root, "kube_apiserver_admission_event_rate_limits") != nil:
			return Kubespray
		case yamlnode.Get(root, "services.kube-api") != nil:
			return RKE
		}
	}
	return ""
}

// enabledIn returns the plugins that a file switches on, by the server's flag or an installer's key for it.
func enabledIn(f File, roots []*yaml.Node) (plugins []string) {
	var lists []string
	for _, match := range enableArgument.FindAllStringSubmatch(yamlnode.UTF8(f.Data), -1) {
		lists = append(lists, match[1])
	}
	for _, root := range roots {
		for n := range yamlnode.WrittenNodes(root) {
			values := []*yaml.Node{yamlnode.WrittenValue(n, enableFlag), yamlnode.WrittenValue(n, kubesprayPlugins)}
			if yamlnode.Text(yamlnode.WrittenValue(n, "name")) == enableFlag {
				values = append(values, yamlnode.WrittenValue(n, "value"))
			}
			for _, value := range slices.DeleteFunc(values, yamlnode.IsNull) {
				for part := range yamlnode.WrittenNodes(yamlnode.Unalias(value)) {
					lists = append(lists, yamlnode.Unalias(part).Value)
				}
			}
		}
	}
	for name := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		name = strings.TrimSpace(name)
		if validPlugin.MatchString(name) {
			plugins = append(plugins, name)
		}
	}
	return plugins
}
