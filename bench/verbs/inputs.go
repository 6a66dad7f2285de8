package main

import (
	"bufio"
	"compress/gzip"
	"embed"
	"errors"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"text/template"
	"time"
)

// The inputs differ on purpose from the benchmarks', which the code was tuned to.
//
//go:embed inputs
var inputs embed.FS

// writeInputs fills dir with every input, plain and gzipped, at scale times its small size.
func writeInputs(dir string, scale int) error {
	templates, err := template.New("").Funcs(template.FuncMap{
		"scaled": func(n int) int { return n * scale },
		"events": events,
	}).ParseFS(inputs, "inputs/*")
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for _, t := range templates.Templates() {
		if err := writeInput(filepath.Join(dir, strings.TrimSuffix(t.Name(), ".tmpl")), t); err != nil {
			return err
		}
	}
	return nil
}

func writeInput(path string, t *template.Template) error {
	plain, err := os.Create(path)
	if err != nil {
		return err
	}
	defer plain.Close()
	packed, err := os.Create(path + ".gz")
	if err != nil {
		return err
	}
	defer packed.Close()
	packer := gzip.NewWriter(packed)
	both := bufio.NewWriter(io.MultiWriter(plain, packer))
	return errors.Join(t.Execute(both, nil), both.Flush(), packer.Close())
}

type event struct {
	Number, Namespace, User, Object int
	Time                            string
}

// events yields a thousand events a second, some twenty about each object.
func events(count int) iter.Seq[event] {
	return func(yield func(event) bool) {
		random, at := rand.New(rand.NewPCG(1, 1)), time.Date(2026, 3, 14, 9, 0, 0, 0, time.UTC)
		for number := range count {
			at = at.Add(time.Duration(random.ExpFloat64() * float64(time.Millisecond)))
			object := random.IntN(count / 20)
			if !yield(event{number, object % 90, object % 700, object, at.Format("2006-01-02T15:04:05.000000Z")}) {
				return
			}
		}
	}
}
