package match

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/ratelab/ratelab/limiter/apf/config"
)

// First returns the index of the first schema that matches the request, or -1.
func First(schemas []config.Schema, r *Request) int {
	return slices.IndexFunc(schemas, func(s config.Schema) bool { return slices.ContainsFunc(s.Spec.Rules, r.Matches) })
}

// The attributes by which a schema can divide its requests into flows.
const (
	ByUser      = "user"
	ByNamespace = "namespace"
)

// DistinguishedBy returns ByUser or ByNamespace, or "" if all of the schema's requests are one flow.
func DistinguishedBy(schema *flowcontrol.FlowSchema) string {
	switch method := schema.Spec.DistinguisherMethod; {
	case method == nil:
		return ""
	case method.Type == flowcontrol.FlowDistinguisherMethodByUserType:
		return ByUser
	}
	return ByNamespace
}

// Flow returns the hash that picks the queues of the request's flow within a schema.
func Flow(schema *flowcontrol.FlowSchema, r *Request) uint64 {
	var distinguisher string
	switch DistinguishedBy(schema) {
	case ByUser:
		distinguisher = r.User
	case ByNamespace:
		distinguisher = r.Namespace
	}
	sum := sha256.Sum256([]byte(schema.Name + "\x00" + distinguisher))
	return binary.LittleEndian.Uint64(sum[:])
}

// Matches reports whether one rule of a schema covers the request.
func (r *Request) Matches(rule flowcontrol.PolicyRulesWithSubjects) bool {
	if !slices.ContainsFunc(rule.Subjects, r.isFrom) {
		return false
	}
	if r.Path != "" {
		return slices.ContainsFunc(rule.NonResourceRules, r.matchesPath)
	}
	return slices.ContainsFunc(rule.ResourceRules, r.matchesResource)
}

func (r *Request) isFrom(s flowcontrol.Subject) bool {
	switch {
	case s.User != nil:
		return s.User.Name == "*" || s.User.Name == r.User
	case s.Group != nil:
		return s.Group.Name == "*" || slices.Contains(r.Groups, s.Group.Name)
	case s.ServiceAccount != nil:
		account, isAccount := strings.CutPrefix(r.User, serviceaccount.ServiceAccountUsernamePrefix)
		namespace, name, isWhole := strings.Cut(account, ":")
		return isAccount && isWhole && namespace == s.ServiceAccount.Namespace &&
			(s.ServiceAccount.Name == "*" || s.ServiceAccount.Name == name)
	}
	return false
}

func (r *Request) matchesResource(rule flowcontrol.ResourcePolicyRule) bool {
	if !covers(rule.Verbs, r.Verb) || !covers(rule.APIGroups, r.APIGroup) || !covers(rule.Resources, r.Resource) {
		return false
	}
	if r.Namespace == "" {
		return rule.ClusterScope
	}
	return covers(rule.Namespaces, r.Namespace)
}

// matchesPath lets a URL cover what lies below it, whether or not it ends in /*.
func (r *Request) matchesPath(rule flowcontrol.NonResourcePolicyRule) bool {
	return covers(rule.Verbs, r.Verb) && slices.ContainsFunc(rule.NonResourceURLs, func(url string) bool {
		below, ok := strings.CutPrefix(r.Path, strings.TrimSuffix(strings.TrimSuffix(url, "*"), "/"))
		return url == r.Path || ok && strings.HasPrefix(below, "/")
	})
}

func covers(list []string, value string) bool {
	return len(list) == 1 && list[0] == "*" || slices.Contains(list, value)
}
