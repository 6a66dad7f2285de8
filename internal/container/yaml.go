package container

import (
	"strings"

	"github.com/ratelab/ratelab/internal/lazyregexp"
)

var (
	// A key, a list item, a marker, the start of JSON, or a template's directive.
	yamlLine = lazyregexp.New(`^(?:(?:[\w./<$-][\w./<${}+-]*|"[^"]*"|'[^']*') *:(?:[\s\x{A0}]|$)|` +
		`-(?:\s+[^\s\x60*]|\s*$)|---|\.\.\.|%YAML|` +
		`\{\s*(?:["'{}%#/]|\w+ *:|$)|\[\s*(?:["{\[\]]|$)|[\]}]|<%)`)
	sentence = lazyregexp.New(`^(?:- )?[A-Z][a-z]+:? \w+ \w`)
)

// LooksLikeYAML tells YAML or JSON, even with an error in it, from prose and from other languages.
// Its first line must look the part, and so must most of the lines that are indented no further.
func LooksLikeYAML(source string) bool {
	const enough = 200
	if strings.HasPrefix(source, "#!/") {
		return false
	}
	margin, seen, fitting := 0, 0, 0
	for line := range strings.Lines(source) {
		line = strings.ReplaceAll(line, "\x00", "") // UTF-16 that has lost its byte order mark
		content := strings.TrimLeft(line, " \t\u00a0")
		indent := len(line) - len(content)
		if isBlankOrComment(content) || seen > 0 && indent > margin {
			continue
		}
		fits := yamlLine().MatchString(content) && !sentence().MatchString(content)
		if seen == 0 && !fits {
			return false
		}
		margin, seen = indent, seen+1
		if fits {
			fitting++
		}
		if seen == enough {
			break
		}
	}
	return 2*fitting >= seen
}
