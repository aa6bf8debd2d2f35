// Package writes watches whole file systems with fanotify, and tells which process changed each path. It needs root.
package writes

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Write sums up the events for one path.
type Write struct {
	Writer Writer
	// Created is set if the path was first seen as it was made, and MovedIn if something was renamed to it.
	Created, MovedIn bool
	// Named is set where the file system also tells of renames and removals.
	Named bool
	// ByPackager is set if only a package manager wrote it.
	ByPackager bool
}

// Watcher gathers events between scans.
type Watcher struct {
	// ignores is whether a path is of no interest.
	ignores func(path string) bool
	self    process

	mutex sync.Mutex
	// named gets every kind of change, with names. written gets only writes, where a file system gives no more.
	named, written *group
	// points has a mount point of each file system of the first group, by its id.
	points map[unix.Fsid]string
	marked map[string]bool
	// directories has paths by file handle, and processes the writers by number.
	directories map[string]string
	processes   map[int]identity
	writes      map[string]Write
	// busy are the files that a daemon keeps writing. The kernel no longer tells of each write to them.
	busy map[string]bool
	lost bool
}

type group struct {
	file       *os.File
	descriptor int
}

// These bound what a busy machine can make the recorder hold.
const (
	maxWrites     = 200_000
	maxRemembered = 20_000
)

// Start watches the file systems whose mount is wanted. It returns nil where that is not possible.
func Start(wanted func(*mountinfo.Info) bool, ignores func(path string) bool) *Watcher {
	// Events name processes as this one's namespace does, which /proc need not.
	if number, _ := os.Readlink("/proc/self"); number != strconv.Itoa(os.Getpid()) {
		return nil
	}
	w := &Watcher{
		ignores: ignores, points: map[unix.Fsid]string{}, marked: map[string]bool{}, directories: map[string]string{},
		processes: map[int]identity{}, writes: map[string]Write{}, busy: map[string]bool{},
	}
	w.self, _ = readProcess(os.Getpid())
	w.mutex.Lock()
	w.named = w.newGroup(unix.FAN_REPORT_DFID_NAME)
	w.written = w.newGroup(0)
	w.mutex.Unlock()
	w.Mark(wanted)
	if !w.marked["/"] {
		w.Close()
		return nil
	}
	return w
}

func (w *Watcher) newGroup(reports uint) *group {
	descriptor, err := unix.FanotifyInit(unix.FAN_CLASS_NOTIF|unix.FAN_CLOEXEC|unix.FAN_NONBLOCK|reports,
		unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_LARGEFILE|unix.O_NOATIME)
	if err != nil {
		return nil
	}
	g := &group{file: os.NewFile(uintptr(descriptor), "fanotify"), descriptor: descriptor}
	raw, _ := g.file.SyscallConn()
	go func() {
		_ = raw.Read(func(uintptr) bool { // It returns once the file is closed.
			w.mutex.Lock()
			defer w.mutex.Unlock()
			w.read(g)
			return false
		})
	}()
	return g
}

const (
	writeEvents = unix.FAN_MODIFY | unix.FAN_CLOSE_WRITE
	allEvents   = writeEvents | unix.FAN_CREATE | unix.FAN_DELETE | unix.FAN_MOVE | unix.FAN_ATTRIB | unix.FAN_ONDIR
)

// Mark adds the wanted mounts that are not watched yet. It keeps none of them busy.
func (w *Watcher) Mark(wanted func(*mountinfo.Info) bool) {
	mounts, _ := mountinfo.GetMounts(nil)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, mount := range mounts {
		var stat unix.Statfs_t
		if w.marked[mount.Mountpoint] || !wanted(mount) || unix.Statfs(mount.Mountpoint, &stat) != nil {
			continue
		}
		// Only from its root can each of a file system's directories be named.
		if mount.Root == "/" && w.named.mark(unix.FAN_MARK_FILESYSTEM, allEvents, mount.Mountpoint) {
			w.points[stat.Fsid] = cmp.Or(w.points[stat.Fsid], mount.Mountpoint)
			w.marked[mount.Mountpoint] = true
		} else {
			w.marked[mount.Mountpoint] = w.written.mark(unix.FAN_MARK_MOUNT, writeEvents, mount.Mountpoint)
		}
	}
}

func (g *group) mark(flags uint, events uint64, path string) bool {
	return g != nil && unix.FanotifyMark(g.descriptor, unix.FAN_MARK_ADD|flags, events, unix.AT_FDCWD, path) == nil
}

// SeesAll is whether the root file system tells of every kind of change, and not of writes alone.
func (w *Watcher) SeesAll() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Contains(slices.Collect(maps.Values(w.points)), "/")
}

// Take returns the writes since it was last called, and whether those are all.
func (w *Watcher) Take() (writes map[string]Write, complete bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.read(w.named)
	w.read(w.written)
	writes, complete = w.writes, !w.lost
	for path := range w.busy {
		if _, seen := writes[path]; !seen {
			writes[path] = Write{Writer: Daemon}
		}
	}
	w.writes = map[string]Write{}
	w.lost = false
	// A number may be given to another process.
	clear(w.processes)
	return writes, complete
}

// Close ends the watch. The kernel takes some milliseconds over that, which no one waits for.
func (w *Watcher) Close() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, g := range []*group{w.named, w.written} {
		if g != nil {
			go func() { _ = g.file.Close() }()
		}
	}
	w.named = nil
	w.written = nil
}

// read takes all that is queued. The mutex is held.
func (w *Watcher) read(g *group) {
	// Each event of a read may bring an open file.
	var buffer [4096]byte
	for g != nil && (g == w.named || g == w.written) {
		size, err := unix.Read(g.descriptor, buffer[:])
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EBADF) {
			return
		}
		if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
			w.lost = true
			return
		}
		for rest := buffer[:max(size, 0)]; len(rest) > 0; {
			event := (*unix.FanotifyEventMetadata)(unsafe.Pointer(&rest[0]))
			w.note(g, event, rest[event.Metadata_len:event.Event_len])
			rest = rest[event.Event_len:]
		}
	}
}
