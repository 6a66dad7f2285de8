package config

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A launch is what one place says of how a kube-apiserver is started.
type launch struct {
	flags  serverFlags
	scope  *scope
	mounts []mount

	confined bool   // it runs in a container, and sees only what mounts holds
	complete bool   // these are all of its flags: a pod's, kubeadm's or RKE's
	partial  bool   // it is a drop-in or a patch, to be laid over flags that are not shown
	by       string // the installer, where that matters

	configFile string // for k3s and RKE2, the file that gives the flags...
	replaces   bool   // ...and whether its list replaces those of earlier files

	file *text // what its file flag names, if the input holds that
	sure bool  // the file is known to reach the server
}

const (
	byKubeadm = "kubeadm"
	byRKE     = "RKE"
	byTalos   = "Talos"
)

func (s *search) addFlags(flags serverFlags) {
	if flags == nil {
		return
	}
	s.keepLaunch()
	s.launch.flags = append(s.launch.flags, flags...)
	s.scope.flags, s.flags = append(s.scope.flags, flags...), append(s.flags, flags...)
}

func (s *search) keepLaunch() {
	if s.launch.scope == nil {
		s.launch.scope, s.launches = s.scope, append(s.launches, s.launch)
	}
}

// apart searches a file within another, whose flags are its own unless a container runs it.
func (s *search) apart(search func()) {
	if outer := s.launch; !outer.complete {
		s.launch = &launch{}
		defer func() { s.launch = outer }()
	}
	search()
}

// launchUnder returns the launch that starts at one value of a mapping, or nil.
func launchUnder(here site, key string, value *yaml.Node) *launch {
	switch {
	case key == "apiServer" && here.under == "cluster":
		return &launch{by: byTalos, partial: here.get("controlPlane") == nil}
	case key == "apiServer" && (here.under == "" || oneOf(here.under, "clusterConfiguration")):
		return &launch{by: byKubeadm, complete: true, confined: true, mounts: kubeadmMounts(here.node, value)}
	case key == "extraArgs" && scalar(here.get("kind")) == talosServerKind:
		return &launch{by: byTalos, partial: true}
	case oneOf(key, rkeServices...):
		return &launch{by: byRKE, complete: true}
	case key == "machineGlobalConfig":
		return &launch{}
	}
	return nil
}

// launchOfContainer returns nil for a patch, which shows only some of a container.
func launchOfContainer(pod, container *yaml.Node) *launch {
	if get(container, "command|image") == nil {
		return nil
	}
	return &launch{complete: true, confined: true, mounts: podMounts(pod, container)}
}

// k3sSetting notes a key of the config of k3s or RKE2.
func (l *launch) k3sSetting(here site, p pair) {
	key, appends := strings.CutSuffix(p.key.Value, "+")
	switch key {
	case "kube-apiserver-arg":
		l.replaces, l.partial = !appends, appends
	case "kube-apiserver-extra-mount":
		for _, bind := range append(items(p.value), p.value) {
			if parts := strings.Split(scalar(bind), ":"); len(parts) > 1 {
				here.search.addedMounts = append(here.search.addedMounts, mount{at: parts[1], host: parts[0]})
			}
		}
		return
	case rke2FileSetting:
	default:
		return
	}
	if here.under == "" && here.text.outer == nil {
		l.configFile = filepath.ToSlash(here.text.file)
	} else if here.under == "" {
		l.configFile = cmp.Or(here.text.name, nameInComment(here.node))
	}
	if l.configFile != "" {
		here.search.keepLaunch() // its list may replace another file's, even with no admission flag in it
	}
}

// mergeDropIns joins the config files of k3s or RKE2 as they do: config.yaml, and then the drop-ins by name.
func mergeDropIns(launches []*launch) []*launch {
	order := func(l *launch) string {
		switch dir, name := path.Split(l.configFile); {
		case strings.HasSuffix(dir, ".d/") || name != "" && name[0] >= '0' && name[0] <= '9':
			return "last " + name
		case name == "config.yaml":
			return ""
		case l.replaces:
			return "early"
		}
		return "kept in place"
	}
	var files, others []*launch
	for _, l := range launches {
		if l.configFile == "" {
			others = append(others, l)
		} else {
			files = append(files, l)
		}
	}
	slices.SortStableFunc(files, func(a, b *launch) int { return cmp.Compare(order(a), order(b)) })
	// The same file twice is two clusters, or two kinds of node.
	for i := 1; i < len(files); i++ {
		if path.Base(files[i].configFile) == path.Base(files[i-1].configFile) {
			return launches
		}
	}
	if len(files) < 2 {
		return launches
	}
	merged := &launch{scope: files[0].scope, configFile: files[0].configFile, partial: true}
	for _, l := range files {
		if l.replaces {
			merged.flags = slices.DeleteFunc(merged.flags, func(f serverFlag) bool { return !f.fallback })
			merged.partial = false
		}
		merged.flags = append(merged.flags, l.flags...)
	}
	return append(others, merged)
}

// assemble joins the launches that are parts of one, as a patch is, or a page's separate snippets.
func assemble(launches []*launch) (servers []*launch) {
	var parts []*launch
	for _, l := range launches {
		if l.flags.last(fileFlag) != nil {
			servers = append(servers, l)
		} else {
			parts = append(parts, l)
		}
	}
	for _, part := range parts {
		joins := func(server *launch) bool { return !part.complete || !server.complete }
		i := slices.IndexFunc(servers, func(server *launch) bool { return server.scope == part.scope && joins(server) })
		if i < 0 {
			i = slices.IndexFunc(servers, joins)
		}
		if i < 0 {
			servers = append(servers, part)
		} else if !servers[i].flags.enable() {
			servers[i].flags = slices.Concat(servers[i].flags, part.flags)
		}
	}
	return servers
}
