package classify

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/reason"
	"repair/trace/internal/snapshot"
)

// analysis is the work of one call of Changes. Its stages run in order, and each may set paths aside for the next.
type analysis struct {
	History
	managed  Managed
	trails   map[string]*trail
	packages *packageChanges
	// first and last are the accounts at the start and at the end.
	first, last accounts
	// words holds the arguments of all commands, and named the paths among them.
	words, named map[string]bool

	changes  []Change
	warnings []reason.Reason
}

// Changes returns the net changes, noise included, and what the operator should know about them.
func Changes(ctx context.Context, history History) (changes []Change, warnings []reason.Reason) {
	a := &analysis{History: history, managed: Manages(history.Catalog), words: map[string]bool{}, named: map[string]bool{}}
	for _, line := range history.Lines {
		for _, call := range line.Calls {
			for _, word := range call[1:] {
				a.words[word] = true
			}
		}
		for _, path := range line.Paths {
			a.named[snapshot.Resolve(path)] = true
		}
	}
	a.findPackages(ctx)
	a.followPaths()
	a.findAccounts()
	a.findEntries()
	a.findMounts()
	a.findServices()
	a.setNoiseAside()
	a.listPaths(ctx)
	slices.SortStableFunc(a.changes, func(x, y Change) int {
		return cmp.Or(cmp.Compare(uint(x.During), uint(y.During)), strings.Compare(x.Name, y.Name))
	})
	return a.changes, a.warnings
}

func (a *analysis) warn(warning reason.Reason) { a.warnings = append(a.warnings, warning) }

// called reports whether one of the programs was run with an argument for which has holds.
func (a *analysis) called(programs string, has func(arg string) bool) bool {
	names := strings.Fields(programs)
	for _, line := range a.Lines {
		for _, call := range line.Calls {
			if slices.Contains(names, call[0]) && slices.ContainsFunc(call[1:], has) {
				return true
			}
		}
	}
	return false
}

func oneOf(words string) func(string) bool {
	return func(arg string) bool { return slices.Contains(strings.Fields(words), arg) }
}

// Within reports whether path is dir or lies below it.
func Within(path, dir string) bool {
	return dir != "" && strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/' || dir == "/")
}

// WithinAny reports whether path is Within one of dirs.
func WithinAny(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// Ancestors returns the directories above a path, nearest first, without the root.
func Ancestors(path string) []string {
	var dirs []string
	for dir := filepath.Dir(path); len(dir) > 1; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}
