package installer

import (
	"fmt"
	"path"
)

// Where the steps put the admission file on a node.
const (
	admissionName = "admission.yaml"
	kubeadmFolder = "/etc/kubernetes/admission"
	k3sFolder     = "/etc/rancher/k3s"
	rke2Folder    = "/etc/rancher/rke2"
)

// rke2File is the admission file that RKE2 rewrites at each start, unless it is given another.
const rke2File = rke2Folder + "/rke2-pss.yaml"

// The quotes keep the list whole wherever it is pasted.
const kubeadmSnippet = `apiServer:
  extraArgs:
  - name: enable-admission-plugins
    value: "%[1]s"
  - name: admission-control-config-file
    value: %[2]s/admission.yaml
  extraVolumes:
  - name: admission-files
    hostPath: %[2]s
    mountPath: %[2]s
    readOnly: true
    pathType: Directory`

const kubeadmCommands = `kubeadm init phase control-plane apiserver --config kubeadm.yaml --dry-run
kubeadm init phase control-plane apiserver --config kubeadm.yaml
kubeadm init phase upload-config kubeadm --config kubeadm.yaml   # once, so that upgrades keep it`

func (t Target) kubeadmSteps(output string) []Step {
	const manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
	file := t.fileStep(output, kubeadmFolder,
		"Back up "+manifest+" too, outside its folder. "+
			"Then, in an empty folder, fetch kubeadm's config, and keep a backup of that.")
	file.Code = "kubectl -n kube-system get cm kubeadm-config -o jsonpath='{.data.ClusterConfiguration}' > kubeadm.yaml"
	return []Step{
		t.flagsStep(onNode, processFlags),
		file,
		{titleEnable, sentences(
			"Merge this into kubeadm.yaml. These two arguments replace any of the same name; "+
				"keep all other arguments and volumes, and mount no folder twice.",
			keepPlugins, "In v1beta3, write extraArgs as a map."),
			fmt.Sprintf(kubeadmSnippet, t.pluginList(","), kubeadmFolder)},
		{titleRestart, sentences(
			"On each node, add an InitConfiguration with that node's localAPIEndpoint to kubeadm.yaml.",
			"Run these one by one, with --patches if the cluster uses it.",
			"After the dry run, compare its manifest with the live one, since hand edits are not kept.",
			"The kubelet restarts the server when the manifest changes.",
			"If only the limits changed, move the manifest out of its folder until the server stops, and back.",
			awaitReady),
			kubeadmCommands},
		checkStep(),
		{Title: titleBack, Text: "Restore the manifest, which works with the API server down, and then any file " +
			"that you replaced. If the manifest is the same, move it out and back. " +
			"Run upload-config on the backup of kubeadm.yaml."},
	}
}

// dropIn returns the last four steps for k3s and RKE2, which merge the files of a folder into their config.
func dropIn(folder, service, caution, snippet string) []Step {
	file := path.Join(folder, "config.yaml.d/90-event-rate-limit.yaml")
	return []Step{
		{titleEnable, sentences("On every server node, save this as "+file+".",
			"The + keeps the arguments of your other config files.", keepPlugins, caution), snippet},
		{titleRestart, awaitReady, "systemctl restart " + service},
		checkStep(),
		{Title: titleBack, Text: "Delete " + file + " if it is new, restore any file that you replaced, and restart."},
	}
}

func (t Target) k3sSteps(output string) []Step {
	return append([]Step{
		t.flagsStep("Run this on a server node. If it prints nothing, the log no longer has the line: "+
			"read kube-apiserver-arg in k3s's config files and service instead.",
			"journalctl -u k3s | grep 'Running kube-apiserver' | tail -n 1 |\n  "+pickFlags),
		t.fileStep(output, k3sFolder, ""),
	}, dropIn(k3sFolder, "k3s",
		"If the service has --kube-apiserver-arg on its command line, that wins, so add these two there instead.",
		fmt.Sprintf("kube-apiserver-arg+:\n- %s=%s\n- admission-control-config-file=%s",
			enableFlag, t.pluginList(","), path.Join(k3sFolder, admissionName)))...)
}

func (t Target) rke2Steps(output string) []Step {
	var mounts string
	if t.otherFiles(rke2Folder) != "" {
		mounts = "RKE2 does not mount a file that an entry's path: names, so list each in kube-apiserver-extra-mount."
	}
	return append([]Step{
		t.flagsStep("Run this on a server node.", processFlags),
		t.fileStep(output, rke2Folder, sentences(mounts, "Leave "+path.Base(rke2File)+" alone, as RKE2 rewrites it. "+
			"From now on, changes to Pod Security's settings are yours to make in the new file.")),
	}, dropIn(rke2Folder, "rke2-server",
		"An admission-control-config-file in kube-apiserver-arg wins over this, so point any such argument "+
			"at the new file. If Rancher manages the cluster, see docs/rollout.md first.",
		fmt.Sprintf("pod-security-admission-config-file: %s\nkube-apiserver-arg+:\n- %s=%s",
			path.Join(rke2Folder, admissionName), enableFlag, t.pluginList(",")))...)
}

// generatedFlagsStep is the first step for an installer that builds the admission file itself.
func generatedFlagsStep(installer, file string) Step {
	return Step{titleFlags, fmt.Sprintf("%s If --admission-control-config-file names a file other than %s, "+
		"which %s builds, stop, and plan again with that file as --config and no --as. "+
		"Keep every plugin that the flags list.", onNode, file, installer), processFlags}
}

func (t Target) rkeSteps(output string) []Step {
	return []Step{
		generatedFlagsStep("RKE", "/etc/kubernetes/admission.yaml"),
		{Title: titleFile, Text: sentences(
			fmt.Sprintf("Back up cluster.yml, and merge %s into it, in place of any old limits.", output),
			"If admission_configuration has an EventRateLimit entry, that wins, so put the limits there instead.",
			t.notCarried("RKE"))},
		{Title: titleEnable, Text: "enabled: true adds the plugin to RKE's own list, which keeps NodeRestriction. " +
			"If extra_args has " + enableFlag + ", that replaces the list: " +
			"add EventRateLimit to it, and remove nothing."},
		{titleRestart, "RKE replaces each server's container.", "rke up"},
		checkStep(),
		{Title: titleBack, Text: "Restore cluster.yml, and run rke up."},
	}
}

func (t Target) kubespraySteps(output string) []Step {
	return []Step{
		generatedFlagsStep("kubespray", "admission-controls.yaml"),
		{Title: titleFile, Text: sentences(
			fmt.Sprintf("Back up the inventory, and merge %s into its variables, in place of any old limits.", output),
			t.notCarried("kubespray"))},
		{titleEnable, sentences("This list replaces the server's, and a plugin that leaves it loses its settings too.",
			keepPlugins), fmt.Sprintf("%s: [%s]", kubesprayPlugins, t.pluginList(", "))},
		{titleRestart, "Keep kube_version as it is. The playbook takes control-plane nodes singly, and drains nodes.",
			"ansible-playbook -i INVENTORY --become upgrade-cluster.yml"},
		checkStep(),
		{Title: titleBack, Text: "Restore the inventory, and run upgrade-cluster.yml again. Do not use cluster.yml: " +
			"it removes the limits but not the flag, and the server then does not start."},
	}
}

func (t Target) talosSteps(output string) []Step {
	fits := "This form is for a config with cluster.apiServer; for one with a KubeAPIServerConfig document, " +
		"plan again with --as " + string(TalosDocuments) + "."
	if t.Form == TalosDocuments {
		fits = "This form is for a config with a KubeAPIServerConfig document; for one with cluster.apiServer, " +
			"plan again with --as " + string(Talos) + "."
	}
	install := fmt.Sprintf("Back up each node's machine config, and save %s as patch.yaml. %s", output, fits)
	apply := Step{titleRestart, sentences("If the config already has EventRateLimit limits, a patch would keep them "+
		"beside the new ones, so replace them with talosctl edit machineconfig instead.", awaitReady),
		"talosctl -n NODE patch machineconfig --patch @patch.yaml --dry-run\n" +
			"talosctl -n NODE patch machineconfig --patch @patch.yaml"}
	if t.container != "" || t.admission != nil && t.admission.entry >= 0 {
		install = fmt.Sprintf("Back up each node's machine config. Do not apply %s as a patch, "+
			"which would keep the old limits beside the new ones. %s", output, fits)
		apply = Step{titleRestart, sentences("Replace the old limits with the new ones, and change nothing else. "+
			"Talos restarts the server. Make the same change in the files that you generate the config from.",
			awaitReady),
			"talosctl -n NODE edit machineconfig"}
	}
	return []Step{
		{titleFlags, "Talos builds the admission file from the machine config, PodSecurity entry included, " +
			"so never set --admission-control-config-file yourself. Keep every plugin that the flags list.",
			"kubectl -n kube-system get pods -l k8s-app=kube-apiserver -o yaml |\n  " + pickFlags},
		{Title: titleFile, Text: sentences(install, t.notCarried("Talos"))},
		{titleEnable, sentences("This replaces the list in the API server's extraArgs.", keepPlugins),
			fmt.Sprintf("%s: %s", enableFlag, t.pluginList(","))},
		apply,
		checkStep(),
		{Title: titleBack, Text: "Restore the plugins and the limits together, with talosctl edit machineconfig."},
	}
}
