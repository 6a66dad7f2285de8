package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// JSONVersion is the "version" of every verb's JSON.
const JSONVersion = 1

// An Output is one result in all its forms.
type Output struct {
	Document Document
	CSV      *Table // one flat table, with column names for programs
	JSON     func(io.Writer) error
}

// AsJSON makes an Output.JSON.
func AsJSON[T any](value T) func(io.Writer) error {
	return func(w io.Writer) error {
		// Unlike encoding/json, this package writes as it encodes, which matters for
		// a large sweep, and can put a map's keys among a struct's fields.
		return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent("  ")), value, jsonv1.DefaultOptionsV1())
	}
}

// Write renders the output.
func (o Output) Write(w io.Writer, format Format) error {
	switch format {
	case "json":
		return o.JSON(w)
	case "csv":
		return writeCSV(w, o.CSV)
	case "markdown":
		return writeMarkdown(w, o.Document)
	default:
		return writeText(w, o.Document)
	}
}

func writeCSV(w io.Writer, table *Table) error {
	records := make([][]string, 1, len(table.Rows)+1)
	for _, name := range table.Columns {
		records[0] = append(records[0], value.EscapeCell(words.Printable(name)))
	}
	for _, row := range table.Rows {
		record := make([]string, len(row))
		for i, cell := range row {
			record[i] = cell.Plain()
			if !cell.Numeric && cell.Text != "" {
				record[i] = value.EscapeCell(words.Printable(cell.Text)) // it may go to a terminal
			}
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

// Format is the value of --output. The zero Format is the table.
type Format string

// Formats lists them.
var Formats = []string{"table", "json", "csv", "markdown"}

// Set implements pflag.Value.
func (f *Format) Set(name string) error {
	name = strings.ToLower(name)
	if !slices.Contains(Formats, name) {
		return fmt.Errorf("use one of %s", strings.Join(Formats, ", "))
	}
	*f = Format(name)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }
