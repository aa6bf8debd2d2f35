package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/verify"
)

// steady drops the differences that two compiles of the same code show too.
// In a file's text only the lines that differ each time are dropped, so that a time stamp hides no real change.
func steady(differences, volatile []catalog.Difference) []catalog.Difference {
	var kept []catalog.Difference
	for _, d := range differences {
		i := slices.IndexFunc(volatile, func(v catalog.Difference) bool { return v.Ref == d.Ref })
		switch {
		case d.Old == nil:
			// A title that differs each time shows as one resource dropped and another added, from the same line.
			if slices.ContainsFunc(volatile, func(v catalog.Difference) bool {
				samePlace := v.Old == nil && v.New.Type == d.New.Type && v.New.File == d.New.File && v.New.Container == d.New.Container
				return samePlace && !hasMore(differences, volatile, d.New.Type)
			}) {
				continue
			}
		case i >= 0 && volatile[i].New == nil:
			continue
		case i >= 0 && d.New != nil:
			d.Params = slices.DeleteFunc(slices.Clone(d.Params), func(name string) bool {
				return slices.Contains(volatile[i].Params, name) && (name != "content" || onlyVolatileLines(d.Old, d.New, volatile[i].New))
			})
			if len(d.Params) == 0 {
				continue
			}
		}
		kept = append(kept, d)
	}
	return kept
}

// hasMore is whether a patch adds more resources of a type than any compile does.
func hasMore(differences, volatile []catalog.Difference, kind string) bool {
	added := func(all []catalog.Difference) (n int) {
		for _, d := range all {
			if d.Old == nil && d.New.Type == kind {
				n++
			}
		}
		return n
	}
	return added(differences) > added(volatile)
}

func onlyVolatileLines(base, patched, repeat *catalog.Resource) bool {
	if base.Content == nil || patched.Content == nil || repeat.Content == nil {
		return false
	}
	volatile := map[int]bool{}
	for _, line := range diff.Align(string(base.Content.Bytes), string(repeat.Content.Bytes)) {
		volatile[line.Old] = line.Op == diff.Removed
	}
	grown := 0
	for _, line := range diff.Align(string(base.Content.Bytes), string(patched.Content.Bytes)) {
		switch {
		case line.Op == diff.Added:
			grown++
		case line.Op == diff.Removed && !volatile[line.Old]:
			return false
		case line.Op == diff.Removed:
			grown--
		}
	}
	return grown == 0
}

// passive parameters change nothing on a machine by themselves, so a change to them refreshes nothing.
var passive = []string{
	"alias", "audit", "backup", "before", "loglevel", "notify", "require", "schedule", "show_diff", "stage", "subscribe", "tag",
}

// acts is whether a difference can make Puppet do something on a machine.
func acts(d catalog.Difference) bool {
	return d.New != nil && (d.Old == nil || slices.ContainsFunc(d.Params, func(name string) bool { return !slices.Contains(passive, name) }))
}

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
		if acts(d) {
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
	effect.Restarts = hide.Texts(verify.Refreshes(patched, acting))
	effect.Acting = acting
	return effect
}

func resourceDiff(d catalog.Difference, hide *report.Masker) []report.Resource {
	diff := report.Resource{Ref: hide.Text(d.Ref), Action: "changed"}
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
			return &report.FileDiff{Path: path, Note: "the content differs; it is " + content.Unknown}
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
