package engine

import (
	"context"
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/source"
	"repair/synth"
	"repair/verify"
)

// addOrderings replaces each found patch that introduces a fault of order by one with the edges that it lacks.
// It reports whether there are such patches to verify.
func (s *Session) addOrderings(ctx context.Context, current *round) (replaced bool, err error) {
	var faulty []*proposal
	s.update(ctx, func() {
		for _, p := range current.proposals {
			if p.mayGetOrderings && slices.ContainsFunc(p.faults, current.site.isMendable) {
				faulty = append(faulty, p)
			}
			p.mayGetOrderings = false
		}
	})
	for _, p := range faulty {
		s.doing(ctx, "ordering the new resources")
		ordered, err := current.withOrderings(ctx, p)
		if err != nil {
			return false, err
		}
		s.update(ctx, func() {
			if ordered == nil || s.indexOf(ordered.summary.ID) >= 0 {
				return
			}
			at := s.indexOf(p.summary.ID)
			ordered.summary.Checks = current.site.pendingChecks(nil)
			ordered.summary.Conclude()
			current.proposals[at] = ordered
			s.report.Candidates[at] = ordered.summary
			replaced = true
		})
	}
	return replaced, nil
}

func (s *site) isMendable(f fault) bool {
	return f.Kind == verify.Order && len(f.Orderings) > 0 && slices.Contains(f.nodes, s.recorded.Certname)
}

// withOrderings returns nil if no edge mends any of a patch's faults.
func (r *round) withOrderings(ctx context.Context, p *proposal) (*proposal, error) {
	site := r.site
	readOnly, err := site.readOnly(ctx)
	if err != nil {
		return nil, err
	}
	x := &fixer{verification: &verification{site: site, node: site.recorded}}
	x.orderer = synth.NewOrderer(ctx, site.base.pool, site.base.code.Dir, site.base.code.Manifest, readOnly)
	patched := &draft{overlay: p.summary.Files.Overlay(), catalog: p.compiled}
	if patched.catalog == nil {
		return nil, nil
	}
	if patched.report, err = site.verifier.Analyze(ctx, patched.catalog); err != nil {
		return nil, err
	}
	for _, f := range p.faults {
		if !site.isMendable(f) || !hasFinding(patched.report.Findings, f.Finding) {
			continue
		}
		mended, err := x.fix(ctx, patched, f.Finding, maxFixDepth)
		if err != nil {
			return nil, err
		}
		if mended != nil {
			patched = mended
		}
	}
	if len(patched.titles) == 0 {
		return nil, nil
	}
	summary := p.summary
	summary.Edits = append(slices.Clone(summary.Edits), report.Edit{Title: strings.Join(patched.titles, "; ")})
	files := site.followLinks(source.NewPatch(patched.overlay, x.readFile))
	if !slices.Equal(files.Paths(), p.summary.Files.Paths()) {
		summary.NodeOnly = false
		summary.Scope = synth.Scope{Kind: synth.AtSource}.String()
	}
	ordered := r.newProposal(summary, files)
	ordered.compiled = patched.catalog
	ordered.remainders = p.remainders
	return ordered, nil
}
