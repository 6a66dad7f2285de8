package installer

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

const sealOpening = "# Written by ratelab plan, which replaces it only while it is unedited"

// Seal gives YAML a first line that stops being true once the rest is edited.
func Seal(body string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(body, "\r\n", "\n")))
	return fmt.Sprintf("%s (%x).%s%s", sealOpening, sum[:4], newlineOf(body), body)
}

// Sealed reports whether a file is as Seal left it, its encoding and line endings aside.
func Sealed(data []byte) bool {
	text := strings.ReplaceAll(yamlnode.UTF8(data), "\r\n", "\n")
	return text == Seal(unsealed(text))
}

func unsealed(text string) string {
	if first, rest, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, sealOpening) {
		return rest
	}
	return text
}

// newlineOf returns the ending of a text's first line.
func newlineOf(text string) string {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// encodingOf goes by the byte order mark, as the server's parser does.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	}
	return encoding.Nop
}
