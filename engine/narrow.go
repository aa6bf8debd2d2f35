package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"repair/engine/internal/fleet"
	"repair/internal/reason"
)

// narrow returns the nodes that the patch can reach, and what was assumed in ruling out the rest.
func (t *trial) narrow(ctx context.Context) (within map[*fleet.Member]bool, assumed []string, err error) {
	s := t.site
	r := fleet.Reach{Everyone: true}
	if s.large() && !s.engine.options.AllNodes && s.base.deployed == nil && !t.otherModules {
		// Code that cannot be laid out does not compile either, which each node then shows.
		if code, err := s.code.Get(ctx, func() (fleet.Code, error) { return s.layout(ctx) }); err == nil {
			r = fleet.Of(code, t.summary.Files)
		}
	}
	if within, err = s.roster.Within(ctx, r); err != nil {
		return nil, nil, err
	}
	if spared := len(s.others) - len(within); spared > 0 {
		assumed = []string{fmt.Sprintf("%d of %s were not compiled, since %s. --all-nodes compiles them too.", spared,
			reason.Count(len(s.others), "node"), whyUnreached(r))}
	}
	return within, assumed, nil
}

func whyUnreached(r fleet.Reach) string {
	var reasons []string
	if len(r.Data) > 0 {
		reasons = append(reasons, "their hierarchies do not hold "+reason.Few(r.Data))
	}
	if len(r.Names) > 0 {
		reasons = append(reasons, "their last catalogs in PuppetDB, taken to be of this code, lack "+reason.Few(r.Names))
	}
	if reasons == nil {
		return "no code names the patched files"
	}
	return strings.Join(reasons, ", and ")
}

func (s *site) layout(ctx context.Context) (fleet.Code, error) {
	code := fleet.Code{Dir: s.base.code.Dir, Shared: []string{s.base.code.HieraConfig}}
	for _, mapping := range s.base.code.Paths {
		code.Shared = append(code.Shared, mapping.Local)
	}
	layout, err := s.base.pool.Layout(ctx, s.base.code, s.roster.Environment)
	if err != nil {
		return code, err
	}
	code.Modules = layout.Modules
	code.Manifest = layout.Manifest
	if text, unread := os.ReadFile(filepath.Join(code.Dir, "hiera.yaml")); unread == nil {
		code.Hiera, err = s.base.pool.ReadHash(ctx, text)
	}
	return code, err
}
