package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/match"
)

// checkSchemaWorks warns of requests that a schema seems to be for, and will not get.
// The written objects include those with errors, whose absence is not reported again.
func (c *checker) checkSchemaWorks(merged *config.Config, written map[string]bool) {
	level := c.Schema.Spec.PriorityLevelConfiguration.Name
	if _, ok := merged.Level(level); !ok && !written[config.LevelKind+"/"+level] {
		c.warn(ruleMissingLevel, spec.Child("priorityLevelConfiguration", "name"),
			fmt.Sprintf("the priority level %q is neither here nor a stock one; unless the cluster has it, "+
				"the server skips this schema", level),
			"correct the name, or add a PriorityLevelConfiguration that has it")
	}
	if len(c.Schema.Spec.Rules) == 0 {
		c.warn(ruleNeverMatches, spec.Child("rules"), "it has no rules, so it matches no request", "add a rule")
	}
	for i, rule := range c.Schema.Spec.Rules {
		at := spec.Child("rules").Index(i)
		for j, subject := range rule.Subjects {
			c.checkSubjectMatches(at.Child("subjects").Index(j), subject)
		}
		for j, r := range rule.ResourceRules {
			c.checkResourcesMatch(at.Child("resourceRules").Index(j), r)
			c.checkClusterScope(at.Child("resourceRules").Index(j), r, rule.ResourceRules)
		}
		for j, r := range rule.NonResourceRules {
			c.checkPathsMatch(at.Child("nonResourceRules").Index(j), r)
		}
	}
	c.checkShadowed(merged)
}

const onlyWholeStar = `"*" is a wildcard only when it stands alone`

func isGlob(name string) bool { return name != "*" && strings.Contains(name, "*") }

func (c *checker) neverMatches(at *field.Path, what, value, cause, fix string) {
	c.warn(ruleNeverMatches, at, fmt.Sprintf("the %s %q never matches, because %s", what, value, cause), fix)
}

func (c *checker) checkSubjectMatches(at *field.Path, s flowcontrol.Subject) {
	if s.User != nil && isGlob(s.User.Name) {
		fix := "name each user, or a group that they share"
		if parts := strings.Split(s.User.Name, ":"); len(parts) == 4 && parts[1] == "serviceaccount" &&
			parts[3] == "*" && !strings.Contains(parts[2], "*") {
			fix = fmt.Sprintf(`write kind: ServiceAccount, with serviceAccount: {namespace: %s, name: "*"}`, parts[2])
		}
		c.neverMatches(at.Child("user", "name"), "user", s.User.Name, onlyWholeStar, fix)
	}
	if s.Group != nil && isGlob(s.Group.Name) {
		c.neverMatches(at.Child("group", "name"), "group", s.Group.Name, onlyWholeStar, "name each group in full")
	}
}

var apiVersion = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

func (c *checker) checkResourcesMatch(at *field.Path, r flowcontrol.ResourcePolicyRule) {
	for i, group := range r.APIGroups {
		never := func(cause, fix string) {
			c.neverMatches(at.Child("apiGroups").Index(i), "API group", group, cause, fix)
		}
		name, _, hasVersion := strings.Cut(group, "/")
		switch {
		case hasVersion:
			never("a group is named without its version", fmt.Sprintf("write %q", name))
		case group == "core" || apiVersion.MatchString(group):
			never("the core group's name is empty", `write ""`)
		case isGlob(group):
			never(onlyWholeStar, "name each API group in full")
		case group != strings.ToLower(group):
			never("API groups are in lower case", fmt.Sprintf("write %q", strings.ToLower(group)))
		}
	}
	for i, resource := range r.Resources {
		never := func(cause, fix string) {
			c.neverMatches(at.Child("resources").Index(i), "resource", resource, cause, fix)
		}
		name, _, _ := strings.Cut(resource, "/")
		switch request := (match.Request{Resource: resource}); {
		case isGlob(resource):
			never(onlyWholeStar, "name each resource and subresource in full, as in pods and pods/status")
		case name == "" || name != strings.ToLower(name):
			never("resources go by their plural, in lower case", "use the NAME that kubectl api-resources shows")
		case strings.Contains(name, "."):
			never("a resource is named without its group", "move what follows the first dot to apiGroups")
		case request.Bypasses():
			never("Priority and Fairness does not handle such streams", "remove it")
		}
	}
}

func (c *checker) checkPathsMatch(at *field.Path, r flowcontrol.NonResourcePolicyRule) {
	isMethod := func(verb string) bool { return slices.Contains([]string{"*", "get", "patch", "delete"}, verb) }
	if !slices.ContainsFunc(r.Verbs, isMethod) {
		c.neverMatches(at.Child("verbs"), "verb", r.Verbs[0],
			"the verb of a request for a URL is its HTTP method", `write "get", or "*" for all methods`)
	}
	for i, url := range r.NonResourceURLs {
		if strings.Contains(url, "?") {
			c.neverMatches(at.Child("nonResourceURLs").Index(i), "URL", url,
				"only the path of a request is compared", `remove the "?" and what follows it`)
		}
	}
}

// checkClusterScope warns of lists and watches across all namespaces that the rule misses and its siblings do too.
func (c *checker) checkClusterScope(
	at *field.Path, r flowcontrol.ResourcePolicyRule, siblings []flowcontrol.ResourcePolicyRule,
) {
	if r.ClusterScope || !slices.Contains(r.Namespaces, "*") {
		return
	}
	anyone := []flowcontrol.Subject{{User: &flowcontrol.UserSubject{Name: "*"}}}
	together := flowcontrol.PolicyRulesWithSubjects{Subjects: anyone, ResourceRules: siblings}
	r.ClusterScope, r.Namespaces = true, nil
	for request := range resourceExamples(r) {
		// A subresource belongs to one object, so it cannot be listed.
		listed := (request.Verb == "list" || request.Verb == "watch") && !strings.Contains(request.Resource, "/")
		if listed && !request.Matches(together) {
			c.warn(ruleClusterScope, at.Child("namespaces"),
				`namespaces: ["*"] does not cover a list or a watch across all namespaces, which is what most `+
					"controllers and kubectl get -A send",
				"add clusterScope: true to the rule")
			return
		}
	}
}
