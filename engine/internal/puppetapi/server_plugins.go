package puppetapi

import (
	"context"
	"maps"
	"net/url"
	"slices"
)

// pluginMounts are what an agent downloads before each run, with the directory of a module that each serves.
var pluginMounts = []struct {
	path, subdir string
	// keepsModes is set where the agent copies a file's mode too, which decides whether an external fact runs.
	keepsModes bool
}{{"/plugins", "lib", false}, {"/pluginfacts", "facts.d", true}}

type plugin struct {
	checksum   string
	executable bool
}

// ChangedPlugins lists the plugins that differ between two environments, by their paths within a module. No catalog shows them.
func ChangedPlugins(ctx context.Context, before, after *Environment) ([]string, error) {
	old, err := before.plugins(ctx)
	if err != nil {
		return nil, err
	}
	next, err := after.plugins(ctx)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(old)
	maps.Copy(all, next)
	maps.DeleteFunc(all, func(path string, _ plugin) bool { return old[path] == next[path] })
	return slices.Sorted(maps.Keys(all)), nil
}

func (e *Environment) plugins(ctx context.Context) (map[string]plugin, error) {
	found := map[string]plugin{}
	for _, mount := range pluginMounts {
		entries, err := e.list(ctx, mount.path, url.Values{"ignore": {".svn", "CVS", ".git", ".hg"}, "source_permissions": {"use"}})
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.Type == "file" {
				found[mount.subdir+"/"+entry.Path] = plugin{entry.Checksum.Value, mount.keepsModes && entry.Mode&0o111 != 0}
			}
		}
	}
	return found, nil
}
