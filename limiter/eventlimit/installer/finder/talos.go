package finder

import (
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
	"github.com/ratelab/ratelab/limiter/source"
)

// talosAdmissionKind is the kind of the document that has a plugin's configuration in newer machine configs.
const talosAdmissionKind = "KubeAdmissionControlConfig"

// talosForms is what the files hold of the two forms of Talos's config.
type talosForms struct {
	oldServer, oldAdmission bool
	documents               []talosDocument
}

type talosDocument struct {
	file string
	kind *yaml.Node
}

func (f *talosForms) note(here site, p yamlnode.Entry) {
	switch {
	case p.Key.Value == "apiServer" && here.under == "cluster" && yamlnode.Is(p.Value, yaml.MappingNode):
		f.oldServer = true
		f.oldAdmission = f.oldAdmission || len(yamlnode.Items(yamlnode.Get(p.Value, "admissionControl"))) > 0
	case p.Key.Value == "kind" && (p.Value.Value == launch.TalosServerKind || p.Value.Value == talosAdmissionKind):
		f.documents = append(f.documents, talosDocument{here.text.File, p.Value})
	}
}

// check reports the mixtures that Talos refuses.
func (f *talosForms) check(c admission.Checker) {
	for _, d := range f.documents {
		if d.kind.Value == launch.TalosServerKind && f.oldServer || f.oldAdmission {
			c.In(d.file).Fail(d.kind, source.Problem{
				Rule:    RuleTalosMixed,
				Message: "Talos refuses a " + d.kind.Value + " beside the older settings under cluster.apiServer",
				Fix:     "use the form that the machine config already has, for both the flag and the limits",
			})
		}
	}
}

func asTalosDocument(s site, n *yaml.Node) {
	if !admission.IsPluginEntry(s.node) {
		s.PluginAbsent(s.node, yamlnode.New(s.node, yaml.SequenceNode, "", s.node))
		return
	}
	asConfiguration(s, n)
}
