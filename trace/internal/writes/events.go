package writes

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func (w *Watcher) note(g *group, event *unix.FanotifyEventMetadata, info []byte) {
	if event.Fd >= 0 {
		defer func() { _ = unix.Close(int(event.Fd)) }()
	}
	if event.Mask&unix.FAN_Q_OVERFLOW != 0 {
		w.lost = true
	}
	if int(event.Pid) == os.Getpid() {
		return
	}
	// This comes first, since the process may be about to end.
	writer := w.identify(int(event.Pid))
	path := w.pathOf(event, info)
	if path == "" {
		return
	}
	ignored := w.ignores(path)
	if (ignored || writer.Writer == Daemon) && event.Mask == unix.FAN_MODIFY {
		w.silence(g, path, !ignored)
	}
	write, seen := w.writes[path]
	if ignored || !seen && writer.Writer == Daemon && len(w.writes) >= maxWrites/2 {
		return
	}
	if !seen && len(w.writes) >= maxWrites {
		w.lost = true
		return
	}
	w.writes[path] = Write{
		Writer:     max(write.Writer, writer.Writer),
		Created:    write.Created || !seen && event.Mask&unix.FAN_CREATE != 0,
		MovedIn:    write.MovedIn || event.Mask&unix.FAN_MOVED_TO != 0,
		Named:      event.Fd < 0,
		ByPackager: writer.isPackager && (write.ByPackager || !seen),
	}
}

func (w *Watcher) identify(pid int) identity {
	known, seen := w.processes[pid]
	if !seen {
		if len(w.processes) >= maxRemembered {
			clear(w.processes)
		}
		known = identify(pid, w.self)
		w.processes[pid] = known
	}
	return known
}

// silence spares the recorder each write to a log or a database. Another writer still shows as it closes the file.
func (w *Watcher) silence(g *group, path string, remember bool) {
	const flags = unix.FAN_MARK_IGNORED_MASK | unix.FAN_MARK_IGNORED_SURV_MODIFY | unix.FAN_MARK_DONT_FOLLOW
	if len(w.busy) < maxRemembered && g.mark(flags, unix.FAN_MODIFY, path) && remember {
		w.busy[path] = true
	}
}

// pathOf is "" for a path whose directory is gone.
func (w *Watcher) pathOf(event *unix.FanotifyEventMetadata, info []byte) string {
	if event.Fd >= 0 {
		return strings.TrimSuffix(nameOf(int(event.Fd)), " (deleted)")
	}
	// This is the kernel's struct fanotify_event_info_fid: a header, an id, a struct file_handle and a name.
	const idAt, sizeAt, typeAt, handleAt = 4, 12, 16, 20
	if len(info) < handleAt {
		return ""
	}
	end := handleAt + int(binary.NativeEndian.Uint32(info[sizeAt:]))
	name, _, _ := bytes.Cut(info[end:], []byte{0})
	dir, known := w.directories[string(info[idAt:end])]
	if !known {
		id := unix.Fsid{Val: [2]int32{int32(binary.NativeEndian.Uint32(info[idAt:])), int32(binary.NativeEndian.Uint32(info[idAt+4:]))}}
		dir = openHandle(w.points[id], unix.NewFileHandle(int32(binary.NativeEndian.Uint32(info[typeAt:])), info[handleAt:end]))
		w.directories[string(info[idAt:end])] = dir
	}
	if event.Mask&unix.FAN_ONDIR != 0 && event.Mask&unix.FAN_MOVE != 0 || len(w.directories) >= maxRemembered {
		clear(w.directories)
	}
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, string(name))
}

func openHandle(mountPoint string, handle unix.FileHandle) string {
	mount, err := unix.Open(mountPoint, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = unix.Close(mount) }()
	dir, err := unix.OpenByHandleAt(mount, handle, unix.O_PATH|unix.O_CLOEXEC)
	if err != nil {
		return ""
	}
	defer func() { _ = unix.Close(dir) }()
	if name := nameOf(dir); !strings.HasSuffix(name, " (deleted)") {
		return name
	}
	return ""
}

func nameOf(descriptor int) string {
	name, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(descriptor))
	if !filepath.IsAbs(name) {
		return ""
	}
	return name
}
