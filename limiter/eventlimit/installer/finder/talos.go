package config

import (
	"go.yaml.in/yaml/v3"
)

// The documents that replace cluster.apiServer in newer machine configs.
const (
	talosServerKind    = "KubeAPIServerConfig"
	talosAdmissionKind = "KubeAdmissionControlConfig"
)

// talosForms is what the files hold of the two forms of Talos's config.
type talosForms struct {
	oldServer, oldAdmission bool
	documents               []talosDocument
}

type talosDocument struct {
	file string
	kind *yaml.Node
}

func (f *talosForms) see(here site, p pair) {
	switch {
	case p.key.Value == "apiServer" && here.under == "cluster" && is(p.value, yaml.MappingNode):
		f.oldServer, f.oldAdmission = true, f.oldAdmission || len(items(get(p.value, "admissionControl"))) > 0
	case p.key.Value == "kind" && (p.value.Value == talosServerKind || p.value.Value == talosAdmissionKind):
		f.documents = append(f.documents, talosDocument{here.text.file, p.value})
	}
}

// check reports the mixtures that Talos refuses.
func (f *talosForms) check(c checker) {
	for _, d := range f.documents {
		if d.kind.Value == talosServerKind && f.oldServer || f.oldAdmission {
			c.in(d.file).fail(d.kind, fault{rule: ruleTalosMixed,
				message: "Talos refuses a " + d.kind.Value + " beside the older settings under cluster.apiServer",
				fix:     "use the form that the machine config already has, for both the flag and the limits"})
		}
	}
}

func asTalosDocument(s site, n *yaml.Node) {
	if !isPlugin(s.node) {
		s.pluginAbsent(s.node, made(s.node, yaml.SequenceNode, "", s.node))
		return
	}
	asConfiguration(s, n)
}
