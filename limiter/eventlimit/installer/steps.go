package installer

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize/english"
)

// NotOffered is what users of managed clusters need to know first.
const NotOffered = "EKS, GKE and AKS do not offer EventRateLimit: it needs a control plane whose flags you can set."

// A Rollout says how to put limits in force.
type Rollout struct {
	Form  Form   `json:"form"`
	Note  string `json:"note"`
	Steps []Step `json:"steps"`
}

// A Step is one thing to do.
type Step struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	Code  string `json:"code,omitempty"` // commands, or a snippet to paste
}

// The titles of the steps, in their order.
const (
	titleFlags   = "See the server's admission flags"
	titleFile    = "Put the limits in place"
	titleEnable  = "Switch the plugin on"
	titleRestart = "Restart, one server at a time"
	titleCheck   = "Check that the plugin is on"
	titleBack    = "To go back"
	titleProbe   = "Confirm the limits on the running server"
)

const (
	pickFlags    = `grep -oE -e '--[a-z-]*admission[a-z-]*[= ][^ "]+'`
	processFlags = "pgrep -a kube-apiserver | " + pickFlags
	onNode       = "Run this on a control-plane node."
	keepPlugins  = "Add any other plugin that step 1 listed."
	awaitReady   = "Wait for each server's /readyz to answer ok before you start on the next."

	checkCommands = `kubectl get --raw /metrics | grep 'admission_duration_seconds_count{name="EventRateLimit"'
kubectl get --raw /metrics | grep 'admission_duration_seconds_count{name="NodeRestriction"'`
)

// Rollout returns the steps. emitted is the file that the limits were written to: "-" for standard output, "" for none.
func (t Target) Rollout(emitted string) Rollout {
	output := emitted
	switch {
	case emitted == "-":
		output = "the emitted file"
	case emitted == "" && t.Original() != "":
		output = "the file that --emit FILE writes"
	case emitted == "":
		output = "the config above"
	}
	var steps []Step
	switch t.Form {
	case Kubeadm:
		steps = t.kubeadmSteps(output)
	case K3s:
		steps = t.k3sSteps(output)
	case RKE2:
		steps = t.rke2Steps(output)
	case RKE:
		steps = t.rkeSteps(output)
	case Kubespray:
		steps = t.kubespraySteps(output)
	case Talos, TalosDocuments:
		steps = t.talosSteps(output)
	case Plugin:
		steps = t.pluginSteps(output)
	default:
		steps = t.admissionSteps(output)
	}
	return Rollout{Form: t.Form, Note: NotOffered, Steps: append(steps, probeStep(emitted))}
}

// probeStep is the only one that shows which numbers a server is using.
func probeStep(emitted string) Step {
	file, save := shellescape.Quote(emitted), ""
	if emitted == "" || emitted == "-" {
		file, save = "FILE", "FILE is the config that you put in place."
	}
	return Step{titleProbe, sentences("If you are keeping the limits, finish with this. It asks first, and then "+
		"writes events in a namespace of its own until they are rejected. It stays below any Server limit, "+
		"and exits 1 if a limit differs or none is confirmed. Use a context that points at one server, "+
		"and repeat it for each.", save),
		"ratelab probe --context CONTEXT --config " + file}
}

func sentences(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), " ")
}

func checkStep() Step {
	return Step{titleCheck, "This changes nothing. Each command prints something only if its plugin is on. " +
		"It shows only the server that answers, so ask each one with --server.", checkCommands}
}

// flagsStep is the first step of a form that is a whole admission file.
func (t Target) flagsStep(where, command string) Step {
	stop := "If --admission-control-config-file names a file, stop, and plan again with that file as --config: " +
		"a server reads only one, so its other settings, such as Pod Security's, would be lost."
	if t.Original() != "" {
		stop = fmt.Sprintf("If --admission-control-config-file names a file that differs from %s, stop, "+
			"and plan again with that file as --config.", displayName(t.Original()))
	}
	return Step{titleFlags, sentences(where, stop, "Keep every plugin that the flags list."), command}
}

// fileStep installs a whole admission file in a folder, or, if that is "", wherever the user keeps it.
func (t Target) fileStep(output, folder, more string) Step {
	place := fmt.Sprintf("as %s, after backing up any file that is there.", path.Join(folder, admissionName))
	if folder == "" {
		place = "in a folder that the server can read."
	}
	var copied string
	if t.Original() != "" {
		copied = fmt.Sprintf("It is a copy of %s in which only the limits differ.", displayName(t.Original()))
		if folder == "" {
			place = "in place of the file in use, after backing that up."
		}
	}
	install := fmt.Sprintf("On every control-plane node, save %s %s", output, place)
	return Step{Title: titleFile, Text: sentences(install, copied, t.otherFiles(folder), more)}
}

// otherFiles names the files that other plugins' entries lead to, once the admission file is in a folder.
func (t Target) otherFiles(folder string) string {
	var files []string
	for _, p := range t.admission.others() {
		switch {
		case p.Path == "" || p.isInline():
		case path.IsAbs(p.Path):
			files = append(files, fmt.Sprintf("%s for %s", p.Path, p.Name))
		case folder == "":
			files = append(files, fmt.Sprintf("%s for %s (relative to the admission file's folder)", p.Path, p.Name))
		default:
			files = append(files, fmt.Sprintf("%s for %s (the path is relative, so copy %s there)",
				path.Join(folder, p.Path), p.Name, path.Join(path.Dir(t.admission.Name), p.Path)))
		}
	}
	if files == nil {
		return ""
	}
	return fmt.Sprintf("The server will not start unless it can also read %s.", english.OxfordWordSeries(files, "and"))
}

// notCarried warns that an installer builds its own admission file, without the user's other entries.
func (t Target) notCarried(installer string) string {
	others := t.otherPlugins()
	if others == nil {
		return ""
	}
	return fmt.Sprintf("%s also configures %s, which this form does not hold: keep those settings in %s's own config.",
		displayName(t.admission.Name), english.OxfordWordSeries(others, "and"), installer)
}

func (t Target) admissionSteps(output string) []Step {
	return []Step{
		t.flagsStep(onNode+" (For kubeadm, k3s, RKE2 and other installers, --as gives exact steps.)", processFlags),
		t.fileStep(output, "", ""),
		{titleEnable, sentences("Once the file is there, set these flags, with its path.", keepPlugins,
			"If the server runs in a container, mount the file's folder there, read-only."),
			fmt.Sprintf("--%s=%s\n--admission-control-config-file=PATH", enableFlag, t.pluginList(","))},
		{Title: titleRestart, Text: "kube-apiserver reads the file only when it starts. " + awaitReady},
		checkStep(),
		{Title: titleBack, Text: "Restore the flags first, then the file, and restart. " +
			"A server with the plugin on and no limits does not start."},
	}
}

// pluginSteps replace limits where they already are: in a file that a path: names, or among other settings.
func (t Target) pluginSteps(output string) []Step {
	stop := "Go on only if they name a file whose EventRateLimit entry has a path:. " +
		"Otherwise stop, and plan again without --as, and with any file that they name as --config."
	install := fmt.Sprintf("On every control-plane node, back up the file that the entry's path: names, "+
		"and save %s in its place.", output)
	if t.container != "" {
		name := displayName(t.container)
		stop = fmt.Sprintf("If they name a file that does not come from %s, stop, "+
			"and plan again with that file as --config.", name)
		install = fmt.Sprintf("Back up %s. Replace the limits that it holds or points to with those in %s, "+
			"written the way that the old ones are. Change nothing else, and deploy it as you usually do.",
			name, output)
	}
	return []Step{
		{titleFlags, sentences(onNode, stop), processFlags},
		{Title: titleFile, Text: install},
		{titleEnable, sentences("If step 1 did not list EventRateLimit, set this flag.", keepPlugins),
			fmt.Sprintf("--%s=%s", enableFlag, t.pluginList(","))},
		{Title: titleRestart, Text: "kube-apiserver reads the limits only when it starts. " + awaitReady},
		checkStep(),
		{Title: titleBack, Text: "Restore the flag first, then the backup, and restart."},
	}
}
