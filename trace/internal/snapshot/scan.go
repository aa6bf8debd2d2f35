package snapshot

import (
	"maps"
	"math"
	"path/filepath"
	"repair/trace/internal/writes"
	"slices"
)

// Change is what one scan found at one path. Before is Unknown where there is no before-image.
type Change struct {
	Path          string
	Before, After Entry
	// Inside and Outside say whether events for the path came while a package manager ran, and while none did.
	Inside, Outside bool
	Writer          writes.Writer
}

// scan is one pass over the snapshot.
type scan struct {
	*Tree
	hints   map[string]hint
	budget  Budget
	rehash  bool
	changes map[string]*Change
	// Watches go by inode, so those of a moved directory must all be dropped before it is watched under its new name.
	stale []string
	fresh map[string]*node
}

// Scan finds what has changed since the last scan, in order of path. It looks where events point, or everywhere if
// some were lost.
func (t *Tree) Scan() []Change { return t.scan(false) }

// ScanAll trusts neither events nor times: it looks at every path, and reads every stored file again.
func (t *Tree) ScanAll() []Change { return t.scan(true) }

func (t *Tree) scan(all bool) []Change {
	s := &scan{
		Tree: t, rehash: all, changes: map[string]*Change{}, fresh: map[string]*node{},
		budget: Budget{Entries: 200_000, Bytes: 256 << 20, Largest: MaxStored},
	}
	complete := false
	if t.options.Watcher != nil {
		s.hints, complete = t.options.Watcher.drain()
	}
	if !complete && !all {
		s.unwatch("/", t.root) // A directory may have moved unseen.
	}
	if all || !complete {
		s.descend("/", t.root, true, false)
	} else {
		for _, path := range slices.Sorted(maps.Keys(s.hints)) {
			s.visitHinted(path, s.hints[path].moved)
		}
		for _, path := range slices.Sorted(maps.Keys(t.polled)) {
			if n := s.visitHinted(path, false); n != nil && n.Kind == Dir {
				s.descend(path, n, false, false)
			}
		}
	}
	if !all {
		s.rewatch()
	}

	var changes []Change
	for _, path := range slices.Sorted(maps.Keys(s.changes)) {
		change := s.changes[path]
		change.Inside = s.hints[path].inside
		change.Outside = s.hints[path].outside
		if !change.Before.Same(change.After) {
			changes = append(changes, *change)
		}
	}
	return changes
}

const maxRewatchRounds = 8

// rewatch watches new directories, and then looks into them again for what came before the watch.
func (s *scan) rewatch() {
	for round := 0; s.options.Watcher != nil && len(s.stale)+len(s.fresh) > 0; round++ {
		for _, path := range s.stale {
			s.options.Watcher.remove(path)
		}
		fresh := s.fresh
		s.stale = nil
		s.fresh = map[string]*node{}
		for _, path := range slices.Sorted(maps.Keys(fresh)) {
			n := fresh[path]
			if n.Kind != Dir {
				continue
			}
			if round > maxRewatchRounds { // Something keeps making directories.
				s.polled[path] = true
				continue
			}
			s.watch(path, n)
			if n.watched {
				s.descend(path, n, false, false)
			}
		}
	}
}

// visitHinted looks at a path that an event names, if it is covered.
func (s *scan) visitHinted(path string, moved bool) *node {
	if path == "/" {
		return s.root
	}
	parent := s.root
	for _, name := range names(filepath.Dir(path)) {
		parent = parent.children[name]
		if parent == nil || parent.Kind != Dir {
			return nil
		}
	}
	name := filepath.Base(path)
	n := parent.children[name]
	switch {
	case n == nil && (!parent.Listed || s.options.Skip(path)):
		return nil
	case n == nil:
		n = &node{Entry: Entry{Kind: Absent}}
		s.visit(path, n, false)
		if n.Exists() {
			*parent.add(name, Entry{}) = *n
			n = parent.children[name]
			if s.fresh[path] != nil {
				s.fresh[path] = n
			}
		}
	default:
		if moved {
			s.unwatch(path, n)
		}
		s.visit(path, n, moved)
	}
	return n
}

func (s *scan) unwatch(path string, n *node) {
	if n.watched {
		n.watched = false
		s.stale = append(s.stale, path)
		s.fresh[path] = n
	}
	for name, child := range n.children {
		if child.Kind == Dir {
			s.unwatch(join(path, name), child)
		}
	}
}

// visit brings one node up to date, and all below it if deep is set or it is another directory than before.
func (s *scan) visit(path string, n *node, deep bool) {
	old := n.Entry
	now, err := Stat(path)
	if err != nil {
		s.Gaps[filepath.Dir(path)] = err.Error()
		return
	}
	wasDir, isDir := old.Kind == Dir, now.Kind == Dir
	if wasDir && isDir && old.Dev != now.Dev && old.Dev != 0 {
		return // A file system was mounted or unmounted here, which changes no file.
	}
	s.observe(path, old, &now)
	replaced := isDir && (!wasDir || !old.SameInode(now))
	if wasDir && (replaced || !isDir) {
		s.unwatch(path, n)
	}
	// What turns up in a directory whose contents were never seen may have been there all along.
	unseen := old.Kind == Unknown || old.Partial
	switch {
	case wasDir && isDir:
		now.Listed = old.Listed
		now.Silent = old.Silent
	case isDir:
		now.Listed = (!old.Partial || !old.SameInode(now)) && s.budget.Entries > 0
		now.Silent = old.Silent
		if s.budget.Entries <= 0 {
			s.Gaps[path] = tooMany
		}
	case now.Kind == Absent && (old.Partial || wasDir && !old.Listed):
		now.Partial = true
		now.Silent = old.Silent
		now.Dev = old.Dev
		now.Ino = old.Ino
		now.Btime = old.Btime
	}
	s.set(path, n, now)
	switch {
	case !isDir:
		s.vanish(path, n)
	case replaced || deep:
		if !n.watched && (n.Listed || len(n.children) > 0) {
			s.fresh[path] = n
		}
		s.descend(path, n, true, unseen)
	}
}

// observe completes a fresh Stat, and reads the content again only where it may have changed.
func (s *scan) observe(path string, old Entry, now *Entry) {
	hint, hinted := s.hints[path]
	sameStat := old.Kind == File && now.Kind == File && old.Ino == now.Ino && old.Size == now.Size && old.Mtime == now.Mtime
	cheap := old.Hashed && old.Size <= MaxStored
	switch {
	case !sameStat,
		cheap && (s.rehash || hinted || old.racy || old.Ctime != now.Ctime),
		old.Hashed && old.Ctime != now.Ctime && old.Mode == now.Mode && old.UID == now.UID && old.GID == now.GID:
		budget := &s.budget
		if sameStat && cheap {
			budget = &Budget{Bytes: MaxStored, Largest: MaxStored}
		}
		s.complete(path, now, budget)
		now.Rewritten = sameStat && (old.Rewritten || hint.written && !now.Hashed)
	default:
		s.readAttributes(path, now)
		now.Digest = old.Digest
		now.Blob = old.Blob
		now.Withheld = old.Withheld
		now.Hashed = old.Hashed
		now.Stored = old.Stored
		now.Secret = old.Secret
		now.Rewritten = old.Rewritten || hint.written && !old.Hashed && old.Ctime != now.Ctime
	}
}

func (s *scan) set(path string, n *node, now Entry) {
	if change := s.changes[path]; change != nil {
		change.After = now
	} else if !n.Same(now) && (!n.Silent || now.Kind != Dir && now.Kind != Absent) {
		s.changes[path] = &Change{Path: path, Before: n.Entry, After: now}
	}
	if now.linked && len(s.polled) < maxPolledLinks {
		s.polled[path] = true
	}
	n.Entry = now
}

// vanish marks all below a node as gone.
func (s *scan) vanish(path string, n *node) {
	for name, child := range n.children {
		if !child.Exists() {
			continue
		}
		gone := Entry{Kind: Absent}
		if child.Kind == Dir && !child.Listed {
			gone = Entry{Kind: Absent, Partial: true, Silent: child.Silent, Dev: child.Dev, Ino: child.Ino, Btime: child.Btime}
		}
		s.set(join(path, name), child, gone)
		s.vanish(join(path, name), child)
	}
}

// descend visits a directory's entries. Those that are new have no before-image if unseen is set.
func (s *scan) descend(path string, n *node, deep, unseen bool) {
	if n.Listed {
		found, err := readNames(path, math.MaxInt)
		if err != nil {
			s.Gaps[path] = err.Error()
		}
		before := Entry{Kind: Absent}
		if unseen {
			before = Entry{}
		}
		for _, name := range found {
			if n.children[name] == nil && !s.options.Skip(join(path, name)) {
				n.add(name, before)
				s.budget.Entries--
			}
		}
	}
	for name, child := range n.children {
		s.visit(join(path, name), child, deep)
	}
}
