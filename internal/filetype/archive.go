package filetype

import (
	"archive/tar"
	"bytes"
	"regexp"
)

// ArchiveStart is how much of a file Archive needs.
const ArchiveStart = 512

// A signature is the bytes that a format has at an offset.
type signature struct {
	format string
	offset int
	bytes  string
}

var signatures = []signature{
	{"tar", 257, "ustar\x00"},
	{"tar", 257, "ustar  \x00"},
	{"zip", 0, "PK\x03\x04"},
	{"zip", 0, "PK\x05\x06"},
	{"gzip", 0, "\x1f\x8b"},
	{"bzip2", 4, "1AY&SY"},
	{"xz", 0, "\xfd7zXZ\x00"},
	{"zstd", 0, "\x28\xb5\x2f\xfd"},
	{"zstd", 1, "\x2a\x4d\x18"}, // a skippable frame, with which pzstd starts
	{"lz4", 0, "\x04\x22\x4d\x18"},
	{"lzip", 0, "LZIP\x01"},
	{"lzma", 0, "\x5d\x00\x00"},
	{"lzop", 0, "\x89LZO\x00"},
	{"compress", 0, "\x1f\x9d"},
	{"Snappy", 0, "\xff\x06\x00\x00sNaPpY"},
	{"7-Zip", 0, "7z\xbc\xaf\x27\x1c"},
	{"RAR", 0, "Rar!\x1a\x07"},
	{"ar", 0, "!<arch>\n"},
}

// Archive returns the name of the archive or compression format that a file starts with, or "".
func Archive(start []byte) string {
	for _, s := range signatures {
		if bytes.HasPrefix(start[min(s.offset, len(start)):], []byte(s.bytes)) {
			return s.format
		}
	}
	// The oldest tar format has no signature, but its header has a checksum.
	if _, err := tar.NewReader(bytes.NewReader(start)).Next(); err == nil {
		return "tar"
	}
	if cpioHeader.Match(start) {
		return "cpio"
	}
	return ""
}

var cpioHeader = regexp.MustCompile(`^07070[127][0-9A-Fa-f]{70}`)

// IsWorkbook reports whether a zip archive is an office document, such as a spreadsheet.
func IsWorkbook(start []byte) bool { return officeEntry.Match(start) }

var officeEntry = regexp.MustCompile(`\[Content_Types\]\.xml|_rels/|docProps/|xl/|mimetypeapplication/`)
