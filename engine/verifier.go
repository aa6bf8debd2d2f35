package engine

import (
	"context"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/ospkg"
	"repair/internal/puppet"
	"repair/trace"
	"repair/verify"
)

// searchFetchLimit is how long a search waits for a package list that its recording lacks.
const searchFetchLimit = 20 * time.Second

type nodeVerifier interface {
	Analyze(context.Context, *catalog.Catalog) (*verify.Report, error)
}

// analyzer has a verifier for each certname. Nodes of one release share theirs, and with it its proofs.
type analyzer struct {
	byNode map[string]nodeVerifier
	first  nodeVerifier
}

func (a analyzer) Analyze(ctx context.Context, cat *catalog.Catalog) (*verify.Report, error) {
	if v := a.byNode[cat.Certname]; v != nil {
		return v.Analyze(ctx, cat)
	}
	return a.first.Analyze(ctx, cat)
}

// verifier serves the given nodes. A recording belongs to the first of them.
func (e *Engine) verifier(code puppet.Code, recording *trace.Recording, first catalog.Node, others ...catalog.Node) analyzer {
	a := analyzer{byNode: map[string]nodeVerifier{}}
	shared, home := map[ospkg.Distribution]nodeVerifier{}, ospkg.DistributionOf(first.Facts)
	for i, node := range append([]catalog.Node{first}, others...) {
		release := ospkg.DistributionOf(node.Facts)
		if v := shared[release]; v != nil {
			a.byNode[node.Certname] = v
			continue
		}
		// The operator waits for a search, so it downloads nothing for the rest of the fleet.
		lists := ospkg.Options{Facts: node.Facts, Cache: ospkg.DefaultCache(), Offline: recording != nil && i > 0}
		options := verify.Options{Solver: e.solver, OSFamily: release.Family}
		if recording != nil && release == home {
			lists.Recorded, lists.Limit, options.Known = recording.Packages, searchFetchLimit, knownFrom(recording)
		}
		options.Packages = ospkg.New(lists)
		if a.byNode[node.Certname] = e.newVerifier(options, code, first, release == home); recording == nil || i > 0 {
			shared[release] = a.byNode[node.Certname]
		}
	}
	a.first = a.byNode[first.Certname]
	return a
}

// knownFrom lists what a recording shows of its machine, before or after the hot-fix.
func knownFrom(recording *trace.Recording) []verify.Condition {
	var known []verify.Condition
	changed := map[string]bool{}
	for _, change := range recording.Changes {
		if change.Kind == diffmodel.Package {
			changed[change.Name] = true
		}
		if change.Noise != "" {
			continue
		}
		if change.Before != nil && change.Before.Type == diffmodel.Directory && change.Kind != diffmodel.Rename || change.After.Type == diffmodel.Directory {
			known = append(known, verify.IsDirectory(change.Name))
		}
		if change.Kind == diffmodel.Rename && change.After.Type == diffmodel.Directory {
			known = append(known, verify.IsDirectory(change.From))
		}
	}
	for _, p := range recording.Packages {
		if !changed[p.Name] {
			known = append(known, verify.IsInstalled(p.Name))
		}
	}
	return known
}
