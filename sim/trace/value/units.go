package value

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/sim/trace/record"
)

// InUnit is Seconds for numbers in a unit, as time.ParseDuration spells it. A value may also have a unit of its own.
func (m *DecimalMarks) InUnit(name, text, unit string, line int) (d time.Duration, isNumber bool, bad *record.Error) {
	if unit == "" || unit == "s" || strings.ContainsAny(text, ":smh") {
		return m.Seconds(name, text, line)
	}
	number := text
	if digits := leadingDigits(text); digits < len(text) {
		if text[digits] == '.' {
			m.point = cmp.Or(m.point, line)
		}
		number = m.withPoint(text, line)
		value, finite := parseFinite(number)
		if !finite {
			return 0, false, nil
		}
		if strings.ContainsAny(number, "eE") {
			number = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	d, err := time.ParseDuration(number + unit)
	if err != nil || d.Abs() > lastSecond*time.Second {
		return 0, text != "", record.Errorf("bad-number", "the %s %s is too large for the unit %s",
			name, record.Excerpt(text), unit).WithFix("give the column's unit: s, ms, us or ns")
	}
	return d, true, nil
}

func leadingDigits(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// epochUnits are known by the digits of a time between 2001 and 2200. As seconds, such a time would be past
// the year 30,000.
var epochUnits = map[int]struct{ unit, name string }{
	13: {"ms", "milliseconds"}, 16: {"us", "microseconds"}, 19: {"ns", "nanoseconds"},
}

// Time reads an event's time as a number. With no unit it is in seconds, unless it is too large for that.
func (m *DecimalMarks) Time(text, unit string, line int) (at time.Duration, isNumber bool, bad *record.Error) {
	if digits := leadingDigits(text); unit == "" && digits >= 13 {
		epoch := epochUnits[digits]
		unit, m.epochUnit = epoch.unit, epoch.name
	}
	return m.InUnit("time", text, unit, line)
}

// EpochUnit names the unit of the times that were too large for seconds, or is "" if none were.
func (m DecimalMarks) EpochUnit() string { return m.epochUnit }
