package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"repair/diffmodel"
	"repair/engine/internal/setup"
	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/internal/value"
	"repair/trace"
)

// compareWithServer holds the checkout against what the node last ran. It returns the warnings, and sets the site's doubts.
func (s *site) compareWithServer(ctx context.Context, recording *trace.Recording, cached *catalog.Catalog) ([]reason.Reason, error) {
	if cached == nil {
		return nil, nil
	}
	baseline := s.compared()
	loose := slices.Concat(baseline.Volatile, baseline.StoodIn)
	drift := setup.Drift(cached, baseline.Catalog, loose)
	if len(drift) > 0 {
		other, err := s.base.pool.Compile(ctx, puppet.Request{Code: s.base.code, Node: atAnotherMoment(s.recorded.Node)})
		if err != nil && !rejected(err) {
			return nil, err
		} else if err == nil {
			drift = setup.Drift(cached, baseline.Catalog, slices.Concat(loose, catalog.Diff(baseline.Catalog, other)))
		}
	}
	lacks := s.lacksFor(cached, baseline.Catalog)
	drifted := driftedChanges(recording.Changes, cached, baseline.Catalog, drift)
	s.doubts = doubtsOf(drifted, lacks)
	deployed := findDeployed(ctx, s.base.code.Checkout, cached, recording.Revision)
	s.serverOnly = serverOnly(recording.Changes, cached, baseline.Catalog)
	if lacks == nil {
		s.untried = deployed.behind(slices.Sorted(maps.Values(s.serverOnly)), drifted)
	}
	return deployed.warnings(cached, baseline.Catalog, drift, lacks), nil
}

// passingFact matches the paths of the facts that depend on who gathers them, and when.
var passingFact = regexp.MustCompile(`^(?:path|id|gid|identity\..*|timezone|(?:system_)?uptime.*|load_averages\..*|(?:memory|swap)free.*|` +
	`(?:memory|mountpoints)\..*\.(?:available|used|capacity)\w*|processors\.speed)$`)

// atAnotherMoment changes those facts, and makes up others for what is not known of the server.
func atAnotherMoment(node catalog.Node) catalog.Node {
	facts := any(node.Facts)
	for at, fact := range value.Walk(node.Facts) {
		if !passingFact.MatchString(strings.Join(value.Texts([]any(at)), ".")) {
			continue
		}
		switch fact := fact.(type) {
		case string:
			facts = value.Set(facts, at, fact+"0")
		case int64:
			facts = value.Set(facts, at, 2*fact+1)
		case float64:
			facts = value.Set(facts, at, 2*fact+1)
		}
	}
	node.Facts, _ = facts.(value.Hash)
	madeUp := value.Hash{{Key: "servername", Value: "other.invalid"}, {Key: "serverip", Value: "192.0.2.1"}}
	if version := puppet.VersionOf(node); version != "" {
		madeUp = madeUp.With("serverversion", version+".1")
	}
	for _, fact := range madeUp {
		if _, known := node.ServerFacts.Get(fact.Key); !known {
			node.ServerFacts = node.ServerFacts.With(fact.Key, fact.Value)
		}
	}
	return node
}

// lack is something that the server compiles with, and this machine without.
type lack struct {
	check        report.CheckName
	what, remedy string
}

func (s *site) lacksFor(cached, baseline *catalog.Catalog) (lacks []lack) {
	queried := slices.ContainsFunc(baseline.Notes, func(note catalog.Note) bool { return note.Collected == "" })
	if s.engine.remote.Database == nil && (queried || len(s.recorded.Collected) != len(cached.Collected())) {
		lacks = append(lacks, lack{report.PuppetDB, "PuppetDB", "Give --puppetdb."})
	}
	if len(baseline.AbsentLevels) > 0 || baseline.Steered() {
		lacks = append(lacks, lack{
			report.StandIns, "the server's own data", "Give that with --map, or have the server compile the patch with `repair review --server`.",
		})
	}
	return lacks
}

// serverOnly gives, by change, the resource that governs it in the server's catalog while nothing does in the checkout's.
func serverOnly(changes []diffmodel.Change, cached, baseline *catalog.Catalog) map[string]string {
	governing := map[string]string{}
	here := diffmodel.Compare(changes, diffmodel.Baseline{Catalog: baseline})
	for i, there := range diffmodel.Compare(changes, diffmodel.Baseline{Catalog: cached}) {
		if there.Resource != "" && baseline.Resource(there.Resource) == nil && here[i].Resource == "" && here[i].NeedsCode() {
			governing[there.Change.String()] = there.Resource
		}
	}
	return governing
}

// relabelServerOnly takes back the label "unmanaged" where the server's catalog says otherwise.
func (s *site) relabelServerOnly(assessments []diffmodel.Assessment) {
	for i, a := range assessments {
		if ref := s.serverOnly[a.Change.String()]; ref != "" && a.Label == diffmodel.Unmanaged {
			assessments[i].Label = diffmodel.Unknown
			assessments[i].Reason = reason.CheckoutLacksResource.With(ref)
		}
	}
}

// driftedChanges lists the resources that govern a change on the server, and that are not the same here.
func driftedChanges(changes []diffmodel.Change, cached, baseline *catalog.Catalog, drift []catalog.Difference) (refs []string) {
	for _, a := range diffmodel.Compare(changes, diffmodel.Baseline{Catalog: cached}) {
		if !a.NeedsCode() || cached.Resource(a.Resource) == nil {
			continue
		}
		differs := func(d catalog.Difference) bool { return d.Ref == a.Resource }
		if baseline.Resource(a.Resource) == nil || slices.ContainsFunc(drift, differs) {
			refs = withText(refs, a.Resource)
		}
	}
	return refs
}

// doubtsOf keeps any patch from being verified where the hot-fix changes something that the server built from what is lacking here.
func doubtsOf(doubtful []string, lacks []lack) (doubts []report.Check) {
	if len(doubtful) == 0 {
		return nil
	}
	for _, l := range lacks {
		summary := fmt.Sprintf("without %s, %s is not what the server compiles", l.what, reason.Few(doubtful))
		doubts = append(doubts, report.Check{Name: l.check, Verdict: report.Unknown, Summary: summary, Details: []string{l.remedy}})
	}
	return doubts
}

// deployed is what is known of the commit that the node last ran.
type deployed struct {
	// commit is "" if the checkout has none that fits. changed lists the files in which the work tree differs from it.
	commit  string
	changed []string
	// certain is set where the catalog names the commit. elsewhere is set where it is a guess, but not at the checked-out branch.
	certain, elsewhere bool
	// named is how the catalog or the node names its code, and branch is the one that the guess is from.
	named, branch string
}

var commitName = regexp.MustCompile(`[0-9a-f]{7,64}`)

func findDeployed(ctx context.Context, checkout string, cached *catalog.Catalog, revision string) (d deployed) {
	seconds, notATime := strconv.ParseInt(cached.Version, 10, 64)
	named := cached.CodeID
	if notATime != nil {
		named += " " + cached.Version
	}
	for _, name := range commitName.FindAllString(named, -1) {
		d.named = cmp.Or(d.named, name)
		d.commit = cmp.Or(d.commit, worktree.CommitNamed(ctx, checkout, name))
	}
	d.certain = d.commit != ""
	switch {
	case d.certain:
	case revision != "":
		d.named = revision
		d.commit = worktree.CommitNamed(ctx, checkout, revision)
		d.elsewhere = d.commit != worktree.CommitNamed(ctx, checkout, "HEAD")
	case d.named == "":
		var compiled time.Time
		if notATime == nil {
			compiled = time.Unix(seconds, 0)
		}
		if branches := worktree.BranchesOf(ctx, checkout, cached.Environment); branches != nil {
			d.branch = branches[0]
			d.elsewhere = !slices.Contains(branches, worktree.Branch(ctx, checkout))
			d.commit = cmp.Or(worktree.CommitAt(ctx, checkout, d.branch, compiled), worktree.CommitNamed(ctx, checkout, d.branch))
		}
	}
	if d.commit != "" {
		var err error
		if d.changed, err = worktree.ChangedSince(ctx, checkout, d.commit); err != nil {
			return deployed{named: d.named}
		}
	}
	return d
}

// behind says why no patch to this checkout is tried on the code that made the hot-fixed things.
func (d deployed) behind(missing, drifted []string) []untried {
	switch {
	case len(missing) > 0:
		return []untried{{reason.CheckoutLacksResource.With(slices.Compact(missing)), reason.CheckOutDeployed.With()}}
	case len(drifted) > 0 && d.commit == "" && d.named != "":
		return []untried{{reason.CheckoutLacksRevision.With(drifted, d.named), reason.CheckOutDeployed.With()}}
	}
	return nil
}

func (d deployed) warnings(cached, baseline *catalog.Catalog, drift []catalog.Difference, lacks []lack) []reason.Reason {
	read := slices.DeleteFunc(slices.Clone(d.changed), func(file string) bool { return !baseline.DependsOn(file) && file != "Puppetfile" })
	var causes []string
	for _, l := range lacks {
		causes = append(causes, l.what)
	}
	var evidence []string
	if (d.certain || d.elsewhere) && len(read) > 0 {
		evidence = append(evidence, "differs in "+reason.Few(read))
	}
	if len(drift) > 0 && (evidence != nil || !d.certain && (lacks == nil || moved(cached, baseline))) {
		evidence = append(evidence, describeDrift(drift))
	}
	switch {
	case evidence != nil:
		remedy := d.remedy(cached.Environment, read)
		return []reason.Reason{reason.NotDeployedCode.With(d.unlessFacts(read), strings.Join(evidence, ", and "), remedy)}
	case len(drift) == 0:
		return nil
	case causes != nil:
		return []reason.Reason{reason.CatalogLacks.With(strings.Join(causes, " and "), describeDrift(drift))}
	}
	return []reason.Reason{reason.CatalogDiffers.With(describeDrift(drift))}
}

// unlessFacts hedges where no commit shows that the code differs.
func (d deployed) unlessFacts(read []string) string {
	if len(read) > 0 {
		return ""
	}
	return ", or the node's facts have changed since"
}

func (d deployed) remedy(environment string, read []string) string {
	switch {
	case d.commit != "" && len(read) > 0 && d.branch != "":
		return fmt.Sprintf("The node ran the environment %s, when %s was at %.12s: git checkout %.12[3]s", environment, d.branch, d.commit)
	case d.commit != "" && len(read) > 0:
		return fmt.Sprintf("The node ran %.12s: git checkout %.12[1]s", d.commit)
	case d.commit == "" && d.named != "":
		return fmt.Sprintf("The node ran %s, which this checkout lacks: git fetch && git checkout %[1]s", d.named)
	}
	return fmt.Sprintf("The catalog names no revision. Fetch, and check out what is deployed as %s.", cmp.Or(environment, "production"))
}

// moved is whether resources are declared on other lines than they were. Data can choose between two declarations
// of one resource, so it takes two that have moved alike.
func moved(cached, baseline *catalog.Catalog) bool {
	shifts := map[source.Location]int{}
	for _, r := range baseline.Resources {
		was := cached.Resource(r.Ref())
		if was == nil || !r.Native || r.File == "" || !strings.HasSuffix(was.File, r.File) || was.Line == r.Line {
			continue
		}
		shift := source.Location{File: r.File, Line: r.Line - was.Line}
		if line, seen := shifts[shift]; seen && line != r.Line {
			return true
		}
		shifts[shift] = r.Line
	}
	return false
}

func describeDrift(drift []catalog.Difference) string {
	var parts []string
	for _, d := range drift {
		switch {
		case d.Old == nil:
			parts = append(parts, "adds "+placed(d.New))
		case d.New == nil:
			parts = append(parts, "lacks "+d.Ref)
		default:
			parts = append(parts, fmt.Sprintf("changes %s of %s", strings.Join(d.Params, " and "), placed(d.New)))
		}
	}
	return reason.Few(parts)
}

func placed(r *catalog.Resource) string {
	if r.File == "" {
		return r.Ref()
	}
	return fmt.Sprintf("%s (%s)", r.Ref(), r.Location)
}
