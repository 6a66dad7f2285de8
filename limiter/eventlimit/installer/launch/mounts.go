package launch

import (
	"cmp"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/source"
)

// A Mount is a file or a folder that a container is given.
type Mount struct {
	Path     string
	HostPath string            // its path on the node, if it comes from there
	objects  []string          // or the ConfigMaps and Secrets that it comes from...
	keys     map[string]string // ...and, if only some of their keys are given, the key for each path
	subPath  string
}

// A FileOrigin is where a file that the server opens comes from.
type FileOrigin struct {
	Path    string // on the node, or as a key of one of the objects; not absolute if only its name is known
	Objects []string
}

// kubeadmMounts returns the folders of certificates that kubeadm mounts itself, and the user's extraVolumes.
func kubeadmMounts(cluster, apiServer *yaml.Node) (mounts []Mount) {
	for _, dir := range []string{
		cmp.Or(yamlnode.TextAt(cluster, "certificatesDir"), "/etc/kubernetes/pki"),
		"/etc/ssl/certs", "/etc/ca-certificates",
		"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates",
	} {
		mounts = append(mounts, Mount{Path: dir, HostPath: dir})
	}
	for _, volume := range yamlnode.Items(yamlnode.Get(apiServer, "extraVolumes")) {
		mounts = append(mounts, ExtraVolume(volume))
	}
	return mounts
}

// ExtraVolume reads an item of kubeadm's extraVolumes.
func ExtraVolume(n *yaml.Node) Mount {
	return Mount{Path: yamlnode.TextAt(n, "mountPath"), HostPath: yamlnode.TextAt(n, "hostPath")}
}

func podMounts(pod, container *yaml.Node) (mounts []Mount) {
	volumes := map[string]*yaml.Node{}
	for _, volume := range yamlnode.Items(yamlnode.Get(pod, "volumes")) {
		volumes[yamlnode.TextAt(volume, "name")] = volume
	}
	for _, given := range yamlnode.Items(yamlnode.Get(container, "volumeMounts")) {
		volume := volumes[yamlnode.TextAt(given, "name")]
		if volume == nil {
			continue
		}
		m := Mount{Path: yamlnode.TextAt(given, "mountPath"), HostPath: yamlnode.TextAt(volume, "hostPath.path"),
			subPath: yamlnode.TextAt(given, "subPath"), keys: map[string]string{}}
		whole := false
		for _, holder := range append(yamlnode.Items(yamlnode.Get(volume, "projected.sources")), volume) {
			if object := yamlnode.Get(holder, "configMap|secret"); object != nil {
				m.objects = append(m.objects, yamlnode.TextAt(object, "name|secretName"))
				whole = whole || len(yamlnode.Items(yamlnode.Get(object, "items"))) == 0
				for _, item := range yamlnode.Items(yamlnode.Get(object, "items")) {
					m.keys[path.Clean(yamlnode.TextAt(item, "path"))] = yamlnode.TextAt(item, "key")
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

// Resolve returns where a path comes from, and false if the server has no such file because nothing mounts it.
func Resolve(mounts []Mount, target string) (from FileOrigin, mounted bool) {
	var best *Mount
	for i, m := range mounts {
		at := path.Clean(m.Path)
		if source.HasPlaceholder(at) {
			mounted = true
		} else if (target == at || strings.HasPrefix(target, strings.TrimSuffix(at, "/")+"/")) &&
			(best == nil || len(m.Path) > len(best.Path)) {
			best = &mounts[i]
		}
	}
	if best == nil {
		return FileOrigin{Path: target}, mounted
	}
	within := strings.TrimPrefix(path.Join(best.subPath, strings.TrimPrefix(target, path.Clean(best.Path))), "/")
	switch key, listed := best.keys[within]; {
	case best.HostPath != "":
		return FileOrigin{Path: path.Join(best.HostPath, within)}, true
	case best.objects == nil:
		return FileOrigin{Path: path.Base(target)}, true
	case best.keys == nil:
		return FileOrigin{within, best.objects}, true
	case listed:
		return FileOrigin{key, best.objects}, true
	}
	return FileOrigin{Path: path.Base(target)}, false
}
