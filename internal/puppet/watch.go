package puppet

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"repair/internal/child"
)

// ownSpelling starts the paths that the worker's overlay accounts for. It is Watch::OWN in worker/watch.rb.
const ownSpelling = "/./././."

// watcher hears from the kernel of each path that a worker or one of its children uses. It refuses nothing.
type watcher struct {
	mutex sync.Mutex
	// listening is set once the worker has installed its filter, and missed if a call could not be followed.
	listening, missed bool
	// opened has the absolute paths, each with whether it was opened or only tested.
	opened map[string]bool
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

// start runs a worker's process, with a socket over which it can hand back the listener of its filter.
func (w *watcher) start(process *child.Cmd) error {
	if !kernelCanWatch() {
		return process.Start()
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	theirs := os.NewFile(uintptr(ends[1]), "watch")
	defer func() { _ = theirs.Close() }()
	process.ExtraFiles = []*os.File{theirs}
	process.Env = append(process.Env, watchSetting())
	go w.serve(ends[0])
	return process.Start()
}

// serve lasts until the worker's end of the socket is closed.
func (w *watcher) serve(socket int) {
	defer func() { _ = unix.Close(socket) }()
	listener, err := receiveDescriptor(socket)
	if err != nil {
		return
	}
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
			w.note(&call, buffer)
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
		return 0, errors.New("the worker sent no listener")
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return descriptors[0], nil
}

func (w *watcher) note(call *notification, buffer []byte) {
	kind, known := pathCalls[call.number]
	path, err := call.path(kind, buffer)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.listening = true
	switch {
	case !known || call.arch != nativeArch || err != nil:
		w.missed = true
	case path == "" || strings.HasPrefix(path, ownSpelling):
	case w.opened == nil:
		w.opened = map[string]bool{path: kind.opens}
	default:
		w.opened[path] = w.opened[path] || kind.opens
	}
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

// take returns the paths since it was last called, and whether those are all.
func (w *watcher) take() (opened map[string]bool, complete bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	opened, complete = w.opened, w.listening && !w.missed
	w.opened = nil
	w.missed = false
	return opened, complete
}
