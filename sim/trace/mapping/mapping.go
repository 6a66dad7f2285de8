// Package mapping parses the right side of --column NAME=..., which says where a log has one of ratelab's values.
package mapping

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Quantity is the kind of value that a name has, which decides what may be written for it.
type Quantity uint8

// The quantities.
const (
	Text     Quantity = iota // COLUMN
	Count                    // A+B
	Time                     // COLUMN:UNIT
	Duration                 // A+B:UNIT
	Status                   // COLUMN:429,503
)

// constantMark heads a value that every row has.
const constantMark = "const:"

// A Mapping is where a value comes from.
type Mapping struct {
	// Text is as it was written. A column that has exactly this name is used as it is.
	Text  string
	Terms []string // the columns to add up; none for a constant

	Constant  string
	Unit      string // as time.ParseDuration spells it, or "" if none was given
	Rejecting []int  // the status codes that are rejections, if they were given
}

// Parse cannot fail: what it does not understand is taken for the name of a column.
func Parse(text string, quantity Quantity) Mapping {
	m := Mapping{Text: text}
	if constant, isConstant := strings.CutPrefix(text, constantMark); isConstant {
		m.Constant = constant
		return m
	}
	if colon := strings.LastIndexByte(text, ':'); colon > 0 {
		switch suffix := strings.TrimSpace(text[colon+1:]); quantity {
		case Time, Duration:
			m.Unit = units[strings.ToLower(suffix)]
		case Status:
			m.Rejecting = statusCodes(suffix)
		}
		if m.Unit != "" || m.Rejecting != nil {
			text = text[:colon]
		}
	}
	m.Terms = []string{text}
	if quantity == Count || quantity == Duration {
		m.Terms = strings.Split(text, "+")
	}
	for i, term := range m.Terms {
		m.Terms[i] = strings.TrimSpace(term)
	}
	if slices.Contains(m.Terms, "") {
		return Mapping{Text: m.Text, Terms: []string{m.Text}}
	}
	return m
}

var units = map[string]string{
	"ns": "ns", "nanos": "ns", "nanoseconds": "ns",
	"us": "us", "µs": "us", "usec": "us", "micros": "us", "microseconds": "us",
	"ms": "ms", "msec": "ms", "millis": "ms", "milliseconds": "ms",
	"s": "s", "sec": "s", "secs": "s", "seconds": "s",
}

// lastWord matches the end of took_ms, "took (ms)" and tookMs.
var lastWord = regexp.MustCompile(`([A-Z]?[a-zµ]+|[A-Z]+)[)\] ]*$`)

// UnitInName returns the unit that a column's name ends in, or "".
func UnitInName(column string) string {
	if strings.Contains(strings.ToLower(column), "millis") {
		return "ms"
	}
	if found := lastWord.FindStringSubmatch(column); found != nil {
		return units[strings.ToLower(found[1])]
	}
	return ""
}

func statusCodes(list string) (codes []int) {
	for text := range strings.SplitSeq(list, ",") {
		code, isStatus := StatusCode(strings.TrimSpace(text))
		if !isStatus {
			return nil
		}
		codes = append(codes, code)
	}
	return codes
}

// StatusCode reads an HTTP status. Envoy logs 0 if no response began.
func StatusCode(text string) (code int, isStatus bool) {
	code, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
	return code, err == nil && (code == 0 || 100 <= code && code <= 599)
}
