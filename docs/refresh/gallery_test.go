package main

import (
	"strings"
	"testing"

	"github.com/ratelab/ratelab/scenarios"
)

// reporting stands in for `ratelab run NAME`, whose report is a title and then the body.
func reporting(body string) runner {
	return func(command string, _ bool) (string, error) {
		return "## " + strings.Fields(command)[2] + ": Why?\n\n" + body, nil
	}
}

func TestGalleryShowsEveryBuiltin(t *testing.T) {
	page, err := gallery(reporting("**Because.**\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range scenarios.Names() {
		for _, want := range []string{"## " + name + "\n\nWhy?\n", "(img/gallery-" + name + ".svg)\n\n**Because.**\n"} {
			if !strings.Contains(string(page), want) {
				t.Errorf("the gallery lacks %q", want)
			}
		}
	}
}

func TestGalleryNeedsAnAnswer(t *testing.T) {
	_, err := gallery(reporting("### Expectations\n"))
	wantError(t, err, "no question and answer")
}
