package sizing

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/seal"
)

func TestOnlyUneditedFilesAreReplaceable(t *testing.T) {
	file, emitted := filepath.Join(t.TempDir(), "cluster.yml"), seal.Add("limits:\n- qps: 50\n")
	first, body, _ := strings.Cut(emitted, "\n")
	for content, want := range map[string]bool{
		emitted: true,
		"":      true,
		strings.ReplaceAll(emitted, "\n", "\r\n"):         true,
		emitted + "nodes: [{address: a}]\n":               false,
		"nodes: [{address: a}]\n" + emitted:               false,
		strings.Replace(emitted, "qps: 50", "qps: 51", 1): false,
		body:         false,
		first + "\n": false,
	} {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := CheckReplaceable(file); (err == nil) != want {
			t.Errorf("got %v for\n%s", err, content)
		}
	}
	if err := CheckReplaceable(file + ".new"); err != nil {
		t.Error(err)
	}
}
