package report

import (
	"io"
	"strings"

	"github.com/ratelab/ratelab/internal/words"
)

// markdownEscaper keeps users' text from becoming markup, links or mentions in a pull request.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "~", `\~`, "$", `\$`, "#", `\#`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "&#64;", "://", "&#58;//",
)

func escapeMarkdown(text string) string { return markdownEscaper.Replace(words.Printable(text)) }

func writeMarkdown(w io.Writer, doc Document) error {
	var blocks []string
	add := func(prefix, suffix string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				blocks = append(blocks, prefix+escapeMarkdown(text)+suffix)
			}
		}
	}
	add("## ", "", doc.Title)
	leads := min(max(1, doc.Leads), len(doc.Answer))
	add("**", "**", doc.Alerts...)
	add("**", "**", doc.Answer[:leads]...)
	add("", "", doc.Answer[leads:]...)
	for _, s := range doc.Sections {
		if s.Detail {
			continue
		}
		add("### ", "", s.Heading)
		add("", "", s.Lines...)
		if s.Table != nil {
			blocks = append(blocks, tableWriter(s.Table, s.Table.Rows, escapeMarkdown).RenderMarkdown())
		}
		if before := len(blocks); len(s.Bullets) > 0 {
			add("- ", "", s.Bullets...)
			blocks = append(blocks[:before], strings.Join(blocks[before:], "\n"))
		}
		if s.Code != "" {
			fence := "```"
			for strings.Contains(s.Code, fence) {
				fence += "`"
			}
			blocks = append(blocks, fence+"\n"+words.PrintableLines(strings.TrimRight(s.Code, "\n"))+"\n"+fence)
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n\n")+"\n")
	return err
}
