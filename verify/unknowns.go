package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"repair/verify/internal/decide"
	"repair/verify/internal/lang"
	"repair/verify/internal/model"
)

func (a *analysis) unknown(f Finding) {
	if a.unknowns == nil {
		a.unknowns = map[string]bool{}
	}
	if !a.unknowns[f.Key] {
		a.unknowns[f.Key] = true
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
	users := sync.OnceValue(a.usersOfPaths)
	var spread []func()
	for step, r := range a.Resources {
		if r.Unlisted != "" {
			spread = append(spread, a.reportUnlisted(step, users()))
		}
		if r.Opaque != "" {
			spread = append(spread, a.reportOpaque(step, users()))
		}
	}
	// A resource's own reason comes before one that it has from another.
	for _, markOthers := range spread {
		markOthers()
	}
	for _, open := range outcome.Undecided {
		f := a.about(Undecided, open.Steps[:min(len(open.Steps), maxShownSteps)]...)
		question := questions[open.Question]
		f.Key = key(Undecided, question, f.Key)
		f.Summary = fmt.Sprintf("It is not decided %s %s: %s", question, enumerate(f.Resources), open.Reason)
		f.Remedy = "Order these resources, or raise --timeout."
		a.unknown(f)
		left := map[decide.Question]verdicts{decide.Determinism: orderOpen, decide.Idempotence: secondOpen}[open.Question]
		a.report.lower(left)
		a.mark(left, f, open.Steps...)
	}
}

// reportUnlisted takes a package without a list to ship what is named like it. The function that it returns marks the users of that.
func (a *analysis) reportUnlisted(step int, users map[string][]int) (markOthers func()) {
	r, sharers := a.Resources[step], a.usersOfNamesLike(step, users)
	f := a.about(NoPackageList, step)
	f.Summary = fmt.Sprintf("The files of %s are not known, so its order with other resources is not checked", r.Ref())
	f.Remedy = "Check its name, or fetch its list for the node's release with `repair packages fetch`."
	if model.PackageName(r.Resource) == "" {
		f.Remedy = "Lists exist for the distribution's own packages only. Order it before whatever uses it."
	}
	a.unknown(f)
	a.Assumptions = withAssumption(a.Assumptions, "A package without a file list ships only what is named like it.")
	a.markOwn(step, f, sharers)
	// What an installation does before all other resources is one more starting state.
	if len(sharers) > 0 && r.Confined || !r.Confined && (a.hasUnorderedPeer(step) || slices.ContainsFunc(a.Resources[:step], acts)) {
		a.report.lower(secondOpen)
	}
	return func() { a.markSharers(step, f, sharers, "whose files are not known") }
}

func (a *analysis) usersOfNamesLike(step int, users map[string][]int) (sharers []int) {
	unlisted := a.Resources[step].Unlisted
	for name, steps := range users {
		if strings.Count(name, "/") > 1 && namedLike(unlisted, path.Base(name)) {
			sharers = append(sharers, steps...)
		}
	}
	for other, user := range a.Resources {
		if slices.ContainsFunc(user.Expects, func(e model.Expectation) bool { return namedLike(unlisted, e.Stem) }) {
			sharers = append(sharers, other)
		}
	}
	slices.Sort(sharers)
	return slices.DeleteFunc(slices.Compact(sharers), func(other int) bool { return other == step })
}

// markOwn leaves open the verdicts of a step that is not modelled in full. Unless it is confined, it may need any other step.
func (a *analysis) markOwn(step int, f Finding, sharers []int) {
	r := a.Resources[step]
	var own verdicts
	if r.Doubtful || r.MayBeVirtual {
		own.idempotent = Unknown
	}
	if slices.ContainsFunc(sharers, func(other int) bool { return a.unordered(step, other) }) || !r.Confined && a.hasUnorderedPeer(step) {
		own.deterministic = Unknown
	}
	a.mark(own, f, step)
	a.report.lower(own)
}

func withAssumption(sorted []string, sentence string) []string {
	if at, isThere := slices.BinarySearch(sorted, sentence); !isThere {
		return slices.Insert(sorted, at, sentence)
	}
	return sorted
}

// namedLike is whether a file or an account has the name of a package, with or without a last part such as -server.
func namedLike(packageName, name string) bool {
	stem := strings.TrimSuffix(name, path.Ext(name))
	return len(stem) >= minStemLength &&
		(strings.HasPrefix(stem, packageName) || stem == packageName[:max(strings.LastIndexByte(packageName, '-'), 0)])
}

// markSharers leaves open the order of those that a step is not ordered against, and the second run of those that it may follow.
func (a *analysis) markSharers(step int, f Finding, sharers []int, clause string) {
	for _, other := range sharers {
		why := Finding{Key: f.Key, Remedy: "Put " + a.ref(step) + " before it."}
		// A package is installed by the word of its database, whatever becomes of its files.
		isPackage := a.Resources[other].Type == "Package"
		switch {
		case a.unordered(step, other):
			why.Summary = fmt.Sprintf("It is not ordered against %s, %s and which may touch the same paths", a.ref(step), clause)
			a.mark(orderOpen, why, other)
			if !isPackage {
				a.mark(secondOpen, why, other)
			}
		case isPackage:
		case a.order.Before(other, step) || other != step && a.Resources[step].Doubtful:
			why.Summary = fmt.Sprintf("%s, %s, may undo it", a.ref(step), clause)
			why.Remedy = f.Remedy
			a.mark(secondOpen, why, other)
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

func acts(r *model.Resource) bool { return r.Body != nil || r.Opaque != "" }

// hasUnorderedPeer is whether a step is not ordered against some other step that acts.
func (a *analysis) hasUnorderedPeer(step int) bool {
	for other, r := range a.Resources {
		if acts(r) && a.unordered(step, other) {
			return true
		}
	}
	return false
}

// reportOpaque makes unknown the verdicts that an opaque resource could affect.
// The function that it returns marks the resources that it shares paths with.
func (a *analysis) reportOpaque(step int, users map[string][]int) (markOthers func()) {
	r, sharers := a.Resources[step], a.sharers(step, users)
	rivals := slices.DeleteFunc(slices.Clone(sharers), func(other int) bool { return !a.unordered(step, other) })
	f := a.about(Opaque, append([]int{step}, rivals[:min(len(rivals), maxShownSteps)]...)...)
	f.Key = key(Opaque, r.Ref())
	f.Summary = fmt.Sprintf("%s is opaque: %s", r.Ref(), r.Opaque)
	if len(r.Names) > 0 {
		f.Summary += ". It may touch " + enumerate(r.Names)
	}
	f.Remedy = settles(r)
	if len(rivals) > 0 {
		f.Remedy = "It is not ordered against " + enumerate(a.refs(rivals)) + ", which may touch the same paths. Order them."
	}
	a.unknown(f)
	a.markOwn(step, f, sharers)
	if len(sharers) > 0 {
		a.report.lower(secondOpen)
	}
	return func() { a.markSharers(step, f, sharers, "whose effect is not modelled") }
}

// settles says what would decide an opaque resource.
func settles(r *model.Resource) string {
	switch {
	case r.Type != "Exec":
		return "Apply it twice on a test node, and see that it requires all that it uses."
	case r.Doubtful:
		return "Give it a `creates` that the command names, or learn its effect with --learn."
	}
	return "Learn its effect with --learn, or write it with the commands that have a model."
}
