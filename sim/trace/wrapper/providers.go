package wrapper

import (
	"slices"
	"strings"
)

// A Provider runs API servers under an audit policy that its customers cannot change.
type Provider struct {
	Name string
	// Namespaces are the only ones in which its published policy logs writes to core events.
	Namespaces []string

	marks []string // texts that only its logs have
}

const aksOperation = "managedClusters/diagnosticLogs/Read"

// GKE is not here, since it does not keep the audit event at all.
var providers = []Provider{
	{Name: "EKS", marks: []string{eksStreamPrefix, "/aws/eks/", `"eks:`}},
	{
		Name: "AKS", Namespaces: []string{"default", "kube-system"},
		marks: []string{aksOperation, `"category":"kube-audit`, `"category": "kube-audit`, `"aksService`},
	},
}

// ProviderOf returns the provider that some text from a log shows, such as its start or a replica's name, or nil.
func ProviderOf(text string) *Provider {
	for i, p := range providers {
		if slices.ContainsFunc(p.marks, func(mark string) bool { return strings.Contains(text, mark) }) {
			return &providers[i]
		}
	}
	return nil
}
