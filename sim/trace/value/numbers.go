package value

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ratelab/ratelab/sim/trace/record"
)

// DecimalMarks holds the first lines on which a file's seconds use each mark, or 0.
type DecimalMarks struct {
	point     int
	comma     int // as in 0,25
	ambiguous int // as in 1,250, which may be thousands

	epochUnit string // of times that were too large for seconds
}

// Join adds the marks of the next part of the file.
func (m *DecimalMarks) Join(next DecimalMarks) {
	m.epochUnit = cmp.Or(m.epochUnit, next.epochUnit)
	m.point = cmp.Or(m.point, next.point)
	m.comma = cmp.Or(m.comma, next.comma)
	m.ambiguous = cmp.Or(m.ambiguous, next.ambiguous)
}

// Check refuses a file in which a mark might separate thousands.
func (m DecimalMarks) Check(commaIsDecimal bool) *record.Error {
	const fix = "save numbers without thousands separators, and with one kind of decimal mark"
	switch comma := cmp.Or(m.ambiguous, m.comma); {
	case m.point > 0 && comma > 0:
		return record.Errorf("ambiguous-number", "a number here has a comma and one on line %d has a point, "+
			"so either mark may be a thousands separator", m.point).
			AtLine(comma).WithFix(fix)
	case m.ambiguous > 0 && m.comma == 0 && !commaIsDecimal:
		return record.Errorf("ambiguous-number",
			"the comma in a number here may be a decimal mark or a thousands separator").AtLine(m.ambiguous).
			WithFix(fix)
	}
	return nil
}

// thousands matches digits in groups of three, and then any decimals.
var thousands = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([1-9]\d{0,2}(?:([,.' \x{a0}\x{202f}’])\d{3})+)(?:([.,])(\d*))?$`)
})

// ungrouped returns a number without its thousands separators, if it has some.
// It is ambiguous when the only one could as well be a decimal mark.
func ungrouped(text string) (plain string, grouped, ambiguous bool) {
	found := thousands().FindStringSubmatch(text)
	if found == nil {
		return "", false, false
	}
	whole, separator, mark, decimals := found[1], found[2], found[3], found[4]
	if mark == "" && len(whole) > 7 && !strings.Contains(whole[:len(whole)-4], separator) { // as in 1,234.567
		whole, mark, decimals = whole[:len(whole)-4], separator, whole[len(whole)-3:]
	}
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, whole)
	return digits + "." + decimals, true, mark == "" && len(digits) <= 6 && (separator == "," || separator == ".")
}

// Seconds reads a number of seconds in any usual spelling. It returns false for what is no number.
func (m *DecimalMarks) Seconds(name, text string, line int) (d time.Duration, isNumber bool, err *record.Error) {
	if d, plain := PlainSeconds(text); plain {
		if m.point == 0 && strings.IndexByte(text, '.') >= 0 {
			m.point = line
		}
		return d, true, nil
	}
	if strings.IndexByte(text, ':') >= 0 {
		return 0, false, nil
	}
	if d, err := time.ParseDuration(text); err == nil {
		return d, true, nil
	}
	number := m.withPoint(text, line)
	if d, plain := PlainSeconds(number); plain {
		return d, true, nil
	}
	value, finite := parseFinite(number)
	if !finite {
		return 0, false, nil
	}
	d, inRange := PlainSeconds(strconv.FormatFloat(math.Abs(value), 'f', -1, 64))
	if !inRange {
		return 0, true, record.Errorf("milliseconds",
			"the %s %s is too large for seconds: it looks like milliseconds, or a smaller unit", name,
			record.Excerpt(text)).
			WithFix("write all its digits, and give its unit, as in --column %s=COLUMN:ms", name)
	}
	if value < 0 {
		d = -d
	}
	return d, true, nil
}

// withPoint returns a number without thousands separators, and with a point for its decimal mark.
func (m *DecimalMarks) withPoint(text string, line int) string {
	plain, grouped, ambiguous := ungrouped(text)
	switch {
	case grouped && !ambiguous:
		return plain
	case !strings.Contains(text, ","):
		return text
	case ambiguous:
		m.ambiguous = cmp.Or(m.ambiguous, line)
	default:
		m.comma = cmp.Or(m.comma, line)
	}
	return strings.Replace(text, ",", ".", 1)
}

func parseFinite(text string) (value float64, finite bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

// ParseCount reads a whole number that is not negative.
func ParseCount(name, text string, commaIsDecimal bool) (int32, *record.Error) {
	if n, err := strconv.ParseUint(text, 10, 31); err == nil {
		return int32(n), nil
	}
	number, grouped, ambiguous := ungrouped(text)
	// A count has no fraction, so only x.000 is ambiguous, and x,000 where commas are decimal marks.
	if ambiguous && (strings.HasSuffix(text, ".000") || strings.HasSuffix(text, ",000") && commaIsDecimal) {
		return 0, record.Errorf("ambiguous-number",
			"the mark in the %s %s may be a decimal mark or a thousands separator", name, record.Excerpt(text)).
			WithFix("save whole numbers with digits alone")
	}
	if !grouped || ambiguous && strings.Contains(text, ".") != commaIsDecimal {
		number = strings.Replace(text, ",", ".", 1)
	}
	value, finite := parseFinite(number)
	if !finite || value < 0 || value > math.MaxInt32 || value != math.Trunc(value) {
		return 0, record.Errorf("bad-number",
			"the %s %s is not a whole number from 0 to %d", name, record.Excerpt(text), math.MaxInt32).
			WithFix("write it with digits alone, or leave it empty if it is not known")
	}
	return int32(value), nil
}
