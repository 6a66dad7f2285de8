package trace

import (
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/ratelab/ratelab/sim"
)

// epochEra is how far a time can count from 0. Later ones count from 1970.
const epochEra = sim.MaxDuration

// ParseTime reads a timestamp as traces spell them. It is in UTC unless it says otherwise.
func ParseTime(text string) (time.Time, error) {
	at, f := new(timeParser).timestamp(strings.TrimSpace(text))
	if f != nil {
		return time.Time{}, errors.New(f.Message + "; " + f.Fix)
	}
	return wallClock(at), nil
}

func wallClock(at time.Duration) time.Time { return time.Unix(0, int64(at)).UTC() }

type layout struct {
	text      string
	swappable bool // the day and the month are numbers before the year
}

// layouts lists the spellings that are read. Any of them takes a fraction after the seconds.
var layouts = sync.OnceValue(func() (all []layout) {
	dates := []layout{
		{"2006-1-2", false}, {"2006/1/2", false}, {"2006.1.2", false},
		{"2/1/2006", true}, {"1/2/2006", true}, {"2.1.2006", true}, {"2-1-2006", true}, {"1-2-2006", true},
		{"2 Jan 2006", false}, {"2-Jan-2006", false}, {"2 January 2006", false}, {"Mon, 2 Jan 2006", false},
		{"Jan 2, 2006", false}, {"Jan 2 2006", false}, {"January 2, 2006", false}, {"2/Jan/2006", false},
	}
	zones := []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC", " GMT", " -0700 MST"}
	for _, date := range dates {
		all = append(all, date)
		for _, joint := range []string{" ", "T", ", ", " @ ", ":"} {
			for _, clock := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} {
				for _, zone := range zones {
					all = append(all, layout{date.text + joint + clock + zone, date.swappable})
				}
			}
		}
	}
	for _, text := range []string{"20060102T150405Z0700", "20060102T150405", time.ANSIC, "Mon Jan _2 15:04:05 UTC 2006"} {
		all = append(all, layout{text: text})
	}
	return all
})

// A timeParser remembers the last timestamp, which the next mostly resembles.
type timeParser struct {
	last     layout
	minute   [len("2006-01-02T15:04:")]byte // of the last one in RFC 3339
	minuteAt time.Duration
}

const timeFix = "write times like 2026-03-14T09:26:53.5Z, or as seconds"

// timestamp returns the time since 1970.
func (p *timeParser) timestamp(text string) (time.Duration, *fault) {
	seconds, usual := usualSeconds(text, len(p.minute))
	if usual && text[:len(p.minute)] == string(p.minute[:]) && p.minuteAt != 0 {
		return p.minuteAt + seconds, nil
	}
	at, f := p.parse(text)
	if usual && f == nil && p.last.text == time.RFC3339 {
		p.minute, p.minuteAt = [len(p.minute)]byte([]byte(text)), at-seconds
	}
	return at, f
}

// usualSeconds reads the end of a timestamp in UTC, from where its seconds start.
func usualSeconds(text string, start int) (seconds time.Duration, usual bool) {
	if len(text) < start+len("05Z") || len(text) > start+len("05.999999999Z") || text[len(text)-1] != 'Z' {
		return 0, false
	}
	text = text[start : len(text)-1]
	seconds, usual = plainSeconds(text)
	return seconds, usual && seconds < time.Minute && text[0] != '.' && text[1] != '.' && (len(text) == 2 || len(text) > 3 && text[2] == '.')
}

func (p *timeParser) parse(text string) (time.Duration, *fault) {
	if p.last.text == "" {
		p.last.text = time.RFC3339
	}
	t, err := time.Parse(p.last.text, text)
	if err != nil {
		var found bool
		if t, found = p.search(text); !found {
			return 0, notTime(text)
		}
	}
	switch {
	case p.last.swappable && t.Day() <= 12 && t.Day() != int(t.Month()):
		return 0, newFault("ambiguous-date", "in the time %s the day and the month could swap", excerpt(text)).
			fix("write dates with the year first, like 2026-03-14 09:26:53; in a spreadsheet, format the column as yyyy-mm-dd hh:mm:ss.000")
	case t.Unix() < -24*3600 || t.Unix() > lastSecond:
		return 0, newFault("stray-time", "the time %s is in the year %d, so it cannot be real", excerpt(text), t.Year()).fix("correct or remove this line")
	}
	return time.Duration(t.UnixNano()), nil
}

// lastSecond is in the year 2200, and leaves a time.Duration room for sums.
const lastSecond = 7_258_118_400

func (p *timeParser) search(text string) (time.Time, bool) {
	if len(text) < len("1/1/2006") || len(text) > 64 {
		return time.Time{}, false
	}
	// Spreadsheets put a narrow space before AM, and RFC 3339 allows t and z.
	text = strings.ToUpper(strings.Join(strings.Fields(text), " "))
	try := func(l layout) (time.Time, bool) {
		t, err := time.Parse(l.text, text)
		if err == nil {
			p.last = l
		}
		return t, err == nil
	}
	for _, known := range [][]layout{{p.last, {text: time.RFC3339}}, layouts()} {
		for _, l := range known {
			if t, parsed := try(l); parsed {
				return t, true
			}
		}
	}
	return time.Time{}, false
}

func notTime(text string) *fault {
	words := strings.Fields(text)
	switch {
	case len(words) == 0:
		return newFault("bad-time", "there is no time").fix("give every event a time, or remove this line")
	case len(words) > 2 && strings.Contains(text, ":") && strings.Trim(words[len(words)-1], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" && strings.HasSuffix(text, "T"):
		return newFault("bad-time", "the time %s names its zone by letters, which mean different things in different places", excerpt(text)).
			fix("write the zone as an offset, like +01:00, or use UTC")
	}
	return newFault("bad-time", "the time %s is neither seconds nor a whole timestamp with a four-digit year", excerpt(text)).fix(timeFix)
}
