package session

import (
	"maps"
	"slices"

	"repair/internal/reason"
	"repair/trace/internal/classify"
	"repair/trace/internal/shell"
	"repair/trace/internal/snapshot"
)

// coverLine covers what a command line names, before it runs.
func (c *coverage) coverLine(paths, dirs []string) {
	if c.header.Only {
		return
	}
	exact := &snapshot.Budget{Bytes: 32 << 20, Largest: snapshot.MaxStored}
	for _, path := range paths {
		c.coverThrough(path, snapshot.Itself, exact)
	}
	gaps := maps.Clone(c.tree.Gaps)
	around := &snapshot.Budget{Entries: 2000, Bytes: 4 << 20, Largest: maxSmallFile}
	for _, dir := range dirs {
		if !isScratch(dir) {
			c.coverThrough(dir, snapshot.Direct, around)
		}
	}
	c.tree.Gaps = maps.Clone(gaps)
	for _, path := range paths {
		if !isScratch(path) && !c.isSkipped(path) && path != "/" {
			c.tree.Cover(snapshot.Resolve(path), snapshot.Everything, around)
		}
	}
	for _, path := range paths {
		for dir := range c.tree.Gaps {
			if classify.Within(dir, path) && path != "/" && c.everything == nil {
				c.notices.warn(reason.RecordingPartialPath.With(path, c.tree.Gaps[dir]))
				break
			}
		}
	}
	c.tree.Gaps = gaps
}

// coverLate covers what a line turned out to name, through a wildcard or a `cd` that could not be foreseen.
// What has changed there since the command began has no before-image.
func (c *coverage) coverLate(command Command, dir string, env []string) (changes []snapshot.Change) {
	if len(command.Line.Paths) == 0 && !command.Line.Vague || c.header.Only {
		return nil
	}
	since := command.Started.Add(-clockTick).UnixNano()
	paths := shell.Read(command.Text, command.Directory, env).Paths
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return c.isSkipped(path) || c.tree.Lookup(snapshot.Resolve(path)).Kind != snapshot.Unknown
	})
	if len(paths) == 0 && slices.Contains(command.Line.Directories, dir) || dir == "" {
		return nil
	}
	seen := map[string]bool{}
	c.onCovered = func(path string, e snapshot.Entry) {
		changed := e.Kind != snapshot.Dir && e.Ctime >= since || e.Btime >= since
		if changed && e.Exists() && !e.Silent && !seen[path] {
			seen[path] = true
			changes = append(changes, snapshot.Change{Path: path, After: e, Outside: true})
		}
	}
	c.coverLine(paths, []string{dir})
	c.onCovered = nil
	return changes
}

// coverNewTargets covers the files that the operator's new links lead to.
func (c *coverage) coverNewTargets(changes []snapshot.Change) {
	budget := &snapshot.Budget{Bytes: 4 << 20, Largest: maxSmallFile}
	for _, change := range changes {
		if change.After.Kind == snapshot.Link && !c.header.Only && !change.Inside {
			c.coverTarget(change.Path, budget)
		}
	}
}
