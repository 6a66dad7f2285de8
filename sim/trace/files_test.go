package trace

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestQualityChecks(t *testing.T) {
	quiet := steady("a", 0, 5)
	for second := 10; second < 600; second += 10 {
		quiet += logged{at: time.Duration(second) * time.Second, verb: "get"}.String()
	}
	for name, c := range map[string]struct {
		a, b      string
		perServer bool
		events    int
		findings  []string
	}{
		"rotated":              {steady("a", 5, 10), gzipped(t, steady("a", 0, 5)), false, 100, nil},
		"copies that overlap":  {steady("a", 0, 8), steady("a", 2, 10), false, 100, nil},
		"two servers":          {steady("a", 0, 5), steady("b", 0, 5), true, 100, nil},
		"two servers merged":   {steady("a", 0, 5), steady("b", 0, 5), false, 100, []string{"files-overlap"}},
		"rotated as replicas":  {steady("a", 0, 5), steady("a", 5, 10), true, 100, []string{"replicas-apart"}},
		"a copy as a replica":  {steady("a", 0, 5), steady("a", 0, 5), true, 50, []string{"replica-empty"}},
		"a missing file":       {steady("a", 0, 5), steady("a", 10, 15), false, 100, []string{"gap"}},
		"a hole":               {steady("a", 0, 5) + steady("a", 600, 605), "", false, 100, []string{"gap"}},
		"a hole in a long log": {steady("a", 0, 700) + steady("a", 765, 770), "", false, 7050, []string{"gap"}},
		"a quiet stretch":      {quiet + steady("a", 600, 605), "", false, 100, nil},
		"a step back":          {steady("a", 0, 5) + steady("b", 2, 7), "", false, 100, []string{"clock-stepped-back"}},
		"damage within": {steady("a", 0, 5) + "{\"kind\n" + steady("a", 5, 10), "", false, 100,
			[]string{"unreadable-lines"}},
		"lost completions": {logged{stage: stageReceived}.String() + steady("a", 0, 2), "", false, 20,
			[]string{"unfinished-writes"}},
		"shards":              {"time,planned\n0,0\n2,2\n", "time,planned\n1,1\n3,3\n", false, 4, nil},
		"one file lacks user": {"time,user\n0,a\n", "time\n1\n", false, 2, []string{"files-differ"}},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"a": c.a, "b": c.b})
			traffic := mustReadFiles(t, Options{PerServer: c.perServer}, "a", "b")
			if got := len(describe(traffic)); got != c.events {
				t.Errorf("%d events, want %d", got, c.events)
			}
			wantFindings(t, traffic, c.findings...)
		})
	}
}

func TestFoldersAreReplicas(t *testing.T) {
	inFolder(t, map[string]string{
		"cp1/audit.log": logOf(logged{at: 2 * time.Second, verb: "patch"}), "cp1/old/audit-1.log.gz": gzipped(t,
			logOf(logged{id: "x"})),
		"cp1/README": "Copied on Monday.\n", "cp1/.hidden/x.csv": "time\n1\n",
		"cp2/audit.log": logOf(logged{at: time.Second, more: `,"requestObject":{"source":{"host":"n"}}`},
			logged{at: 3 * time.Second, verb: "get"}),
	})
	traffic := mustReadFiles(t, Options{PerServer: true, Reads: func(a string) bool { return a == "source.host" }},
		"cp2", "cp1")
	wantEvents(t, traffic, "0s @1 admitted", "1s @0 source.host=n admitted", "2s @1 source.host=n admitted")
	wantFindings(t, traffic, "file-skipped")
	wantNote(t, traffic, "Replica 1 is "+filepath.Join("cp1", "audit.log"))
	wantNote(t, traffic, "2 writes from 2026-03-14 12:00:00 to 12:00:02 UTC")

	files, err := Files([]string{"cp2", "-", "cp2/audit.log"})
	if !slices.Equal(files, []string{filepath.Join("cp2", "audit.log")}) {
		t.Errorf("the files are %v (%v)", files, err)
	}
}

func TestReadStopsWhileInputIsBlocked(t *testing.T) {
	in, out := io.Pipe()
	defer out.Close()
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Read(ctx, []string{"-"}, Options{Stdin: in, Progress: func(int64, int64) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestHashesAreOfTheBytesThatWereRead(t *testing.T) {
	texts := map[string]string{"logs/a.gz": gzipped(t, steady("a", 0, 200)), "logs/notes": "no trace\n",
		"-": steady("b", 0, 1)}
	inFolder(t, texts)
	var hashed []string
	check := func(path string, sum []byte) {
		hashed = append(hashed, path)
		if [sha256.Size]byte(sum) != sha256.Sum256([]byte(texts[filepath.ToSlash(path)])) {
			t.Errorf("%s has the wrong hash", path)
		}
	}
	mustReadFiles(t, Options{Stdin: strings.NewReader(texts["-"]), Hashed: check}, "logs", "-")
	if !slices.Equal(hashed, []string{filepath.Join("logs", "a.gz"), "-"}) {
		t.Errorf("hashed %v", hashed)
	}
}

func TestArchivesAreRefused(t *testing.T) {
	log := steady("a", 0, 1)
	var tarred, zipped bytes.Buffer
	logs := fstest.MapFS{"audit.log": {Data: []byte(log)}}
	tarWriter, zipWriter := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	if err := errors.Join(tarWriter.AddFS(logs), tarWriter.Close(), zipWriter.AddFS(logs),
		zipWriter.Close()); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{
		{"tar", tarred.String()}, {"tar", gzipped(t, tarred.String())}, {"zip", zipped.String()},
		{"gzip", gzipped(t, gzipped(t, log))}, {"xz", "\xfd7zXZ\x00" + log}, {"zstd", "\x28\xb5\x2f\xfd" + log},
		{"bzip2", "BZh91AY&SY" + log},
	} {
		inFolder(t, map[string]string{"logs/packed": c[1], "logs/audit.log": log})
		for _, arg := range []string{"logs/packed", "logs"} {
			_, err := Read(t.Context(), []string{arg}, Options{})
			wantError(t, err, "packed with "+c[0], "unpack it")
		}
	}
}

func TestLinksInAFolderAreFollowedOnce(t *testing.T) {
	inFolder(t, map[string]string{"logs/a.csv": "time\n0\n", "older/b.csv": "time\n1\n"})
	err := errors.Join(os.Symlink("../older", "logs/older"), os.Symlink("../logs", "older/loop"),
		os.Link("logs/a.csv", "logs/same.csv"))
	if err != nil {
		t.Skip(err)
	}
	wantEvents(t, mustReadFiles(t, Options{}, "logs"), "0s", "1s")
}
