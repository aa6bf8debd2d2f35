package session

import (
	"context"
	"maps"
	"slices"

	"repair/internal/catalog"
	"repair/internal/ospkg"
)

// ManagedPackages returns the names of the packages in a catalog, which may be nil.
func ManagedPackages(cat *catalog.Catalog) []string {
	if cat == nil {
		return nil
	}
	var names []string
	for _, r := range cat.Resources {
		if r.Type == "Package" {
			names = append(names, r.Name)
		}
	}
	return names
}

// DescribePackages adds the named packages, and those that they depend on, to the ones known already.
func DescribePackages(ctx context.Context, names []string, known []catalog.Package) []catalog.Package {
	if len(names) == 0 {
		return known
	}
	installed, err := ospkg.ReadInstalled(ctx, "/")
	if err != nil {
		return known
	}
	all := map[string]catalog.Package{}
	for _, p := range known {
		all[p.Name] = p
	}
	for _, name := range installed.WithDependencies(names) {
		if all[name].Version == installed.Packages[name].Version {
			continue
		}
		// One by one, since a list that cannot be read only leaves that package unknown to the analysis.
		described, err := installed.Describe(ctx, []string{name})
		if err == nil && len(described) == 1 {
			all[name] = described[0]
		}
	}
	var sorted []catalog.Package
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[name])
	}
	return sorted
}
