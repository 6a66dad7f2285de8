package live

import "context"

// A Cluster is the kube-apiserver of a load, as the command line sees it.
type Cluster struct {
	Server string // its scheme and host
	ClusterAdmin
}

// A ClusterAdmin makes the calls to a kube-apiserver that come before and after a load.
type ClusterAdmin interface {
	CheckPermissions(ctx context.Context) error
	Cleanup(ctx context.Context) ([]Leftover, error)
}

// A Leftover is a load that Cleanup found.
type Leftover struct {
	Name       string
	Namespaces int
	Running    bool // and so left alone
}
