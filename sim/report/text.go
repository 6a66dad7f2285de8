package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/ratelab/ratelab/internal/words"
)

// The widths, in columns of a terminal, at which prose wraps and cells are cut.
const (
	proseWidth = 100
	cellWidth  = 56
)

// writeText renders a document for a terminal.
func writeText(w io.Writer, doc Document) error {
	var blocks []string
	if head := paragraphs(slices.Concat([]string{doc.Title}, doc.Alerts, doc.Answer), "", ""); head != "" {
		blocks = append(blocks, head)
	}
	for _, s := range doc.Sections {
		if s.Detail {
			continue
		}
		block := paragraphs(append([]string{s.Heading}, s.Lines...), "", "")
		if s.Table != nil {
			block += textTable(s.Table)
		}
		block += paragraphs(s.Bullets, "- ", "  ")
		if s.Code != "" {
			block += words.PrintableLines(strings.TrimRight(s.Code, "\n")) + "\n"
		}
		blocks = append(blocks, block)
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// paragraphs wraps between words only, so that paths and flags can be copied.
func paragraphs(texts []string, first, rest string) string {
	var b strings.Builder
	for _, paragraph := range texts {
		column := 0
		for word := range strings.FieldsSeq(words.Printable(paragraph)) {
			gap, width := " ", text.StringWidthWithoutEscSequences(word)
			if column == 0 {
				gap = first
			} else if column+1+width > proseWidth {
				b.WriteString("\n")
				gap, column = rest, 0
			}
			b.WriteString(gap + word)
			column += len(gap) + width
		}
		if column > 0 {
			b.WriteString("\n")
		}
	}
	return b.String()
}

func textTable(t *Table) string {
	rows := t.Rows
	if t.Screen > 0 && len(rows) > t.Screen+1 {
		rows = rows[:t.Screen]
	}
	writer := tableWriter(t, rows, func(cell string) string {
		cell = words.Printable(cell)
		if t.Uncut {
			return cell
		}
		return ShortenTo(cell, cellWidth)
	})
	style := table.StyleDefault
	style.Options = table.OptionsNoBordersAndSeparators
	style.Box.PaddingLeft, style.Box.PaddingRight = "", "  "
	style.Format.Header = text.FormatDefault
	writer.SetStyle(style)
	writer.SuppressTrailingSpaces()
	rendered := writer.Render() + "\n"
	if more := len(t.Rows) - len(rows); more > 0 {
		rendered += fmt.Sprintf("(%d more: -o json, csv and markdown have them all)\n", more)
	}
	return rendered
}

// tableWriter right-aligns the columns that hold numbers.
func tableWriter(t *Table, rows [][]Cell, escape func(string) string) table.Writer {
	writer := table.NewWriter()
	header := make(table.Row, len(t.Columns))
	columns := make([]table.ColumnConfig, len(t.Columns))
	for i, name := range t.Columns {
		header[i], columns[i] = escape(name), table.ColumnConfig{Number: i + 1, Align: text.AlignLeft}
	}
	writer.AppendHeader(header)
	for _, cells := range rows {
		row := make(table.Row, len(cells))
		for i, cell := range cells {
			row[i] = escape(cell.Text)
			if cell.Numeric {
				columns[i].Align, columns[i].AlignHeader = text.AlignRight, text.AlignRight
			}
		}
		writer.AppendRow(row)
	}
	writer.SetColumnConfigs(columns)
	return writer
}

// ShortenTo cuts from the middle, since long names differ at their ends.
func ShortenTo(name string, width int) string {
	if runes := []rune(name); len(runes) > width {
		return string(runes[:width/2-1]) + "…" + string(runes[len(runes)-width/2:])
	}
	return name
}

// Shorten cuts a name to what fits a cell of a table.
func Shorten(name string) string { return ShortenTo(name, cellWidth) }
