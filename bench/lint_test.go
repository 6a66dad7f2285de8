package bench

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/sim/lint"
)

// emitted returns a config of three limits, different for each n.
func emitted(b *testing.B, form string, n int) string {
	data, err := installer.Target{Form: installer.Form(form)}.Write(eventlimit.Policy{
		{Type: eventlimit.Server, QPS: int32(1 + n), Burst: 20000},
		{Type: eventlimit.Namespace, QPS: 50, Burst: 100},
		{Type: eventlimit.User, QPS: 10, Burst: 50},
	})
	if err != nil {
		b.Fatal(err)
	}
	return string(data)
}

func benchmarkLint(b *testing.B, contents ...string) {
	options, dir := lint.Options{Stdout: io.Discard}, b.TempDir()
	for i, content := range contents {
		file := filepath.Join(dir, fmt.Sprint(i, ".yaml"))
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			b.Fatal(err)
		}
		options.Files = append(options.Files, file)
	}
	b.ReportAllocs()
	for b.Loop() {
		if err := lint.Files(options); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkLintFiles lints 1,000 files, in each form by turns, and renders the verdicts.
func BenchmarkLintFiles(b *testing.B) {
	contents := make([]string, 1000)
	for i := range contents {
		contents[i] = emitted(b, installer.Forms[i%len(installer.Forms)], i)
	}
	benchmarkLint(b, contents...)
}

// BenchmarkLintManifest finds one set of limits at the end of a long manifest.
func BenchmarkLintManifest(b *testing.B) {
	const other = "kind: Deployment\nmetadata: {name: web}\nspec:\n  containers:\n" +
		"  - name: web\n    args: [--listen=:8080, --log-format=json]\n---\n"
	for _, documents := range []int{1000, 10000} {
		b.Run(fmt.Sprint(documents, "-documents"), func(b *testing.B) {
			benchmarkLint(b, strings.Repeat(other, documents)+emitted(b, "talos", 0))
		})
	}
}
