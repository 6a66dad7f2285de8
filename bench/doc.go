// Package bench holds ratelab's benchmarks, a file for each area:
//
//	go test -bench . ./bench
//
// Beside it, compare gates a change on them, verbs times the command line, and
// upstream measures ratelab against its peers.
package bench
