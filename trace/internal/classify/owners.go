package classify

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/trace/internal/host"
)

// NoteOwners sets Package and Shipped in the states of the changes to paths.
func NoteOwners(ctx context.Context, manager host.Manager, managed Managed, changes []*diffmodel.Change) {
	wanted := map[string]bool{}
	each := func(visit func(path string, state *diffmodel.State)) {
		for _, c := range changes {
			if c.Noise == "" && c.Before != nil && !c.Before.Absent && c.Before.Type != "" {
				visit(cmp.Or(c.From, c.Name), c.Before)
			}
			if c.Noise == "" && c.After.Type != "" {
				visit(c.Name, c.After)
			}
		}
	}
	each(func(path string, _ *diffmodel.State) {
		for _, name := range append(Ancestors(path), path) {
			wanted[name] = true
		}
	})
	if manager == nil || len(wanted) == 0 {
		return
	}
	owners := manager.Owners(ctx, wanted)
	each(func(path string, state *diffmodel.State) {
		for _, name := range append([]string{path}, Ancestors(path)...) {
			if found := owners[name]; len(found) > 0 {
				state.Package = likeliest(found, name, managed)
				state.Shipped = name == path
				return
			}
		}
	})
}

// likeliest chooses among the packages that share a directory: the base system's, one named like it, or a managed one.
func likeliest(owners []string, dir string, managed Managed) string {
	rank := func(name string) int {
		switch {
		case name == "base-files" || name == "filesystem":
			return 0
		case namedAfter(dir, name):
			return 1
		case managed.has("Package", name):
			return 2
		}
		return 3
	}
	return slices.MinFunc(owners, func(x, y string) int { return cmp.Or(rank(x)-rank(y), cmp.Compare(x, y)) })
}

func namedAfter(dir, name string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(dir, func(r rune) bool { return r == '/' || r == '.' }), oneOf(name))
}
