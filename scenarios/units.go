package scenarios

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/decimal"
)

// longest bounds any one duration, so that sums of a few cannot overflow.
const longest = 50 * 365 * 24 * time.Hour

var (
	daysPart  = regexp.MustCompile(`^([0-9.]+)d(.*)$`)
	unitWords = strings.NewReplacer(" ", "",
		"seconds", "s", "second", "s", "secs", "s", "sec", "s", "minutes", "m", "minute", "m", "mins", "m", "min", "m",
		"hours", "h", "hour", "h", "hrs", "h", "hr", "h", "days", "d", "day", "d")
)

// ParseDuration reads a Go duration that is not negative, and may start with days: 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	rest, days := unitWords.Replace(strings.ToLower(text)), 0.0
	var dayErr error
	if m := daysPart.FindStringSubmatch(rest); m != nil {
		days, dayErr = parseNumber(m[1])
		rest = cmp.Or(m[2], "0")
	}
	d, err := time.ParseDuration(rest)
	switch {
	case dayErr != nil || err != nil:
		return 0, fmt.Errorf("%q is not a duration of up to 10 years, with its unit", clip(text))
	case d < 0:
		return 0, fmt.Errorf("%q is negative", clip(text))
	case days*24+d.Hours() > longest.Hours():
		return 0, fmt.Errorf("%q is past the limit of 10 years", clip(text))
	}
	return time.Duration(math.Round(days*float64(24*time.Hour))) + d, nil
}

// ParseRate reads events per unit of time, such as 200/s, 30/m or 1/12s, as an exact number per second.
func ParseRate(text string) (*big.Rat, error) {
	count, unit, _ := strings.Cut(text, "/")
	unit = strings.TrimSpace(unit)
	if unit != "" && !strings.ContainsAny(unit[:1], "0123456789.") {
		unit = "1" + unit
	}
	events, countErr := parseNumber(count)
	per, unitErr := ParseDuration(unit)
	if countErr != nil || unitErr != nil || per == 0 || events < 0 {
		return new(big.Rat), fmt.Errorf("%q is not a rate: a number of 0 or more, a slash and a unit", clip(text))
	}
	return new(big.Rat).Mul(decimal.Exact(events), big.NewRat(int64(time.Second), int64(per))), nil
}

func parseNumber(text string) (float64, error) {
	value, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return 0, fmt.Errorf("%q is not a number", clip(text))
	}
	return value, nil
}

// ParseParam reads the name=value of --set.
func ParseParam(text string) (name string, value float64, err error) {
	name, number, _ := strings.Cut(text, "=")
	value, err = parseNumber(number)
	return strings.TrimSpace(name), value, err
}
