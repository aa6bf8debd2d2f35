package sandbox

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	load, ifEqual, ifSet = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET
	// These are offsets in the kernel's struct seccomp_data.
	numberAt, archAt, argumentsAt = 0, 4, 16
)

// pathCall describes a system call that takes a path.
type pathCall struct {
	// opens is whether it can get at the content. relative is whether a directory's descriptor comes before the path.
	opens, relative bool
}

var pathCalls = func() map[uint32]pathCall {
	calls := map[uint32]pathCall{
		unix.SYS_OPENAT: {opens: true, relative: true}, unix.SYS_OPENAT2: {opens: true, relative: true},
		unix.SYS_EXECVE: {opens: true}, unix.SYS_EXECVEAT: {opens: true, relative: true}, unix.SYS_LINKAT: {opens: true, relative: true},
		unix.SYS_NEWFSTATAT: {relative: true}, unix.SYS_STATX: {relative: true}, unix.SYS_READLINKAT: {relative: true},
		unix.SYS_FACCESSAT: {relative: true}, unix.SYS_FACCESSAT2: {relative: true}, unix.SYS_CHDIR: {},
	}
	maps.Copy(calls, olderPathCalls)
	return calls
}()

// hidingCalls let a process reach files in ways that the watcher cannot follow.
var hidingCalls = []uint32{
	unix.SYS_IO_URING_SETUP, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_CHROOT, unix.SYS_PIVOT_ROOT, unix.SYS_MOUNT, unix.SYS_MOVE_MOUNT,
	unix.SYS_SETNS,
}

// accountCalls change an owner, or who a process is.
var accountCalls = append([]uint32{
	unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETREUID, unix.SYS_SETREGID,
	unix.SYS_SETRESUID, unix.SYS_SETRESGID, unix.SYS_SETGROUPS,
}, olderAccountCalls...)

// WatchFilter is a seccomp program that reports the calls with a path, and all those of another architecture.
func WatchFilter() []byte { return filterFaking(nil) }

// ScratchFilter also has the calls on accounts succeed and do nothing, since a scratch machine has only one.
func ScratchFilter() []byte { return filterFaking(accountCalls) }

func filterFaking(faked []uint32) []byte {
	allow := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	report := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF}
	filter := []unix.SockFilter{
		{Code: load, K: archAt}, {Code: ifEqual, K: nativeArch, Jt: 1}, report,
		// glibc makes this call for each fstat, with no path.
		{Code: load, K: numberAt}, {Code: ifEqual, K: unix.SYS_NEWFSTATAT, Jf: 4},
		{Code: load, K: argumentsAt + 8*3}, {Code: ifSet, K: unix.AT_EMPTY_PATH, Jf: 1}, allow, report,
	}
	for _, number := range slices.Concat(slices.Sorted(maps.Keys(pathCalls)), hidingCalls) {
		filter = append(filter, unix.SockFilter{Code: ifEqual, K: number, Jf: 1}, report)
	}
	for _, number := range faked {
		filter = append(filter, unix.SockFilter{Code: ifEqual, K: number, Jf: 1}, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO})
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, append(filter, allow))
	return encoded
}

// CanWatch is whether a reported call can be told to go on, as it can since Linux 5.5.
func CanWatch() bool {
	var name unix.Utsname
	var major, minor int
	if unix.Uname(&name) != nil {
		return false
	}
	_, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 5)
}
