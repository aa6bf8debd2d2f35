package puppet

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"repair/internal/child"
	"repair/internal/sandbox"
)

// ownSpelling starts the paths that the worker's overlay accounts for. It is Watch::OWN in worker/watch.rb.
const ownSpelling = "/./././."

// watcher collects the paths that a worker or one of its children uses.
type watcher struct {
	mutex sync.Mutex
	// listening is set once the worker has installed its filter.
	listening bool
	// loading counts the plugins that Puppet is in the middle of loading.
	loading int
	seen    sighting
}

// sighting is what a worker did during one request.
type sighting struct {
	// opened has absolute paths, each with whether it was opened or only tested. own has those that the overlay used.
	opened, own map[string]bool
	// missed is set if a call could not be followed.
	missed bool
	// mayVary is set if the code asked for the time or a random number, or ran a program.
	mayVary bool
}

func newSighting() sighting { return sighting{opened: map[string]bool{}, own: map[string]bool{}} }

// start runs a worker's process, with a socket over which it can hand back the listener of its filter.
func (w *watcher) start(process *child.Cmd, start func(*child.Cmd) error) error {
	w.seen = newSighting()
	if !sandbox.CanWatch() {
		return start(process)
	}
	socket, err := sandbox.Watch(w.note)
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	process.ExtraFiles = []*os.File{socket}
	process.Env = append(process.Env, fmt.Sprintf("REPAIR_WATCH=%d %d %x", unix.SYS_PRCTL, unix.SYS_SECCOMP, sandbox.WatchFilter()))
	return start(process)
}

func (w *watcher) note(lookup sandbox.Lookup) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.listening = true
	switch path, isOwn := strings.CutPrefix(lookup.Path, ownSpelling); {
	case lookup.Missed:
		w.seen.missed = true
	case path == "":
	case isOwn && path == "/event: loading":
		w.loading++
	case isOwn && path == "/event: loaded":
		w.loading--
	case isOwn && path == "/event: varying":
		w.seen.mayVary = true
	case isOwn:
		w.seen.own[path] = w.seen.own[path] || lookup.Opens
	default:
		w.seen.opened[path] = w.seen.opened[path] || lookup.Opens
		// The loader looks for that file whenever a program starts. A static one is known by its directory.
		isStart := path == "/etc/ld.so.preload" || lookup.Opens && strings.HasSuffix(filepath.Dir(path), "/bin")
		isRandom := path == "/dev/random" || path == "/dev/urandom"
		w.seen.mayVary = w.seen.mayVary || (isStart || isRandom) && w.loading == 0
	}
}

// take returns what was seen since it was last called.
func (w *watcher) take() sighting {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	seen := w.seen
	seen.missed = seen.missed || !w.listening
	w.seen = newSighting()
	return seen
}
