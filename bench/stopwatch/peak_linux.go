package stopwatch

import (
	"os"
	"syscall"
)

// peak is never less than the parent's own size as it started the child.
func peak(state *os.ProcessState) uint64 {
	return uint64(state.SysUsage().(*syscall.Rusage).Maxrss) << 10
}
