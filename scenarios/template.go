package scenarios

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Template makes an attribute's value from a sender's number.
type Template []templatePart

// A templatePart is literal text and then, if it has steps, a number.
type templatePart struct {
	text     string
	numbered bool
	steps    []step
}

// A step is arithmetic on the sender's number, applied from left to right.
type step struct {
	operator byte
	operand  int64
}

var (
	templateBraces = regexp.MustCompile(`\{[^{}]*\}|[{}]`)
	templateNumber = regexp.MustCompile(`^\{[iI]([%/+]\d{1,9})*\}$`)
	templateStep   = regexp.MustCompile(`[%/+]\d+`)
)

func parseTemplate(text string) (Template, error) {
	var t Template
	done := 0
	for _, span := range templateBraces.FindAllStringIndex(text, -1) {
		braces := strings.ReplaceAll(text[span[0]:span[1]], " ", "")
		if !templateNumber.MatchString(braces) {
			return nil, fmt.Errorf("%q is not a placeholder", clip(braces))
		}
		part := templatePart{text: text[done:span[0]], numbered: true}
		for _, s := range templateStep.FindAllString(braces, -1) {
			operand, _ := strconv.ParseInt(s[1:], 10, 64) // the pattern lets only short numbers through
			if operand == 0 && s[0] != '+' {
				return nil, fmt.Errorf("%q divides by 0", clip(braces))
			}
			part.steps = append(part.steps, step{s[0], operand})
		}
		t, done = append(t, part), span[1]
	}
	return append(t, templatePart{text: text[done:]}), nil
}

// Append adds a sender's value to buf.
func (t Template) Append(buf []byte, sender int64) []byte {
	for _, part := range t {
		buf = append(buf, part.text...)
		if !part.numbered {
			continue
		}
		n := sender
		for _, s := range part.steps {
			switch s.operator {
			case '%':
				n %= s.operand
			case '/':
				n /= s.operand
			default:
				n += s.operand
			}
		}
		buf = strconv.AppendInt(buf, n, 10)
	}
	return buf
}

// MaxLength returns a length that no sender's value passes.
func (t Template) MaxLength(senders int64) (length int64) {
	for _, part := range t {
		length += int64(len(part.text))
		if !part.numbered {
			continue
		}
		largest := senders - 1
		for _, s := range part.steps {
			switch s.operator {
			case '%':
				largest = min(largest, s.operand-1)
			case '/':
				largest /= s.operand
			default:
				largest += s.operand
			}
		}
		length += int64(len(strconv.FormatInt(largest, 10)))
	}
	return length
}

// Period returns after how many senders, at most all of them, the values repeat.
func (t Template) Period(senders int64) int64 {
	period := int64(1)
	for _, part := range t {
		if own := part.period(senders); period%own != 0 {
			period = min(period*own, senders)
		}
	}
	return period
}

func (p templatePart) period(senders int64) int64 {
	period := int64(1)
	if !p.numbered {
		return period
	}
	for _, s := range p.steps {
		if s.operator != '+' {
			period = min(period*s.operand, senders)
		}
		if s.operator == '%' {
			return period
		}
	}
	return senders
}
