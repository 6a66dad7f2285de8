// Package launch reads from installers' files how kube-apiserver is started, as far as that bears on EventRateLimit.
package launch

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/source"
)

// A Launch is what one part of a file says of how a kube-apiserver is started.
type Launch struct {
	Flags    Flags
	Document *Document
	Mounts   []Mount

	InContainer bool   // it runs in a container, and sees only what Mounts holds
	Complete    bool   // these are all of its flags: a pod's, kubeadm's or RKE's
	Partial     bool   // it is a drop-in or a patch, to be laid over flags that are not shown
	Installer   string // the installer, where that matters

	ConfigFile string // for k3s and RKE2, the file that gives the flags...
	Replaces   bool   // ...and whether its list replaces those of earlier files

	File              *source.Text // what its file flag names, if the input holds that
	FileReachesServer bool         // the file is known to reach the server
}

// A Document is one document of a user's file, with all that is nested in it.
type Document struct{ Flags Flags }

// The installers that matter to a Launch.
const (
	Kubeadm = "kubeadm"
	RKE     = "RKE"
	Talos   = "Talos"
)

// RKEServiceKeys are the spellings of the key that holds RKE's settings for kube-apiserver.
var RKEServiceKeys = []string{"kube-api", "kube_api", "kubeApi"}

// TalosServerKind is the kind of the document that has the server's flags in Talos's newer machine configs.
const TalosServerKind = "KubeAPIServerConfig"

// StartingAt returns the launch that a node describes, or nil if it only continues that of its surroundings.
func StartingAt(at *source.Location) *Launch {
	parent := at.Parent
	if parent == nil {
		return nil
	}
	if parent.Node.Kind == yaml.SequenceNode {
		// A patch shows only some of a container, and has neither of these keys.
		if at.Key != "containers" || yamlnode.Get(at.Node, "command|image") == nil {
			return nil
		}
		return &Launch{Complete: true, InContainer: true, Mounts: podMounts(parent.ParentNode(), at.Node)}
	}
	switch {
	case at.Key == "apiServer" && parent.Key == "cluster":
		return &Launch{Installer: Talos, Partial: yamlnode.Get(parent.Node, "controlPlane") == nil}
	case at.Key == "apiServer" && yamlnode.OneOf(parent.Key, "", "clusterConfiguration"):
		mounts := kubeadmMounts(parent.Node, at.Node)
		return &Launch{Installer: Kubeadm, Complete: true, InContainer: true, Mounts: mounts}
	case at.Key == "extraArgs" && yamlnode.TextAt(parent.Node, "kind") == TalosServerKind:
		return &Launch{Installer: Talos, Partial: true}
	case yamlnode.OneOf(at.Key, RKEServiceKeys...):
		return &Launch{Installer: RKE, Complete: true}
	case at.Key == "machineGlobalConfig":
		return &Launch{}
	}
	return nil
}

// MergeDropIns joins the config files of k3s or RKE2 as they do: config.yaml, and then the drop-ins by name.
func MergeDropIns(launches []*Launch) []*Launch {
	// The keys sort as the files apply: config.yaml, other whole lists, other additions, and drop-ins by name.
	order := func(l *Launch) string {
		switch dir, name := path.Split(l.ConfigFile); {
		case strings.HasSuffix(dir, ".d/") || name != "" && name[0] >= '0' && name[0] <= '9':
			return "4 " + name
		case name == "config.yaml":
			return "1"
		case l.Replaces:
			return "2"
		}
		return "3"
	}
	var files, others []*Launch
	for _, l := range launches {
		if l.ConfigFile == "" {
			others = append(others, l)
		} else {
			files = append(files, l)
		}
	}
	slices.SortStableFunc(files, func(a, b *Launch) int { return cmp.Compare(order(a), order(b)) })
	// The same file twice is two clusters, or two kinds of node.
	for i := 1; i < len(files); i++ {
		if path.Base(files[i].ConfigFile) == path.Base(files[i-1].ConfigFile) {
			return launches
		}
	}
	if len(files) < 2 {
		return launches
	}
	merged := &Launch{Document: files[0].Document, ConfigFile: files[0].ConfigFile, Partial: true}
	for _, l := range files {
		if l.Replaces {
			merged.Flags = slices.DeleteFunc(merged.Flags, func(f Flag) bool { return !f.Fallback })
			merged.Partial = false
		}
		merged.Flags = append(merged.Flags, l.Flags...)
	}
	return append(others, merged)
}

// Assemble joins the launches that are parts of one, as a patch is, or a page's separate snippets.
func Assemble(launches []*Launch) (servers []*Launch) {
	var parts []*Launch
	for _, l := range launches {
		if l.Flags.Last(FileFlag) != nil {
			servers = append(servers, l)
		} else {
			parts = append(parts, l)
		}
	}
	for _, part := range parts {
		joins := func(server *Launch) bool { return !part.Complete || !server.Complete }
		i := slices.IndexFunc(servers, func(server *Launch) bool {
			return server.Document == part.Document && joins(server)
		})
		if i < 0 {
			i = slices.IndexFunc(servers, joins)
		}
		if i < 0 {
			servers = append(servers, part)
		} else if !servers[i].Flags.Enable() {
			servers[i].Flags = slices.Concat(servers[i].Flags, part.Flags)
		}
	}
	return servers
}
