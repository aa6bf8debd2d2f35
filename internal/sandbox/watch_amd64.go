package sandbox

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

// olderPathCalls are those that newer architectures do without.
var olderPathCalls = map[uint32]pathCall{
	unix.SYS_OPEN: {opens: true}, unix.SYS_STAT: {}, unix.SYS_LSTAT: {}, unix.SYS_ACCESS: {}, unix.SYS_READLINK: {},
	unix.SYS_LINK: {opens: true},
}

var olderAccountCalls = []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN}

var olderAttributeCalls = []uint32{unix.SYS_CHMOD, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}

// openCalls has the position of each one's flags.
var openCalls = map[uint32]uint32{unix.SYS_OPEN: 1, unix.SYS_OPENAT: 2}
