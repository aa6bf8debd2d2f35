package diffmodel

import (
	"cmp"
	"path"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
	"repair/internal/value"
)

// Baseline is the catalog of the unpatched code.
type Baseline struct {
	Catalog *catalog.Catalog
	// Volatile is what differs between two compiles of that same code.
	Volatile []catalog.Difference
	// StoodIn is what differs once the code is compiled with other stand-ins.
	StoodIn []catalog.Difference
	// Renewed has, by the token of an encrypted value, the token that it gets with the secret that the hot-fix set.
	Renewed map[string]string
	// Providers answers for the resources that have no model. Without it, what they do to a path that they name is unknown.
	Providers Providers
	// UnaffectedTypes were shown on the server to keep no state in the changed files.
	UnaffectedTypes []string
	// Lenses is nil where files are to be read without Augeas.
	Lenses conffile.Lenses
}

// Gap is one way in which a catalog falls short of a change.
type Gap struct {
	Change Change
	// Type and Name are those of the resource that has to close the gap. Resource is that resource, if the catalog has it.
	Type, Name string
	Resource   *catalog.Resource
	Attribute  string
	// Want is the value that the attribute needs. For content, Have is the text that a node without the hot-fix would get.
	Have string
	Want any
	// Editors are the resources without a model that edit the text, and Reverting those editors that undo the fix.
	Editors   []*catalog.Resource
	Reverting []Finding
	// Reverts is set if Puppet would undo the fix. Otherwise it only fails to bring it to a machine that lacks it.
	Reverts bool
	// Blocked says why no edit can close the gap.
	Blocked reason.Reason
	// Aside marks a blocked gap in something that Puppet does not manage, so that the rest of the change can still be captured.
	Aside bool
	// Unknown is set where it is not known what Puppet does. Blocked says why.
	Unknown bool
}

// unknownGap keeps a change from being called unmanaged or agreed, and a patch for it from being verified.
// The search still tries to close the change's other gaps.
func unknownGap(attribute string, why reason.Reason) Gap {
	return Gap{Attribute: attribute, Blocked: why, Aside: true, Unknown: true}
}

// Reason says how the catalog falls short, at the resource's declaration if there is one.
func (g Gap) Reason() reason.Reason {
	r := g.Resource
	switch {
	case g.Blocked.Given():
		return g.Blocked
	case len(g.Reverting) > 0:
		return reason.ProviderRewrites.With(g.Reverting[0].Resource.Ref()).At(g.Reverting[0].Resource.Location)
	case r == nil && g.Reverts:
		return reason.PurgedFromAbove.With(g.Name)
	case r == nil:
		return reason.NoResourceSets.With(g.Attribute, g.Name)
	case g.Attribute == "content":
		return reason.HasOtherContent.With(r.Ref()).At(r.Location)
	case r.Param(g.Attribute) == nil:
		return reason.LacksAttribute.With(r.Ref(), g.Attribute, value.Text(g.Want)).At(r.Location)
	}
	return reason.HasOtherAttribute.With(r.Ref(), g.Attribute, r.Text(g.Attribute)).At(r.Location)
}

func reverting(g Gap) bool { return g.Reverts }

// Target is the state that a hot-fix asks of the catalog. It is safe for concurrent use.
type Target struct {
	assessments []Assessment
	baseline    Baseline
	base        *index
	links       Links
	// moved and removed hold the old paths of directories, and relinked those of them that are links now.
	moved, removed, relinked map[string]bool
	movedTo                  map[string]string
	// successors has, by removed directory, the new one that took its place.
	successors map[string]string
	// paths has the changes to paths, by each of their names.
	paths   map[string]*Change
	entries map[string][]Change
	texts   map[string]wantedText
}

// NewTarget works out what the changes that need code ask for.
func NewTarget(assessments []Assessment, baseline Baseline) *Target {
	t := &Target{
		assessments: assessments, baseline: baseline, base: newIndex(baseline.Catalog),
		moved: map[string]bool{}, removed: map[string]bool{}, relinked: map[string]bool{}, movedTo: map[string]string{},
		paths: map[string]*Change{}, entries: map[string][]Change{}, texts: map[string]wantedText{}, successors: map[string]string{},
	}
	t.links = linksAfter(assessments, t.base)
	for i, a := range assessments {
		if a.Change.isPath() && a.Label != LeftOut {
			for _, name := range append([]string{a.Change.Name}, a.Change.Aliases...) {
				t.paths[name] = cmp.Or(t.paths[name], &assessments[i].Change)
			}
		}
	}
	for _, a := range assessments {
		c := a.Change
		if c.Before != nil && c.Before.Type == Directory {
			t.noteDirectory(c)
		}
		if c.In != "" {
			t.entries[c.In] = append(t.entries[c.In], c)
		} else if c.After.Type == File {
			t.texts[c.Name] = t.wantText(c)
		}
	}
	t.base = t.index(baseline.Catalog)
	return t
}

// noteDirectory notes what became of a path that was a directory.
func (t *Target) noteDirectory(c Change) {
	if c.After.Type == Link {
		t.relinked[c.Name] = true
	}
	switch {
	case c.Kind == Rename:
		t.moved[c.From] = true
		t.movedTo[c.From] = c.Name
	case c.After.Type == Link && t.paths[t.links.resolve(c.Name)] != nil:
		t.moved[c.Name] = true
		t.movedTo[c.Name] = t.links.resolve(c.Name)
	case c.After.Type != Directory && c.Noise == "":
		t.removed[c.Name] = true
		if successor := t.successorOf(c); successor != "" {
			t.successors[c.Name] = successor
		}
	}
}

// Gaps lists how a catalog falls short of the changes that need code.
func (t *Target) Gaps(cat *catalog.Catalog) []Gap {
	in := t.index(cat)
	var gaps []Gap
	for _, a := range t.assessments {
		if a.NeedsCode() {
			gaps = append(gaps, t.gapsOf(a.Change, in)...)
		}
	}
	return gaps
}

func (t *Target) gapsOf(c Change, in *index) []Gap {
	var gaps []Gap
	switch {
	case c.Kind == Rename && c.From != c.Name:
		gaps = append(t.vacatedGaps(c, in), t.pathGaps(c.Name, &State{Absent: true}, c.After, in)...)
	case t.replacedAround(c) != "":
		gaps = t.replacedGaps(c, in)
	case c.isPath():
		gaps = t.pathGaps(c.Name, c.Before, c.After, in)
	case c.Kind == Reading, c.Kind == Unread:
		gaps = t.readingGaps(c, in)
	default:
		gaps = t.keepingTokens(t.entryGaps(withTokens(c, t.base.resourceOf(c)), in))
	}
	if outside := t.outsideModels(c, in); outside != nil {
		for i := range gaps {
			gaps[i].Reverts = false // The model that says so does not hold.
		}
		gaps = append(gaps, outside...)
	}
	gaps = append(gaps, t.underOtherNames(c, in)...)
	gaps = append(gaps, t.uncovered(c, in)...)
	for i := range gaps {
		gap := &gaps[i]
		gap.Change = c
		if gap.Blocked.Given() && gap.Blocked.Place.File == "" && gap.Resource != nil {
			gap.Blocked = gap.Blocked.At(gap.Resource.Location)
		}
	}
	return gaps
}

// drifted reports whether the unpatched code gives the attribute the same value. A mismatch in what the operator
// did not touch is then no part of the hot-fix.
func drifted(base, r *catalog.Resource, attribute string) bool {
	return base != nil && r != nil && value.Equal(base.Param(attribute), r.Param(attribute))
}

// carriedBy says which change to a directory takes this one along, if any does.
func (t *Target) carriedBy(c Change) reason.Reason {
	if dir := ancestorIn(t.moved, c.From); c.Kind == Rename && dir != "" && t.base.files[c.From] == nil {
		return reason.MovedAlong.With(dir)
	}
	if dir := cmp.Or(ancestorIn(t.removed, c.Name), ancestorIn(t.relinked, c.Name)); c.After.Absent && dir != "" && c.isPath() {
		return reason.RemovedAlong.With(dir)
	}
	return reason.Reason{}
}

func ancestorIn(directories map[string]bool, name string) string {
	for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
		if directories[dir] {
			return dir
		}
	}
	return ""
}
