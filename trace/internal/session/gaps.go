package session

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"repair/internal/reason"
	"repair/trace/internal/classify"
	"repair/trace/internal/snapshot"
)

// maxNamedGaps is how many directories one warning names.
const maxNamedGaps = 6

// mayHaveCost is whether a change in a directory that is covered in part could have gone unseen.
func (c *coverage) mayHaveCost(dir string, commands []Command) bool {
	if c.everything != nil && c.everything.SeesAll() {
		return false
	}
	if e, _ := snapshot.Stat(dir); e.Mtime >= c.header.Started.UnixNano() || classify.WithinAny(dir, c.header.Config.Watch...) {
		return true
	}
	root := c.gapRoot(dir)
	leadsThere := func(path string) bool {
		return path != "/" && (classify.Within(path, root) || classify.Within(dir, path))
	}
	return slices.ContainsFunc(commands, func(command Command) bool {
		mayWrite := slices.ContainsFunc(command.Line.Calls, func(call []string) bool { return !slices.Contains(readingPrograms, call[0]) })
		return mayWrite && slices.ContainsFunc(slices.Concat(command.Line.Paths, command.Line.Directories), leadsThere)
	})
}

var readingPrograms = strings.Fields("ls ll cd pwd less more head tail grep egrep rg diff stat file wc du df")

// reportGaps says which of the trees could not be covered in full, where that may have cost something.
func (c *coverage) reportGaps(commands []Command) {
	roots := map[string][]string{}
	for _, dir := range slices.Sorted(maps.Keys(c.tree.Gaps)) {
		root, why := c.gapRoot(dir), c.tree.Gaps[dir]
		if !slices.Contains(roots[why], root) && c.mayHaveCost(dir, commands) {
			roots[why] = append(roots[why], root)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(roots)) {
		names := roots[why]
		if len(names) > maxNamedGaps {
			names = append(names[:maxNamedGaps], "and more")
		}
		c.notices.warn(reason.RecordingPartialTrees.With(why, strings.Join(names, ", ")))
	}
	if c.tree.Unwatched != nil {
		c.notices.warn(reason.RecordingUnwatched.With(explainLimit(c.tree.Unwatched)))
	}
}

// gapRoot shortens a directory to one level below the watched tree that holds it.
func (c *coverage) gapRoot(dir string) string {
	for _, watched := range c.header.Watched() {
		if classify.Within(dir, watched) {
			below, _, _ := strings.Cut(strings.TrimPrefix(dir[len(watched):], "/"), "/")
			return filepath.Join(watched, below)
		}
	}
	return dir
}

// explainLimit rewords inotify's errors, which speak of disk space and open files.
func explainLimit(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return "the limit fs.inotify.max_user_watches is reached"
	case errors.Is(err, syscall.EMFILE):
		return "the limit fs.inotify.max_user_instances is reached"
	}
	return err.Error()
}
