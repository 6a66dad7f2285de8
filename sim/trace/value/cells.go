// Package value reads the values in a trace, in the spellings that people and their tools use.
package value

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// escapeMark makes a spreadsheet show a cell as text. Reading takes what
// follows it exactly, so alone it is an empty value and not an unset one.
const escapeMark = "'"

// needsEscape reports whether a spreadsheet would run the value, or FromCell would change it.
func needsEscape(text string) bool {
	text = strings.TrimLeft(text, escapeMark)
	return text == "" || strings.ContainsRune("=+-@", rune(text[0])) || Tidy(text) != text
}

// EscapeCell keeps a spreadsheet from running a value as a formula. An empty value becomes the mark alone.
func EscapeCell(text string) string {
	if needsEscape(text) {
		return escapeMark + text
	}
	return text
}

// Tidy removes the differences that a person cannot see in a cell.
func Tidy(cell string) string {
	cell = strings.TrimSpace(cell)
	var all byte
	for i := range len(cell) {
		all |= cell[i]
	}
	if all < utf8.RuneSelf {
		return cell
	}
	return norm.NFC.String(cell)
}

// FromCell undoes AppendCell, once the CSV quotes are off.
func FromCell(cell string) (text string, set bool) {
	if rest, marked := strings.CutPrefix(cell, escapeMark); marked && needsEscape(rest) {
		return rest, true
	}
	text = Tidy(cell)
	return text, text != ""
}

// AppendCell writes a comma and a value. It quotes semicolons and tabs too,
// at which a spreadsheet might otherwise start a new cell, and so a formula.
func AppendCell(row []byte, text string) []byte {
	text = EscapeCell(text)
	if strings.ContainsAny(text, "\",;\t\r\n") {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(append(row, ','), text...)
}
