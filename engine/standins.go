package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/internal/value"
)

// variation is the unpatched code, compiled with other stand-ins. Its catalog is nil if no variant compiles.
type variation struct {
	variant catalog.Variant
	catalog *catalog.Catalog
}

// vary takes the boldest variant that compiles. It is empty for a catalog without stand-ins.
func (s *site) vary(ctx context.Context, n *node, compiled *catalog.Catalog) (variation, error) {
	if len(compiled.StandIns) == 0 {
		return variation{}, nil
	}
	return n.variation.Get(ctx, func() (variation, error) {
		for _, variant := range []catalog.Variant{catalog.Contrary, catalog.OtherValues} {
			varied, err := s.request(ctx, s.base, n, puppet.Request{Variant: variant})
			if !rejected(err) {
				return variation{variant, varied}, err
			}
		}
		return variation{}, nil
	})
}

// compared is the recorded node's baseline, with what differs from compile to compile.
func (s *site) compared() diffmodel.Baseline {
	n := s.recorded
	baseline := diffmodel.Baseline{Catalog: n.baseline.Known(), Volatile: catalog.Diff(n.baseline.Known(), n.repeat.Known())}
	if varied := n.variation.Known().catalog; varied != nil {
		baseline.StoodIn = catalog.Diff(n.baseline.Known(), varied)
	}
	baseline.Renewed = map[string]string{}
	for _, rotation := range s.rotations {
		baseline.Renewed[rotation.Replaces] = rotation.Token
	}
	if s.recording != nil {
		baseline.UnaffectedTypes = s.recording.UnaffectedTypes
	}
	if s.providers != nil {
		baseline.Providers = s.providers
	}
	return baseline
}

// doubtsOn asks whether the verdicts on a node rest on something that differs from its server. baseline may be nil.
func (t *trial) doubtsOn(ctx context.Context, n *node, baseline, patched *catalog.Catalog) (checks []report.Check, err error) {
	checks = t.validate(baseline, patched)
	if t.site.base.deployed != nil {
		return checks, nil
	}
	whole, local, err := t.site.puppets(ctx, n)
	if err != nil {
		return nil, err
	}
	if !puppet.CanImitate(local, whole) {
		checks = append(checks, report.Check{Name: report.PuppetVersion, Verdict: report.Unknown,
			Summary: fmt.Sprintf("%s runs Puppet %s, which Puppet %s cannot stand in for", n.Certname, puppet.VersionOf(whole), local),
			Details: []string{"Put that release first on PATH."}})
	}
	if baseline == nil || len(baseline.StandIns)+len(patched.StandIns) == 0 {
		return checks, nil
	}
	check := report.Check{
		Name: report.StandIns, Verdict: report.Proved, Summary: "the checks do not depend on what was made up for the server's values",
	}
	doubt := t.keysInDoubt(baseline, patched)
	if !doubt.Given() {
		doubt, err = t.turnsOnStandIns(ctx, n, baseline, patched)
	}
	if doubt.Given() {
		check.Verdict = report.Unknown
		check.Summary = fmt.Sprintf("on %s, %s", n.Certname, doubt)
		check.Details = []string{fmt.Sprintf("Give the server's own data with `map` in %s, "+
			"or have the server compile the patch with `repair review --server`.", config.UserFile())}
	}
	return append(checks, check), err
}

// doubtOfSetup keeps a patch from being verified by settings or an ENC that it changes itself.
func (s *site) doubtOfSetup(patch source.Patch) []report.Check {
	enc, _ := worktree.RealPath(s.engine.options.ENC)
	for _, file := range patch.Paths() {
		if file == config.RepoFile || s.engine.options.ENC != "" && filepath.Join(s.base.code.Checkout, file) == enc {
			return []report.Check{{Name: report.SameSetup, Verdict: report.Unknown,
				Summary: "the patch changes " + file + ", and both sides were compiled with the work tree's",
				Details: []string{"Review that file by hand."}}}
		}
	}
	return nil
}

// keysInDoubt finds what the patch asks the server for anew, and the keys that it sets although the server has its own.
func (t *trial) keysInDoubt(baseline, patched *catalog.Catalog) reason.Reason {
	for _, s := range patched.StandIns {
		switch {
		case s.Kind == catalog.ForEncrypted || baseline.StoodInFor(s.Kind, s.Name):
		case s.Kind == catalog.ForCheck:
			return reason.ServerTest.With(s.Location).At(s.Location)
		default:
			return reason.NeedsServerValue.With(s.Kind, s.Name).At(s.Location)
		}
	}
	for _, s := range baseline.StandIns {
		sets := func(file source.FileChange) bool {
			return path.Ext(file.Path) != ".pp" && bytes.Count(file.New, []byte(s.Name)) > bytes.Count(file.Old, []byte(s.Name))
		}
		if s.Kind == catalog.ForResource && !patched.StoodInFor(s.Kind, s.Name) {
			return reason.DropsServerResource.With(s.Name).At(s.Location)
		}
		if s.Kind == catalog.ForKey && !patched.StoodInFor(s.Kind, s.Name) && slices.ContainsFunc(t.summary.Files, sets) {
			return reason.SetsServerKey.With(s.Name).At(s.Location)
		}
	}
	return reason.Reason{}
}

// turnsOnStandIns compiles both sides with other stand-ins, and says where the patch then does something else.
func (t *trial) turnsOnStandIns(ctx context.Context, n *node, baseline, patched *catalog.Catalog) (reason.Reason, error) {
	if !baseline.Steered() && !patched.Steered() && len(t.baseline.StoodIn) == 0 {
		return reason.Reason{}, nil
	}
	before, err := t.site.vary(ctx, n, baseline)
	if err != nil {
		return reason.Reason{}, err
	}
	if len(baseline.StandIns) == 0 {
		before = variation{catalog.Contrary, baseline}
	}
	if untried := t.nearUntried(before, patched); untried.Given() || before.catalog == nil || !t.mayChange(before.catalog) {
		return untried, nil
	}
	after, err := t.compile(ctx, n, puppet.Request{Variant: before.variant})
	if rejected(err) {
		return reason.FailsWithOtherStandIns.With(err), nil
	} else if err != nil {
		return reason.Reason{}, err
	}
	if doubt := t.keysInDoubt(before.catalog, after); doubt.Given() {
		return doubt, nil
	}
	usual := diffWithExports(baseline, patched)
	other := diffWithExports(before.catalog, after)
	if t.sameEffects(n, usual, other) == nil {
		return reason.Reason{}, nil
	}
	later, err := t.site.compile(ctx, t.site.base, n)
	if err != nil {
		return reason.Reason{}, err
	}
	volatile := diffWithExports(baseline, later)
	if differing := t.sameEffects(n, diffmodel.WithoutVolatile(usual, volatile),
		diffmodel.WithoutVolatile(other, volatile)); differing != nil {
		return reason.DependsOnServerValue.With(differing), nil
	}
	return reason.Reason{}, nil
}

// nearUntried names a stand-in whose other values did not compile, if the patch edits the module that asks for it.
func (t *trial) nearUntried(before variation, patched *catalog.Catalog) reason.Reason {
	if before.variant == catalog.Contrary {
		return reason.Reason{}
	}
	for _, s := range patched.StandIns {
		module, _, _ := strings.Cut("/"+s.File, "/manifests/")
		near := func(file string) bool { return strings.HasPrefix("/"+file, module+"/") }
		if s.Steers && slices.ContainsFunc(t.summary.Files.Paths(), near) {
			return reason.NearStandIn.With(s.Kind, s.Name).At(s.Location)
		}
	}
	return reason.Reason{}
}

// sameEffects returns the resources to which two sets of differences do different things, or nil.
func (t *trial) sameEffects(n *node, usual, other []catalog.Difference) (differing []string) {
	digests := map[string][][sha256.Size]byte{}
	for _, d := range slices.Concat(usual, other) {
		parts := []any{digestOf([]catalog.Difference{d})}
		// A new resource has to hold the hot-fix whatever the server's values are.
		if d.Old == nil && n == t.site.recorded {
			parts = append(parts, value.Text(d.New.Params))
		}
		digests[d.Ref] = append(digests[d.Ref], sumOf(parts))
	}
	for ref, pair := range digests {
		if len(pair) != 2 || pair[0] != pair[1] {
			differing = append(differing, ref)
		}
	}
	slices.Sort(differing)
	return differing
}

// worst returns one check of each name: the first that is not proved, counting those that the trial has already.
func (t *trial) worst(checks []report.Check) (kept []report.Check) {
	for _, check := range checks {
		same := func(other report.Check) bool { return other.Name == check.Name }
		all := slices.Concat(t.result.Checks, checks)
		if i := slices.IndexFunc(all, func(other report.Check) bool { return same(other) && other.Verdict != report.Proved }); i >= 0 {
			check = all[i]
		}
		if !slices.ContainsFunc(kept, same) {
			kept = append(kept, check)
		}
	}
	return kept
}

// puppets returns a node with its facts, and the version of the Puppet that compiles for it here.
func (s *site) puppets(ctx context.Context, n *node) (whole catalog.Node, local string, err error) {
	if whole, err = s.complete(ctx, n); err != nil {
		return whole, "", err
	}
	local, err = s.localVersion.Get(ctx, func() (string, error) { return s.base.pool.Version(ctx) })
	return whole, local, err
}

// assumedFor says what a compile here takes for granted about the node's server.
func (s *site) assumedFor(ctx context.Context, n *node, compiled *catalog.Catalog) (assumed []string) {
	if s.base.deployed != nil {
		return nil
	}
	whole, local, _ := s.puppets(ctx, n)
	if major := puppet.Major(puppet.VersionOf(whole)); major > 0 && major != puppet.Major(local) {
		assumed = append(assumed, fmt.Sprintf("Puppet %s, with the settings of Puppet %d, compiles the code as that does", local, major))
	}
	if len(compiled.AbsentLevels) > 0 {
		assumed = append(assumed, "the server's Hiera data in "+reason.Few(compiled.AbsentLevels)+" overrules no value that the patch rests on")
	}
	return assumed
}
