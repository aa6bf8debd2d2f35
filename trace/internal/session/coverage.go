package session

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"repair/trace/internal/classify"
	"repair/trace/internal/snapshot"
)

var (
	// coreTrees are read before the first prompt, localTrees before the first command, and wideTrees as far as a budget goes.
	coreTrees  = []string{"/etc", "/var/spool/cron"}
	localTrees = []string{"/usr/local/bin", "/usr/local/sbin", "/usr/local/etc"}
	wideTrees  = []string{"/srv", "/var/www", "/opt", "/usr/local"}
	// shallowDirs are covered for their direct entries, so that whatever appears in them is seen.
	shallowDirs = []string{"/", "/home", "/var"}
)

const smallFile = 256 << 10

// Watched lists the trees that are covered.
func (s *Session) Watched() []string {
	if s.Only {
		return s.Config.Watch
	}
	return slices.Concat(coreTrees, wideTrees, s.Config.Watch)
}

// CoverCore takes the baseline that has to stand before the first prompt.
func (s *Session) CoverCore() {
	if !s.Only {
		budget := &snapshot.Budget{Entries: 200_000, Bytes: 128 << 20, Largest: snapshot.MaxStored}
		for _, dir := range coreTrees {
			s.coverThrough(dir, snapshot.Everything, budget)
		}
	}
	s.commit()
}

// coverThrough covers a path and, if that is a link, what it leads to.
func (s *Session) coverThrough(path string, depth snapshot.Depth, budget *snapshot.Budget) {
	if s.isSkipped(path) {
		return
	}
	path = snapshot.Resolve(path)
	s.tree.Cover(path, depth, budget)
	if s.tree.Lookup(path).Kind != snapshot.Link {
		return
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		s.tree.Cover(target, depth, budget)
	}
}

// isSkipped is asked before a path is resolved, which could hang on a dead file server.
func (s *Session) isSkipped(path string) bool {
	for ; len(path) > 1; path = filepath.Dir(path) {
		if s.skipped[path] {
			return true
		}
	}
	return false
}

func (s *Session) coverWatched() {
	budget := &snapshot.Budget{Entries: math.MaxInt, Bytes: 1 << 30, Largest: 64 << 20}
	for _, path := range s.Config.Watch {
		s.coverThrough(path, snapshot.Everything, budget)
	}
}

func (s *Session) coverDefaults() {
	budget := &snapshot.Budget{Entries: 20_000, Bytes: 64 << 20, Largest: 1 << 20}
	for _, dir := range localTrees {
		s.coverThrough(dir, snapshot.Everything, budget)
	}
	passwd, _ := os.ReadFile("/etc/passwd")
	users, _ := classify.Accounts(string(passwd), "")
	for _, user := range users {
		if home := user["home"]; filepath.IsAbs(home) && !s.isSkipped(home) && isDir(home) {
			s.coverThrough(filepath.Join(home, ".ssh"), snapshot.Itself, budget)
			s.coverThrough(filepath.Join(home, ".ssh/authorized_keys"), snapshot.Itself, budget)
		}
	}
	budget.Largest = smallFile
	for _, dir := range shallowDirs {
		s.coverThrough(dir, snapshot.Direct, budget)
	}
	var links []string
	for _, dir := range slices.Concat(coreTrees, localTrees, s.Config.Watch) {
		for path, e := range s.tree.Below(dir) {
			if e.Kind == snapshot.Link && !classify.Within(path, "/etc/alternatives") {
				links = append(links, path)
			}
		}
	}
	for _, link := range links {
		s.coverTarget(link, budget)
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// coverTarget covers the regular file that a link leads to, since editing through the link changes only that.
func (s *Session) coverTarget(link string, budget *snapshot.Budget) {
	if target := s.tree.Lookup(link).Target; filepath.IsAbs(target) && s.isSkipped(filepath.Clean(target)) {
		return
	}
	if target, err := filepath.EvalSymlinks(link); err == nil && s.tree.Lookup(target).Kind == snapshot.Unknown {
		if e, _ := snapshot.Stat(target); e.Kind == snapshot.File {
			s.tree.Cover(target, snapshot.Itself, budget)
		}
	}
}

func (s *Session) coverCatalog() {
	managed := classify.Manages(s.catalog)
	paths := slices.Sorted(maps.Keys(managed.Paths))
	exact := &snapshot.Budget{Bytes: 128 << 20, Largest: snapshot.MaxStored}
	for _, path := range paths {
		s.coverThrough(path, snapshot.Itself, exact)
	}
	around := &snapshot.Budget{Entries: 30_000, Bytes: 32 << 20, Largest: smallFile}
	for _, path := range paths {
		if parent := filepath.Dir(path); !isScratch(parent) && !isScratch(path) {
			s.tree.Cover(parent, snapshot.Direct, around)
			s.tree.Cover(path, snapshot.Direct, around)
		}
	}
	for _, path := range paths {
		if managed.Trees[path] {
			s.tree.Cover(path, snapshot.Everything, around)
		}
	}
	// What lies deeper in a managed directory is likely the application's, and may be data.
	deeper := &snapshot.Budget{Entries: 10_000, Bytes: 16 << 20, Largest: smallFile, Deadline: time.Now().Add(time.Second)}
	gaps := maps.Clone(s.tree.Gaps)
	for _, path := range paths {
		if !isScratch(path) && strings.Count(path, "/") > 1 && filepath.Dir(path) != "/home" {
			s.tree.Cover(path, snapshot.Everything, deeper)
		}
	}
	s.tree.Gaps = gaps
}

// isScratch reports whether a directory is too busy, and too unimportant, to be covered for a neighbour's sake.
func isScratch(dir string) bool {
	return slices.ContainsFunc([]string{"/tmp", "/var/tmp", "/run", "/var/log", "/var/cache"}, func(busy string) bool { return classify.Within(dir, busy) })
}

func (s *Session) coverWide() {
	for _, dir := range wideTrees {
		s.coverThrough(dir, snapshot.Everything, &snapshot.Budget{Entries: 10_000, Bytes: 8 << 20, Largest: 64 << 10, Deadline: time.Now().Add(time.Second)})
	}
	for point := range s.start.Mounts {
		if s.tree.Lookup(point).Kind == snapshot.File {
			s.tree.Poll(point)
		}
	}
}

// coverLine takes in what a command line names, before it runs.
func (s *Session) coverLine(paths, dirs []string) {
	if s.Only {
		return
	}
	exact := &snapshot.Budget{Bytes: 32 << 20, Largest: snapshot.MaxStored}
	for _, path := range paths {
		s.coverThrough(path, snapshot.Itself, exact)
	}
	gaps := maps.Clone(s.tree.Gaps)
	around := &snapshot.Budget{Entries: 2000, Bytes: 4 << 20, Largest: smallFile}
	for _, dir := range dirs {
		if !isScratch(dir) {
			s.coverThrough(dir, snapshot.Direct, around)
		}
	}
	s.tree.Gaps = maps.Clone(gaps)
	for _, path := range paths {
		if !isScratch(path) && !s.isSkipped(path) && path != "/" {
			s.tree.Cover(snapshot.Resolve(path), snapshot.Everything, around)
		}
	}
	for _, path := range paths {
		for dir := range s.tree.Gaps {
			if classify.Within(dir, path) && path != "/" {
				s.warn("%s is only partly covered (%s). If the fix reaches deep into it, record with --watch.", path, s.tree.Gaps[dir])
				break
			}
		}
	}
	s.tree.Gaps = gaps
}

// reportGaps says which of the trees could not be covered in full.
func (s *Session) reportGaps() {
	roots := map[string][]string{}
	for _, dir := range slices.Sorted(maps.Keys(s.tree.Gaps)) {
		root, reason := dir, s.tree.Gaps[dir]
		if at := slices.IndexFunc(s.Watched(), func(watched string) bool { return classify.Within(dir, watched) }); at >= 0 {
			below, _, _ := strings.Cut(strings.TrimPrefix(dir[len(s.Watched()[at]):], "/"), "/")
			root = filepath.Join(s.Watched()[at], below)
		}
		if !slices.Contains(roots[reason], root) {
			roots[reason] = append(roots[reason], root)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(roots)) {
		names := roots[reason]
		if len(names) > 6 {
			names = append(names[:6], "and more")
		}
		s.warn("Only partly covered (%s): %s.", reason, strings.Join(names, ", "))
	}
	if s.tree.Unwatched != nil {
		s.warn("Some folders cannot be watched (%s). They are scanned after each command instead, which is slower.", explainLimit(s.tree.Unwatched))
	}
}
