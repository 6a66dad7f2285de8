// Package limitador holds ratelab's Kuadrant model against the limitador and cel crates, which the Rust program in
// this folder drives.
package limitador

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// object is JSON or YAML on its way out.
type object = map[string]any

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var build = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	target := filepath.Join(cache, "ratelab", "limitador")
	cargo := exec.Command("cargo", "build", "--quiet", "--locked", "-j1", "--target-dir", target)
	cargo.Stderr = os.Stderr
	return filepath.Join(target, "debug", "harness"), cargo.Run()
})

// ask puts questions of one kind to the harness, and returns its answers.
func ask[Answer any](t *testing.T, kind string, questions []object) []Answer {
	t.Helper()
	if _, err := exec.LookPath("cargo"); err != nil {
		t.Skip("cargo is not installed, so the model is not compared with Limitador and the gateway's CEL")
	}
	// go test caches a result until a file that the test opened changes.
	sources, err := filepath.Glob("src/*.rs")
	must(t, err)
	for _, source := range append(sources, "Cargo.toml", "Cargo.lock") {
		_, err := os.ReadFile(source)
		must(t, err)
	}
	program, err := build()
	must(t, err)

	var in, out, log bytes.Buffer
	for _, question := range questions {
		must(t, json.NewEncoder(&in).Encode(object{kind: question}))
	}
	harness := exec.CommandContext(t.Context(), program)
	harness.Stdin, harness.Stdout, harness.Stderr = &in, &out, &log
	if err := harness.Run(); err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	answers := make([]Answer, len(questions))
	decoder := json.NewDecoder(&out)
	for i := range answers {
		must(t, decoder.Decode(&answers[i]))
	}
	return answers
}

// gatewayPolicy returns a Gateway's policy of either kind.
func gatewayPolicy(t *testing.T, kind string, limits object) kuadrant.Document {
	versions := map[string]string{policy.RequestKind: "kuadrant.io/v1", policy.TokenKind: "kuadrant.io/v1alpha1"}
	target := object{"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "g"}
	var node yaml.Node
	must(t, node.Encode(object{
		"apiVersion": versions[kind], "kind": kind, "metadata": object{"name": "p"},
		"spec": object{"targetRef": target, "limits": limits},
	}))
	return kuadrant.Document{File: "policy.yaml", Node: &node}
}

// sendersOf makes a sender from each set of attributes.
func sendersOf(attributes ...map[string]string) *limiter.Senders {
	senders := &limiter.Senders{Count: len(attributes), Columns: map[string]limiter.Column{}}
	for sender, set := range attributes {
		for name, value := range set {
			column := senders.Columns[name]
			if column.IDs == nil {
				column.IDs = slices.Repeat([]int32{limiter.Unset}, senders.Count)
			}
			column.IDs[sender], column.Values = int32(len(column.Values)), append(column.Values, value)
			senders.Columns[name] = column
		}
	}
	return senders
}
