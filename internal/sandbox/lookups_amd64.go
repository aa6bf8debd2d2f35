package sandbox

import "golang.org/x/sys/unix"

// Newer architectures have only the calls that take a directory.
var (
	olderCallsWithPath = []uint32{
		unix.SYS_OPEN, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK, unix.SYS_UNLINK, unix.SYS_MKDIR, unix.SYS_CHMOD,
	}
	olderCallsOnAccounts = []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN}
)
