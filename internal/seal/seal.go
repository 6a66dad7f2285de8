// Package seal marks the YAML that ratelab writes, so that it never replaces a file that someone has edited.
package seal

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

const opening = "# Written by ratelab plan, which replaces it only while it is unedited"

// Add gives YAML a first line that stops being true once the rest is edited.
func Add(body string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(body, "\r\n", "\n")))
	return fmt.Sprintf("%s (%x).%s%s", opening, sum[:4], NewlineOf(body), body)
}

// Intact reports whether a file is as Add left it, its encoding and line endings aside.
func Intact(data []byte) bool {
	text := strings.ReplaceAll(yamlnode.UTF8(data), "\r\n", "\n")
	return text == Add(Remove(text))
}

// Remove returns the text without its seal, if it has one.
func Remove(text string) string {
	if first, rest, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, opening) {
		return rest
	}
	return text
}

// NewlineOf returns the ending of a text's first line.
func NewlineOf(text string) string {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}
