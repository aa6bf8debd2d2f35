package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"repair/internal/child"
)

const (
	mayReadFile = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	mayList     = unix.LANDLOCK_ACCESS_FS_READ_DIR
)

// landlockVersion is 0 where the kernel lacks it.
func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// startLandlocked restricts one thread, which starts the command and ends. The command inherits the restrictions.
func startLandlocked(command *child.Cmd, view View, version int) error {
	rules, err := view.ruleset(version)
	if err != nil {
		return fmt.Errorf("setting Landlock up: %w", err)
	}
	defer func() { _ = unix.Close(rules) }()
	started := make(chan error)
	onDoomedThread(func() {
		err := restrictThread(rules, view.Network)
		if err == nil {
			err = command.Start()
		}
		started <- err
	})
	return <-started
}

// onDoomedThread runs do on a thread that ends with it. The process's first thread never ends, so it is passed over.
func onDoomedThread(do func()) {
	locked := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			onDoomedThread(do)
			runtime.UnlockOSThread()
			close(locked)
			return
		}
		close(locked)
		do()
	}()
	<-locked
}

// ruleset refuses all that this version of Landlock knows, but for reading the view.
func (v View) ruleset(version int) (rules int, err error) {
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1 - 1}
	for since, access := range map[int]uint64{2: unix.LANDLOCK_ACCESS_FS_REFER, 3: unix.LANDLOCK_ACCESS_FS_TRUNCATE} {
		if version >= since {
			attributes.Handled_access_fs |= access
		}
	}
	if version >= 6 {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	descriptor, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return 0, errno
	}
	rules = int(descriptor)
	trees, _ := v.resolve()
	hidden := v.hiddenIn(trees)
	// A service's provider reads /proc/1/comm. Landlock itself keeps other processes' variables and memory closed.
	for _, tree := range append(trees, "/proc", "/dev/urandom", "/dev/random", "/dev/zero") {
		allowReading(rules, tree, hidden)
	}
	allow(rules, os.DevNull, mayReadFile|unix.LANDLOCK_ACCESS_FS_WRITE_FILE)
	allow(rules, v.Temporary, attributes.Handled_access_fs&^(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR|unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK))
	return rules, nil
}

// allowReading goes around the hidden directories, since a rule can only add rights.
func allowReading(rules int, path string, hidden []string) {
	info, err := os.Lstat(path)
	switch {
	case err != nil || info.Mode()&os.ModeSymlink != 0 || slices.Contains(hidden, path):
	case !info.IsDir():
		allow(rules, path, mayReadFile)
	case !slices.ContainsFunc(hidden, func(dir string) bool { return withinAny(dir, []string{path}) }):
		allow(rules, path, mayReadFile|mayList)
	default:
		allow(rules, path, mayList)
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			allowReading(rules, filepath.Join(path, entry.Name()), hidden)
		}
	}
}

// allow adds one rule. Where that fails, the path stays closed.
func allow(rules int, path string, access uint64) {
	descriptor, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(descriptor) }()
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(descriptor)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE,
		uintptr(rules), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
}

func restrictThread(rules int, network bool) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	kept[0].Permitted = held[0].Permitted & (1 << unix.CAP_DAC_OVERRIDE)
	kept[0].Effective = kept[0].Permitted
	if err := errors.Join(unix.Capset(&header, &kept[0]), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(rules), 0, 0); errno != 0 {
		return errno
	}
	filter := beyondLandlock(network)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

// unguardedCalls change a file's attributes, or reach keys and memory that are shared. Landlock lets them through.
var unguardedCalls = slices.Concat([]uint32{
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_TRUNCATE,
	unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT, unix.SYS_FILE_SETATTR,
	unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
	unix.SYS_IO_URING_SETUP, unix.SYS_OPENAT2, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SHMAT,
}, olderAccountCalls, olderAttributeCalls)

// beyondLandlock is a seccomp program that refuses those calls, sockets, and the calls of another architecture.
func beyondLandlock(network bool) []unix.SockFilter {
	refuse := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)}
	const x32Calls = 1 << 30
	filter := []unix.SockFilter{
		{Code: load, K: archAt}, {Code: ifEqual, K: nativeArch, Jt: 1}, refuse,
		{Code: load, K: numberAt}, {Code: ifSet, K: x32Calls, Jf: 1}, refuse,
	}
	for _, number := range unguardedCalls {
		filter = append(filter, unix.SockFilter{Code: ifEqual, K: number, Jf: 1}, refuse)
	}
	refuseIf := func(number, argument, mask, bits uint32) {
		filter = append(filter,
			unix.SockFilter{Code: ifEqual, K: number, Jf: 5}, unix.SockFilter{Code: load, K: argumentsAt + 8*argument},
			unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND, K: mask}, unix.SockFilter{Code: ifEqual, K: bits, Jf: 1}, refuse,
			unix.SockFilter{Code: load, K: numberAt})
	}
	// Before version 3, Landlock lets a file be emptied as it is opened for reading.
	for number, flags := range openCalls {
		refuseIf(number, flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_RDONLY|unix.O_TRUNC)
	}
	if network {
		refuseIf(unix.SYS_SOCKET, 0, ^uint32(0), unix.AF_UNIX)
	} else {
		refuseIf(unix.SYS_SOCKET, 0, 0, 0)
	}
	return append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
}
