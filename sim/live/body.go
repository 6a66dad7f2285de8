package live

import (
	"bytes"
	"io"
)

// MaxDocument is the most of a response that is kept.
const MaxDocument = 32 << 20

// ReadBody keeps the start of a body, and reads on to its end.
func ReadBody(body io.Reader, buffer *bytes.Buffer) error {
	buffer.Reset()
	n, err := buffer.ReadFrom(io.LimitReader(body, MaxDocument))
	if n == MaxDocument {
		_, err = io.Copy(io.Discard, body)
	}
	return err
}
