package verify

import (
	"fmt"
	"path"
	"slices"

	"repair/verify/internal/decide"
	"repair/verify/internal/lang"
	"repair/verify/internal/model"
)

func (a *analysis) unknown(f Finding, verdicts ...*Verdict) {
	for _, verdict := range verdicts {
		if *verdict == Yes {
			*verdict = Unknown
		}
	}
	if !slices.ContainsFunc(a.report.Unknowns, func(other Finding) bool { return other.Key == f.Key }) {
		a.report.Unknowns = append(a.report.Unknowns, f)
	}
}

// questions are also part of a finding's Key.
var questions = map[decide.Question]string{
	decide.Determinism: "whether order matters among",
	decide.Idempotence: "whether a second run is quiet for",
	decide.Success:     "whether any run succeeds for",
	decide.Goal:        "whether an assertion holds after",
}

func (a *analysis) reportUnknowns(outcome *decide.Outcome) {
	var users map[string][]int
	for step, r := range a.Resources {
		if r.Unlisted != "" {
			f := a.about(NoPackageList, step)
			f.Summary = fmt.Sprintf("The files of %s are not known, so its order with other resources is not checked", r.Ref())
			f.Remedy = "Check its name, or fetch its list for the node's release with `repair packages fetch`."
			if r.Param("provider") != nil && !slices.Contains([]string{"apt", "yum", "dnf"}, r.Text("provider")) {
				f.Remedy = "Lists exist for the distribution's own packages only. Order it before whatever uses it."
			}
			a.unknown(f, &a.report.Deterministic, &a.report.Idempotent)
		}
		if r.Opaque != "" {
			if users == nil {
				users = a.usersOfPaths()
			}
			a.reportOpaque(step, users)
		}
	}
	for _, open := range outcome.Undecided {
		f := a.about(Undecided, open.Steps[:min(len(open.Steps), maxShownSteps)]...)
		question := questions[open.Question]
		f.Key = key(Undecided, question, f.Key)
		f.Summary = fmt.Sprintf("It is not decided %s %s: %s", question, enumerate(f.Resources), open.Reason)
		f.Remedy = "Order these resources, or raise --timeout."
		switch open.Question {
		case decide.Determinism:
			a.unknown(f, &a.report.Deterministic)
		case decide.Idempotence:
			a.unknown(f, &a.report.Idempotent)
		default:
			a.unknown(f)
		}
	}
}

// usersOfPaths lists, for each path, the steps that use or name it or something below it.
func (a *analysis) usersOfPaths() map[string][]int {
	users := map[string][]int{}
	for step, r := range a.Resources {
		use := func(name string) {
			for end := len(name); end > 0; end-- {
				if end < len(name) && name[end] != '/' {
					continue
				}
				if known := users[name[:end]]; len(known) > 0 && known[len(known)-1] == step {
					return
				}
				users[name[:end]] = append(users[name[:end]], step)
			}
		}
		for _, name := range r.Names {
			use(name)
		}
		a.cellsOf(step, func(id lang.CellID) {
			if cell := a.World.Cells[id]; cell.Kind == "path" || cell.Kind == "entry" {
				use(cell.Name)
			}
		})
	}
	return users
}

// sharers lists the other steps that use a path which an opaque step names.
func (a *analysis) sharers(step int, users map[string][]int) []int {
	isSelf := func(other int) bool { return other == step }
	var sharers []int
	for _, name := range a.Resources[step].Names {
		found := slices.DeleteFunc(slices.Clone(users[name]), isSelf)
		// A path that no model names is among those that a purge or a recursion above it finds.
		for dir := name; len(found) == 0 && dir != "/"; {
			dir = path.Dir(dir)
			found = users[path.Join(dir, model.OtherFile)]
		}
		sharers = append(sharers, found...)
	}
	slices.Sort(sharers)
	return slices.DeleteFunc(slices.Compact(sharers), isSelf)
}

func (a *analysis) unordered(step, other int) bool {
	return other != step && !a.order.Before(other, step) && !a.order.Before(step, other)
}

// hasUnorderedPeer is whether a step is not ordered against some other step that acts.
func (a *analysis) hasUnorderedPeer(step int) bool {
	for other, r := range a.Resources {
		if (r.Body != nil || r.Opaque != "") && a.unordered(step, other) {
			return true
		}
	}
	return false
}

// refreshedBy lists the steps that act on a refresh from one which has no program, and so never sends one in the model.
func (a *analysis) refreshedBy(step int) (steps []int) {
	if r := a.Resources[step]; r.Body != nil || !r.Doubtful {
		return nil
	}
	for _, vertex := range a.graph.Refreshed(a.order.Steps[step]) {
		if r := a.graph.Vertices[vertex].Resource; r.Type == "Exec" || r.Flag("refreshonly", false) {
			steps = append(steps, slices.Index(a.order.Steps, vertex))
		}
	}
	return steps
}

// reportOpaque makes unknown the verdicts that an opaque resource could affect. Determinism stays only if the resource is ordered
// against all that act. Idempotence stays only if it is known whether it acts in a second run, and it shares no path.
func (a *analysis) reportOpaque(step int, users map[string][]int) {
	r, sharers := a.Resources[step], a.sharers(step, users)
	var verdicts []*Verdict
	if r.Doubtful || len(sharers) > 0 {
		verdicts = append(verdicts, &a.report.Idempotent)
	}
	if a.hasUnorderedPeer(step) || slices.ContainsFunc(a.refreshedBy(step), a.hasUnorderedPeer) {
		verdicts = append(verdicts, &a.report.Deterministic)
	}
	rivals := slices.DeleteFunc(sharers, func(other int) bool { return !a.unordered(step, other) })
	f := a.about(Opaque, append([]int{step}, rivals[:min(len(rivals), maxShownSteps)]...)...)
	f.Key = key(Opaque, r.Ref())
	f.Summary = fmt.Sprintf("%s is opaque: %s", r.Ref(), r.Opaque)
	if len(r.Names) > 0 {
		f.Summary += ". It may touch " + enumerate(r.Names)
	}
	a.unknown(f, verdicts...)
	if len(rivals) > 0 {
		last := &a.report.Unknowns[len(a.report.Unknowns)-1]
		last.Remedy = "It is not ordered against " + enumerate(a.refs(rivals)) + ", which may touch the same paths. Order them."
	}
}
