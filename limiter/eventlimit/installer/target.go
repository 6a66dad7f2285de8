package installer

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/seal"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
)

// A File is one of those that the current limits were read from.
type File struct {
	Name string // "-" for standard input
	Data []byte
}

// A Target is where limits are going: a form, and what the user already has there.
type Target struct {
	Form Form

	admission *admissionFile // the user's, if they gave one
	container string         // a file that holds the limits among other settings, if there is no admission file
	enabled   []string       // the plugins that the files switch on
}

// NewTarget fits a form to the user's files. It is an error if following that form would lose some of their settings.
func NewTarget(form Form, files []File) (Target, error) {
	t := Target{Form: form}
	var own Form // the container's
	for _, f := range files {
		if a := readAdmission(f); a != nil {
			if t.admission != nil {
				return t, fmt.Errorf("%s and %s are both admission files, so pass only the one in use",
					words.Printable(t.admission.Name), words.Printable(f.Name))
			}
			t.admission = a
			continue
		}
		roots := documentsOf(f)
		if !holdsOnlyLimits(roots) {
			t.container, own = cmp.Or(t.container, f.Name), cmp.Or(own, formOf(roots))
			t.enabled = append(t.enabled, enabledIn(f, roots)...)
		}
	}
	if t.admission != nil {
		t.container = ""
	}
	switch {
	case form == "" && t.container != "":
		t.Form = cmp.Or(own, Plugin)
	case form == "":
		t.Form = Admission
	case form == Talos && own == TalosDocuments:
		t.Form = own
	case form == TalosDocuments && own == Talos:
		return t, errors.New("this config has cluster.apiServer, and Talos does not mix its two forms; use --as talos")
	case form == RKE2 && t.admission == nil:
		return t, errors.New("--as rke2 needs the admission file in use, or its Pod Security settings are lost\n" +
			"  fix: copy " + rke2File + " from a server node, and pass it as --config;\n" +
			"       if kube-apiserver's --admission-control-config-file names another file, pass that one")
	case form.isAdmissionFile() && t.container != "":
		return t, fmt.Errorf("--as %s writes a whole admission file, without the other plugins' settings in %s\n"+
			"  fix: leave out --as, to get limits to put in that file; or pass the server's admission file as --config",
			form, displayName(t.container))
	}
	return t, nil
}

// LosesPlugins reports whether putting one file in place of another would drop or change the
// entry of a plugin other than EventRateLimit.
func LosesPlugins(old, replacement []byte) bool {
	kept := readAdmission(File{Data: replacement}).others()
	return slices.ContainsFunc(readAdmission(File{Data: old}).others(), func(p pluginEntry) bool {
		return !slices.ContainsFunc(kept, func(other pluginEntry) bool { return reflect.DeepEqual(p, other) })
	})
}

// Original returns the name of the file that Write copies, or "" if it copies none.
func (t Target) Original() string {
	if t.admission == nil || !t.Form.isAdmissionFile() {
		return ""
	}
	return t.admission.Name
}

// Write returns the file that holds the limits.
func (t Target) Write(limits eventlimit.Policy) ([]byte, error) {
	if len(limits) == 0 {
		return nil, errors.New("there are no limits to write")
	}
	for _, l := range limits {
		if err := l.Validate(); err != nil {
			return nil, err
		}
	}
	if t.Original() != "" {
		return t.admission.copyWith(limits)
	}
	return []byte(seal.Add(t.fresh(limits))), nil
}

// Preview returns what a report may show of that file. Of a copy it is only
// the entry, since other plugins' settings may be secret.
func (t Target) Preview(limits eventlimit.Policy) string {
	if t.Original() == "" {
		return t.fresh(limits)
	}
	return "# Only the entry is shown. --emit writes the whole admission file, with its other plugins.\n" +
		blockYAML(sequenceOf(entryNode(limits)))
}

// pluginList returns the plugins to switch on. Most installers' default list is
// NodeRestriction, and any list that is given replaces it.
func (t Target) pluginList(separator string) string {
	names := slices.Concat([]string{"NodeRestriction"}, t.enabled)
	if t.Form == Kubespray { // which drops the settings of a plugin that is not listed
		names = append(names, t.otherPlugins()...)
	}
	var list []string
	for _, name := range names {
		if name != admission.PluginName && !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return strings.Join(append(list, admission.PluginName), separator)
}

// otherPlugins names those that the user's admission file configures.
func (t Target) otherPlugins() (names []string) {
	for _, p := range t.admission.others() {
		if validPlugin.MatchString(p.Name) && !slices.Contains(names, p.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}

func displayName(file string) string {
	if file == "-" {
		return "the config on standard input"
	}
	return words.Printable(file)
}
