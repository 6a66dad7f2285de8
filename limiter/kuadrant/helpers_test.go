package kuadrant

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

var apiVersions = map[string]string{
	policy.RequestKind: "kuadrant.io/v1", policy.TokenKind: "kuadrant.io/v1alpha1",
	policy.PlanKind: "extensions.kuadrant.io/v1alpha1",
}

// document writes a policy. Its target is "Kind/name" or "Kind/name/section", and its rules start on line 6.
func document(kind, metadata, target, rules string) string {
	parts := strings.Split(target, "/")
	ref := fmt.Sprintf("group: gateway.networking.k8s.io, kind: %s, name: %s", parts[0], parts[1])
	if len(parts) > 2 {
		ref += ", sectionName: " + parts[2]
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec:\n  targetRef: {%s}\n  %s\n---\n",
		apiVersions[kind], kind, metadata, ref, strings.ReplaceAll(rules, "\n", "\n  "))
}

func requestPolicy(rules string) string {
	return document(policy.RequestKind, "p", "HTTPRoute/api", rules)
}
func tokenPolicy(rules string) string { return document(policy.TokenKind, "p", "HTTPRoute/api", rules) }

const oneRate = "rates: [{limit: 1, window: 1m}]"

// limitWhen writes an entry of limits that has some predicates.
func limitWhen(name string, predicates ...string) string {
	var when []string
	for _, predicate := range predicates {
		when = append(when, fmt.Sprintf("{predicate: %q}", predicate))
	}
	return fmt.Sprintf("%s: {%s, when: [%s]}", name, oneRate, strings.Join(when, ", "))
}

func parse(text string) ([]Document, error) {
	var docs []Document
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		if IsPolicy(node.Content[0]) {
			docs = append(docs, Document{File: "p.yaml", Node: node.Content[0]})
		}
	}
}

func read(t *testing.T, text string) (*Policies, diag.List) {
	t.Helper()
	docs, err := parse(text)
	if err != nil || len(docs) == 0 {
		t.Fatalf("%d policies, %v in\n%s", len(docs), err, text)
	}
	return Read(docs)
}

func mustRead(t *testing.T, text string) *Policies {
	t.Helper()
	policies, diagnostics := read(t, text)
	if diagnostics.Has(diag.Error) {
		t.Fatal(diagnostics)
	}
	return policies
}

// sendersOf makes a sender from each "name=value name=value", and keeps only what the policies read.
func sendersOf(p *Policies, attributes ...string) *limiter.Senders {
	senders := &limiter.Senders{Count: len(attributes), Columns: map[string]limiter.Column{}}
	for sender, line := range attributes {
		for pair := range strings.FieldsSeq(line) {
			name, value, _ := strings.Cut(pair, "=")
			senders.InTrace = append(senders.InTrace, name)
			if !p.Reads(name) {
				continue
			}
			column := senders.Columns[name]
			if column.IDs == nil {
				column.IDs = slices.Repeat([]int32{limiter.Unset}, senders.Count)
			}
			column.IDs[sender], column.Values = int32(len(column.Values)), append(column.Values, value)
			senders.Columns[name] = column
		}
	}
	return senders
}

func mustBind(t *testing.T, p limiter.Policy, senders *limiter.Senders) *limiter.Binding {
	t.Helper()
	binding, err := p.Bind(senders)
	if err != nil {
		t.Fatal(err)
	}
	return binding
}

// standing lists the limits that cover a sender: "name", "name[key]", or "name!" where it is unmetered.
func standing(b *limiter.Binding, sender int) string {
	var all []string
	for _, l := range b.Limits {
		switch key := l.Keys.Of[sender]; {
		case key == limiter.NotCovered:
		case key == limiter.Unmetered:
			all = append(all, l.Name+"!")
		case l.Keys.Names[key] == "":
			all = append(all, l.Name)
		default:
			all = append(all, l.Name+"["+l.Keys.Names[key]+"]")
		}
	}
	return strings.Join(all, " ")
}

func wantFinding(t *testing.T, b *limiter.Binding, rule, text string) {
	t.Helper()
	if !slices.ContainsFunc(b.Findings,
		func(f limiter.Finding) bool { return f.Rule == rule && strings.Contains(f.Message, text) }) {
		t.Errorf("no %s finding says %q in %v", rule, text, b.Findings)
	}
}

// failureOf returns why an expression failed for a sender, as the binding's finding gives it, or "".
func failureOf(binding *limiter.Binding, sender int) string {
	events := make([]int64, sender+1)
	events[sender] = 1
	for _, f := range binding.Diagnose(events) {
		return regexp.MustCompile(`\): (.*)\. Its limits`).FindStringSubmatch(f.Message)[1]
	}
	return ""
}
