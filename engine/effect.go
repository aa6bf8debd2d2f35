package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/secret"
	"repair/verify"
)

// effectOf describes the differences of one node's catalog.
func effectOf(certname string, differences []catalog.Difference, patched *catalog.Catalog, hide *report.Masker) report.Effect {
	effect := report.Effect{Nodes: []string{certname}}
	if len(differences) == 0 {
		return effect
	}
	hide = hide.Knowing(patched)
	var acting []string
	assembled := map[string]bool{}
	for _, d := range differences {
		if diffmodel.Acts(d) {
			acting = append(acting, d.Ref)
		}
		for _, r := range []*catalog.Resource{d.Old, d.New} {
			if r != nil && r.Content != nil && (d.Params == nil || slices.Contains(d.Params, "content")) {
				for _, fragment := range r.Content.Fragments {
					assembled[fragment] = true
				}
			}
		}
	}
	for _, d := range differences {
		// A fragment's change shows in the file that it is part of.
		if !assembled[d.Ref] {
			effect.Resources = append(effect.Resources, resourceDiff(d, hide)...)
		}
	}
	effect.Restarts = verify.Refreshes(patched, acting)
	effect.Acting = acting
	return secret.Everywhere(effect, hide.Text)
}

func resourceDiff(d catalog.Difference, hide *report.Masker) []report.Resource {
	diff := report.Resource{Ref: d.Ref, Action: "changed"}
	names := d.Params
	before := cmp.Or(d.Old, &catalog.Resource{})
	after := cmp.Or(d.New, &catalog.Resource{})
	switch {
	case d.New == nil:
		diff.Action = "removed"
	case d.Old == nil:
		diff.Action = "added"
		for _, entry := range after.Params {
			names = append(names, entry.Key)
		}
		if after.Content != nil && !slices.Contains(names, "content") {
			names = append(names, "content")
		}
	}
	var inside []report.Resource
	for _, name := range names {
		switch {
		case name != "content" || before.Content == nil && after.Content == nil:
			diff.Parameters = append(diff.Parameters,
				report.Value{Name: name, Old: hide.Parameter(name, before.Param(name)), New: hide.Parameter(name, after.Param(name))})
		case after.Content != nil && after.Content.Tree != nil:
			inside = treeDiff(after.Name, cmp.Or(before.Content, &catalog.Content{}), after.Content, hide)
		case !after.Flag("show_diff", true) || !before.Flag("show_diff", true):
			diff.Content = &report.FileDiff{Path: after.Name, Note: "the content differs, and show_diff is off"}
		case after.IsPrivate() || before.IsPrivate():
			diff.Content = &report.FileDiff{Path: after.Name, Note: "the content differs; it is sensitive"}
		default:
			diff.Content = contentDiff(after.Name, before.Content, after.Content, hide)
		}
	}
	return append([]report.Resource{diff}, inside...)
}

func contentDiff(path string, before, after *catalog.Content, hide *report.Masker) *report.FileDiff {
	var texts [2][]byte
	for i, content := range []*catalog.Content{before, after} {
		if content != nil && content.Unknown != "" {
			return &report.FileDiff{Path: path, Note: "the content differs; it is " + string(content.Unknown)}
		}
		if content != nil {
			texts[i] = append([]byte{}, content.Bytes...)
		}
	}
	return new(hide.Diff(path, texts[0], texts[1]))
}

// treeDiff lists the files that differ within a directory that `source` copies.
func treeDiff(root string, before, after *catalog.Content, hide *report.Masker) []report.Resource {
	names := slices.Concat(slices.Collect(maps.Keys(before.Tree)), slices.Collect(maps.Keys(after.Tree)))
	slices.Sort(names)
	var files []report.Resource
	for _, name := range slices.Compact(names) {
		old := before.Tree[name]
		next := after.Tree[name]
		path := root + "/" + name
		switch {
		case next == nil:
			files = append(files, report.Resource{Ref: "File[" + path + "]", Action: "removed"})
		case old == nil:
			files = append(files, report.Resource{Ref: "File[" + path + "]", Action: "added", Content: contentDiff(path, nil, next, hide)})
		case old.Digest != next.Digest:
			files = append(files, report.Resource{Ref: "File[" + path + "]", Action: "changed", Content: contentDiff(path, old, next, hide)})
		}
	}
	return files
}

// grouped joins the nodes on which a patch has the same effect. Broken nodes come first and unchanged ones last.
func grouped(effects []report.Effect) []report.Effect {
	var groups []report.Effect
	index := map[string]int{}
	for _, effect := range effects {
		key := signature(effect)
		if i, known := index[key]; known {
			groups[i].Nodes = append(groups[i].Nodes, effect.Nodes...)
		} else {
			effect.Nodes = slices.Clone(effect.Nodes)
			index[key] = len(groups)
			groups = append(groups, effect)
		}
	}
	rank := func(e report.Effect) int {
		switch {
		case e.Error != "":
			return 0
		case len(e.Resources) > 0:
			return 1
		case e.Note != "":
			return 2
		}
		return 3
	}
	slices.SortStableFunc(groups, func(a, b report.Effect) int { return cmp.Compare(rank(a), rank(b)) })
	return groups
}

// signature leaves out the lines around a change and their numbers, which differ from node to node.
func signature(effect report.Effect) string {
	parts := []any{strings.ReplaceAll(effect.Error+effect.Note, effect.Nodes[0], ""), effect.Restarts}
	for _, resource := range effect.Resources {
		parts = append(parts, resource.Ref, resource.Action, resource.Parameters)
		if resource.Content == nil {
			continue
		}
		parts = append(parts, resource.Content.Note)
		for _, line := range slices.Concat(resource.Content.Hunks...) {
			if line.Op != diff.Same {
				parts = append(parts, line.Op, []byte(line.Text), line.NoNewline)
			}
		}
	}
	key, _ := json.Marshal(parts)
	return string(key)
}
