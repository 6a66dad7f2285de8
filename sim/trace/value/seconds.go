package value

import (
	"time"

	"github.com/ratelab/ratelab/internal/swar"
)

// PlainSeconds reads digits with at most one point, exactly, as a float could not.
func PlainSeconds(text string) (d time.Duration, ok bool) {
	d, length, _ := CutSeconds(text)
	return d, length > 0 && length == len(text)
}

// CutSeconds is PlainSeconds for the start of a text. It returns the number's length, which is 0 if there is none.
func CutSeconds(text string) (d time.Duration, length int, hasPoint bool) {
	at := 0
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		d = d*10 + time.Duration(text[at]-'0')
		if d > lastSecond {
			return 0, 0, false
		}
	}
	d *= time.Second
	if at == len(text) || text[at] != '.' {
		return d, at, false
	}
	at++
	decimals := 0
	if n, ok := eightDigits(text[at:]); ok {
		d, at, decimals = d+10*n, at+8, 8
	}
	for ; at < len(text) && text[at]-'0' <= 9; at, decimals = at+1, decimals+1 {
		switch {
		case decimals < len(decimalPlaces):
			d += decimalPlaces[decimals] * time.Duration(text[at]-'0')
		case decimals == len(decimalPlaces) && text[at] >= '5':
			d++
		}
	}
	if at == len(".") {
		return 0, 0, false
	}
	return d, at, true
}

var decimalPlaces = [...]time.Duration{1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// eightDigits reads them all at once, if the text starts with that many.
func eightDigits(text string) (n time.Duration, ok bool) {
	if len(text) < 8 {
		return 0, false
	}
	return digitsIn(swar.WordAt(text, 0))
}

// digitsIn reads eight bytes, of which the lowest comes first, if all are digits.
func digitsIn(word uint64) (n time.Duration, ok bool) {
	digits := word ^ swar.Ones*'0'
	if (digits|(digits+swar.Ones*6))&(swar.Ones*0xf0) != 0 { // some byte is above 9
		return 0, false
	}
	pairs := (digits*10 + digits>>8) & 0x00ff00ff00ff00ff
	fours := (pairs*100 + pairs>>16) & 0x0000ffff0000ffff
	return time.Duration(uint32(fours*10_000 + fours>>32)), true
}

// SawPoint notes that a number of seconds on a line has a decimal point.
func (m *DecimalMarks) SawPoint(line int) {
	if m.point == 0 || line < m.point {
		m.point = line
	}
}
