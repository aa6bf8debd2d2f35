package learn

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"repair/internal/sandbox"
)

const maxLeaves = 16

// test is a question about the starting state that the verifier can ask too.
type test struct {
	script string
	holds  func(*sample) bool
}

// tests lists the questions that a model may ask, the plainest first.
func (s *study) tests() (all []test) {
	add := func(name, script string, holds func(sandbox.Entry) bool) {
		all = append(all, test{script, func(x *sample) bool { return holds(x.before(name)) }})
	}
	is := func(kind sandbox.Kind) func(sandbox.Entry) bool {
		return func(e sandbox.Entry) bool { return e.Kind == kind }
	}
	for _, name := range s.inputs {
		switch {
		case isAccount(name):
			add(name, accountTest(name), is(sandbox.File))
		case slices.ContainsFunc(s.samples, func(x *sample) bool { return x.before(name).Kind == sandbox.Link }):
			add(name, "test -L "+quote(name), is(sandbox.Link))
		default:
			add(name, "test -e "+quote(name), func(e sandbox.Entry) bool { return e.Kind != sandbox.Absent })
			add(name, "test -f "+quote(name), is(sandbox.File))
			add(name, "test -d "+quote(name), is(sandbox.Directory))
		}
	}
	for _, name := range s.inputs {
		for _, line := range s.lines[name] {
			add(name, lineTest(name, line), func(e sandbox.Entry) bool { return e.Kind == sandbox.File && slices.Contains(linesOf(e.Text), line) })
		}
	}
	for i, name := range s.inputs {
		for _, other := range s.inputs[:i] {
			if !isAccount(name) && !isAccount(other) {
				all = append(all, test{"cmp -s " + quote(other) + " " + quote(name), func(x *sample) bool {
					return x.before(name).Kind == sandbox.File && x.before(other).Kind == sandbox.File && x.before(name).Text == x.before(other).Text
				}})
			}
		}
	}
	for _, name := range s.inputs {
		for _, base := range s.bases {
			if known := base.before(name); s.hasContent(name, known) && isPlain(known.Text) && s.volatile[name] == nil {
				add(name, textTest(name, known.Text), func(e sandbox.Entry) bool { return e.Kind == sandbox.File && e.Text == known.Text })
			}
		}
	}
	return all
}

// leaf is one way for a guard or a command to go.
type leaf interface {
	explains(samples []*sample) bool
	script() string
}

// decision is a tree of tests. At its ends are the samples that went one way.
type decision struct {
	test    *test
	yes, no *decision
	leaf    leaf
	samples []*sample
	// concerns picks the samples that the tree speaks of.
	concerns func(*sample) bool
}

func (d *decision) predicts(x *sample) bool {
	switch {
	case d == nil || d.concerns != nil && !d.concerns(x):
		return true
	case d.test == nil:
		return d.leaf.explains(append(slices.Clone(d.samples), x))
	case d.test.holds(x):
		return d.yes.predicts(x)
	}
	return d.no.predicts(x)
}

// grower builds a decision. fit returns a leaf that explains all of some samples, or nil.
type grower struct {
	tests  []test
	fit    func([]*sample) leaf
	leaves int
}

// ways estimates how many leaves some samples need.
func (g *grower) ways(samples []*sample) int {
	if g.fit(samples) != nil {
		return 1
	}
	var groups [][]*sample
	for _, x := range samples {
		if at := slices.IndexFunc(groups, func(group []*sample) bool { return g.fit(append(slices.Clone(group), x)) != nil }); at >= 0 {
			groups[at] = append(groups[at], x)
		} else {
			groups = append(groups, []*sample{x})
		}
	}
	return max(len(groups), 2)
}

// cost is low for a split that needs few leaves and, among those, settles many samples. A split with one side that always fails
// is cheapest, so that a command's preconditions are tested on every branch.
func (g *grower) cost(sides [2][]*sample) (cost int) {
	total := len(sides[0]) + len(sides[1])
	for _, side := range sides {
		if _, fails := g.fit(side).(failure); fails {
			return -len(side)
		}
	}
	for _, side := range sides {
		if ways := g.ways(side); ways > 1 {
			cost += ways*total + len(side)
		} else {
			cost += total
		}
	}
	return cost
}

// grow takes the cheapest test at each step. It returns nil if no tree fits.
func (g *grower) grow(samples []*sample) *decision {
	if found := g.fit(samples); found != nil {
		g.leaves++
		return &decision{leaf: found, samples: samples}
	}
	var best *test
	var bestSides [2][]*sample
	bestCost, tried := 0, map[string]bool{}
	for i, t := range g.tests {
		var sides [2][]*sample
		split := make([]byte, len(samples))
		for j, x := range samples {
			if t.holds(x) != t.holds(samples[0]) {
				split[j] = 1
			}
			if t.holds(x) {
				sides[0] = append(sides[0], x)
			} else {
				sides[1] = append(sides[1], x)
			}
		}
		if len(sides[0]) == 0 || len(sides[1]) == 0 || tried[string(split)] {
			continue
		}
		cost := g.cost(sides)
		tried[string(split)] = true
		if best == nil || cost < bestCost {
			best = &g.tests[i]
			bestSides = sides
			bestCost = cost
		}
	}
	if best == nil || g.leaves >= maxLeaves {
		return nil
	}
	d := &decision{test: best, yes: g.grow(bestSides[0])}
	if d.yes != nil {
		d.no = g.grow(bestSides[1])
	}
	if d.no == nil {
		return nil
	}
	return d
}

func (s *study) decide(concerns func(*sample) bool, fit func([]*sample) leaf) *decision {
	g := &grower{tests: s.tests(), fit: fit}
	d := g.grow(slices.DeleteFunc(slices.Clone(s.samples), func(x *sample) bool { return !concerns(x) }))
	if d != nil {
		d.concerns = concerns
	}
	return d
}

// answer is whether the guards let the command run.
type answer bool

func (a answer) explains(samples []*sample) bool {
	return !slices.ContainsFunc(samples, func(x *sample) bool { return x.passed != bool(a) })
}

func (a answer) script() string { return strconv.FormatBool(bool(a)) }

// failure is a run that fails. What it leaves does not count, since all failures are one outcome.
type failure struct{}

func (failure) explains(samples []*sample) bool {
	return !slices.ContainsFunc(samples, func(x *sample) bool { return x.ok })
}

func (failure) script() string { return "false" }

// fit returns the trees of the guards, if there are any, and of the command.
func (s *study) fit() (guard, command *decision, err error) {
	for _, name := range slices.Sorted(maps.Keys(s.outputs)) {
		for _, x := range s.samples {
			before := x.before(name)
			if x.ok && s.hasContent(name, before) && s.volatile[name] == nil && isEdit(before.Text, x.after(name).Text) {
				s.noteLines(name, missing(before.Text, x.after(name).Text))
				s.noteLines(name, missing(x.after(name).Text, before.Text))
			}
		}
	}
	if len(s.onlyif)+len(s.unless) > 0 {
		guard = s.decide(func(x *sample) bool { return !x.created }, func(samples []*sample) leaf {
			if a := answer(samples[0].passed); a.explains(samples) {
				return a
			}
			return nil
		})
		if guard == nil {
			return nil, nil, errors.New("no small set of tests tells when its guards pass")
		}
	}
	command = s.decide((*sample).ran, s.fitOutcome)
	if command == nil {
		outputs := slices.Sorted(maps.Keys(s.outputs))
		const maxShown = 3
		shown := strings.Join(outputs[:min(len(outputs), maxShown)], ", ")
		return nil, nil, errors.New("no small set of file operations explains " + cmp.Or(shown, "when it fails"))
	}
	return guard, command, nil
}

func (s *study) fitOutcome(samples []*sample) leaf {
	if (failure{}).explains(samples) {
		return failure{}
	} else if slices.ContainsFunc(samples, func(x *sample) bool { return !x.ok }) {
		return nil
	}
	outcome := success{study: s}
	for _, name := range slices.Sorted(maps.Keys(s.outputs)) {
		e := s.fitEffect(name, samples)
		if e == nil {
			return nil
		}
		outcome.effects = append(outcome.effects, e)
	}
	return outcome
}

// success is a run that succeeds, with one effect on each output.
type success struct {
	*study
	effects []*effect
}

func (o success) explains(samples []*sample) bool {
	for _, x := range samples {
		for name := range x.changed {
			if !slices.ContainsFunc(o.effects, func(e *effect) bool { return e.name == name }) {
				return false
			}
		}
	}
	allSucceed := !slices.ContainsFunc(samples, func(x *sample) bool { return !x.ok })
	return allSucceed && !slices.ContainsFunc(o.effects, func(e *effect) bool { return !o.happenedIn(e, samples) })
}
