package wrapper

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
)

// A Replica is an API server, as a wrapper names it.
type Replica struct {
	Name  string
	Field string // that held the name
}

// replicaFields are where a replica is named, the most trusted first. A path is the end of a JSON path, or a column.
var replicaFields = []string{
	"the line's prefix",
	// CloudWatch
	"logStreamName", "logStream", "@logStream",
	// Azure Monitor
	"properties.pod", "pod_s",
	// Fluent Bit, Fluentd and Vector
	"kubernetes.host", "kubernetes.pod_node_name", "kubernetes.pod_name",
	// Loki's labels, in its API and in logcli
	"stream.node", "stream.node_name", "stream.nodename", "stream.host", "stream.hostname",
	"stream.pod", "stream.instance",
	"labels.node", "labels.node_name", "labels.nodename", "labels.host", "labels.hostname",
	"labels.pod", "labels.instance",
	// Elastic, and then most other shippers
	"host.name", "hostname", "host",
}

const prefixRank = 0

// replicaRank returns the place in replicaFields of a key within a parent, or -1.
func replicaRank(parent, key string) int {
	for _, rank := range ranksByKey[key] {
		path := replicaFields[rank]
		if len(path) == len(key) || path[:len(path)-len(key)-1] == parent {
			return rank
		}
	}
	return -1
}

// ranksByKey lists each path under its last key, and whole, as it is in a column or a flattened record.
var ranksByKey = func() map[string][]int {
	ranks := map[string][]int{}
	for rank, path := range replicaFields {
		ranks[path] = append(ranks[path], rank)
		if _, key, nested := strings.Cut(path, "."); nested {
			ranks[key] = append(ranks[key], rank)
		}
	}
	return ranks
}()

const (
	apiServerPrefix = "kube-apiserver-"
	eksStreamPrefix = apiServerPrefix + "audit-"
)

// replicaInPrefix returns the replica that the text before an event names, or "".
func replicaInPrefix(prefix string) string {
	// aws logs tail has the stream, and kubectl logs --prefix the pod.
	if start := strings.Index(prefix, apiServerPrefix); start >= 0 {
		name := prefix[start:]
		if end := strings.IndexAny(name, " \t/]:,\""); end >= 0 {
			name = name[:end]
		}
		// grep puts a file's name first, and a rotated file is no replica.
		if !strings.Contains(name, ".log") {
			return name
		}
	}
	before, last := cutLastWord(prefix)
	if before == "" && isHostName(last) { // oc adm node-logs
		return last
	}
	if stamp, host := cutLastWord(before); stamp != "" && strings.HasSuffix(last, ":") && isHostName(host) { // syslog
		return host
	}
	return ""
}

func cutLastWord(text string) (before, word string) {
	text = strings.TrimSpace(text)
	space := strings.LastIndexAny(text, " \t")
	return text[:max(0, space)], text[space+1:]
}

// notHosts are words that start a line of a log, and could pass for a host.
var notHosts = []string{"audit", "debug", "info", "notice", "warn", "warning", "error", "stdout", "stderr"}

func isHostName(word string) bool {
	if word == "" || slices.Contains(notHosts, word) {
		return false
	}
	hasLetter := false
	for _, b := range []byte(word) {
		isLetter := 'a' <= b && b <= 'z'
		if !isLetter && b != '-' && b != '.' && (b < '0' || b > '9') {
			return false
		}
		hasLetter = hasLetter || isLetter
	}
	if hasLetter {
		return true
	}
	_, err := netip.ParseAddr(word)
	return err == nil
}

// ReplicaInPath returns the replica that a file's folder names, as in CloudWatch's export to S3.
func ReplicaInPath(path string) Replica {
	if whole, err := filepath.Abs(path); err == nil {
		path = whole
	}
	if folder := filepath.Base(filepath.Dir(path)); strings.HasPrefix(folder, eksStreamPrefix) {
		return Replica{Name: folder, Field: "the folder"}
	}
	return Replica{}
}
