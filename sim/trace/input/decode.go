package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ratelab/ratelab/internal/filetype"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// Decode returns the text in some bytes, which may be gzipped and may start with a byte order mark.
func Decode(raw io.Reader) (io.Reader, error) {
	const buffer = 64 << 10 // longer reads pass it by
	in := bufio.NewReaderSize(raw, buffer)
	if start, _ := in.Peek(2); string(start) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, gzipError(err)
		}
		in = bufio.NewReaderSize(gzipReader{unzipped}, buffer)
	}
	start, _ := in.Peek(filetype.ArchiveStart)
	if bad := checkNotArchive(start); bad != nil {
		return nil, bad
	}
	skipZeros(in)
	if start, _ := in.Peek(1); len(start) == 1 && start[0] >= 0xef {
		return transform.NewReader(in, unicode.BOMOverride(transform.Nop)), nil
	}
	return in, nil
}

// checkNotArchive refuses an archive even in a folder, since some of the events are likely to be in it.
func checkNotArchive(start []byte) *record.Error {
	switch format := filetype.Archive(start); {
	case format == "":
		return nil
	case format == "zip" && filetype.IsWorkbook(start):
		return record.Errorf(record.RuleNotTrace, "this is a workbook or another office document").
			WithFix("save the sheet as CSV")
	default:
		return record.Errorf("archive", "this file is packed with %s, which ratelab does not unpack", format).
			WithFix("unpack it into a folder that does not hold the packed file, and give that folder or the files " +
				"in it")
	}
}

// skipZeros passes over the hole that logrotate's copytruncate leaves at the start of a log.
func skipZeros(in *bufio.Reader) {
	for {
		start, _ := in.Peek(filetype.ArchiveStart) // the next read reports any error
		if n, _ := in.Discard(len(start) - len(bytes.TrimLeft(start, "\x00"))); n == 0 {
			return
		}
	}
}

// gzipReader keeps a truncated stream from looking like the end of a file.
type gzipReader struct{ io.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, gzipError(err)
	}
	return n, err
}

func gzipError(err error) *record.Error {
	return record.Errorf("bad-gzip", "the gzip data is truncated or damaged (%v), so events are missing", err).
		WithFix("copy the file again, once it has been written in full")
}

// CarriageReturns reads a file whose lines end in a carriage return alone, as if they ended in line feeds.
type CarriageReturns struct{ io.Reader }

func (r CarriageReturns) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
