package lint

import (
	"fmt"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var verbs = []string{"create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"}

func (c *checker) checkSchema() {
	s := &c.Schema.Spec
	precedence := func(words string) {
		c.refuse(field.Invalid(spec.Child("matchingPrecedence"), s.MatchingPrecedence, words),
			"is out of range", "use a number from 2 to 10000; the lowest is tried first")
	}
	switch {
	case s.MatchingPrecedence < 0:
		precedence("must be a positive value")
	case s.MatchingPrecedence > flowcontrol.FlowSchemaMaxMatchingPrecedence:
		precedence("must not be greater than 10000")
	case s.MatchingPrecedence == 1 && c.Schema.Name != flowcontrol.FlowSchemaNameExempt:
		precedence("only the schema named 'exempt' may have matchingPrecedence 1")
	}
	if method := s.DistinguisherMethod; method != nil && method.Type != "ByUser" && method.Type != "ByNamespace" {
		c.refuseChoice(spec.Child("distinguisherMethod", "type"), field.OmitValueType{}, "ByNamespace", "ByUser")
	}
	c.checkName(spec.Child("priorityLevelConfiguration", "name"), s.PriorityLevelConfiguration.Name,
		validation.NameIsDNSSubdomain, "must reference a priority level")
	for i, rule := range s.Rules {
		c.checkRule(spec.Child("rules").Index(i), rule)
	}
}

func (c *checker) refuseChoice(at *field.Path, value any, choices ...string) {
	c.refuse(field.NotSupported(at, value, choices), "has a value that a server does not know",
		"choose from "+strings.Join(choices, ", ")+"; letter case matters")
}

// checkName requires a name, which must be valid if there is a way to tell.
func (c *checker) checkName(at *field.Path, name string, valid validation.ValidateNameFunc, ifMissing string) {
	if name == "" {
		c.refuse(field.Required(at, ifMissing), "is missing", "add it")
	} else if valid != nil {
		for _, words := range valid(name, false) {
			fix := nameFix
			if strings.Contains(name, "*") {
				fix = "write the name out in full; for all service accounts, use the group system:serviceaccounts"
			}
			c.refuse(field.Invalid(at, name, words), "is not a valid name", fix)
		}
	}
}

func (c *checker) checkRule(at *field.Path, rule flowcontrol.PolicyRulesWithSubjects) {
	if len(rule.Subjects) == 0 {
		c.refuse(field.Required(at.Child("subjects"), "subjects must contain at least one value"),
			"is empty", "name a user, a group or a service account")
	}
	for i, subject := range rule.Subjects {
		c.checkSubject(at.Child("subjects").Index(i), subject)
	}
	if len(rule.ResourceRules)+len(rule.NonResourceRules) == 0 {
		c.refuse(field.Required(at, "at least one of resourceRules and nonResourceRules has to be non-empty"),
			"does not say which requests it is for", "add resourceRules or nonResourceRules")
	}
	for i, r := range rule.ResourceRules {
		c.checkResourceRule(at.Child("resourceRules").Index(i), r)
	}
	for i, r := range rule.NonResourceRules {
		c.checkPathRule(at.Child("nonResourceRules").Index(i), r)
	}
}

func (c *checker) checkSubject(at *field.Path, s flowcontrol.Subject) {
	if s.Kind != "Group" && s.Kind != "ServiceAccount" && s.Kind != "User" {
		c.refuseChoice(at.Child("kind"), s.Kind, "Group", "ServiceAccount", "User")
		return
	}
	// expect reports whether the field for a kind of subject is rightly there.
	expect := func(kind flowcontrol.SubjectKind, name string, present bool) bool {
		if kind == s.Kind && !present {
			c.refuse(field.Required(at.Child(name),
				fmt.Sprintf("%s is required when subject kind is '%s'", name, kind)),
				"is missing", "add "+name+":, with the name indented under it")
		}
		if kind != s.Kind && present {
			c.refuse(field.Forbidden(at.Child(name),
				fmt.Sprintf("%s is forbidden when subject kind is not '%s'", name, kind)),
				"does not go with kind: "+string(s.Kind), "move it to a subject of its own, with kind: "+string(kind))
		}
		return kind == s.Kind && present
	}
	if expect("User", "user", s.User != nil) {
		c.checkName(at.Child("user", "name"), s.User.Name, nil, "")
	}
	if expect("Group", "group", s.Group != nil) {
		c.checkName(at.Child("group", "name"), s.Group.Name, nil, "")
	}
	if account := s.ServiceAccount; expect("ServiceAccount", "serviceAccount", account != nil) {
		if account.Name != "*" {
			c.checkName(at.Child("serviceAccount", "name"), account.Name, validation.ValidateServiceAccountName, "")
		}
		c.checkName(at.Child("serviceAccount", "namespace"), account.Namespace, validation.ValidateNamespaceName,
			"must specify namespace for service account")
	}
}

// checkList requires values, with any * alone. It reports whether the list has values and no *.
func (c *checker) checkList(at *field.Path, values []string, plural, ifEmpty string) bool {
	if len(values) == 0 {
		c.refuse(field.Required(at, ifEmpty), "is empty", "list the "+plural+`, or write ["*"] for all`)
		return false
	}
	all := slices.Contains(values, "*")
	if all && len(values) > 1 {
		c.refuse(field.Invalid(at, values, "if '*' is present, must not specify other "+plural),
			`has "*" among other values`, `keep only "*", which covers the others`)
	}
	return !all
}

func (c *checker) checkVerbs(at *field.Path, values []string) {
	unknown := func(verb string) bool { return !slices.Contains(verbs, verb) }
	if c.checkList(at, values, "verbs", "verbs must contain at least one value") &&
		slices.ContainsFunc(values, unknown) {
		c.refuseChoice(at, values, verbs...)
	}
}

func (c *checker) checkResourceRule(at *field.Path, r flowcontrol.ResourcePolicyRule) {
	c.checkVerbs(at.Child("verbs"), r.Verbs)
	c.checkList(at.Child("apiGroups"), r.APIGroups, "api groups", "resource rules must supply at least one api group")
	c.checkList(at.Child("resources"), r.Resources, "resources", "resource rules must supply at least one resource")
	if len(r.Namespaces) == 0 && r.ClusterScope {
		return
	}
	at = at.Child("namespaces")
	if !c.checkList(at, r.Namespaces, "namespaces",
		"resource rules that are not cluster scoped must supply at least one namespace") {
		return
	}
	for i, namespace := range r.Namespaces {
		for _, words := range validation.ValidateNamespaceName(namespace, false) {
			c.refuse(field.Invalid(at.Index(i), namespace,
				"each member of this list must be '*' or a DNS-1123 label; "+words),
				"is not the name of a namespace", `write each namespace out in full, or only "*" for all`)
		}
	}
}

func (c *checker) checkPathRule(at *field.Path, r flowcontrol.NonResourcePolicyRule) {
	c.checkVerbs(at.Child("verbs"), r.Verbs)
	at = at.Child("nonResourceURLs")
	if !c.checkList(at, r.NonResourceURLs, "non-resource URLs", "nonResourceURLs must contain at least one value") {
		return
	}
	for i, url := range r.NonResourceURLs {
		if words := urlFault(url); words != "" {
			c.refuse(field.Invalid(at.Index(i), url, words), "is not a valid path",
				"write a path such as /healthz or /apis/*")
		}
	}
}

func urlFault(url string) string {
	switch {
	case url == "":
		return "must not be empty"
	case url[0] != '/':
		return "must start with slash"
	case strings.Contains(url, " "):
		return "must not contain white-space"
	case strings.Contains(url, "//"):
		return "must not contain double slash"
	case strings.Contains(strings.TrimSuffix(url, "/*"), "*"):
		return "wildcard can only do suffix matching"
	}
	return ""
}
