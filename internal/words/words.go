// Package words writes values for people to read.
package words

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Printable spells out control characters, so that a user's text cannot move
// a terminal's cursor or start a line of its own.
func Printable(text string) string {
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) || r == utf8.RuneError }
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if hidden(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// PrintableLines is Printable for text whose line breaks are meant.
func PrintableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n")
}

// Count writes "1 event" or "12,000 events".
func Count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

// Share writes part/whole as a percentage that never rounds to none or all.
func Share(part, whole int64) string {
	percent := 100 * float64(part) / float64(whole)
	switch {
	case part == 0 || whole == 0:
		return "0%"
	case percent < 0.01:
		return "<0.01%"
	case part < whole && percent > 99.9:
		return ">99.9%"
	case percent < 1:
		return Decimal(percent, 2) + "%"
	}
	return Decimal(percent, 1) + "%"
}

// Decimal rounds to at most the given places, and groups thousands.
func Decimal(value float64, places int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'f', places, 64), 64)
	return humanize.Commaf(rounded)
}

// Clock writes a time for people: "1m4.25s", "2h", "6d3h".
func Clock(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= day && d.Round(time.Second)%day == 0:
		return strconv.Itoa(int(d.Round(time.Second)/day)) + "d"
	case d >= day:
		return strconv.Itoa(int(d/day)) + "d" + Clock((d % day).Round(time.Second))
	case d >= time.Second:
		d = d.Round(10 * time.Millisecond)
	case d >= time.Millisecond:
		d = d.Round(100 * time.Microsecond)
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
