// Package swar tests eight bytes of text at a time, in one word ("SIMD within a register").
package swar

import "encoding/binary"

// Words that have one bit of each byte set.
const (
	Ones = 0x0101010101010101
	Tops = 0x8080808080808080
)

// WordAt returns the eight bytes from an index on. The first is the lowest.
func WordAt(text string, at int) uint64 { return binary.LittleEndian.Uint64([]byte(text[at : at+8])) }

// Equal sets the top bit of each byte that equals b.
func Equal(word uint64, b byte) uint64 {
	word ^= Ones * uint64(b)
	return Tops &^ (word&^Tops + Ones*0x7f | word)
}
