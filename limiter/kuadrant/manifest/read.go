// Package manifest converts between Kuadrant policies and their YAML, which it checks as a cluster would.
package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

const gatewayGroup = "gateway.networking.k8s.io"

var (
	apiVersions = map[string]string{
		policy.RequestKind: "kuadrant.io/v1", policy.TokenKind: "kuadrant.io/v1alpha1",
		policy.PlanKind: "extensions.kuadrant.io/v1alpha1",
	}
	targetKinds = map[string][]string{
		policy.RequestKind: {policy.GatewayKind, "HTTPRoute", "GRPCRoute"},
		policy.TokenKind:   {policy.GatewayKind, "HTTPRoute"},
	}
	writtenKinds = []string{policy.RequestKind, policy.TokenKind, policy.PlanKind}
)

// A Document is one policy and the file that holds it. Its aliases must not be endless.
type Document struct {
	File string
	Node *yaml.Node
}

// IsPolicy reports whether a node is meant to be one RateLimitPolicy, TokenRateLimitPolicy or PlanPolicy.
// One whose kind is missing or misspelled counts, so that it is not passed over in silence.
func IsPolicy(node *yaml.Node) bool {
	o := yamlnode.MappingOf(node)
	// An Event, an owner reference and a CRD all name the kind, and are no policy.
	if !o.Get("spec").IsSet() && !o.Get("metadata").IsSet() {
		return false
	}
	kind := o.Text("kind")
	group, _, _ := strings.Cut(o.Text("apiVersion"), "/")
	_, nearGroup := diag.Nearest(group, []string{"kuadrant.io", "extensions.kuadrant.io"})
	if apiVersions[kind] != "" {
		return nearGroup || !strings.Contains(group, ".") // other gateways have kinds of these names too
	}
	_, nearKind := diag.Nearest(kind, policy.Kinds)
	nearKind = nearKind || strings.EqualFold(kind, policy.PlanKind) // TLSPolicy is near it, and is a kind of its own
	return nearGroup && o.Get("spec").IsSet() && (nearKind || kind == "")
}

// Read takes documents that are applied to one cluster. An error is what the
// cluster refuses or what is not modelled, and leaves the Set unfit for a
// replay. A warning is what the cluster silently gets wrong.
func Read(docs []Document) (*policy.Set, diag.List) {
	r := &reader{expressions: map[source]*expr.Expression{}}
	var policies []*policy.Policy
	position, fileOrder := map[string]int{}, map[string]int{}
	for i, doc := range docs {
		r.file = doc.File
		fileOrder[doc.File] = cmp.Or(fileOrder[doc.File], i+1)
		p := r.policy(doc.Node)
		if p == nil {
			continue
		}
		if earlier, repeated := position[p.String()]; repeated {
			r.report(diag.Warning, policies[earlier].Position, ruleRepeatedPolicy,
				fmt.Sprintf("%s comes again at %s:%d, which replaces this one when both are applied", p, p.File,
					p.Node.Line),
				"give each policy a name of its own")
			policies[earlier] = p
			continue
		}
		position[p.String()], policies = len(policies), append(policies, p)
	}
	r.checkPlans(policies)
	all := policy.NewSet(r.withoutGenerated(policies))
	if !r.diagnostics.Has(diag.Error) {
		r.checkMerging(all.Outcomes)
		r.checkVersions(all)
	}
	slices.SortStableFunc(r.diagnostics, func(a, b diag.Diagnostic) int {
		return cmp.Or(cmp.Compare(fileOrder[a.File], fileOrder[b.File]), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column))
	})
	return all, slices.Compact(r.diagnostics) // an alias repeats its anchor's mistakes
}

// policy returns nil for a document with no name or target to file it under.
func (r *reader) policy(node *yaml.Node) *policy.Policy {
	o, _ := r.mapping(node, "a policy", "apiVersion", "kind", "metadata", "spec", "status")
	p := &policy.Policy{Position: r.at(o.Node), Document: o.Node, Kind: o.Text("kind")}
	want := apiVersions[p.Kind]
	if want == "" {
		r.refuse(cmp.Or(o.Get("kind").Value, node), ruleField,
			"the kind is missing or misspelled, so the cluster will refuse this policy",
			"write kind: "+english.WordSeries(writtenKinds, "or"))
		return nil
	}
	if version, ok := r.text(o, "the policy", "apiVersion", want); ok && version.Value != want {
		r.refuse(version, ruleAPIVersion, fmt.Sprintf("Kuadrant 1.x serves %s as %s, not as %s", p.Kind, want,
			version.Value), "write apiVersion: "+want)
	}
	readSpec := r.spec
	if p.Kind == policy.PlanKind {
		p.Kind, p.Plans, readSpec = policy.RequestKind, []policy.Plan{}, r.planSpec
	}
	r.metadata(o, p)
	r.status(o.Child("status"), p)
	if f, ok := r.required(o, "the policy", "spec", "{targetRef: ..., limits: ...}"); ok {
		readSpec(f.Value, p)
	}
	if p.Name == "" || p.Target.Name == "" {
		return nil
	}
	return p
}

func (r *reader) metadata(document yamlnode.Mapping, p *policy.Policy) {
	f, ok := r.required(document, "the policy", "metadata", "{name: my-limits}")
	if !ok {
		return
	}
	o, ok := r.mapping(f.Value, "metadata")
	if !ok {
		return
	}
	p.Namespace = cmp.Or(o.Text("namespace"), "default")
	if name, ok := r.text(o, "metadata", "name", "my-limits"); ok {
		p.Name, p.Node = name.Value, name
		const label = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
		if valid, _ := regexp.MatchString(`^`+label+`(\.`+label+`)*$`, p.Name); !valid || len(p.Name) > 253 {
			r.refuse(name, ruleField,
				fmt.Sprintf("%q is no valid name, so the cluster will refuse this policy", p.Name),
				"use up to 253 lower-case letters, digits, - and ., with a letter or digit at each end")
		}
	}
	if created := o.Get("creationTimestamp"); created.IsSet() {
		var err error
		p.Created, err = time.Parse(time.RFC3339, created.Value.Value)
		if err != nil {
			r.refuse(created.Value, ruleField, "creationTimestamp is no timestamp",
				"write it as 2026-01-31T12:00:00Z, or remove it")
		}
	}
}

// ruleKeys lists the fields that hold a policy's rules, in spec or in one of its blocks.
func ruleKeys(kind string) []string {
	if kind == policy.TokenKind {
		return []string{"limits", "when", "dataExtraction"}
	}
	return []string{"limits", "when"}
}

func (r *reader) spec(node *yaml.Node, p *policy.Policy) {
	spec, ok := r.mapping(node, "spec", append(ruleKeys(p.Kind), "targetRef", "defaults", "overrides")...)
	if !ok {
		return
	}
	r.targetRef(spec, p)
	blocks := slices.DeleteFunc(slices.Clone(spec.Entries), func(f yamlnode.Entry) bool {
		return !f.IsSet() || !slices.Contains([]string{"limits", "defaults", "overrides"}, f.Key.Value)
	})
	if len(blocks) == 0 {
		r.refuse(node, ruleLimits, "spec has none of limits, defaults and overrides, so the cluster will refuse this "+
			"policy", "add a limit under spec.limits")
	}
	for i, block := range blocks {
		if i > 0 {
			r.refuse(block.Key, ruleLimits, fmt.Sprintf("spec has both %s and %s, so the cluster will refuse this "+
				"policy", blocks[0].Key.Value, block.Key.Value),
				"keep one of limits, defaults and overrides; the other can be a policy of its own")
		}
		if block.Key.Value == "limits" {
			r.rules(spec, "spec", p)
		} else {
			r.block(block, spec, p)
		}
	}
}

func (r *reader) block(block yamlnode.Entry, spec yamlnode.Mapping, p *policy.Policy) {
	what := "spec." + block.Key.Value
	if f := spec.Get("dataExtraction"); f.IsSet() && p.Kind == policy.TokenKind {
		r.refuse(f.Key, ruleLimits,
			fmt.Sprintf("spec has both dataExtraction and %s, so the cluster will refuse this policy", block.Key.Value),
			"move dataExtraction into "+what)
	}
	if outerWhen := spec.Get("when"); len(r.list(outerWhen)) > 0 {
		r.warn(outerWhen.Key, ruleIgnoredWhen, fmt.Sprintf("spec.when is ignored beside %s, so the limits also apply "+
			"to the requests that it leaves out", what),
			"move when into "+what)
	}
	o, ok := r.mapping(block.Value, what, append(ruleKeys(p.Kind), "strategy")...)
	if !ok {
		return
	}
	p.Overrides, p.Merges = block.Key.Value == "overrides", o.Text("strategy") == "merge"
	if f := o.Get("strategy"); f.IsSet() && !p.Merges && f.Value.Value != "atomic" {
		r.refuse(f.Value, ruleField, fmt.Sprintf("there is no strategy %q, so the cluster will refuse this policy",
			f.Value.Value), "write atomic or merge")
	}
	r.rules(o, what, p)
}

func (r *reader) rules(o yamlnode.Mapping, what string, p *policy.Policy) {
	p.When, p.WhenAt = r.predicates(o.Get("when"), p.Kind), r.at(o.Get("when").Key)
	r.dataExtraction(o.Get("dataExtraction"), p)
	var limits yamlnode.Mapping
	if f := o.Get("limits"); f.IsSet() {
		var ok bool
		limits, ok = r.mapping(f.Value, what+".limits")
		if !ok {
			return
		}
	}
	for _, f := range limits.Entries {
		if f.IsSet() {
			p.Limits = append(p.Limits, r.limit(f, p))
		} else {
			r.warn(f.Key, ruleNoRates, fmt.Sprintf("the limit %q is empty, so the cluster drops it", f.Key.Value),
				"indent its rates under it, or remove it")
		}
	}
	if len(p.Limits) == 0 {
		r.refuse(cmp.Or(limits.Node, o.Node), ruleLimits,
			what+" holds no limit, so the cluster will refuse this policy", "add a limit under "+what+".limits")
	}
}

func (r *reader) targetRef(spec yamlnode.Mapping, p *policy.Policy) {
	f, ok := r.required(spec, "spec", "targetRef", "{group: "+gatewayGroup+", kind: HTTPRoute, name: my-route}")
	if !ok {
		return
	}
	o, ok := r.mapping(f.Value, "targetRef", "group", "kind", "name", "sectionName")
	if !ok {
		return
	}
	if group, ok := r.text(o, "targetRef", "group", gatewayGroup); ok && group.Value != gatewayGroup {
		r.refuse(group, ruleTarget, fmt.Sprintf("a policy cannot target the group %q, so the cluster will refuse it",
			group.Value), "write group: "+gatewayGroup)
	}
	kinds := targetKinds[p.Kind]
	if kind, ok := r.text(o, "targetRef", "kind", "HTTPRoute"); ok && !slices.Contains(kinds, kind.Value) {
		r.refuse(kind, ruleTarget,
			fmt.Sprintf("a %s cannot target the kind %q, so the cluster will refuse it", p.Kind, kind.Value),
			"write "+english.WordSeries(kinds, "or"))
	}
	p.Target = policy.Target{Kind: o.Text("kind"), Namespace: p.Namespace}
	if name, ok := r.text(o, "targetRef", "name", "my-route"); ok {
		p.Target.Name = name.Value
	}
	if o.Get("sectionName").IsSet() {
		if section, ok := r.text(o, "targetRef", "sectionName", "my-section"); ok {
			p.Target.Section = section.Value
		}
	}
}
