package sandbox

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

var olderPathCalls map[uint32]pathCall

var olderAccountCalls []uint32

var olderAttributeCalls []uint32

// openCalls has the position of each one's flags.
var openCalls = map[uint32]uint32{unix.SYS_OPENAT: 2}
