package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Lookup is one system call that names a path.
type Lookup struct {
	// Path is absolute, and as the process spelled it.
	Path string
	// Opens is whether the call can get at the content.
	Opens bool
	// Missed is set instead where the call could not be followed.
	Missed bool
}

// notification and response are the kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id                      uint64
		thread, _, number, arch uint32
		_                       uint64
		arguments               [6]uint64
	}
	response struct {
		id       uint64
		_        int64
		_, flags uint32
	}
)

// Watch has the kernel report each path that a process or one of its children uses, also from C and also where it is missing.
// It refuses nothing. The process has to install WatchFilter, and send the listener over the socket that Watch returns.
// note is called before the system call goes on. The watch lasts until the socket is closed, here and in the process.
func Watch(note func(Lookup)) (*os.File, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	go func() {
		defer func() { _ = unix.Close(ends[0]) }()
		for {
			listener, err := receiveDescriptor(ends[0])
			if err != nil {
				return
			}
			serve(listener, ends[0], note)
		}
	}()
	return os.NewFile(uintptr(ends[1]), "watch"), nil
}

// serve lasts until the listener has no process left, or there is news on the socket.
func serve(listener, socket int, note func(Lookup)) {
	defer func() { _ = unix.Close(listener) }()
	// Where the kernel knows this flag, it switches between the two processes without its scheduler.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}, {Fd: int32(socket), Events: unix.POLLIN}}
	buffer := make([]byte, unix.PathMax)
	for {
		if _, err := unix.Poll(events, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || events[1].Revents != 0 || events[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var call notification
		// This fails if a signal has interrupted the call meanwhile.
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) {
			note(call.lookup(buffer))
			ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}))
		}
	}
}

// ioctl reports whether the request succeeded.
func ioctl(descriptor int, request uintptr, argument unsafe.Pointer) bool {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(descriptor), request, uintptr(argument)); errno != unix.EINTR {
			return errno == 0
		}
	}
}

func receiveDescriptor(socket int) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, length, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EINTR) {
		return receiveDescriptor(socket)
	} else if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:length])
	if err != nil || len(messages) == 0 {
		return 0, errors.New("the process sent no listener")
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return descriptors[0], nil
}

func (n *notification) lookup(buffer []byte) Lookup {
	kind, known := pathCalls[n.number]
	path, err := n.path(kind, buffer)
	if !known || n.arch != nativeArch || err != nil {
		return Lookup{Missed: true}
	}
	return Lookup{Path: path, Opens: kind.opens}
}

// path reads the call's path from the memory of the waiting process, and makes it absolute. It is "" if the call names none.
func (n *notification) path(kind pathCall, buffer []byte) (string, error) {
	address, directory := n.arguments[0], int32(unix.AT_FDCWD)
	if kind.relative {
		address = n.arguments[1]
		directory = int32(n.arguments[0])
	}
	if address == 0 {
		return "", nil
	}
	// The page after the path's own may not be mapped.
	first := len(buffer) - int(address%uint64(len(buffer)))
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	length, err := unix.ProcessVMReadv(int(n.thread), []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}, remote, 0)
	if err != nil {
		return "", err
	}
	path, _, _ := bytes.Cut(buffer[:length], []byte{0})
	if len(path) == 0 || path[0] == '/' {
		return string(path), nil
	}
	link := fmt.Sprintf("/proc/%d/fd/%d", n.thread, directory)
	if directory == unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/cwd", n.thread)
	}
	base, err := os.Readlink(link)
	return base + "/" + string(path), err
}
