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
)

// maxNamedGaps is how many directories one warning names.
const maxNamedGaps = 6

// reportGaps says which of the trees could not be covered in full.
func (c *coverage) reportGaps() {
	roots := map[string][]string{}
	for _, dir := range slices.Sorted(maps.Keys(c.tree.Gaps)) {
		root, why := c.gapRoot(dir), c.tree.Gaps[dir]
		if !slices.Contains(roots[why], root) {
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
