package engine

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/verify"
)

// footprints asks the real providers which files some resources edit, and whether they read back what they wrote.
// It leaves out a resource that fails in the sandbox, or that edits no file.
func (v *verification) footprints(ctx context.Context, resources []*catalog.Resource) map[*catalog.Resource]verify.Footprint {
	found := map[*catalog.Resource]verify.Footprint{}
	if len(resources) == 0 {
		return found
	}
	asker, err := v.askerFor(ctx, v.node)
	if err != nil {
		return found
	}
	ask := func(question catalog.Question) []catalog.Answer { return asker.Ask(ctx, question) }
	byType := map[string][]*catalog.Resource{}
	for _, r := range resources {
		byType[r.Type] = append(byType[r.Type], r)
	}
	for _, kind := range slices.Sorted(maps.Keys(byType)) {
		maps.Copy(found, footprintsOfType(ask, byType[kind]))
	}
	return found
}

func stepsOf(resources []*catalog.Resource) (steps []catalog.Step) {
	for _, r := range resources {
		steps = append(steps, catalog.Step{Resource: r})
	}
	return steps
}

func footprintsOfType(ask func(catalog.Question) []catalog.Answer, resources []*catalog.Resource) map[*catalog.Resource]verify.Footprint {
	directories, files := map[string]catalog.Path{}, map[string]catalog.Path{}
	for _, answer := range ask(catalog.Question{Steps: stepsOf(resources)}) {
		for _, name := range slices.Concat(answer.Unrecorded, slices.Collect(maps.Keys(answer.Written))) {
			directories[path.Dir(name)] = catalog.Path{Kind: "directory", Mode: 0o755}
			files[name] = catalog.Path{Kind: "file", Mode: 0o644}
		}
	}
	if len(files) == 0 {
		return nil
	}
	for dir := range directories {
		maps.DeleteFunc(files, func(name string, _ catalog.Path) bool { return strings.HasPrefix(dir+"/", name+"/") })
	}
	maps.Copy(files, directories)
	found := map[*catalog.Resource]verify.Footprint{}
	bare := ask(catalog.Question{Steps: stepsOf(resources), Paths: directories})
	var seen []*catalog.Resource
	for i, answer := range ask(catalog.Question{Steps: stepsOf(resources), Paths: files}) {
		footprint := verify.Footprint{NeedsFiles: bare[i].Trouble() != ""}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			_, isWritten := answer.Written[name]
			if files[name].Kind == "file" && (isWritten || !answer.OutOfSync && slices.Contains(answer.Looked, name)) {
				footprint.Files = append(footprint.Files, name)
			}
		}
		if answer.Trouble() == "" && len(footprint.Files) > 0 {
			found[resources[i]] = footprint
			seen = append(seen, resources[i])
		}
	}
	if len(seen) == 0 {
		return nil
	}
	return readBack(ask, seen, files, found)
}

// readBack applies the resources together, and then each again. Of two that disturb each other, nothing is said.
func readBack(ask func(catalog.Question) []catalog.Answer, resources []*catalog.Resource, start map[string]catalog.Path,
	found map[*catalog.Resource]verify.Footprint) map[*catalog.Resource]verify.Footprint {
	first := ask(catalog.Question{Steps: []catalog.Step{{Resource: resources[0], Then: resources[1:]}}, Paths: start, Unwatched: true})[0]
	if first.Trouble() != "" || len(first.Failed) > 0 {
		return nil
	}
	maps.Copy(start, first.Written)
	for i, second := range ask(catalog.Question{Steps: stepsOf(resources), Paths: start, Unwatched: true}) {
		if second.Trouble() != "" || second.OutOfSync && len(resources) > 1 {
			return nil
		}
		footprint := found[resources[i]]
		footprint.Restless = second.OutOfSync
		found[resources[i]] = footprint
	}
	return found
}
