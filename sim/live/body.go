package live

import (
	"errors"
	"io"
)

const (
	// bufferSize is all that a worker holds of a response's body at one time.
	bufferSize = 16 << 10
	// maxDiscarded is how much of an unwanted body is read, so that its connection can be used again.
	maxDiscarded = 1 << 20
)

// ReadStart returns as much of a body as fits in the buffer, and discards the rest.
func ReadStart(body io.Reader, buffer []byte) ([]byte, error) {
	for filled := 0; filled < len(buffer); {
		n, err := body.Read(buffer[filled:])
		filled += n
		if errors.Is(err, io.EOF) {
			return buffer[:filled], nil
		}
		if err != nil {
			return buffer[:filled], err
		}
	}
	_, err := io.Copy(io.Discard, io.LimitReader(body, maxDiscarded))
	return buffer, err
}
