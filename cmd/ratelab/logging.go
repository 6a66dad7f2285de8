package main

import (
	"io"
	"log"
)

// net/http logs the bytes that a server sends unasked, and a server that echoes
// a request sends its credentials. ratelab itself never uses the standard logger.
func init() { log.SetOutput(io.Discard) }
