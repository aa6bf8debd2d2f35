package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Lookups notes the paths that some processes ask the kernel for, also from C and also where they are missing.
// A process installs the filter of WatchCalls, and sends the listener that it gets through the socket of NewLookups.
type Lookups struct {
	socket *net.UnixConn
	mutex  sync.Mutex
	paths  []string
}

// NewLookups also returns the other end of its socket.
func NewLookups() (*Lookups, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "listeners"), os.NewFile(uintptr(pair[1]), "listeners")
	defer ours.Close()
	connection, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	l := &Lookups{socket: connection.(*net.UnixConn)}
	go l.accept()
	return l, theirs, nil
}

// Close takes no more listeners. Each of the others ends with its processes.
func (l *Lookups) Close() { _ = l.socket.Close() }

// Take returns the paths since the last call, in order. A path is noted before its call returns.
func (l *Lookups) Take() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	paths := l.paths
	l.paths = nil
	return paths
}

func (l *Lookups) accept() {
	control := make([]byte, unix.CmsgSpace(4))
	for {
		n, size, _, _, err := l.socket.ReadMsgUnix(make([]byte, 1), control)
		if err != nil || n == 0 {
			return
		}
		messages, _ := unix.ParseSocketControlMessage(control[:size])
		for _, message := range messages {
			listeners, _ := unix.ParseUnixRights(&message)
			for _, listener := range listeners {
				go l.serve(listener)
			}
		}
	}
}

// notification and response are struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id         uint64
		pid, _     uint32
		call       int32
		_          uint32
		_          uint64
		parameters [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		_     int32
		flags uint32
	}
)

// maxLookups bounds the paths that wait to be taken.
const maxLookups = 1 << 20

func (l *Lookups) serve(listener int) {
	defer func() { _ = unix.Close(listener) }()
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var call notification
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call)))
		if errno != 0 {
			continue // The caller was interrupted.
		}
		if name := call.path(); name != "" {
			l.mutex.Lock()
			l.paths = append(l.paths[:min(len(l.paths), maxLookups)], name)
			l.mutex.Unlock()
		}
		goOn := response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&goOn)))
	}
}

// path is the absolute one that a call names, or "".
func (n notification) path() string {
	address, from := n.parameters[0], "cwd"
	if slices.Contains(callsWithDirectory, uint32(n.call)) {
		address = n.parameters[1]
		if dir := int32(n.parameters[0]); dir != unix.AT_FDCWD {
			from = fmt.Sprintf("fd/%d", dir)
		}
	}
	// The kernel reads whole pieces only, and the page after the name may not be there.
	text := make([]byte, unix.PathMax)
	first := min(os.Getpagesize()-int(address%uint64(os.Getpagesize())), len(text))
	pieces := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(text) - first}}
	into := []unix.Iovec{{Base: &text[0]}}
	into[0].SetLen(len(text))
	_, _ = unix.ProcessVMReadv(int(n.pid), into, pieces, 0)
	name := unix.ByteSliceToString(text)
	if name == "" {
		return ""
	}
	if !path.IsAbs(name) {
		dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", n.pid, from))
		name = path.Join("/", dir, name)
	}
	return path.Clean(name)
}

var (
	callsWithDirectory = []uint32{
		unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2,
		unix.SYS_READLINKAT, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT, unix.SYS_FCHMODAT,
	}
	callsWithPath = append([]uint32{unix.SYS_EXECVE, unix.SYS_CHDIR, unix.SYS_TRUNCATE}, olderCallsWithPath...)
	// A scratch machine has one account, so these succeed and do nothing.
	callsOnAccounts = append([]uint32{
		unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETREUID, unix.SYS_SETREGID,
		unix.SYS_SETRESUID, unix.SYS_SETRESGID, unix.SYS_SETGROUPS,
	}, olderCallsOnAccounts...)
)

// WatchCalls tells a process in another language how to install the filter: "seccomp" is the call's number and first
// arguments, "filter" the program, and "close" the number of the call that closes the listener.
func WatchCalls() map[string]any {
	program := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	on := func(calls []uint32, action uint32) {
		for _, call := range calls {
			program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: call, Jf: 1})
			program = append(program, unix.SockFilter{Code: unix.BPF_RET, K: action})
		}
	}
	on(slices.Concat(callsWithDirectory, callsWithPath), unix.SECCOMP_RET_USER_NOTIF)
	on(callsOnAccounts, unix.SECCOMP_RET_ERRNO)
	program = append(program, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	filter, _ := binary.Append(nil, binary.NativeEndian, program)
	return map[string]any{
		"seccomp": []int{unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER},
		"filter":  filter,
		"close":   unix.SYS_CLOSE,
	}
}
