//go:build !linux

package stopwatch

import "os"

func peak(*os.ProcessState) uint64 { return 0 }
