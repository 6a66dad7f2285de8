package installer

import (
	"path"
	"slices"
)

// IsDestination reports whether a path is one at which the rollout steps have an emitted file saved.
func IsDestination(file string) bool {
	return path.Base(file) == admissionName &&
		slices.Contains([]string{kubeadmFolder, k3sFolder, rke2Folder}, path.Dir(file))
}
