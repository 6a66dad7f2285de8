package trace

import "github.com/ratelab/ratelab/internal/intern"

// labels numbers the few names of streams, servers or refusals. The empty name is 0.
type labels struct{ intern.Table }

func (l *labels) number(name string) int {
	if name == "" {
		return 0
	}
	return int(l.Copy(name)) + 1
}

func (l *labels) name(number int) string {
	if number == 0 {
		return ""
	}
	return l.Text(int32(number - 1))
}

// numbersOf returns, for each number of other, that name's number here.
func (l *labels) numbersOf(other *labels) []uint16 {
	numbers := make([]uint16, 1+len(other.Texts()))
	for i := range numbers {
		numbers[i] = uint16(l.number(other.name(i)))
	}
	return numbers
}
