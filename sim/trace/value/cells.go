package trace

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// escapeMark makes a spreadsheet show a cell as text. Reading takes what
// follows it exactly, so alone it is an empty value and not an unset one.
const escapeMark = "'"

// needsEscape reports whether a spreadsheet would run the value, or cellValue would change it.
func needsEscape(value string) bool {
	value = strings.TrimLeft(value, escapeMark)
	return value == "" || strings.ContainsRune("=+-@", rune(value[0])) || tidy(value) != value
}

// EscapeCell keeps a spreadsheet from running a value as a formula. An empty value becomes the mark alone.
func EscapeCell(value string) string {
	if needsEscape(value) {
		return escapeMark + value
	}
	return value
}

// tidy removes the differences that a person cannot see in a cell.
func tidy(cell string) string {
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

// cellValue undoes appendCell, once the CSV quotes are off.
func cellValue(cell string) (value string, set bool) {
	if rest, marked := strings.CutPrefix(cell, escapeMark); marked && needsEscape(rest) {
		return rest, true
	}
	value = tidy(cell)
	return value, value != ""
}

// appendCell writes a comma and a value. It quotes semicolons and tabs too,
// at which a spreadsheet might otherwise start a new cell, and so a formula.
func appendCell(row []byte, value string) []byte {
	if value = EscapeCell(value); strings.ContainsAny(value, "\",;\t\r\n") {
		value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}
	return append(append(row, ','), value...)
}
