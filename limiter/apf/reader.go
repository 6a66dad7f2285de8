package apf

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	flowcontrol "k8s.io/api/flowcontrol/v1"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/lint"
	"github.com/ratelab/ratelab/limiter/source"
)

// Defaults is the name that --config takes for Kubernetes' stock objects alone.
const Defaults = "apf-defaults"

const (
	ruleUnreadable   = "apf-unreadable"
	ruleDuplicateKey = "duplicate-key"
)

// Reader reads FlowSchemas and priority levels. All that one argument holds are one set, as in one cluster.
var Reader = &source.Reader{
	Contents:   "Priority and Fairness objects",
	Examples:   []string{"a FlowSchema"},
	Rules:      append([]string{ruleUnreadable, ruleDuplicateKey}, lint.Rules...),
	Recognizes: isObjectOrList,
	Read:       readSet,
	Keywords:   []string{flowcontrol.GroupName},
	WrittenIn: func(text string) bool {
		return strings.Contains(text, flowcontrol.GroupName+"/") &&
			(strings.Contains(text, config.SchemaKind) || strings.Contains(text, config.LevelKind))
	},
	Builtins: []string{Defaults},
	Options: []source.Option{
		{Name: seatsFlag, Usage: "Priority and Fairness: the `number` of seats that one server has (default 600)"},
		{Name: metricsFlag, Usage: "Priority and Fairness: a `file` of the server's /metrics, for the cost of lists"},
	},
}

// isObjectOrList leaves out references to such an object, which have its kind and nothing of its own.
func isObjectOrList(mapping *yaml.Node) bool {
	kind := strings.TrimSuffix(yamlnode.TextAt(mapping, "kind"), "List")
	named := kind == config.SchemaKind || kind == config.LevelKind ||
		strings.HasPrefix(yamlnode.TextAt(mapping, "apiVersion"), flowcontrol.GroupName+"/")
	return named && yamlnode.Get(mapping, "metadata|spec|items") != nil
}

func readSet(in source.Input) ([]*source.Set, error) {
	set := in.NewSet()
	var objects []config.Object
	var places []source.Document // by object
	for _, document := range in.Documents {
		checker := source.Checker{Set: set, File: document.File}
		warnOfDuplicateKeys(checker, document.Node)
		own, err := decode(document.Node)
		if err != nil {
			checker.Fail(document.Node, source.Problem{
				Rule: ruleUnreadable, Message: "this object cannot be read: " + err.Error(),
				Fix: "write it as kubectl get flowschemas,prioritylevelconfigurations -o yaml prints one",
			})
		}
		items := yamlnode.Items(yamlnode.Get(document.Node, "items"))
		for i := range own {
			place := document
			if len(items) == len(own) {
				place.Node = items[i]
			}
			places = append(places, place)
		}
		objects = append(objects, own...)
	}
	repeatedInFile := repeatedWithinFiles(objects, places)
	for _, p := range lint.Check(objects) {
		place := places[p.Object]
		if p.Rule == lint.RuleRepeated && !repeatedInFile[p.Object] {
			continue
		}
		field, _ := yamlnode.Locate(place.Node, p.Path)
		problem := source.Problem{Rule: p.Rule, Message: p.Message, Server: p.Server, Fix: p.Fix}
		set.Diagnostics = append(set.Diagnostics, problem.At(place.File, field.Key, p.Severity))
	}
	if set.Diagnostics.Has(diag.Error) {
		return []*source.Set{set}, nil
	}
	policy, err := NewPolicy(objects)
	if err == nil {
		set.Policy, err = policy.withOptions(in)
	}
	return []*source.Set{set}, err
}

// repeatedWithinFiles marks each object whose own file has an earlier one of its kind and name.
func repeatedWithinFiles(objects []config.Object, places []source.Document) []bool {
	repeated, seen := make([]bool, len(objects)), map[[2]string]bool{}
	for i, o := range objects {
		key := [2]string{places[i].File, o.ID()}
		repeated[i], seen[key] = seen[key], true
	}
	return repeated
}

// decode reads a node with Kubernetes' own decoder, whose YAML differs from the one that keeps positions.
func decode(node *yaml.Node) ([]config.Object, error) {
	text, err := yamlnode.Marshal(node)
	if err != nil {
		return nil, err
	}
	return config.Read(text)
}

func warnOfDuplicateKeys(c source.Checker, node *yaml.Node) {
	if node.Kind == yaml.MappingNode {
		for _, entry := range yamlnode.MappingOf(node).Repeated {
			c.Warn(entry.Key, source.Problem{
				Rule:    ruleDuplicateKey,
				Message: "the key " + strconv.Quote(entry.Key.Value) + " is repeated, and only its last value counts",
				Fix:     "remove one of the two, or add the dash that starts a new item",
			})
		}
	}
	for _, child := range node.Content {
		warnOfDuplicateKeys(c, child)
	}
}
