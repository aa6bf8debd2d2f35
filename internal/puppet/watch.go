package puppet

import (
	"fmt"
	"os"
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
	// listening is set once the worker has installed its filter, and missed if a call could not be followed.
	listening, missed bool
	// opened has the absolute paths, each with whether it was opened or only tested.
	opened map[string]bool
}

// start runs a worker's process, with a socket over which it can hand back the listener of its filter.
func (w *watcher) start(process *child.Cmd, start func(*child.Cmd) error) error {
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
	switch {
	case lookup.Missed:
		w.missed = true
	case lookup.Path == "" || strings.HasPrefix(lookup.Path, ownSpelling):
	case w.opened == nil:
		w.opened = map[string]bool{lookup.Path: lookup.Opens}
	default:
		w.opened[lookup.Path] = w.opened[lookup.Path] || lookup.Opens
	}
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
