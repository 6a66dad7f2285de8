package gateway

import "strings"

// requestField is a request line, such as "GET /a HTTP/1.1". It is split into the requestParts.
const requestField = "request"

var requestParts = []string{"method", "path", "protocol"}

// A Layout is the fields of a line of text, and what is between them.
type Layout struct {
	Names []string // of the values that Split returns

	start  string
	fields []field
}

type field struct {
	isNumber, isRequest bool
	until               string // the text that follows it, or "" at the end of the line
}

// NewLayout takes a pattern in which {name} is a field, and {#name} is one that holds a number or a dash.
func NewLayout(pattern string) *Layout {
	parts := strings.Split(pattern, "{")
	l := &Layout{start: parts[0]}
	for _, part := range parts[1:] {
		name, until, _ := strings.Cut(part, "}")
		name, isNumber := strings.CutPrefix(name, "#")
		l.fields = append(l.fields, field{isNumber: isNumber, isRequest: name == requestField, until: until})
		if name == requestField {
			l.Names = append(l.Names, requestParts...)
		} else {
			l.Names = append(l.Names, name)
		}
	}
	return l
}

// Split appends a line's values, and reports whether the line fits. More fields may follow the layout's own.
func (l *Layout) Split(line string, values []string) (_ []string, fits bool) {
	rest, fits := strings.CutPrefix(line, l.start)
	for i := 0; fits && i < len(l.fields); i++ {
		var value string
		f := l.fields[i]
		if f.until == "" {
			value, _, _ = strings.Cut(rest, " ")
		} else {
			value, rest, fits = strings.Cut(rest, f.until)
		}
		fits = fits && (!f.isNumber || isNumberOrDash(value))
		if f.isRequest {
			values = appendRequest(values, value)
		} else {
			values = append(values, value)
		}
	}
	return values, fits
}

func isNumberOrDash(text string) bool {
	return text == "-" || text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// appendRequest allows for spaces in the path, and for bytes that were no request at all.
func appendRequest(values []string, request string) []string {
	first, last := strings.IndexByte(request, ' '), strings.LastIndexByte(request, ' ')
	if first == last {
		return append(values, "", "", "")
	}
	return append(values, request[:first], request[first+1:last], request[last+1:])
}

// ResemblesRequest reports whether a line that fits no layout may still be a request's, and not a proxy's message.
func ResemblesRequest(line string) bool {
	return strings.Contains(line, `] "`) || strings.Contains(line, ` HTTP/`) && strings.Contains(line, `"`)
}
