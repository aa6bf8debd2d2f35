package verify

import (
	"fmt"
	"slices"

	"repair/verify/internal/decide"
	"repair/verify/internal/lang"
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
		question := [...]string{"whether order matters among", "whether a second run is quiet for", "whether any run succeeds for", "whether an assertion holds after"}[open.Question]
		f.Key = key(Undecided, question, f.Key)
		f.Summary = fmt.Sprintf("It is not decided %s %s: %s", question, enumerate(f.Resources), open.Reason)
		f.Remedy = "Order these resources, or raise --timeout."
		a.unknown(f, map[decide.Question][]*Verdict{decide.Determinism: {&a.report.Deterministic}, decide.Idempotence: {&a.report.Idempotent}}[open.Question]...)
	}
}

// usersOfPaths lists, for each path, the steps that write or name it or something below it.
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
		r.Body.Walk(nil, func(s, _ *lang.Stmt) {
			if s.Op == lang.OpSet && (a.World.Cells[s.Cell].Kind == "path" || a.World.Cells[s.Cell].Kind == "entry") {
				use(a.World.Cells[s.Cell].Name)
			}
		})
	}
	return users
}

// reportOpaque leaves open what an opaque resource may have a hand in: the order, unless the graph fixes its place among all
// that act, and the second run, unless it sits that out and shares no path.
func (a *analysis) reportOpaque(step int, users map[string][]int) {
	r := a.Resources[step]
	unordered := func(other int) bool {
		return other != step && !a.order.Before(other, step) && !a.order.Before(step, other)
	}
	var sharers []int
	for _, name := range r.Names {
		sharers = append(sharers, users[name]...)
	}
	slices.Sort(sharers)
	sharers = slices.DeleteFunc(slices.Compact(sharers), func(other int) bool { return other == step })
	var verdicts []*Verdict
	if r.Doubtful || len(sharers) > 0 {
		verdicts = append(verdicts, &a.report.Idempotent)
	}
	for other, o := range a.Resources {
		if (o.Body != nil || o.Opaque != "") && unordered(other) {
			verdicts = append(verdicts, &a.report.Deterministic)
			break
		}
	}
	rivals := slices.DeleteFunc(sharers, func(other int) bool { return !unordered(other) })
	f := a.about(Opaque, append([]int{step}, rivals[:min(len(rivals), maxShownSteps)]...)...)
	f.Key, f.Summary = key(Opaque, r.Ref()), fmt.Sprintf("%s is opaque: %s", r.Ref(), r.Opaque)
	if len(r.Names) > 0 {
		f.Summary += ". It may touch " + enumerate(r.Names)
	}
	a.unknown(f, verdicts...)
	if len(rivals) > 0 {
		last := &a.report.Unknowns[len(a.report.Unknowns)-1]
		last.Remedy = "It is in no order with " + enumerate(a.refs(rivals)) + ", which may touch the same. Order them."
	}
}
