package session

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"

	"repair/internal/reason"
	"repair/trace/internal/classify"
	"repair/trace/internal/host"
	"repair/trace/internal/snapshot"
	"repair/trace/internal/writes"
)

// watchEverything has the kernel tell of changes anywhere, and of who made them.
func (c *coverage) watchEverything() {
	c.everything = writes.Start(c.isLocalDisk, func(path string) bool {
		return c.isSkipped(path) || classify.PlaceNoise(path).Given() && !classify.WithinAny(path, c.header.Config.Watch...)
	})
}

// isLocalDisk leaves out the file systems of containers too, which have a root of their own.
func (c *coverage) isLocalDisk(mount *mountinfo.Info) bool {
	isOverlay := mount.FSType == "overlay" && mount.Mountpoint != "/"
	return !host.Mount{Type: mount.FSType}.Remote() && !isOverlay && strings.HasPrefix(mount.Options, "rw") &&
		!c.isSkipped(mount.Mountpoint) && !isScratch(mount.Mountpoint)
}

// scan returns what has changed since the last scan, inside the snapshot and elsewhere, with who wrote it.
func (c *coverage) scan(all bool) []snapshot.Change {
	if c.everything == nil {
		return c.scanTree(all)
	}
	written, complete := c.everything.Take()
	if !complete {
		c.notices.warn(reason.RecordingEventsLost.With())
	}
	changes := c.scanTree(all)
	changes = append(changes, c.coverWritten(written)...)
	staged := stagedByDaemons(written)
	for i, change := range changes {
		write, seen := written[change.Path]
		changes[i].Writer = write.Writer
		if !seen && staged[filepath.Dir(change.Path)] {
			changes[i].Writer = writes.Daemon
		}
	}
	for _, write := range written {
		c.packagedByHand = c.packagedByHand || write.ByPackager && write.Writer == writes.Person
	}
	c.everything.Mark(c.isLocalDisk)
	return changes
}

// stagedByDaemons names the directories in which only daemons wrote files that are gone. Where the kernel does not tell
// of renames, that is all that shows of a file which was written under another name.
func stagedByDaemons(written map[string]writes.Write) map[string]bool {
	staged := map[string]bool{}
	for path, write := range written {
		if _, err := os.Lstat(path); err != nil && !write.Named {
			soFar, seen := staged[filepath.Dir(path)]
			staged[filepath.Dir(path)] = write.Writer == writes.Daemon && (soFar || !seen)
		}
	}
	return staged
}

func (c *coverage) scanTree(all bool) []snapshot.Change {
	if all {
		return c.tree.ScanAll()
	}
	return c.tree.Scan()
}

// coverWritten takes the paths into the snapshot that someone changed outside it. They have no before-image, unless they are new.
func (c *coverage) coverWritten(written map[string]writes.Write) (changes []snapshot.Change) {
	since := c.header.Started.Add(-clockTick).UnixNano()
	budget := &snapshot.Budget{Entries: 20_000, Bytes: 32 << 20, Largest: maxSmallFile, Deadline: time.Now().Add(2 * time.Second)}
	seen := map[string]bool{}
	c.onCovered = func(path string, e snapshot.Entry) {
		if e.Exists() && !e.Silent && !seen[path] {
			seen[path] = true
			changes = append(changes, snapshot.Change{Path: path, Before: snapshot.Entry{Kind: snapshot.Unknown}, After: e})
			if written[path].Created || isNewDirectory(path, e, since) {
				changes[len(changes)-1].Before.Kind = snapshot.Absent
			}
		}
	}
	defer func() { c.onCovered = nil }()
	for _, path := range c.uncovered(written, since) {
		write := written[path]
		e, _ := snapshot.Stat(path)
		if e.Kind == snapshot.Absent && !write.Created && !write.MovedIn {
			changes = append(changes, snapshot.Change{Path: path, After: e})
		}
		for _, dir := range slices.Backward(classify.Ancestors(path)) {
			if above, _ := snapshot.Stat(dir); isNewDirectory(dir, above, since) {
				c.tree.Cover(dir, snapshot.Itself, budget)
			}
		}
		if write.MovedIn {
			c.tree.Cover(path, snapshot.Everything, budget)
		} else if e.Exists() || !write.Created {
			c.tree.Cover(path, snapshot.Itself, budget)
		}
	}
	return changes
}

// isNewDirectory also asks the parent, since an overlay gives an old directory a new birth time when it is first written to.
func isNewDirectory(path string, e snapshot.Entry, since int64) bool {
	if e.Kind != snapshot.Dir || e.Btime < since {
		return false
	}
	parent, _ := snapshot.Stat(filepath.Dir(path))
	return parent.Mtime >= since
}

// uncovered lists the written paths of which the snapshot knows nothing. A daemon's own files are left alone, and so are a package's.
func (c *coverage) uncovered(written map[string]writes.Write, since int64) (paths []string) {
	searched := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(written)) {
		write := written[path]
		if write.Writer == writes.Daemon || write.ByPackager || c.tree.Lookup(path).Kind != snapshot.Unknown {
			continue
		}
		if _, err := os.Lstat(path); err == nil || write.Named {
			paths = append(paths, path)
		} else if dir := filepath.Dir(path); !searched[dir] {
			// It was written under a temporary name, and no event tells which name it has now.
			searched[dir] = true
			for _, renamed := range c.changedIn(dir, since) {
				written[renamed] = write
				paths = append(paths, renamed)
			}
		}
	}
	return paths
}

func (c *coverage) changedIn(dir string, since int64) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if e, _ := snapshot.Stat(path); e.Kind == snapshot.File && e.Btime >= since && c.tree.Lookup(path).Kind == snapshot.Unknown {
			paths = append(paths, path)
		}
	}
	return paths
}

func (c *coverage) takePackagedByHand() bool {
	taken := c.packagedByHand
	c.packagedByHand = false
	return taken
}
