package buckets

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/ratelab/ratelab/internal/corpustest"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
)

var planned = eventlimit.Policy{
	{Type: eventlimit.Server, QPS: 2147483647, Burst: 1},
	{Type: eventlimit.Namespace, QPS: 50, Burst: 100, CacheSize: 9000},
	{Type: eventlimit.User, QPS: 5, Burst: 7},
	{Type: eventlimit.User, QPS: 1, Burst: 70},
}

// Every public admission file that loads must give a copy that loads, and that keeps its comments.
func TestCopiesOfPublicAdmissionFiles(t *testing.T) {
	corpus := corpustest.Dir(t)
	files, err := filepath.Glob(filepath.Join(corpus, "configs", "*", "admission.yaml"))
	must(t, err)
	wild, err := filepath.Glob(filepath.Join(corpus, "wild", "*"))
	must(t, err)
	copies := 0
	for _, file := range append(files, wild...) {
		c, err := config.LoadForPlan(file, "", nil)
		if err != nil {
			continue
		}
		target, err := installer.NewTarget("", []installer.File{{Name: file, Data: c.Contents[file]}})
		must(t, err)
		if target.Original() == "" {
			if slices.Contains(files, file) && bytes.Contains(c.Contents[file], []byte("AdmissionConfiguration")) {
				t.Errorf("%s is not taken for an admission file", file)
			}
			continue
		}
		copies++
		for _, limits := range []eventlimit.Policy{planned, planned[:3], planned[1:2]} {
			data, err := configText(target, limits)
			if err != nil {
				t.Errorf("%s: %v", file, err)
			}
			for _, comment := range regexp.MustCompile(`#[ -~]+`).FindAll(c.Contents[file], -1) {
				if !bytes.Contains(data, comment) {
					t.Errorf("%s: the copy lacks %q", file, comment)
				}
			}
		}
	}
	t.Logf("%d files were copied", copies)
	if copies == 0 {
		t.Error("the corpus has no admission file")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
