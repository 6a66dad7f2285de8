package live

import (
	"os"

	"golang.org/x/sys/unix"
)

// reserveDescriptors grows the process's table of open files ahead of a load.
// Linux doubles it on demand, and each time holds up the threads that want a
// socket for many milliseconds, just when the load is already behind.
func reserveDescriptors(count int) {
	file, err := os.Open(os.DevNull)
	if err != nil {
		return
	}
	defer file.Close()
	if high, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, count); err == nil {
		unix.Close(high)
	}
}
