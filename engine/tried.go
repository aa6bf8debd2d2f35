package engine

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"repair/engine/internal/fleet"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/internal/value"
)

// untried is a part of a patch that no compile has put to the test.
type untried struct{ what, remedy reason.Reason }

// attempts gathers what the compiles of one trial have tried of its patch. It is safe for concurrent use.
type attempts struct {
	mutex sync.Mutex
	// files has the patched files that some node has read, each with the changes in it that none has run.
	files map[string]*edits
	// newlyRead has the files that a node reads only with the patch, and inWorkTree the patched ones that it read without it.
	newlyRead, inWorkTree map[string]bool
	// queries has a node for each query to PuppetDB, and changed the resources that PuppetDB would store otherwise.
	queries map[string]string
	changed map[storedChange]bool
	// rows has those by node. answered has, for each query whose new answer was worked out, the changes that went into it.
	rows     []storedRow
	rowsOf   map[string][]storedRow
	answered map[string]map[storedChange]bool
	// askedOf has, by data file, the keys that the nodes which read it look up.
	askedOf   map[string]map[string]bool
	abandoned map[string]abandoned
	// protected says what changes, of all that the house rules protect.
	protected  []string
	rejectedAt []source.Location
}

// attempt enters one node. baseline is nil if it compiles only with the patch.
func (t *trial) attempt(baseline, patched *catalog.Catalog, differences []catalog.Difference) {
	if baseline == nil {
		baseline = &catalog.Catalog{}
	}
	changed := storedChanges(baseline, patched, differences)
	a := &t.attempts
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.files == nil {
		a.files = map[string]*edits{}
		a.newlyRead = map[string]bool{}
		a.inWorkTree = map[string]bool{}
		a.queries = map[string]string{}
		a.changed = map[storedChange]bool{}
		a.answered = map[string]map[storedChange]bool{}
		a.rowsOf = map[string][]storedRow{}
		a.askedOf = map[string]map[string]bool{}
		a.abandoned = map[string]abandoned{}
	}
	for _, query := range patched.Queries {
		if known, asked := a.queries[query]; !asked || patched.Certname < known {
			a.queries[query] = patched.Certname
		}
	}
	if patched == baseline {
		return
	}
	for _, change := range changed {
		a.changed[change] = true
	}
	a.noteRows(patched, changed)
	a.protected = withText(a.protected, protectedIn(t.site.engine.rules, baseline, patched, differences)...)
	t.noteForReview(patched, differences)
	for _, file := range t.summary.Files {
		reader := patched
		if file.New == nil {
			reader = baseline
		}
		if !reads(reader, file.Path) {
			continue
		}
		if a.files[file.Path] == nil {
			a.files[file.Path] = editsOf(file)
		}
		a.files[file.Path].strikeRun(baseline, patched)
	}
	for _, path := range slices.Concat(patched.Read, patched.Opened) {
		if !reads(baseline, path) && !t.footprint().Shows(path) {
			a.newlyRead[path] = true
		}
	}
	for _, path := range patched.InCheckout {
		if t.footprint().Shows(path) {
			a.inWorkTree[path] = true
		}
	}
}

// addAlike enters a node that fares as another one did, which has been entered.
func (a *attempts) addAlike(leader, certname string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, row := range a.rowsOf[leader] {
		row.certname, row.isAlike = certname, true
		a.rows = append(a.rows, row)
	}
	for ref, left := range a.abandoned {
		if slices.Contains(left.nodes, leader) {
			a.abandoned[ref] = abandoned{left.at, withText(left.nodes, certname)}
		}
	}
}

// reads is whether a compile used this very file, and not only searched its directory.
func reads(compiled *catalog.Catalog, path string) bool {
	_, byPuppet := slices.BinarySearch(compiled.Read, path)
	_, byOthers := slices.BinarySearch(compiled.Opened, path)
	return byPuppet || byOthers
}

// tried follows the last compile. It gives the check of that name, or nothing if all of the patch was tried.
func (t *trial) tried(ctx context.Context, s *survey, faults *faultSet) []report.Check {
	all := slices.Clone(t.site.untried)
	add := func(names []string, what, remedy reason.Code) {
		if len(names) > 0 {
			all = append(all, untried{what.With(names), remedy.With()})
		}
	}
	add(t.ignoredReads(ctx), reason.ReadsIgnoredFiles, reason.AddIgnoredFiles)
	add(slices.Sorted(maps.Keys(t.attempts.inWorkTree)), reason.ReadsWorkTree, reason.FindByModule)
	add(t.withinReach(ctx, s.brokenNodes, faults), reason.ReachesBrokenNodes, reason.FixBrokenNodes)
	// A node that no longer compiles may have failed on that very code.
	if len(s.stopped) == 0 {
		add(t.unread().Paths(), reason.UnreadFiles, reason.GiveAReader)
		add(t.unrun(), reason.UnrunCode, reason.GiveARunner)
	}
	all = append(all, t.attempts.changedAnswers()...)
	if len(all) == 0 {
		return nil
	}
	var lines []string
	for _, u := range all {
		lines = append(lines, u.what.String(), u.remedy.String())
	}
	return []report.Check{{Name: report.Tried, Verdict: report.Unknown, Summary: lines[0], Details: lines[1:]}}
}

// ignoredReads lists the files that only this work tree has, and that the code needs only with the patch.
func (t *trial) ignoredReads(ctx context.Context) []string {
	if t.site.checkout == nil || len(t.attempts.newlyRead) == 0 {
		return nil
	}
	installed, _ := t.site.installed(ctx) // A fault in the Puppetfile is reported where modules are compared.
	return t.site.checkout.Ignored(ctx, slices.Sorted(maps.Keys(t.attempts.newlyRead)), installed)
}

// withinReach names the nodes without a catalog that the patch may change. Their compiles stopped early, so what they read tells nothing.
func (t *trial) withinReach(ctx context.Context, broken []*node, faults *faultSet) (within []string) {
	if len(broken) == 0 {
		return nil
	}
	hierarchy := t.site.hierarchy(ctx)
	var spared []string
	for _, n := range broken {
		whole, _ := t.site.complete(ctx, n)
		mayRead := func(path string) bool { return mayMatter(path) && !fleet.DataOfOthers(hierarchy, path, whole) }
		if t.site.base.deployed != nil || t.otherModules || t.site.base.pool.MayKeep(t.site.base.code, t.footprint()) ||
			slices.ContainsFunc(t.summary.Files.Paths(), mayRead) {
			within = append(within, n.Certname)
		} else {
			spared = append(spared, n.Certname)
		}
	}
	if len(spared) > 0 {
		faults.assumptions = withText(faults.assumptions, reason.BrokenNodesReadOnlyTheirData.With(spared).String())
		t.showFaults(faults)
	}
	return within
}

// hierarchy is the environment's hiera.yaml, or nil if that cannot be read.
func (s *site) hierarchy(ctx context.Context) value.Hash {
	if s.base.deployed != nil {
		return nil
	}
	text, err := os.ReadFile(filepath.Join(s.base.code.Dir, "hiera.yaml"))
	if err != nil {
		return nil
	}
	config, _ := s.base.pool.ReadHash(ctx, text)
	return config
}
