package value

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/swar"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// ParseTime reads a timestamp as traces spell them. It is in UTC unless it says otherwise.
func ParseTime(text string) (time.Time, error) {
	at, bad := new(TimeParser).Timestamp(strings.TrimSpace(text))
	if bad != nil {
		return time.Time{}, errors.New(bad.Message + "; " + bad.Fix)
	}
	return record.WallClock(at), nil
}

type layout struct {
	text      string
	swappable bool // the day and the month are numbers before the year
}

// A timestamp is a date, and then perhaps a time of day and a zone. Each has its own spellings.
var (
	timestampParts = regexp.MustCompile(`^(.*?\d)(?:( |T|, | @ |:)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: [AP]M)?)(.*))?$`)

	yearLastDates = []string{"2/1/2006", "1/2/2006", "2.1.2006", "2-1-2006", "1-2-2006"}
	otherDates    = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2-Jan-2006", "2/Jan/2006", "2 January 2006",
		"Mon, 2 Jan 2006", "Jan 2, 2006", "Jan 2 2006", "January 2, 2006",
	}
	timesOfDay = []string{"", "15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} // seconds may have a fraction
	zones      = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC", " GMT", " -0700 MST"}

	// wholeLayouts do not divide into those parts.
	wholeLayouts = []string{
		time.RFC3339, "20060102T150405Z0700", "20060102T150405", time.ANSIC, "Mon Jan _2 15:04:05 UTC 2006",
	}
)

// layoutOf returns the layout to try on a timestamp in upper case. It is empty if there is none.
func layoutOf(text string) layout {
	if whole := firstThatFits(wholeLayouts, text); whole != "" {
		return layout{text: whole}
	}
	parts := timestampParts.FindStringSubmatch(text)
	if parts == nil {
		return layout{}
	}
	date, joint, timeOfDay, zone := parts[1], parts[2], parts[3], parts[4]
	yearLast := firstThatFits(yearLastDates, date)
	return layout{
		text: cmp.Or(yearLast, firstThatFits(otherDates, date)) + joint +
			firstThatFits(timesOfDay, timeOfDay) + firstThatFits(zones, zone),
		swappable: yearLast != "",
	}
}

func firstThatFits(layouts []string, text string) string {
	for _, layout := range layouts {
		if _, err := time.Parse(layout, text); err == nil {
			return layout
		}
	}
	return ""
}

// A TimeParser remembers the last timestamp, which the next mostly resembles.
// That halves the cost of a timestamp, which every line of a log has: see BenchmarkTimestamp.
type TimeParser struct {
	last     layout
	minute   [len("2006-01-02T15:04:")]byte // of the last one in RFC 3339
	minuteAt time.Duration
}

const timeFix = "write times like 2026-03-14T09:26:53.5Z, or as seconds"

// Timestamp returns the time since 1970.
func (p *TimeParser) Timestamp(text string) (time.Duration, *record.Error) {
	seconds, usual := usualSeconds(text, len(p.minute))
	if usual && text[:len(p.minute)] == string(p.minute[:]) && p.minuteAt != 0 {
		return p.minuteAt + seconds, nil
	}
	at, bad := p.parse(text)
	if usual && bad == nil && p.last.text == time.RFC3339 {
		p.minute, p.minuteAt = [len(p.minute)]byte([]byte(text)), at-seconds
	}
	return at, bad
}

// usualSeconds reads the end of a timestamp in UTC, from where its seconds start.
func usualSeconds(text string, start int) (seconds time.Duration, usual bool) {
	if len(text) < start+len("05Z") || len(text) > start+len("05.999999999Z") || text[len(text)-1] != 'Z' {
		return 0, false
	}
	text = text[start : len(text)-1]
	if len(text) == len("05.000000") && text[2] == '.' { // as in an audit log
		microseconds, usual := digitsIn(swar.WordAt(text, 0)&0xffff | swar.WordAt(text, 1)&^0xffff)
		return microseconds * time.Microsecond, usual && microseconds < 60e6
	}
	seconds, usual = PlainSeconds(text)
	twoDigits := text[0] != '.' && text[1] != '.' && (len(text) == 2 || len(text) > 3 && text[2] == '.')
	return seconds, usual && twoDigits && seconds < time.Minute
}

func (p *TimeParser) parse(text string) (time.Duration, *record.Error) {
	if p.last.text == "" {
		p.last.text = time.RFC3339
	}
	t, err := time.Parse(p.last.text, text)
	if err != nil {
		var found bool
		t, found = p.parseAnySpelling(text)
		if !found {
			return 0, notTime(text)
		}
	}
	switch {
	case p.last.swappable && t.Day() <= 12 && t.Day() != int(t.Month()):
		return 0, record.Errorf("ambiguous-date", "in the time %s the day and the month could swap",
			record.Excerpt(text)).
			WithFix("write dates with the year first, like 2026-03-14 09:26:53; " +
				"in a spreadsheet, format the column as yyyy-mm-dd hh:mm:ss.000")
	case t.Unix() < -24*3600 || t.Unix() > lastSecond:
		return 0, record.Errorf("stray-time",
			"the time %s is in the year %d, so it cannot be real", record.Excerpt(text), t.Year()).
			WithFix("correct or remove this line")
	}
	return time.Duration(t.UnixNano()), nil
}

// lastSecond is in the year 2200, and leaves a time.Duration room for sums.
const lastSecond = 7_258_118_400

func (p *TimeParser) parseAnySpelling(text string) (time.Time, bool) {
	if len(text) < len("1/1/2006") || len(text) > 64 {
		return time.Time{}, false
	}
	// Spreadsheets put a narrow space before AM, and RFC 3339 allows t and z.
	text = strings.ToUpper(strings.Join(strings.Fields(text), " "))
	if t, err := time.Parse(p.last.text, text); err == nil {
		return t, true
	}
	l := layoutOf(text)
	t, err := time.Parse(l.text, text)
	if err != nil || l.text == "" {
		return time.Time{}, false
	}
	p.last = l
	return t, true
}

func notTime(text string) *record.Error {
	words := strings.Fields(text)
	switch {
	case len(words) == 0:
		return record.Errorf("bad-time", "there is no time").WithFix("give every event a time, or remove this line")
	case len(words) > 2 && strings.Contains(text, ":") &&
		strings.Trim(words[len(words)-1], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" && strings.HasSuffix(text, "T"):
		return record.Errorf("bad-time",
			"the time %s names its zone by letters, which mean different things in different places",
			record.Excerpt(text)).
			WithFix("write the zone as an offset, like +01:00, or use UTC")
	}
	return record.Errorf("bad-time",
		"the time %s is neither seconds nor a whole timestamp with a four-digit year", record.Excerpt(text)).
		WithFix(timeFix)
}
