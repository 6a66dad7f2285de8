package main

import (
	"fmt"
	"strings"

	"github.com/ratelab/ratelab/scenarios"
)

// galleryPage is written whole, so a new built-in scenario cannot be left out of it.
const galleryPage = "docs/gallery.md"

const galleryIntroduction = `# Gallery

<!-- go run ./docs/refresh writes this whole page from the built-in scenarios. -->

Each built-in scenario asks one question. ` + "`ratelab scenarios NAME`" + ` prints its file, with the source of its figures, to copy and change.

`

// gallery draws every built-in scenario, and returns the page that shows them.
func gallery(run runner) ([]byte, error) {
	var contents, entries strings.Builder
	for _, name := range scenarios.Names() {
		picture := "gallery-" + name + ".svg"
		report, err := run("ratelab run "+name+" -o markdown --plot "+picture, false)
		if err != nil {
			return nil, err
		}
		title, answer, _ := strings.Cut(report, "\n")
		answer, _, _ = strings.Cut(answer, "### ") // the tables would bury the pictures
		answer = strings.TrimSpace(answer)
		_, question, titled := strings.Cut(title, ": ")
		if !titled || answer == "" {
			return nil, fmt.Errorf("found no question and answer in the report on %s:\n%s", name, report)
		}
		fmt.Fprintf(&contents, "| [%s](#%[1]s) | %s |\n", name, question)
		fmt.Fprintf(&entries, "\n## %s\n\n%s\n\n```sh\nratelab run %[1]s --plot %[1]s.svg\n```\n\n"+
			"![The plot of %[1]s](img/%[3]s)\n\n%s\n",
			name, question, picture, answer)
	}
	return []byte(galleryIntroduction + "| scenario | question |\n|---|---|\n" + contents.String() + entries.String()),
		nil
}
