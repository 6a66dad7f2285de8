package config

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/kuadrant"
)

// A Form is a way to write limits out, and the value of --as. The zero Form
// is an AdmissionConfiguration, or for Kuadrant its policies.
type Form string

// Forms lists them.
var Forms = []string{"admission", "plugin", "rke", "kubespray", "talos"}

// Set implements pflag.Value.
func (f *Form) Set(name string) error {
	if name = strings.ToLower(name); !slices.Contains(Forms, name) {
		return fmt.Errorf("use one of %s", strings.Join(Forms, ", "))
	}
	*f = Form(name)
	return nil
}

func (f *Form) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Form) Type() string { return "form" }

// layouts gives the lines that come before the limits in each form.
var layouts = map[Form]struct {
	opening string
	indent  int
}{
	"admission": {`# Start kube-apiserver with --enable-admission-plugins=EventRateLimit
# and --admission-control-config-file naming this file.
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: EventRateLimit
  configuration:
`, 4},
	"plugin": {`# Name this file in the path: of an AdmissionConfiguration's EventRateLimit entry.
`, 0},
	"rke": {`# Merge this into cluster.yml. It needs RKE v1.4.4 or later.
services:
  kube-api:
    event_rate_limit:
      enabled: true
      configuration:
`, 8},
	"kubespray": {`# Merge this into the inventory's variables, keeping any plugins that are already listed.
kube_apiserver_admission_control_config_file: true
kube_apiserver_enable_admission_plugins:
- EventRateLimit
kube_apiserver_admission_event_rate_limits:
`, 2},
	"talos": {`# A patch for the control plane's machine config. Keep any plugins that it already enables.
cluster:
  apiServer:
    extraArgs:
      enable-admission-plugins: EventRateLimit
    admissionControl:
    - name: EventRateLimit
      configuration:
`, 8},
}

// Emit writes a policy out in a form, with just what switches it on there.
func Emit(form Form, policy limiter.Policy) ([]byte, error) {
	var body []byte
	var err error
	switch policy := policy.(type) {
	case eventlimit.Policy:
		body, err = emitLimits(cmp.Or(form, "admission"), policy)
	case *kuadrant.Policies:
		if form != "" {
			return nil, fmt.Errorf("--as %s is a form of EventRateLimit's limits; leave it out to get Kuadrant's policies", form)
		}
		body, err = policy.YAML()
	default:
		err = errors.New("there are no limits to write")
	}
	if err != nil {
		return nil, err
	}
	return append(seal(body), body...), nil
}

func emitLimits(form Form, limits eventlimit.Policy) ([]byte, error) {
	layout, known := layouts[form]
	if !known || len(limits) == 0 {
		return nil, fmt.Errorf("cannot write %s as %q", limiter.Count(int64(len(limits)), "limit"), form)
	}
	var lines strings.Builder
	if form != "kubespray" {
		lines.WriteString(pluginFormat.headerLines() + "\nlimits:\n")
	}
	for i, l := range limits {
		if err := l.Validate(); err != nil {
			return nil, err
		}
		start, cacheKey := "- ", "cacheSize"
		if form == "kubespray" {
			start, cacheKey = fmt.Sprintf("limit_%d:\n  ", i+1), "cache_size"
		}
		fmt.Fprintf(&lines, "%stype: %s\n  qps: %d\n  burst: %d\n", start, l.Type, l.QPS, l.Burst)
		if l.Buckets() > 0 {
			fmt.Fprintf(&lines, "  %s: %d\n", cacheKey, l.Buckets())
		}
	}
	body := []byte(layout.opening)
	for line := range strings.Lines(lines.String()) {
		body = append(body, strings.Repeat(" ", layout.indent)+line...)
	}
	return body, nil
}

// seal returns a first line that stops being true once the rest is edited.
func seal(body []byte) []byte {
	sum := sha256.Sum256(body)
	return fmt.Appendf(nil, "# Written by ratelab plan, which replaces it only while it is unedited (%x).\n", sum[:4])
}

// Emitted reports whether a file is as Emit wrote it, line endings aside.
func Emitted(data []byte) bool {
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	_, body, _ := bytes.Cut(data, []byte("\n"))
	return bytes.HasPrefix(data, seal(body))
}

// CheckReplaceable returns an error if writing to a path would destroy
// anything but what Emit wrote.
func CheckReplaceable(path string) error {
	info, err := os.Stat(path)
	if path == Stdin || errors.Is(err, fs.ErrNotExist) || err == nil && (!info.Mode().IsRegular() || info.Size() == 0) {
		return nil
	}
	data, err := readNamed(path)
	if _, tooLarge := errors.AsType[limiter.Diagnostics](err); err != nil && !tooLarge {
		return err
	}
	if !Emitted(data) {
		return fmt.Errorf("%s was not written by ratelab, or has been edited since, so it is left alone; emit to a new file and merge the limits in",
			limiter.Printable(path))
	}
	return nil
}
