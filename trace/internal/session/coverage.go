package session

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/trace/internal/classify"
	"repair/trace/internal/host"
	"repair/trace/internal/journal"
	"repair/trace/internal/snapshot"
	"repair/trace/internal/writes"
)

var (
	// coreTrees are read before the first prompt, localTrees before the first command, and wideTrees as far as a budget goes.
	coreTrees  = []string{"/etc", "/var/spool/cron"}
	localTrees = []string{"/usr/local/bin", "/usr/local/sbin", "/usr/local/etc"}
	wideTrees  = []string{"/srv", "/var/www", "/opt", "/usr/local"}
	// shallowDirs are covered for their direct entries, so that whatever appears in them is seen.
	shallowDirs = []string{"/", "/home", "/var"}
)

const maxSmallFile = 256 << 10

// coverage decides which files the snapshot holds.
type coverage struct {
	header  Header
	store   *store
	notices *notices
	tree    *snapshot.Tree
	// watcher is nil without inotify, and in a recovery.
	watcher *snapshot.Watcher
	// everything is nil without fanotify.
	everything *writes.Watcher
	// packagedByHand is set once a person has run a package manager, as from a second terminal.
	packagedByHand bool
	skipped        map[string]bool
	// onCovered, if set, sees each entry that is added to the snapshot.
	onCovered func(path string, e snapshot.Entry)
}

func newCoverage(header Header, store *store, notices *notices) *coverage {
	skipped := map[string]bool{}
	for _, path := range append([]string{"/proc", "/sys", "/dev", "/etc/.git"}, header.StateDirs...) {
		skipped[snapshot.Resolve(path)] = true
	}
	for point, mount := range host.ReadMounts() {
		if mount.Remote() {
			skipped[point] = true
		}
	}
	for _, dir := range header.Config.Watch {
		for at := dir; len(at) > 1; at = filepath.Dir(at) {
			delete(skipped, at)
		}
	}
	return &coverage{header: header, store: store, notices: notices, skipped: skipped}
}

// watch starts an empty snapshot that follows events. The watcher keeps a file in dir.
func (c *coverage) watch(dir string) {
	watcher, err := snapshot.NewWatcher(dir)
	if err != nil {
		c.notices.warn(reason.RecordingNoInotify.With(explainLimit(err)))
	}
	c.watcher = watcher
	c.startTree()
}

func (c *coverage) stopWatching() {
	if c.watcher != nil {
		c.watcher.Close()
	}
	if c.everything != nil {
		c.everything.Close()
	}
}

func (c *coverage) startTree() {
	c.tree = snapshot.New(snapshot.Options{
		Key: c.header.Key, Watcher: c.watcher, Keep: c.keep,
		Put:  func(content []byte) (journal.Blob, bool) { return c.store.journal.Put(content) },
		Skip: func(path string) bool { return c.skipped[path] },
		Covered: func(path string, e snapshot.Entry) {
			c.store.cover(path, e)
			if c.onCovered != nil {
				c.onCovered(path, e)
			}
		},
	})
}

func (c *coverage) keep(path string, content []byte) ([]byte, reason.Reason) {
	if standIn := classify.ShadowStandIn(path, content, c.tree.Sum); standIn != nil {
		return standIn, reason.WithheldShadow.With()
	}
	if why := Withhold(c.header.Config, path, content); why.Given() {
		return nil, why
	}
	return content, reason.Reason{}
}

func (c *coverage) content(e snapshot.Entry) []byte {
	if !e.Stored {
		return nil
	}
	data, err := c.store.journal.Get(e.Blob)
	if err != nil {
		c.notices.warn(reason.RecordingContentLost.With(err))
	}
	return data
}

func (c *coverage) coverCore() {
	budget := &snapshot.Budget{Entries: 200_000, Bytes: 128 << 20, Largest: snapshot.MaxStored}
	for _, dir := range coreTrees {
		c.coverThrough(dir, snapshot.Everything, budget)
	}
}

// coverThrough covers a path and, if that is a link, what it leads to.
func (c *coverage) coverThrough(path string, depth snapshot.Depth, budget *snapshot.Budget) {
	if c.isSkipped(path) {
		return
	}
	path = snapshot.Resolve(path)
	c.tree.Cover(path, depth, budget)
	if c.tree.Lookup(path).Kind != snapshot.Link {
		return
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		c.tree.Cover(target, depth, budget)
	}
}

// isSkipped is asked before a path is resolved, which could hang on a dead file server.
func (c *coverage) isSkipped(path string) bool {
	for ; len(path) > 1; path = filepath.Dir(path) {
		if c.skipped[path] {
			return true
		}
	}
	return false
}

func (c *coverage) coverWatched() {
	budget := &snapshot.Budget{Entries: math.MaxInt, Bytes: 1 << 30, Largest: 64 << 20}
	for _, path := range c.header.Config.Watch {
		c.coverThrough(path, snapshot.Everything, budget)
	}
}

func (c *coverage) coverDefaults() {
	budget := &snapshot.Budget{Entries: 20_000, Bytes: 64 << 20, Largest: 1 << 20}
	for _, dir := range localTrees {
		c.coverThrough(dir, snapshot.Everything, budget)
	}
	passwd, _ := os.ReadFile("/etc/passwd")
	users, _ := classify.Accounts(string(passwd), "")
	for _, user := range users {
		if home := user["home"]; filepath.IsAbs(home) && !c.isSkipped(home) && isDir(home) {
			c.coverThrough(filepath.Join(home, ".ssh"), snapshot.Itself, budget)
			c.coverThrough(filepath.Join(home, ".ssh/authorized_keys"), snapshot.Itself, budget)
		}
	}
	budget.Largest = maxSmallFile
	for _, dir := range shallowDirs {
		c.coverThrough(dir, snapshot.Direct, budget)
	}
	var links []string
	for _, dir := range slices.Concat(coreTrees, localTrees, c.header.Config.Watch) {
		for path, e := range c.tree.Below(dir) {
			if e.Kind == snapshot.Link && !classify.Within(path, "/etc/alternatives") {
				links = append(links, path)
			}
		}
	}
	for _, link := range links {
		c.coverTarget(link, budget)
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// coverTarget covers the regular file that a link leads to, since editing through the link changes only that.
func (c *coverage) coverTarget(link string, budget *snapshot.Budget) {
	if target := c.tree.Lookup(link).Target; filepath.IsAbs(target) && c.isSkipped(filepath.Clean(target)) {
		return
	}
	if target, err := filepath.EvalSymlinks(link); err == nil && c.tree.Lookup(target).Kind == snapshot.Unknown {
		if e, _ := snapshot.Stat(target); e.Kind == snapshot.File {
			c.tree.Cover(target, snapshot.Itself, budget)
		}
	}
}

func (c *coverage) coverCatalog(cached *catalog.Catalog) {
	managed := classify.Manages(cached)
	paths := slices.Sorted(maps.Keys(managed.Paths))
	exact := &snapshot.Budget{Bytes: 128 << 20, Largest: snapshot.MaxStored}
	for _, path := range paths {
		c.coverThrough(path, snapshot.Itself, exact)
	}
	around := &snapshot.Budget{Entries: 30_000, Bytes: 32 << 20, Largest: maxSmallFile}
	for _, path := range paths {
		if parent := filepath.Dir(path); !isScratch(parent) && !isScratch(path) {
			c.tree.Cover(parent, snapshot.Direct, around)
			c.tree.Cover(path, snapshot.Direct, around)
		}
	}
	for _, path := range paths {
		if managed.Trees[path] {
			c.tree.Cover(path, snapshot.Everything, around)
		}
	}
	// What lies deeper in a managed directory is likely the application's, and may be data.
	deeper := &snapshot.Budget{Entries: 10_000, Bytes: 16 << 20, Largest: maxSmallFile, Deadline: time.Now().Add(time.Second)}
	gaps := maps.Clone(c.tree.Gaps)
	for _, path := range paths {
		if !isScratch(path) && strings.Count(path, "/") > 1 && filepath.Dir(path) != "/home" {
			c.tree.Cover(path, snapshot.Everything, deeper)
		}
	}
	c.tree.Gaps = gaps
}

// isScratch reports whether a directory is too busy, and too unimportant, to be covered for a neighbour's sake.
func isScratch(dir string) bool {
	return classify.WithinAny(dir, "/tmp", "/var/tmp", "/run", "/var/log", "/var/cache")
}

func (c *coverage) coverWide(mounts map[string]host.Mount) {
	for _, dir := range wideTrees {
		budget := &snapshot.Budget{Entries: 10_000, Bytes: 8 << 20, Largest: 64 << 10, Deadline: time.Now().Add(time.Second)}
		c.coverThrough(dir, snapshot.Everything, budget)
	}
	for point := range mounts {
		if c.tree.Lookup(point).Kind == snapshot.File {
			c.tree.Poll(point)
		}
	}
}
