// Package installer writes EventRateLimit's limits in the form that a cluster's
// installer takes, and gives the steps that put them in force.
package installer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// A Form is a way to write limits out, and the value of --as.
type Form string

// The forms. The zero Form leaves the choice to NewTarget.
const (
	Admission      Form = "admission"
	Plugin         Form = "plugin"
	Kubeadm        Form = "kubeadm"
	K3s            Form = "k3s"
	RKE2           Form = "rke2"
	RKE            Form = "rke"
	Kubespray      Form = "kubespray"
	Talos          Form = "talos"
	TalosDocuments Form = "talos-1.14"
)

// Forms lists their names.
var Forms = []string{
	string(Admission), string(Plugin), string(Kubeadm), string(K3s), string(RKE2),
	string(RKE), string(Kubespray), string(Talos), string(TalosDocuments),
}

// Set implements pflag.Value.
func (f *Form) Set(name string) error {
	name = strings.ToLower(name)
	if !slices.Contains(Forms, name) {
		return fmt.Errorf("use one of %s", strings.Join(Forms, ", "))
	}
	*f = Form(name)
	return nil
}

func (f *Form) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Form) Type() string { return "form" }

// isAdmissionFile reports whether the form is a whole file for --admission-control-config-file.
func (f Form) isAdmissionFile() bool {
	return slices.Contains([]Form{"", Admission, Kubeadm, K3s, RKE2}, f)
}

const admissionLayout = "" +
	`# This file configures EventRateLimit alone. If the API server already has an admission file, do not
# replace it with this one: pass it to ratelab plan as --config, and use the copy that --emit writes.
# Add EventRateLimit to the plugins that the server lists, and keep those, NodeRestriction among them.
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
`

const pluginLayout = `# These are the limits alone, for the EventRateLimit entry's configuration:
# or the file that its path: names. kube-apiserver does not start on this as its admission file.
`

const rkeLayout = `# Merge this into cluster.yml. It needs RKE v1.4.4 or later.
services:
  kube-api:
    event_rate_limit:
      enabled: true
      configuration:
`

const kubesprayLayout = `# Merge this into the inventory's variables.
# The list replaces the server's, so add every plugin that is on now.
kube_apiserver_admission_control_config_file: true
kube_apiserver_enable_admission_plugins: [%s]
kube_apiserver_admission_event_rate_limits:
`

const talosWarning = `# The list of plugins replaces the one in extraArgs, so add any others that are there.
# A patch adds to old limits. If there are some, replace them with talosctl edit machineconfig.
`

const talosLayout = `# A patch for a machine config that has cluster.apiServer.
` + talosWarning + `cluster:
  apiServer:
    extraArgs:
      enable-admission-plugins: %s
    admissionControl:
`

const talosDocumentsLayout = `# A patch for a machine config that has a KubeAPIServerConfig document.
` + talosWarning + `apiVersion: v1alpha1
kind: KubeAPIServerConfig
extraArgs:
  enable-admission-plugins: %s
---
apiVersion: v1alpha1
kind: KubeAdmissionControlConfig
name: EventRateLimit
configuration:
`

// fresh writes the limits in the target's form, with nothing of the user's but the names of their plugins.
func (t Target) fresh(limits eventlimit.Policy) string {
	configuration, entry := blockYAML(configurationNode(limits)), blockYAML(sequenceOf(entryNode(limits)))
	switch t.Form {
	case Plugin:
		return pluginLayout + configuration
	case RKE:
		return rkeLayout + indented(configuration, 8)
	case Kubespray:
		return fmt.Sprintf(kubesprayLayout, t.pluginList(", ")) + indented(kubesprayLimits(limits), 2)
	case Talos:
		return fmt.Sprintf(talosLayout, t.pluginList(",")) + indented(entry, 4)
	case TalosDocuments:
		return fmt.Sprintf(talosDocumentsLayout, t.pluginList(",")) + indented(configuration, 2)
	}
	return admissionLayout + entry
}

func kubesprayLimits(limits eventlimit.Policy) string {
	var text strings.Builder
	for i, l := range limits {
		fmt.Fprintf(&text, "limit_%d:\n  type: %s\n  qps: %d\n  burst: %d\n", i+1, l.Type, l.QPS, l.Burst)
		if l.Buckets() > 0 {
			fmt.Fprintf(&text, "  cache_size: %d\n", l.Buckets())
		}
	}
	return text.String()
}

func indented(text string, spaces int) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(strings.Repeat(" ", spaces) + line)
	}
	return lines.String()
}
