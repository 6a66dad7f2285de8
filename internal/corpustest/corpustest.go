// Package corpustest finds the public test files, which are kept outside the project.
package corpustest

import (
	"os"
	"testing"
)

// Dir returns the folder that RATELAB_CORPUS names, and skips the test if it is not set.
func Dir(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("RATELAB_CORPUS")
	if dir == "" {
		t.Skip("RATELAB_CORPUS is not set")
	}
	return dir
}
