package wrapper

import (
	"io"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/swar"
)

const (
	readSize = 256 << 10
	// lookBack is how long an object is kept in memory before it has shown itself to be an event.
	lookBack = 4 << 20
	// An object with a list of more than fewEvents is a wrapper, and so need not be kept at all.
	fewEvents = 16
)

// An input is a window on a stream. Reading more moves the text, so a place that must outlast that is an offset.
type input struct {
	source io.Reader // nil if the text is all there is
	err    error     // io.EOF once the source has ended
	buffer []byte
	text   string
	at     int // in text
	base   int // the offset of text in the stream

	objects []openObject // from the outermost in

	line, lineAt int // a line's number, and an offset on it
	lineEnd      int // no line break is between at and this offset
}

type openObject struct {
	start   int // an offset
	isEvent bool
}

// view returns bytes as a string without copying them.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (in *input) offset() int { return in.base + in.at }

// releaseObjects stops keeping the open objects in memory, unless they have shown themselves to be events.
func (in *input) releaseObjects() {
	for i := range in.objects {
		if !in.objects[i].isEvent {
			in.objects[i].start = -1
		}
	}
}

// more reads on, and reports whether there was anything to read.
func (in *input) more() bool {
	if in.source == nil || in.err != nil {
		return false
	}
	drop := in.at
	for _, object := range in.objects {
		if start := object.start - in.base; start >= 0 && (object.isEvent || in.at-start < lookBack) {
			drop = start
			break
		}
	}
	if len(in.text)-drop >= MaxRecord {
		in.err = &Error{
			Line: in.lineOf(in.base + drop), PastLimit: true,
			Message: "a record is longer than " + humanize.IBytes(MaxRecord) + ", which is the limit",
			Fix:     "look for a quote or a bracket that is never closed",
		}
		return false
	}
	in.lineOf(in.base + drop)
	held := copy(in.buffer, in.buffer[drop:])
	wanted := max(readSize, held)
	in.buffer = slices.Grow(in.buffer[:held], wanted)[:held+wanted]
	n := 0
	for n < wanted && in.err == nil {
		var read int
		read, in.err = in.source.Read(in.buffer[held+n:])
		n += read
	}
	in.buffer = in.buffer[:held+n]
	in.text, in.at, in.base = view(in.buffer), in.at-drop, in.base+drop
	return n > 0
}

// ahead returns what comes next: at least n bytes, unless the input ends first.
func (in *input) ahead(n int) string {
	for len(in.text)-in.at < n {
		if !in.more() {
			break
		}
	}
	return in.text[in.at:]
}

// peek passes over white space, and returns the next byte, or 0 at the end.
func (in *input) peek() byte {
	for {
		text, at := in.text, in.at
		for at < len(text) && text[at] <= ' ' {
			for at++; at+8 <= len(text); at += 8 { // indentation
				if others := swar.WordAt(text, at) ^ swar.Ones*' '; others != 0 {
					at += bits.TrailingZeros64(others) / 8
					break
				}
			}
		}
		in.at = at
		if at < len(text) {
			return text[at]
		}
		if !in.more() {
			return 0
		}
	}
}

// lineSoFar returns as much of the rest of the line as has been read, and whether that is all of it.
func (in *input) lineSoFar() (text string, whole bool) {
	end := max(in.at, in.lineEnd-in.base)
	if end < len(in.text) && in.text[end] != '\n' {
		if length := strings.IndexByte(in.text[end:], '\n'); length >= 0 {
			end += length
		} else {
			end = len(in.text)
		}
	}
	in.lineEnd = in.base + end
	return in.text[in.at:end], end < len(in.text)
}

// takeLine returns the rest of the line, and stops at its line break.
func (in *input) takeLine() string {
	for _, whole := in.lineSoFar(); !whole && in.more(); {
		_, whole = in.lineSoFar()
	}
	text, _ := in.lineSoFar()
	in.at += len(text)
	return text
}

// lineOf returns the line of an offset that is in the window.
func (in *input) lineOf(offset int) int {
	from, to := in.lineAt-in.base, offset-in.base
	if to < from {
		in.line -= strings.Count(in.text[to:from], "\n")
	} else {
		in.line += strings.Count(in.text[from:to], "\n")
	}
	in.lineAt = offset
	return in.line
}

// startsLine reports whether the next byte is the first of its line.
func (in *input) startsLine() bool { return in.at > 0 && in.text[in.at-1] == '\n' }
