package snapshot

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"repair/internal/reason"
	"repair/trace/internal/journal"
)

// Options say how a Tree stores and what it leaves alone.
type Options struct {
	// Key keys the digests.
	Key []byte
	// Put stores a content.
	Put func(content []byte) (journal.Blob, bool)
	// Keep returns what to store of a file. With a reason the content is secret, and kept is nil or a harmless stand-in.
	Keep func(path string, content []byte) (kept []byte, why reason.Reason)
	// Skip reports whether a path, with all below it, is never to be touched.
	Skip func(path string) bool
	// Covered is told of each entry that Cover adds. Restore takes them back, in the same order.
	Covered func(path string, entry Entry)
	// Watcher may be nil: then every Scan looks at everything.
	Watcher *Watcher
}

// Tree is the snapshot. It is not safe for concurrent use.
type Tree struct {
	options Options
	root    *node
	mac     hash.Hash
	buffer  bytes.Buffer
	blobs   map[Digest]journal.Blob
	// polled are the paths for which no event can be counted on.
	polled map[string]bool
	// Gaps are the directories that could not be covered in full, each with the reason.
	Gaps map[string]string
	// Unwatched is why the first directory that has to be polled could not be watched.
	Unwatched error
}

type node struct {
	Entry
	children map[string]*node
	watched  bool
}

// Depth is how far below a path Cover goes.
type Depth int

// The depths.
const (
	Itself     Depth = 0
	Direct     Depth = 1
	Everything Depth = 1 << 20
)

// maxPolledLinks bounds the hard links that are looked at between commands; the last scan sees the rest.
const maxPolledLinks = 500

// New returns a snapshot that covers nothing yet.
func New(options Options) *Tree {
	return &Tree{
		options: options, root: &node{Entry: Entry{Kind: Dir, Silent: true}}, mac: hmac.New(sha256.New, options.Key),
		blobs: map[Digest]journal.Blob{}, polled: map[string]bool{}, Gaps: map[string]string{},
	}
}

func join(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

func names(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

func (n *node) add(name string, e Entry) *node {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	child := &node{Entry: e}
	n.children[name] = child
	return child
}

// Resolve follows the links among a path's directories, but not its last name.
func Resolve(path string) string {
	dir, name := filepath.Split(filepath.Clean(path))
	if name == "" {
		return dir
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		resolved = Resolve(dir)
	}
	return filepath.Join(resolved, name)
}

// Lookup returns what the snapshot holds for a path.
func (t *Tree) Lookup(path string) Entry {
	n := t.root
	for _, name := range names(path) {
		child := n.children[name]
		if child == nil && (n.Listed || n.Kind == Absent && !n.Partial) {
			return Entry{Kind: Absent}
		} else if child == nil {
			return Entry{}
		}
		n = child
	}
	return n.Entry
}

// Below yields the entries that exist at and below a path.
func (t *Tree) Below(path string) iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) {
		var walk func(path string, n *node) bool
		walk = func(path string, n *node) bool {
			if n.Exists() && !n.Silent && !yield(path, n.Entry) {
				return false
			}
			for name, child := range n.children {
				if !walk(join(path, name), child) {
					return false
				}
			}
			return true
		}
		n := t.root
		for _, name := range names(path) {
			n = n.children[name]
			if n == nil {
				return
			}
		}
		walk(path, n)
	}
}

// Restore puts back an entry that Covered or a Change reported.
func (t *Tree) Restore(path string, e Entry) {
	n := t.root
	for _, name := range names(path) {
		if n.children[name] == nil {
			n.add(name, Entry{Kind: Dir, Silent: true})
		}
		n = n.children[name]
	}
	n.Entry = e
	if e.Stored && !e.Secret {
		t.blobs[e.Digest] = e.Blob
	}
}

// Poll has a path looked at in every Scan, as a file that is mounted needs.
func (t *Tree) Poll(path string) { t.polled[path] = true }

// Cover takes the present state of a resolved path into the snapshot, shallow entries first. What is covered already
// stays as it is. It does not go into another file system.
func (t *Tree) Cover(path string, depth Depth, budget *Budget) {
	type pending struct {
		path  string
		node  *node
		depth Depth
	}
	n := t.reach(path, budget)
	if n == nil {
		return
	}
	for queue := []pending{{path, n, depth}}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if dir.depth == Itself || dir.node.Kind != Dir {
			continue
		}
		if !dir.node.Listed {
			t.list(dir.path, dir.node, budget)
		}
		if !dir.node.Listed {
			continue
		}
		for name, child := range dir.node.children {
			if child.Kind == Dir && child.Dev == dir.node.Dev {
				queue = append(queue, pending{join(dir.path, name), child, dir.depth - 1})
			} else if child.Kind == File && child.Withheld.Code == reason.WithheldOverBudget {
				t.upgrade(join(dir.path, name), child, budget)
			}
		}
	}
}

// reach covers a path itself, and the directories that lead to it.
func (t *Tree) reach(path string, budget *Budget) *node {
	n, at := t.root, "/"
	for _, name := range names(path) {
		parent, dir := n, at
		at = join(dir, name)
		if t.options.Skip(at) || parent.Kind != Dir && parent.Kind != Absent {
			return nil
		}
		n = parent.children[name]
		if n != nil {
			continue
		}
		if parent.Listed || parent.Kind == Absent {
			return nil // It is covered: if it exists by now, the next scan reports it.
		}
		t.watch(dir, parent)
		e, err := Stat(at)
		if err != nil {
			t.Gaps[dir] = err.Error()
			return nil
		}
		e.Silent = e.Kind == Dir
		if !e.Silent {
			t.complete(at, &e, budget)
		}
		n = parent.add(name, e)
		t.taken(at, n)
	}
	if n.Silent && n != t.root {
		if e, err := Stat(at); err == nil && e.Kind == Dir {
			t.complete(at, &e, budget)
			n.Entry = e
			t.taken(at, n)
		}
	}
	if n.Kind == File && n.Withheld.Code == reason.WithheldOverBudget {
		t.upgrade(at, n, budget)
	}
	return n
}

// upgrade reads a file that an earlier walk had no budget for, unless it has changed since.
func (t *Tree) upgrade(path string, n *node, budget *Budget) {
	if n.Size > min(budget.Bytes, budget.Largest) || budget.late() {
		return
	}
	if e, err := Stat(path); err == nil && e.Ctime == n.Ctime && e.Same(Entry{
		Kind: File, Mode: n.Mode, UID: n.UID, GID: n.GID, Size: n.Size, Mtime: n.Mtime,
	}) {
		t.complete(path, &e, budget)
		n.Entry = e
		t.taken(path, n)
	}
}

func (t *Tree) taken(path string, n *node) {
	if n.linked && len(t.polled) < maxPolledLinks {
		t.polled[path] = true
	}
	t.options.Covered(path, n.Entry)
}

// list covers all of a directory's entries. If it cannot, the directory is a gap and is not Listed.
func (t *Tree) list(path string, n *node, budget *Budget) {
	if budget.Entries <= 0 || budget.late() {
		t.Gaps[path] = tooMany
		return
	}
	t.watch(path, n)
	found, err := readNames(path, budget.Entries)
	if err != nil {
		t.Gaps[path] = err.Error()
		return
	}
	if len(found) > budget.Entries {
		t.Gaps[path] = tooMany
		return
	}
	budget.Entries -= len(found)
	for _, name := range found {
		at := join(path, name)
		if known := n.children[name]; known != nil && !known.Silent || t.options.Skip(at) {
			continue
		}
		e, err := Stat(at)
		if err != nil {
			t.Gaps[path] = err.Error()
			return
		}
		t.complete(at, &e, budget)
		if n.children[name] == nil {
			n.add(name, e)
		}
		n.children[name].Entry = e
		t.taken(at, n.children[name])
	}
	// This comes last, or a journal that ends here would make the entries that it lacks look new.
	n.Listed = true
	delete(t.Gaps, path)
	t.options.Covered(path, n.Entry)
}

const tooMany = "too many files"

// readNames lists a directory in order, and stops soon after it has more than limit names.
func readNames(path string, limit int) ([]string, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	var found []string
	var buffer [8192]byte
	for len(found) <= limit {
		size, err := unix.ReadDirent(fd, buffer[:])
		if err != nil {
			return nil, err
		} else if size == 0 {
			break
		}
		_, _, found = unix.ParseDirent(buffer[:size], -1, found)
	}
	slices.Sort(found)
	return found, nil
}

func (t *Tree) watch(path string, n *node) {
	if n.watched || t.options.Watcher == nil {
		return
	}
	err := t.options.Watcher.Add(path)
	n.watched = err == nil
	if n.watched {
		delete(t.polled, path)
		return
	}
	t.polled[path] = true
	if t.Unwatched == nil && !os.IsNotExist(err) && !os.IsPermission(err) {
		t.Unwatched = err
	}
}
