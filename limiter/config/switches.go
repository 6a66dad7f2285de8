package config

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// The flags of kube-apiserver that bear on the plugin.
const (
	enableFlag  = "enable-admission-plugins"
	disableFlag = "disable-admission-plugins"
	fileFlag    = "admission-control-config-file"
)

// serverFlagNames maps the ways that installers spell a flag to the flag.
var serverFlagNames = map[string]string{
	enableFlag: enableFlag, disableFlag: disableFlag, fileFlag: fileFlag,
	"pod-security-admission-config-file": fileFlag, // RKE2
	"enableAdmissionPlugins":             enableFlag,
	"admissionControlConfigFile":         fileFlag, // kOps
}

// A serverFlag is a flag that a file passes to kube-apiserver.
type serverFlag struct {
	name, value string
	file        string
	at          *yaml.Node
	patch       bool // a JSON patch sets it, so it says nothing of the other flags
}

type serverFlags []serverFlag

var flagInText = regexp.MustCompile(`(?:(--)|\b)(` + enableFlag + `|` + disableFlag + `|` + fileFlag + `)(=|:? +)["']?([\w,./${}-]+)`)

// flagsOf returns the flags that one string, list or mapping sets.
func flagsOf(file string, n *yaml.Node) (flags serverFlags) {
	if strings.Contains(scalar(n), "admission-") {
		for _, match := range flagInText.FindAllStringSubmatch(n.Value, -1) {
			if isProse := match[1] == "" && match[3][0] == ' '; !isProse {
				flags = append(flags, serverFlag{name: match[2], value: match[4], file: file, at: n})
			}
		}
	}
	list := items(n)
	for i := 1; i < len(list); i++ {
		if name, dashed := strings.CutPrefix(scalar(list[i-1]), "--"); dashed && serverFlagNames[name] != "" {
			flags = append(flags, serverFlag{name: serverFlagNames[name], value: scalar(list[i]), file: file, at: list[i-1]})
		}
	}
	for _, p := range pairs(n) {
		spelling, value := p.key.Value, p.value
		switch spelling {
		case "name":
			spelling = scalar(p.value)
		case "path":
			spelling = path.Base(scalar(p.value))
		}
		name, known := serverFlagNames[strings.TrimPrefix(spelling, "--")]
		if !known {
			continue
		}
		if spelling != p.key.Value {
			value = get(n, "value")
		}
		flags = append(flags, serverFlag{name, joined(value), file, p.key, p.key.Value == "path"})
	}
	return flags
}

// joined returns a string, or a list of them with commas between.
func joined(n *yaml.Node) string {
	var words []string
	for _, item := range items(n) {
		words = append(words, scalar(item))
	}
	return scalar(n) + strings.Join(words, ",")
}

// listsPlugin gives a list that is yet to be rendered the benefit of the doubt.
func listsPlugin(list string) bool { return namesPlugin(list) || templateMark.MatchString(list) }

func namesPlugin(list string) bool {
	return slices.Contains(strings.FieldsFunc(list, func(r rune) bool { return !unicode.IsLetter(r) }), pluginName)
}

// last returns the flag of that name, or nil.
func (flags serverFlags) last(name string) *serverFlag {
	for i, f := range slices.Backward(flags) {
		if f.name == name {
			return &flags[i]
		}
	}
	return nil
}

func (flags serverFlags) enable() bool {
	return slices.ContainsFunc(flags, func(f serverFlag) bool { return f.name == enableFlag && listsPlugin(f.value) })
}

// checkOverlap refuses a flag that disables a plugin which is switched on.
func (c checker) checkOverlap(flags serverFlags) {
	for _, f := range flags {
		if f.name == disableFlag && namesPlugin(f.value) {
			checker{c.set, f.file}.fail(f.at, fault{ruleNotEnabled, "the plugin is both enabled and disabled, so the API server will not start",
				"[" + pluginName + "] in " + enableFlag + " and " + disableFlag + " overlapped", "take " + pluginName + " out of " + disableFlag})
		}
	}
}

// checkSwitches warns if a file sets the server's admission flags, but not so that its limits are used.
func (c checker) checkSwitches(at *yaml.Node, flags serverFlags) {
	if flags.enable() {
		c.checkOverlap(flags)
	}
	switch {
	case !slices.ContainsFunc(flags, func(f serverFlag) bool { return !f.patch }):
	case !flags.enable():
		c.notEnabled(at, "add "+pluginName+" to the API server's "+enableFlag+", and keep it out of "+disableFlag)
	case flags.last(fileFlag) == nil:
		c.warn(at, fault{rule: ruleNotEnabled, message: "the file switches the plugin on, but never gives these limits to the API server",
			fix: "set " + fileFlag + " to the AdmissionConfiguration's path; with the plugin on and no limits, the server will not start"})
	}
}

func (c checker) notEnabled(at *yaml.Node, fix string) {
	c.warn(at, fault{rule: ruleNotEnabled, message: "the file never switches these limits on, so they do nothing", fix: fix})
}

// flagsOnly explains a file that has flags for the plugin and no limits.
func flagsOnly(flags serverFlags) (*serverFlag, fault) {
	if file := flags.last(fileFlag); file != nil {
		name := shown(file.value, harmlessPath)
		return file, fault{rule: ruleFlagsOnly, message: "the API server's limits are not in this file: a flag says that they must be in " + name,
			fix: "give ratelab that file, from a control plane node"}
	}
	if flags.enable() {
		return flags.last(enableFlag), fault{ruleFlagsOnly, "the plugin is switched on with no limits, and it has no default, so the API server will not start",
			noLimitsWords(nil), "write an AdmissionConfiguration (ratelab plan --emit makes one), and name it with " + fileFlag}
	}
	return nil, fault{}
}
