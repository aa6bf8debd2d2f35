package engine

import (
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/reason"
)

const exportMark = "@@"

// diffWithExports also compares what the nodes export, under references such as @@Host[web1].
func diffWithExports(a, b *catalog.Catalog) []catalog.Difference {
	offered := func(c *catalog.Catalog) *catalog.Catalog {
		marked := &catalog.Catalog{}
		for _, r := range c.Exported {
			export := *r
			export.Type = exportMark + r.Type
			export.Native = true
			marked.Resources = append(marked.Resources, &export)
		}
		return marked
	}
	return append(catalog.Diff(a, b), catalog.Diff(offered(a), offered(b))...)
}

func isExport(d catalog.Difference) bool { return strings.HasPrefix(d.Ref, exportMark) }

func (c *comparison) noteExports(t *trial, baseline, patched *catalog.Catalog, differences []catalog.Difference) {
	for _, d := range differences {
		if isExport(d) {
			c.exports = append(c.exports, resourceDiff(d, t.hide.Knowing(patched).Knowing(&catalog.Catalog{Resources: patched.Exported}))...)
		}
	}
	var isWhole bool
	c.exported, isWhole = exportChangesOf(baseline, patched, differences)
	c.isUnfed = !isWhole
}

// doubtOfExports says why a change to exported resources leaves the patch's effect unknown, unless each node that could collect
// them was compiled with them.
func (t *trial) doubtOfExports(comparisons []comparison) reason.Reason {
	var refs, types, exporters, collectors []string
	allFed := true
	for _, c := range comparisons {
		allFed = allFed && !c.isUnfed
		if len(c.exports) > 0 {
			exporters = append(exporters, c.effect.Nodes[0])
		}
		for _, r := range c.exports {
			if kind, isExport := strings.CutPrefix(r.Ref, exportMark); isExport {
				kind, _, _ = strings.Cut(kind, "[")
				refs = append(refs, r.Ref)
				types = withText(types, kind)
			}
		}
	}
	allKnown := t.site.roster.Known && t.site.base.deployed == nil
	for _, c := range comparisons {
		allKnown = allKnown && !c.broken
		// What a node collects from itself is in its catalog.
		collects := slices.ContainsFunc(c.collects, func(kind string) bool { return slices.Contains(types, kind) })
		if collects && !slices.Equal(exporters, c.effect.Nodes) {
			collectors = append(collectors, c.effect.Nodes[0])
		}
	}
	if len(refs) == 0 || allKnown && (allFed || len(collectors) == 0) {
		return reason.Reason{}
	}
	slices.Sort(refs)
	who := "the nodes that collect them"
	if len(collectors) > 0 {
		who += ", such as " + reason.Few(collectors) + ","
	}
	return reason.ExportsChange.With(slices.Compact(refs), who)
}

// blameExporters gives the true reason for each change to a resource that was collected, or that a collected define declares.
func (r *round) blameExporters(missed []report.Unexplained) {
	for i, u := range missed {
		at := slices.IndexFunc(r.assessments, func(a diffmodel.Assessment) bool { return a.Change.String() == u.Change })
		if at < 0 {
			continue
		}
		resource := r.baseline.Catalog.Resource(r.assessments[at].Resource)
		for resource != nil && resource.Type != "Class" && resource.Type != "Stage" && !resource.IsCollected() {
			resource = r.baseline.Catalog.Resource(resource.Container)
		}
		if resource != nil && resource.IsCollected() {
			missed[i].Reason = reason.OnlyCollected.With(resource.Ref()).String()
			missed[i].Remedy = "Change the code or data of the node that exports it. With --fleet or --puppetdb, that node is searched too."
		}
	}
}
