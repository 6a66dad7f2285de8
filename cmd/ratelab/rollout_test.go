package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/sim/live/livetest"
)

const restrictedPods = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: PodSecurity
  configuration:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
    defaults: {enforce: restricted}
`

func stopOn(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// planOnRestrictedPods returns the file that plan emits for a server with Pod Security's defaults, and its steps.
func planOnRestrictedPods(t *testing.T, form installer.Form) (emitted string, steps []installer.Step) {
	t.Helper()
	inUse, emitted := filepath.Join(t.TempDir(), "in-use.yaml"), filepath.Join(t.TempDir(), "admission.yaml")
	stopOn(t, os.WriteFile(inUse, []byte(restrictedPods), 0o600))
	var stdout bytes.Buffer
	root := newRootCommand()
	root.SetOut(&stdout)
	root.SetArgs([]string{"plan", "cronjobs", "--config", inUse, "--emit", emitted, "--as", string(form), "-o", "json"})
	stopOn(t, root.ExecuteContext(t.Context()))
	var output struct{ Rollout installer.Rollout }
	stopOn(t, json.Unmarshal(stdout.Bytes(), &output))
	return emitted, output.Rollout.Steps
}

func TestRealServerOnACopyKeepsPodSecurity(t *testing.T) {
	emitted, steps := planOnRestrictedPods(t, installer.Admission)
	flags := strings.Fields(strings.Replace(steps[2].Code, "PATH", emitted, 1))
	// No controller runs here to make the service account that a pod needs.
	server, err := livetest.StartAPIServer(t, emitted, append(flags, "--disable-admission-plugins=ServiceAccount")...)
	stopOn(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", server.Kubeconfig)
	stopOn(t, err)
	client, err := rest.HTTPClientFor(config)
	stopOn(t, err)
	bodyOf := func(response *http.Response, err error) []byte {
		stopOn(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		stopOn(t, err)
		return body
	}

	const pod = `{"metadata": {"name": "root"}, "spec": {"hostPID": true, "containers": [{"name": "c", "image": "c"}]}}`
	pods := server.URL + "/api/v1/namespaces/default/pods"
	//nolint:bodyclose // bodyOf closes it
	answer := bodyOf(client.Post(pods, "application/json", strings.NewReader(pod)))
	if !bytes.Contains(answer, []byte("violates PodSecurity")) || !bytes.Contains(answer, []byte("hostPID=true")) {
		t.Errorf("a privileged pod got %s", answer)
	}

	metrics := bodyOf(client.Get(server.URL + "/metrics")) //nolint:bodyclose // bodyOf closes it
	for command := range strings.Lines(steps[4].Code) {
		filter, found := strings.CutPrefix(command, "kubectl get --raw /metrics | ")
		check := exec.Command("sh", "-c", filter)
		check.Stdin = bytes.NewReader(metrics)
		if err := check.Run(); !found || err != nil {
			t.Errorf("the check %s finds nothing: %v", command, err)
		}
	}

	if _, err := exec.LookPath("pgrep"); err == nil && runtime.GOOS == "linux" {
		shown, err := exec.Command("sh", "-c", steps[0].Code).Output()
		for _, flag := range flags {
			if !slices.Contains(strings.Fields(string(shown)), flag) {
				t.Errorf("the first step does not show %s: %v\n%s", flag, err, shown)
			}
		}
	}
}

func TestKubeadmKeepsNodeRestrictionAndMountsTheFile(t *testing.T) {
	if _, err := exec.LookPath("kubeadm"); err != nil {
		t.Skip("kubeadm is not on PATH; conda-forge has it, in kubernetes-node")
	}
	version, err := exec.Command("kubeadm", "version", "-o", "short").Output()
	stopOn(t, err)
	_, steps := planOnRestrictedPods(t, installer.Kubeadm)
	dir := t.TempDir()
	stopOn(t, os.WriteFile(filepath.Join(dir, "kubeadm.yaml"), []byte(`apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.10}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: `+string(version)+steps[2].Code), 0o600))

	// The dry run only writes a manifest, into the folder that the variable names.
	command, _, _ := strings.Cut(steps[3].Code, "\n")
	if !strings.HasSuffix(command, " --dry-run") {
		t.Fatalf("the first command is %s, not a dry run", command)
	}
	dryRun := exec.Command("kubeadm", strings.Fields(command)[1:]...)
	dryRun.Dir, dryRun.Env = dir, append(os.Environ(), "KUBEADM_INIT_DRYRUN_DIR="+dir)
	if output, err := dryRun.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	manifest, err := os.ReadFile(filepath.Join(dir, "kube-apiserver.yaml"))
	stopOn(t, err)
	type mount struct {
		Name, MountPath string
		ReadOnly        bool
	}
	type hostPath struct{ Path string }
	type volume struct {
		Name     string
		HostPath hostPath
	}
	var pod struct {
		Spec struct {
			Volumes    []volume
			Containers []struct {
				Command      []string
				VolumeMounts []mount
			}
		}
	}
	stopOn(t, yaml.Unmarshal(manifest, &pod))

	const folder, file = "/etc/kubernetes/admission", "/etc/kubernetes/admission/admission.yaml"
	server := pod.Spec.Containers[0]
	for what, holds := range map[string]bool{
		"keep NodeRestriction": slices.Contains(server.Command,
			"--enable-admission-plugins=NodeRestriction,EventRateLimit"),
		"name the saved file": slices.Contains(server.Command, "--admission-control-config-file="+file) &&
			strings.Contains(steps[1].Text, file),
		"mount its folder": slices.Contains(server.VolumeMounts, mount{"admission-files", folder, true}) &&
			slices.Contains(pod.Spec.Volumes, volume{"admission-files", hostPath{folder}}),
	} {
		if !holds {
			t.Errorf("the manifest does not %s:\n%s", what, manifest)
		}
	}
}
