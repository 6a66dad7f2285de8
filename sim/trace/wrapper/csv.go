package wrapper

import "strings"

// csvSeparator reports whether a file has an event in a CSV cell. Its separator is the commonest outside quotes.
func csvSeparator(head string) (separator byte, isCSV bool) {
	if !strings.Contains(head, `""auditID""`) {
		return 0, false
	}
	var counts [256]int
	quoted := false
	for _, b := range []byte(head) {
		if b == '"' {
			quoted = !quoted
		} else if !quoted {
			counts[b]++
		}
	}
	separator = ','
	for _, b := range []byte(";\t|") {
		if counts[b] > counts[separator] {
			separator = b
		}
	}
	return separator, true
}

// csv searches every cell. Any row above the first event may be the header.
func (s *scanner) csv(separator byte) {
	replicaColumns := map[int]int{} // to their ranks
	rowKey := ""
	for s.out.err == nil && s.ahead(1) != "" {
		s.out.openRow()
		line, isData := s.fileLine(s.offset()), s.out.count() > 0
		for column, last := 0, false; !last; column++ {
			var cell string
			cell, last = s.takeCell(separator)
			role, key := roleOf("", cell)
			rank, namesReplica := replicaColumns[column]
			switch {
			case role == replicaField && !isData:
				replicaColumns[column] = replicaRank("", key)
			case role == exportField && !isData:
				rowKey = key
			case namesReplica:
				s.out.name(0, cell, rank, line)
			default:
				s.search(cell, line)
			}
		}
		s.out.closeRow()
	}
	s.out.export.note("", rowKey, "")
}

// takeCell returns a cell's content, which is valid until the next is taken, and whether it ends its row.
func (s *scanner) takeCell(separator byte) (cell string, last bool) {
	s.unquoted = s.unquoted[:0]
	for s.ahead(1) != "" && s.text[s.at] == ' ' {
		s.at++
	}
	if strings.HasPrefix(s.ahead(1), `"`) && !s.takeUsualQuoted(inCSV) {
		s.takeQuoted()
	}
	for s.ahead(1) != "" {
		b := s.text[s.at]
		s.at++
		if b == separator || b == '\n' {
			return strings.TrimSpace(view(s.unquoted)), b == '\n'
		}
		if len(s.unquoted) < MaxRecord {
			s.unquoted = append(s.unquoted, b)
		}
	}
	return strings.TrimSpace(view(s.unquoted)), true
}

func (s *scanner) takeQuoted() {
	for {
		var length int
		s.unquoted, length, _ = appendUndoubled(s.unquoted[:0], s.text[s.at+1:])
		// A quote at the end of the window may be the first of two.
		if s.at+1+length < len(s.text) || !s.more() {
			s.at += 1 + length
			return
		}
	}
}
