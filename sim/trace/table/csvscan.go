package table

import (
	"math/bits"
	"strings"

	"github.com/ratelab/ratelab/internal/swar"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// A cellKind says what the cache does with some cells.
type cellKind uint8

const (
	keyCells     cellKind = iota // they are part of the key
	ignoredCells                 // they change nothing
	timeCell
	tokensCell
	latencyCell
)

// A cellRun is some columns in a row that are of one kind.
type cellRun struct {
	kind  cellKind
	cells int
}

// plain reports whether each cell of a row has a meaning of its own, which no other cell changes.
func (cs *columns) plain() bool { return len(cs.renames) == 0 }

// cellRuns groups a file's columns. It returns nil if the file's rows cannot be cached.
func cellRuns(file *tableFile, h *header) (runs []cellRun) {
	if !file.columns.plain() {
		return nil
	}
	for _, uses := range h.uses {
		kind := keyCells
		switch {
		case len(uses) == 0:
			kind = ignoredCells
		case len(uses) > 1:
			return nil
		case uses[0].role == Time:
			kind = timeCell
		case uses[0].role == Tokens:
			kind = tokensCell
		case uses[0].role == Latency:
			kind = latencyCell
		}
		if len(runs) == 0 || runs[len(runs)-1].kind != kind {
			runs = append(runs, cellRun{kind: kind})
		}
		runs[len(runs)-1].cells++
	}
	return runs
}

// scan reads the line that starts at an index of the chunk.
func (v *csvParser) scan(text string, start, line int, row *scannedRow, batch *record.Batch) {
	length := strings.IndexByte(text[start:], '\n')
	if length < 0 {
		row.end, row.key, row.isUsual = len(text), "", false
		return
	}
	row.end, row.key, row.latency, row.tokens = start+length+1, "", 0, limiter.NoTokens
	row.isUsual = v.scanCells(strings.TrimSuffix(text[start:start+length], "\r"), line, row, batch)
}

// scanCells reports whether the row is usual. A last run of key cells is not counted,
// since a key is cached only if it was in a row that had the right number of cells.
func (v *csvParser) scanCells(rest string, line int, row *scannedRow, batch *record.Batch) bool {
	separator, keyStart := v.header.separator, len(v.keys)
	for i, run := range v.runs {
		isLast, length := i == len(v.runs)-1, len(rest)
		switch {
		case run.kind == timeCell:
			length = v.scanTime(rest, line, row, batch)
		case run.kind == tokensCell:
			row.tokens, length = cutTokens(rest)
		case run.kind == latencyCell:
			length = v.scanLatency(rest, line, row)
		case run.kind == ignoredCells || !isLast:
			length = cellsLength(rest, separator, run.cells)
		}
		if length < 0 || isLast != (length == len(rest)) || !isLast && rest[length] != separator {
			return false
		}
		if !isLast {
			length++
		}
		switch {
		case run.kind != keyCells:
		case row.key == "":
			row.key = rest[:length]
		default:
			if len(v.keys) == keyStart {
				v.keys = append(v.keys, row.key...)
			}
			v.keys = append(v.keys, rest[:length]...)
			row.key = record.View(v.keys[keyStart:])
		}
		rest = rest[length:]
	}
	return true
}

// scanTime returns the length of the time at the start of some text, or -1 if it is unusual.
func (v *csvParser) scanTime(text string, line int, row *scannedRow, batch *record.Batch) int {
	at, length, hasPoint := value.CutSeconds(text)
	if length == len("2006") && strings.HasPrefix(text[length:], "-") {
		return v.scanTimestamp(text, row, batch)
	}
	if length == 0 {
		return -1
	}
	row.at = at
	v.notePoint(hasPoint, text[length:], line)
	return length
}

func (v *csvParser) scanTimestamp(text string, row *scannedRow, batch *record.Batch) int {
	length := cellsLength(text, v.header.separator, 1)
	if cell := text[:length]; !strings.Contains(cell, ":") || value.Tidy(cell) != cell {
		return -1
	}
	at, bad := v.row.times.Timestamp(text[:length])
	if bad != nil {
		return -1
	}
	row.at, batch.Dated = at, true
	return length
}

func (v *csvParser) scanLatency(text string, line int, row *scannedRow) int {
	latency, length, hasPoint := value.CutSeconds(text)
	if latency > sim.MaxDuration {
		return -1
	}
	row.latency = latency
	v.notePoint(hasPoint, text[length:], line)
	return length
}

// notePoint counts a point as a decimal mark only if the number is the whole cell, unlike the one in 1.200,5.
func (v *csvParser) notePoint(hasPoint bool, after string, line int) {
	if hasPoint && (after == "" || after[0] == v.header.separator) {
		v.row.marks.SawPoint(line)
	}
}

// cutTokens reads at most nine digits, which always fit.
func cutTokens(text string) (tokens int32, length int) {
	for ; length < min(9, len(text)) && text[length]-'0' <= 9; length++ {
		tokens = tokens*10 + int32(text[length]-'0')
	}
	if length == 0 {
		return limiter.NoTokens, 0
	}
	return tokens, length
}

// cellsLength returns the length of the first cells of a row, without the separator after them, or -1 if it has fewer.
func cellsLength(text string, separator byte, cells int) int {
	at := 0
	for ; at+8 <= len(text); at += 8 {
		found := swar.Equal(swar.WordAt(text, at), separator)
		count := bits.OnesCount64(found)
		if count >= cells {
			for range cells - 1 {
				found &= found - 1
			}
			return at + bits.TrailingZeros64(found)/8
		}
		cells -= count
	}
	for ; at < len(text); at++ {
		if text[at] == separator && cells == 1 {
			return at
		}
		if text[at] == separator {
			cells--
		}
	}
	if cells > 1 {
		return -1
	}
	return len(text)
}
