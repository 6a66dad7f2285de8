package lint

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/apf/config"
)

// removedIn has the first release of Kubernetes that does not serve each old version.
var removedIn = map[string]string{
	flowcontrol.GroupName + "/v1alpha1": "1.21",
	flowcontrol.GroupName + "/v1beta1":  "1.26",
	flowcontrol.GroupName + "/v1beta2":  "1.29",
	flowcontrol.GroupName + "/v1beta3":  "1.32",
}

const nameFix = "use lower-case letters, digits and hyphens, and start and end with a letter or a digit"

// checkAccepted reports all that a server would refuse the object for.
func (c *checker) checkAccepted() {
	if c.Version() != config.APIVersion {
		c.refuseVersion()
		return
	}
	if c.Malformed != nil {
		c.refuseMalformed()
		return
	}
	for _, path := range c.Unknown {
		fix := "correct its spelling or its indentation, or remove it"
		if path == "spec.limited.assuredConcurrencyShares" {
			fix = "rename it to nominalConcurrencyShares"
		}
		c.add(Problem{
			Path: path, Rule: ruleUnknown, Severity: diag.Error, Message: "there is no field " + path,
			Server: fmt.Sprintf("unknown field %q", path), Fix: fix,
		})
	}
	c.checkMetadata()
	if c.Schema != nil {
		c.checkSchema()
	} else {
		c.checkLevel()
	}
	c.checkMandatory()
}

func (c *checker) refuseVersion() {
	p := Problem{
		Path: "apiVersion", Rule: ruleVersion, Severity: diag.Error,
		Message: fmt.Sprintf("no server has this kind in the apiVersion %q", c.Version()),
		Server:  "the server could not find the requested resource", Fix: "write apiVersion: " + config.APIVersion,
	}
	if release, ok := removedIn[c.Version()]; ok {
		p.Message = fmt.Sprintf("Kubernetes %s and later do not serve %s", release, c.Version())
		p.Fix += ", which is served from 1.29"
		if c.Level != nil {
			p.Fix += ". Rename any assuredConcurrencyShares to nominalConcurrencyShares, and if it is 0, write 30, " +
				"which is what 0 used to mean"
		}
	}
	c.add(p)
}

func (c *checker) refuseMalformed() {
	p := Problem{
		Rule: ruleField, Severity: diag.Error, Message: "a value cannot be read",
		Server: c.Malformed.Error(), Fix: "correct the value that the server names",
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](c.Malformed); ok {
		want := map[reflect.Kind]string{
			reflect.String: "text, in quotes", reflect.Bool: "true or false, with no quotes",
			reflect.Slice: "a list, as in [a, b]", reflect.Struct: "fields of the form name: value",
			reflect.Map:   "entries of the form name: value",
			reflect.Int32: "a whole number up to 2147483647, with no quotes",
			reflect.Int64: "a whole number, with no quotes",
		}[wrong.Type.Kind()]
		p.Path, p.Message = wrong.Field, wrong.Field+" has the wrong type of value"
		if want != "" {
			p.Fix = "write " + want
		}
	}
	c.add(p)
}

func (c *checker) checkMetadata() {
	// A server overwrites these before it validates.
	meta := *c.Meta()
	meta.Namespace, meta.Generation, meta.ManagedFields = "", 1, nil
	found := validation.ValidateObjectMeta(&meta, false, validation.NameIsDNSSubdomain, metadata)
	slices.SortStableFunc(found, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	for _, err := range found {
		switch {
		case err.Type == field.ErrorTypeRequired:
			c.refuse(err, "is missing", "add it")
		case err.Field == "metadata.name":
			c.refuse(err, "is not a valid name", nameFix)
		default:
			c.refuse(err, "is not valid", "change it as the server says, or remove it")
		}
	}
	standard := []string{"kubernetes", "orphan", "foregroundDeletion"}
	for i, name := range meta.Finalizers {
		if !strings.Contains(name, "/") && !slices.Contains(standard, name) {
			c.refuse(field.Invalid(metadata.Child("finalizers").Index(i), name,
				"name is neither a standard finalizer name nor is it fully qualified"),
				"has no domain", "put your domain before it, as in example.com/name")
		}
	}
}

// isMandatory reports whether the object is one of the four that a server cannot do without.
func (c *checker) isMandatory() bool {
	return c.Meta().Name == flowcontrol.FlowSchemaNameExempt || c.Meta().Name == flowcontrol.FlowSchemaNameCatchAll
}

// isStock reports whether the object has the spec of the stock one. The exempt level may have any shares.
func (c *checker) isStock() bool {
	switch {
	case c.stock == nil:
		return false
	case c.Schema != nil:
		return equality.Semantic.DeepEqual(c.Schema.Spec, c.stock.Schema.Spec)
	}
	level := c.Level.Spec
	if c.stock.Level.Spec.Exempt != nil {
		level.Exempt = c.stock.Level.Spec.Exempt
	}
	return equality.Semantic.DeepEqual(level, c.stock.Level.Spec)
}

func (c *checker) checkMandatory() {
	if !c.isMandatory() || c.isStock() {
		return
	}
	what := "spec of '" + c.Meta().Name + "'"
	if c.Level != nil && c.stock.Level.Spec.Exempt != nil {
		what += " except the 'spec.exempt' field"
	}
	c.add(Problem{
		Path: spec.String(), Rule: ruleMandatory, Severity: diag.Error,
		Message: "a server does not let the spec of this object change",
		Server:  field.Invalid(spec, field.OmitValueType{}, what+" must equal the fixed value").Error(),
		Fix:     "put your settings in an object with another name",
	})
}
