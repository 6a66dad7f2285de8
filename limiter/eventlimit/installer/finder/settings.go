package finder

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
	"github.com/ratelab/ratelab/limiter/source"
)

// The functions here note what the files say of how each server is started.

func (s *search) addFlags(flags launch.Flags) {
	if flags == nil {
		return
	}
	s.keepServer()
	s.server.Flags = append(s.server.Flags, flags...)
	s.document.Flags = append(s.document.Flags, flags...)
	s.flags = append(s.flags, flags...)
}

// keepServer lists the server that is being walked among those to check, once.
func (s *search) keepServer() {
	if s.server.Document == nil {
		s.server.Document = s.document
		s.servers = append(s.servers, s.server)
	}
}

// noteK3sSetting notes a key of the config of k3s or RKE2.
func (s *search) noteK3sSetting(here site, entry yamlnode.Entry) {
	key, appends := strings.CutSuffix(entry.Key.Value, "+")
	switch key {
	case "kube-apiserver-arg":
		s.server.Replaces, s.server.Partial = !appends, appends
		s.noteK3sFile(here)
	case launch.RKE2FileSetting:
		s.noteK3sFile(here)
	case "kube-apiserver-extra-mount":
		for _, bind := range append(yamlnode.Items(entry.Value), entry.Value) {
			if parts := strings.Split(yamlnode.Text(bind), ":"); len(parts) > 1 {
				s.addedMounts = append(s.addedMounts, launch.Mount{Path: parts[1], HostPath: parts[0]})
			}
		}
	}
}

// noteK3sFile notes the name of the config file, which decides the order in which k3s and RKE2 read it.
func (s *search) noteK3sFile(here site) {
	if here.under == "" && here.text.Outer == nil {
		s.server.ConfigFile = filepath.ToSlash(here.text.File)
	} else if here.under == "" {
		s.server.ConfigFile = cmp.Or(here.text.Name, source.NameInComment(here.node))
	}
	if s.server.ConfigFile != "" {
		s.keepServer() // its list may replace another file's, even with no admission flag in it
	}
}

// noteMountPath notes a mount that is not part of a whole pod or of kubeadm's config.
func (s *search) noteMountPath(here site, entry yamlnode.Entry) {
	if entry.Key.Value != "mountPath" || s.server.InContainer {
		return
	}
	if here.under == "value" && yamlnode.TextAt(here.node, "hostPath") != "" { // a JSON patch of kubeadm's extraVolumes
		s.addedMounts = append(s.addedMounts, launch.ExtraVolume(here.node))
	} else {
		s.mountPoints[path.Clean(yamlnode.Text(entry.Value))] = true
	}
}
