package snapshot

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// maxHints bounds the paths that wait for a scan; past it the scan looks everywhere.
	maxHints       = 50_000
	barrierTimeout = time.Second
)

// hint sums up the events for one path.
type hint struct{ moved, written, inside, outside bool }

// Marker is a file whose existence means that some program is at work.
type Marker struct {
	Path string
	// Packages is set if that program is a package manager.
	Packages bool
	// Changed is called, on the watcher's goroutine, when the file appears or goes.
	Changed func(exists bool)
}

// Watcher gathers inotify events between scans.
type Watcher struct {
	events  *fsnotify.Watcher
	barrier string
	passed  chan struct{}

	mutex   sync.Mutex
	markers map[string]Marker
	hints   map[string]hint
	inside  bool
	// lost is set when events were dropped, and recovering for the one drain after that.
	lost, recovering bool
}

// NewWatcher starts a watcher, which keeps a file of its own in the private directory dir.
func NewWatcher(dir string) (*Watcher, error) {
	dir = filepath.Join(dir, "barrier")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	w := &Watcher{barrier: filepath.Join(dir, "file"), passed: make(chan struct{}, 1), markers: map[string]Marker{}, hints: map[string]hint{}}
	if err := os.WriteFile(w.barrier, nil, 0o600); err != nil {
		return nil, err
	}
	var err error
	if w.events, err = fsnotify.NewWatcher(); err != nil {
		return nil, err
	}
	if err := w.events.Add(dir); err != nil {
		w.Close()
		return nil, err
	}
	go w.gather()
	return w, nil
}

// Add watches a directory's entries.
func (w *Watcher) Add(dir string) error { return w.events.Add(dir) }

func (w *Watcher) remove(dir string) { _ = w.events.Remove(dir) } // The kernel may have dropped it already.

// Mark follows a marker.
func (w *Watcher) Mark(marker Marker) error {
	w.mutex.Lock()
	w.markers[marker.Path] = marker
	w.mutex.Unlock()
	return w.Add(filepath.Dir(marker.Path))
}

// Settle forgets that a package manager is at work, since one that was killed leaves its marker behind.
func (w *Watcher) Settle() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.inside = false
}

// Close ends the watcher.
func (w *Watcher) Close() { _ = w.events.Close() }

func (w *Watcher) gather() {
	for {
		select {
		case event, open := <-w.events.Events:
			if !open {
				return
			}
			w.note(event)
		case _, open := <-w.events.Errors:
			if !open {
				return
			}
			w.mutex.Lock()
			w.lost = true
			w.inside = false
			w.mutex.Unlock()
			w.pass() // The barrier's event may be among the lost.
		}
	}
}

func (w *Watcher) pass() {
	select {
	case w.passed <- struct{}{}:
	default:
	}
}

func (w *Watcher) note(event fsnotify.Event) {
	path := filepath.Clean(event.Name)
	if path == w.barrier {
		w.pass()
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if marker, found := w.markers[path]; found && event.Has(fsnotify.Create|fsnotify.Remove) {
		exists := event.Has(fsnotify.Create)
		if marker.Packages && w.inside == exists {
			return
		} else if marker.Packages {
			w.inside = exists
		}
		marker.Changed(exists)
	}
	h, known := w.hints[path]
	if !known && len(w.hints) >= maxHints {
		w.lost = true
		return
	}
	h.moved = h.moved || event.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename)
	h.written = h.written || event.Has(fsnotify.Write)
	h.inside = h.inside || w.inside
	h.outside = h.outside || !w.inside
	w.hints[path] = h
}

// drain returns the hints for all that happened before the call, and whether none was lost.
// Events arrive in order, so once a fresh one for the barrier is in, so are all earlier ones.
func (w *Watcher) drain() (hints map[string]hint, complete bool) {
	select {
	case <-w.passed:
	default:
	}
	if os.Chmod(w.barrier, 0o600) == nil {
		select {
		case <-w.passed:
			complete = true
		case <-time.After(barrierTimeout):
		}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	hints = w.hints
	complete = complete && !w.lost
	// After a loss the queue may still hold this barrier's event, which the next drain would take for its own.
	w.hints = map[string]hint{}
	w.lost = !complete && !w.recovering
	w.recovering = !complete && !w.recovering
	return hints, complete
}
