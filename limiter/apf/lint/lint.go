// Package lint finds the faults in FlowSchemas and PriorityLevelConfigurations: as errors, what a server would
// refuse, and as warnings, what it accepts and then does otherwise than it reads.
package lint

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/apf/config"
)

// What a server refuses.
const (
	ruleVersion   = "apf-version"
	ruleUnknown   = "apf-unknown-field"
	ruleField     = "apf-field"
	ruleMandatory = "apf-mandatory-object"
)

// What a server accepts.
const (
	ruleNeverMatches = "rule-never-matches"
	ruleClusterScope = "rule-without-cluster-scope"
	ruleShadowed     = "schema-shadowed"
	ruleMissingLevel = "level-missing"
	ruleNoShares     = "level-without-shares"
	ruleUndone       = "edit-undone"
	ruleDeleted      = "object-deleted"
)

// RuleRepeated warns of an object that replaces an earlier one, which is intended if that is in another file.
const RuleRepeated = "object-repeated"

// Rules lists the name of every rule.
var Rules = []string{
	ruleVersion, ruleUnknown, ruleField, ruleMandatory, ruleNeverMatches, ruleClusterScope,
	ruleShadowed, ruleMissingLevel, ruleNoShares, ruleUndone, ruleDeleted, RuleRepeated,
}

// A Problem is one fault in one object.
type Problem struct {
	Object int // an index into the objects that were checked
	// Path is as in spec.rules[0].subjects[1].user.name, or metadata.annotations[a.b/c] for the key of a map.
	// The field may be one that the file leaves out, and the path is empty for the object as a whole.
	Path     string
	Rule     string
	Severity diag.Severity
	Message  string // starts with the object's kind and name
	Server   string // the server's own words, for an error
	Fix      string
}

// Check returns the problems of objects that are to be applied together to a stock server, in the objects' order.
// An object with errors gets no warnings. With no errors at all, config.New accepts the objects.
func Check(objects []config.Object) []Problem {
	var problems []Problem
	stock := map[string]config.Object{}
	for _, o := range config.Stock() {
		stock[o.ID()] = o
	}
	var accepted []config.Object
	applied := map[string]*checker{} // the accepted objects that no later one replaces
	written := map[string]bool{}
	for i, o := range objects {
		c := &checker{Object: o.WithDefaults(), index: i, problems: &problems}
		if original, ok := stock[c.ID()]; ok {
			c.stock = &original
		}
		written[c.ID()] = true
		before := len(problems)
		c.checkAccepted()
		if len(problems) > before {
			continue
		}
		if applied[c.ID()] != nil {
			c.warn(RuleRepeated, metadata.Child("name"),
				"an earlier object has the same kind and name, and this one replaces it",
				"rename or remove one of the two")
		}
		accepted, applied[c.ID()] = append(accepted, o), c
	}

	merged, err := config.New(accepted, config.DefaultSeats)
	if err != nil {
		return append(problems, Problem{Rule: ruleField, Severity: diag.Error, Message: err.Error()})
	}
	for _, c := range applied {
		c.checkKept()
		if c.Level != nil {
			c.checkShares()
		} else if !c.isStock() {
			c.checkSchemaWorks(merged, written)
		}
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Object, b.Object) })
	return problems
}

var (
	metadata = field.NewPath("metadata")
	spec     = field.NewPath("spec")
)

// A checker looks at one object, which has its defaults.
type checker struct {
	config.Object
	index    int
	stock    *config.Object // the stock object of its kind and name, if any
	problems *[]Problem
}

func (c *checker) add(p Problem) {
	p.Object, p.Message = c.index, c.Kind()+" "+strconv.Quote(c.Meta().Name)+": "+p.Message
	*c.problems = append(*c.problems, p)
}

func (c *checker) warn(rule string, at *field.Path, message, fix string) {
	c.add(Problem{Path: at.String(), Rule: rule, Severity: diag.Warning, Message: message, Fix: fix})
}

// refuse adds an error in one field. The cause goes on from the field's path, as in "is missing".
func (c *checker) refuse(server *field.Error, cause, fix string) {
	c.add(Problem{
		Path: server.Field, Rule: ruleField, Severity: diag.Error,
		Message: server.Field + " " + cause, Server: server.Error(), Fix: fix,
	})
}
