package config

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A mount is a file or a folder that a container is given.
type mount struct {
	at      string
	host    string            // its path on the node, if it comes from there
	objects []string          // or the ConfigMaps and Secrets that it comes from...
	keys    map[string]string // ...and, if only some of their keys are given, the key for each path
	subPath string
}

// A source is where a file that the server opens comes from.
type source struct {
	path    string // on the node, or as a key of one of the objects; not absolute if only its name is known
	objects []string
}

// kubeadmMounts returns the folders of certificates that kubeadm mounts itself, and the user's extraVolumes.
func kubeadmMounts(cluster, apiServer *yaml.Node) (mounts []mount) {
	for _, dir := range []string{
		cmp.Or(scalar(get(cluster, "certificatesDir")), "/etc/kubernetes/pki"), "/etc/ssl/certs", "/etc/ca-certificates",
		"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates",
	} {
		mounts = append(mounts, mount{at: dir, host: dir})
	}
	for _, volume := range items(get(apiServer, "extraVolumes")) {
		mounts = append(mounts, extraVolume(volume))
	}
	return mounts
}

func extraVolume(n *yaml.Node) mount {
	return mount{at: scalar(get(n, "mountPath")), host: scalar(get(n, "hostPath"))}
}

func podMounts(pod, container *yaml.Node) (mounts []mount) {
	volumes := map[string]*yaml.Node{}
	for _, volume := range items(get(pod, "volumes")) {
		volumes[scalar(get(volume, "name"))] = volume
	}
	for _, given := range items(get(container, "volumeMounts")) {
		volume := volumes[scalar(get(given, "name"))]
		if volume == nil {
			continue
		}
		m := mount{at: scalar(get(given, "mountPath")), host: scalar(get(volume, "hostPath.path")),
			subPath: scalar(get(given, "subPath")), keys: map[string]string{}}
		whole := false
		for _, holder := range append(items(get(volume, "projected.sources")), volume) {
			if object := get(holder, "configMap|secret"); object != nil {
				m.objects = append(m.objects, scalar(get(object, "name|secretName")))
				whole = whole || len(items(get(object, "items"))) == 0
				for _, item := range items(get(object, "items")) {
					m.keys[path.Clean(scalar(get(item, "path")))] = scalar(get(item, "key"))
				}
			}
		}
		if whole {
			m.keys = nil
		}
		mounts = append(mounts, m)
	}
	return mounts
}

// resolve returns where a path comes from, and false if the server has no such file because nothing mounts it.
func resolve(mounts []mount, target string) (from source, mounted bool) {
	var best *mount
	for i, m := range mounts {
		at := path.Clean(m.at)
		if templateMark().MatchString(at) {
			mounted = true
		} else if (target == at || strings.HasPrefix(target, strings.TrimSuffix(at, "/")+"/")) &&
			(best == nil || len(m.at) > len(best.at)) {
			best = &mounts[i]
		}
	}
	if best == nil {
		return source{path: target}, mounted
	}
	within := strings.TrimPrefix(path.Join(best.subPath, strings.TrimPrefix(target, path.Clean(best.at))), "/")
	switch key, listed := best.keys[within]; {
	case best.host != "":
		return source{path: path.Join(best.host, within)}, true
	case best.objects == nil:
		return source{path: path.Base(target)}, true
	case best.keys == nil:
		return source{within, best.objects}, true
	case listed:
		return source{key, best.objects}, true
	}
	return source{path: path.Base(target)}, false
}

// source returns where the server gets a path from, and warns if it cannot see it.
func (s *search) source(c checker, l *launch, at *yaml.Node, target string) (from source, visible bool) {
	if l == nil || !path.IsAbs(target) || templateMark().MatchString(target) {
		return source{path: target}, true
	}
	from, mounted := resolve(slices.Concat(l.mounts, s.addedMounts), target)
	named := l.flags.last(fileFlag)
	fix := "mount it with an entry in the container's volumeMounts and one in the pod's volumes"
	switch {
	case mounted:
		return from, true
	case l.by == byKubeadm:
		fix = "add its folder to apiServer.extraVolumes, as both hostPath and mountPath, with readOnly: true"
	case named.fallback && target != path.Clean(named.value):
		fix = "write the limits in the entry's configuration:, since RKE2 mounts only the file that its setting names"
	case !l.confined || slices.ContainsFunc(s.named[path.Base(target)], func(t *text) bool { return t.writer == l }):
		return from, true
	}
	c.warn(at, fault{rule: ruleNotMounted, fix: fix, message: "nothing here mounts " + shown(target, harmlessPath) +
		" in the API server's container, and the server does not start without it"})
	return from, false
}
