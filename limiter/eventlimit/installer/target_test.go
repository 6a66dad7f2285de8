package installer

import (
	"regexp"
	"strings"
	"testing"
)

const (
	withPaths = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- {name: PodSecurity, path: pss/restricted.yaml}
- {name: ImagePolicyWebhook, path: /etc/images.yaml}
- {name: Other, path: unread.yaml, configuration: {token: hunter2}}
`
	talosConfig = `cluster:
  apiServer:
    extraArgs: {enable-admission-plugins: "AlwaysPullImages,EventRateLimit"}
    admissionControl: [{name: PodSecurity}, {name: EventRateLimit}]
`
	talosDocuments = "kind: KubeAPIServerConfig\nextraArgs:\n  enable-admission-plugins: [AlwaysPullImages]\n"
	inventory      = "kube_apiserver_enable_admission_plugins:\n- AlwaysPullImages\n# - Off\n" +
		"kube_apiserver_admission_event_rate_limits: {}\n"
	script = "#!/bin/sh\n# --enable-admission-plugins=Off\ncat > a.yaml <<EOF\n" + withPaths + "EOF\n" +
		"kube-apiserver --enable-admission-plugins=AlwaysPullImages,EventRateLimit\n"
	kubeadmConfig = "apiServer:\n  extraArgs:\n  - {name: enable-admission-plugins, value: AlwaysPullImages}\n"
)

func stepsText(to Target) string {
	var text strings.Builder
	for _, step := range to.Rollout("new.yaml").Steps {
		text.WriteString(step.Title + "\n" + step.Text + "\n" + step.Code + "\n")
	}
	return text.String()
}

var pluginLists = regexp.MustCompile(`enable[-_]admission[-_]plugins(?:=|: \[?|\n +value: ")(.*)`)

func TestEveryFormHasEveryStepAndKeepsThePlugins(t *testing.T) {
	for _, form := range Forms {
		to := target(t, Form(form), withPaths, kubeadmConfig)
		var titles []string
		for _, step := range to.Rollout("").Steps {
			titles = append(titles, step.Title)
		}
		want := []string{titleFlags, titleFile, titleEnable, titleRestart, titleCheck, titleBack, titleProbe}
		if strings.Join(titles, "\n") != strings.Join(want, "\n") {
			t.Errorf("%s has the steps %q", form, titles)
		}
		lists := pluginLists.FindAllStringSubmatch(stepsText(to)+written(t, to), -1)
		if len(lists) == 0 && Form(form) != RKE { // which extends its own list
			t.Errorf("%s never switches the plugin on", form)
		}
		for _, list := range lists {
			if !regexp.MustCompile(`^NodeRestriction, ?AlwaysPullImages,.*EventRateLimit`).MatchString(list[1]) {
				t.Errorf("%s advises %s", form, list[0])
			}
		}
		if shown := stepsText(to) + to.Preview(planned); strings.Contains(shown, "hunter2") {
			t.Errorf("%s shows another plugin's settings:\n%s", form, shown)
		}
	}
}

func TestOtherPluginsFilesAreNamed(t *testing.T) {
	for form, relative := range map[Form]string{
		Admission: "pss/restricted.yaml for PodSecurity (relative to the admission file's folder)",
		Kubeadm:   "/etc/kubernetes/admission/pss/restricted.yaml for PodSecurity",
		K3s:       "copy saved/pss/restricted.yaml there",
		RKE2:      "kube-apiserver-extra-mount",
	} {
		text := stepsText(target(t, form, withPaths))
		if !strings.Contains(text, relative) || !strings.Contains(text, "/etc/images.yaml") ||
			strings.Contains(text, "unread") {
			t.Errorf("%s:\n%s", form, text)
		}
	}
}

func TestLimitsAmongOtherSettingsAreReplacedThere(t *testing.T) {
	for _, c := range []struct {
		config string
		form   Form
		advice string
	}{
		{talosConfig, Talos, "Do not apply new.yaml as a patch"},
		{talosDocuments, TalosDocuments, "enable-admission-plugins: NodeRestriction,AlwaysPullImages,EventRateLimit\n"},
		{inventory, Kubespray, "[NodeRestriction, AlwaysPullImages, EventRateLimit]"},
		{"services: {kube-api: {event_rate_limit: {enabled: true}}}", RKE, "merge new.yaml into it"},
		{"kind: ConfigMap\ndata:\n  a.yaml: |\n" + indented(withPaths, 4), Plugin, "Change nothing else"},
		{script, Plugin, "=NodeRestriction,AlwaysPullImages,EventRateLimit\n"},
	} {
		to := target(t, "", c.config)
		if to.Form != c.form || !strings.Contains(stepsText(to), c.advice) {
			t.Errorf("got the form %s, want %s with %q:\n%s", to.Form, c.form, c.advice, stepsText(to))
		}
		for _, whole := range []Form{Admission, Kubeadm, K3s, RKE2} {
			if _, err := NewTarget(whole, []File{{Name: "-", Data: []byte(c.config)}}); err == nil {
				t.Errorf("--as %s would drop the other settings of\n%s", whole, c.config)
			}
		}
	}
}

func TestTheFormFitsTheFiles(t *testing.T) {
	if to := target(t, "", "kind: Configuration\nlimits: []\n"); to.Form != Admission {
		t.Errorf("limits alone gave the form %s", to.Form)
	}
	if to := target(t, Talos, talosDocuments); to.Form != TalosDocuments {
		t.Errorf("a Talos config of documents gave the form %s", to.Form)
	}
	if list := target(t, Kubespray, withPaths).pluginList(","); !strings.Contains(list, "PodSecurity") {
		t.Errorf("kubespray would drop Pod Security's settings with the list %s", list)
	}
	if _, err := NewTarget(TalosDocuments, []File{{Name: "-", Data: []byte(talosConfig)}}); err == nil {
		t.Error("Talos's two forms were mixed")
	}
	two := []File{{Name: "-", Data: []byte(withPaths)}, {Name: "b", Data: []byte(withPaths)}}
	if _, err := NewTarget("", two); err == nil {
		t.Error("one of two admission files was chosen")
	}
}
