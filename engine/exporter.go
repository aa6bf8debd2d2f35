package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
)

// exporter is another node, whose exported resources make what the hot-fix changed. As a synth.Puppet it gives the recorded
// node's catalog, traced back through those resources into its own code and data.
type exporter struct {
	*puppet.Site
	site     *site
	baseline *catalog.Catalog
	refs     []string
	// changes are those that it accounts for.
	changes []string
}

// collectedBehind lists the collected resources that a change is about. It is nil if some of it is about another.
func collectedBehind(a diffmodel.Assessment, c *catalog.Catalog) (refs []string) {
	own := c.Resource(a.Resource)
	behind := []*catalog.Resource{own}
	if own != nil && own.Content != nil && own.Content.Fragments != nil && !own.IsCollected() {
		behind = nil
		for _, part := range a.Change.Parts() {
			at := slices.IndexFunc(own.Content.Fragments, func(ref string) bool {
				content := c.Resource(ref).Content
				return part.Old != "" && content != nil && strings.Contains(string(content.Bytes), strings.TrimSpace(part.Old))
			})
			if at < 0 {
				return nil
			}
			behind = append(behind, c.Resource(own.Content.Fragments[at]))
		}
	}
	for _, r := range behind {
		for r != nil && r.Type != "Class" && r.Type != "Stage" && !r.IsCollected() {
			r = c.Resource(r.Container)
		}
		if r == nil || !r.IsCollected() {
			return nil
		}
		refs = withText(refs, r.Ref())
	}
	return refs
}

// exporters finds the nodes of the fleet that export what some changes are about.
func (r *round) exporters(ctx context.Context) (found []*exporter, err error) {
	for _, a := range r.assessments {
		refs := collectedBehind(a, r.baseline.Catalog)
		if !a.NeedsCode() || refs == nil {
			continue
		}
		at := slices.IndexFunc(found, func(x *exporter) bool { return exportsAll(x.baseline, refs) })
		if at < 0 {
			x, err := r.site.exporterOf(ctx, refs)
			if x == nil {
				if err != nil {
					return nil, err
				}
				continue
			}
			at, found = len(found), append(found, x)
		}
		found[at].refs = withText(found[at].refs, refs...)
		found[at].changes = append(found[at].changes, a.Change.String())
	}
	return found, nil
}

func exportsAll(c *catalog.Catalog, refs []string) bool {
	return !slices.ContainsFunc(refs, func(ref string) bool {
		return !slices.ContainsFunc(c.Exported, func(r *catalog.Resource) bool { return r.Ref() == ref })
	})
}

func (s *site) exporterOf(ctx context.Context, refs []string) (*exporter, error) {
	for _, n := range s.others {
		baseline, err := s.baseline(ctx, n)
		if err != nil && !rejected(err) {
			return nil, err
		}
		if err == nil && exportsAll(baseline, refs) {
			whole, err := s.complete(ctx, n)
			return &exporter{Site: s.base.pool.Site(s.base.code, whole), site: s, baseline: baseline}, err
		}
	}
	return nil, nil
}

// Compile compiles the exporter, and then the recorded node with what that exports.
func (x *exporter) Compile(ctx context.Context, overlay source.Overlay, options catalog.Options) (*catalog.Catalog, error) {
	own := catalog.Options{Probes: options.Probes}
	if options.Trace != nil {
		own.Trace = &catalog.Query{Resources: x.refs, Words: options.Trace.Words, Samples: options.Trace.Samples}
	}
	exporting, err := x.Site.Compile(ctx, overlay, own)
	if err != nil {
		return nil, err
	}
	collector := x.site.recorded.Node
	changes, _ := exportChangesOf(x.baseline, exporting, diffWithExports(x.baseline, exporting))
	for _, change := range changes {
		collector.Exports = append(collector.Exports, change.after)
	}
	compiled, err := x.site.base.pool.Site(x.site.base.code, collector).Compile(ctx, overlay, options)
	if err != nil || options.Trace == nil {
		return compiled, err
	}
	return x.joined(compiled, exporting), nil
}

// joined leads the trace of each collected resource on to where the exporter declares it.
func (x *exporter) joined(collecting, exporting *catalog.Catalog) *catalog.Catalog {
	trace := collecting.Provenance
	whole := &catalog.Catalog{Certname: collecting.Certname, Resources: slices.Clone(collecting.Resources), Provenance: trace}
	declarations := maps.Clone(exporting.Provenance.Declarations)
	for _, exported := range exporting.Exported {
		used, written := trace.Declarations[exported.Ref()], declarations[exported.Ref()]
		if used == nil || written == nil {
			continue
		}
		delete(declarations, exported.Ref())
		used.Title = written.Title
		for _, parameter := range used.Parameters {
			if given := written.Parameter(parameter.Name); given != nil && given.Given != "" {
				parameter.Given, parameter.Inputs, parameter.Tests = given.Given, given.Inputs, given.Tests
			}
		}
		collected := collecting.Resource(exported.Ref())
		collected.Location, collected.Container = exported.Location, exported.Container
	}
	maps.Copy(trace.Declarations, declarations)
	trace.Levels = exporting.Provenance.Levels
	for _, r := range exporting.Resources {
		if !r.Native && collecting.Resource(r.Ref()) == nil {
			whole.Resources = append(whole.Resources, r)
		}
	}
	return whole
}
