package engine

import (
	"context"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/ospkg"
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

// chooseVerifiers gives each node its verifier. recording is nil, or belongs to the first node.
func (s *site) chooseVerifiers(recording *trace.Recording) {
	nodes := s.nodes()
	home := ospkg.DistributionOf(nodes[0].Facts)
	shared := map[ospkg.Distribution]nodeVerifier{}
	s.verifier.byNode = map[string]nodeVerifier{}
	for _, n := range nodes {
		release := ospkg.DistributionOf(n.Facts)
		verifier := shared[release]
		if verifier == nil {
			// The operator waits for a search, so it downloads nothing for the rest of the fleet.
			lists := ospkg.Options{Facts: n.Facts, Cache: ospkg.DefaultCache(), Offline: recording != nil && n != s.recorded}
			options := verify.Options{OSFamily: release.Family, ForPatch: true}
			if recording != nil && release == home {
				lists.Recorded = recording.Packages
				lists.Limit = searchFetchLimit
				options.Known = knownFrom(recording)
			}
			options.Packages = ospkg.New(lists)
			verifier = s.newVerifier(options, nodes[0], release == home)
		}
		if n != s.recorded {
			shared[release] = verifier
		}
		s.verifier.byNode[n.Certname] = verifier
	}
	s.verifier.first = s.verifier.byNode[nodes[0].Certname]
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
		wasDirectory := change.Before != nil && change.Before.Type == diffmodel.Directory && change.Kind != diffmodel.Rename
		if wasDirectory || change.After.Type == diffmodel.Directory {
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
