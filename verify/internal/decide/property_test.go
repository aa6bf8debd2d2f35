package decide

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/smt"
	"repair/internal/value"
	"repair/verify/internal/lang"
	"repair/verify/internal/model"
)

var (
	seed     = flag.Uint64("seed", 1, "the first seed of the random catalogs")
	catalogs = flag.Int("catalogs", 60, "how many random catalogs to compare")
)

// maxStates keeps the plain interpreter quick. A catalog with more starting states is passed over.
const maxStates = 4000

var lists = map[string]*catalog.Package{
	"app":  {Name: "app", Depends: [][]string{{"lib"}}, Directories: []string{"/srv/d"}},
	"lib":  {Name: "lib", Directories: []string{"/srv/d", "/srv/d/s"}},
	"conf": {Name: "conf", Directories: []string{"/srv/d"}, Files: []string{"/srv/d/f"}},
}

func randomResource(random *rand.Rand) *catalog.Resource {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	dir := pick("/srv/d", "/srv/d", "/srv/d/s")
	file := pick("/srv/d/f", "/srv/d/f", "/srv/g")
	other := pick("/srv/d/f", "/srv/g")
	guard := pick("creates="+file, "creates="+dir, "onlyif=test -e "+file, "unless=test -d "+dir, "refreshonly=true", "unless=grep -q x "+file)
	spec := pick(
		"File|"+dir+"|ensure=directory", "File|"+dir+"|ensure=directory|"+pick("mode=0700", "owner=u", "recurse=true|purge=true|force=true"),
		"File|"+dir+"|ensure=absent|force=true", "File|"+file+"|ensure="+pick("absent", "file"),
		"File|"+file+"|content="+pick("x\n", "y\n")+"|replace="+pick("true", "false"), "File|/srv/g|source=/srv/d/f",
		"File_line|line|line=x|path="+file+"|ensure="+pick("present", "present", "absent"),
		"Package|"+pick("app", "lib", "conf")+"|ensure="+pick("present", "present", "present", "absent"),
		"Package|"+pick("app", "lib", "conf"), "User|u|ensure="+pick("present", "absent"), "Group|u|ensure="+pick("present", "absent"),
		"Exec|run|"+guard+"|command="+pick("touch "+file, "mkdir "+dir, "mkdir -p "+dir, "rmdir "+dir, "rm -f "+file),
		"Exec|run|"+guard+"|command="+pick("cp "+file+" "+other, "echo x >> "+file, "rm -rf "+dir, "rm "+file+" || touch "+other),
	)
	parts := strings.Split(spec, "|")
	if at := strings.Index(spec, "||"); at >= 0 {
		parts = strings.Split(spec[:at], "|")
		parts[len(parts)-1] += spec[at:]
	}
	r := &catalog.Resource{Type: parts[0], Name: parts[1], Native: true}
	for _, part := range parts[2:] {
		key, text, _ := strings.Cut(part, "=")
		r.Params = append(r.Params, value.Entry{Key: key, Value: text})
	}
	return r
}

// randomProblem models two to five resources in a random partial order, with one goal.
func randomProblem(t *testing.T, seed uint64) (Problem, string) {
	random := rand.New(rand.NewPCG(seed, 0))
	n := 2 + random.IntN(4)
	before, refreshers := make([][]bool, n), make([][]int, n)
	input := model.Input{Packages: lists, Refreshers: func(i int) []int { return refreshers[i] }}
	input.Before = func(i, j int) bool { return before[i] != nil && before[i][j] }
	var text strings.Builder
	for j := range n {
		r := randomResource(random)
		for slices.ContainsFunc(input.Resources, func(o *catalog.Resource) bool {
			return o.Type == r.Type && o.Name == r.Name && r.Type != "Exec"
		}) {
			r = randomResource(random)
		}
		r.Title = fmt.Sprint(j)
		before[j] = make([]bool, n)
		var after []int
		for i := range j {
			if random.IntN(4) > 0 {
				continue
			}
			after = append(after, i)
			if random.IntN(2) == 0 {
				refreshers[j] = append(refreshers[j], i)
			}
			for k := range i + 1 {
				before[k][j] = before[k][j] || k == i || before[k][i]
			}
		}
		input.Resources = append(input.Resources, r)
		fmt.Fprintf(&text, "%d: %s %s %v after %v, refreshed by %v\n", j, r.Type, r.Name, r.Params, after, refreshers[j])
	}
	input.Assert = []model.Condition{{Kind: "path", Name: "/srv/d", Test: "exists", Not: random.IntN(4) == 0}}
	modelled, err := model.Build(input)
	if err != nil {
		t.Fatal(err)
	}
	problem := Problem{World: modelled.World, Goals: modelled.Goals, Before: func(i, j int) bool { return before[i][j] }}
	for _, r := range modelled.Resources {
		problem.Steps = append(problem.Steps, Step{Program: r.Program, Supplier: r.Type == "Package"})
	}
	return problem, text.String()
}

// telling lists, for each cell, enough values to show every behaviour: those that it is compared with, nothing, and one of its own.
// A cell that no program reads needs only the last two.
func telling(p Problem) [][]lang.Value {
	compared := map[lang.CellID][]lang.Value{}
	shared := map[string][]lang.Value{}
	copied := map[string]bool{}
	var scan func(e *lang.Expr)
	scan = func(e *lang.Expr) {
		if e == nil {
			return
		}
		if e.Op == lang.OpEq && e.A.Op == lang.OpCell {
			property := p.World.Cells[e.A.Cell].Property
			copied[property] = copied[property] || e.B.Op != lang.OpConst
			if e.B.Op == lang.OpConst {
				compared[e.A.Cell] = append(compared[e.A.Cell], e.B.Value)
				shared[property] = append(shared[property], e.B.Value)
			}
		}
		scan(e.A)
		scan(e.B)
		scan(e.C)
	}
	for _, step := range p.Steps {
		step.Body.Walk(nil, func(s, _ *lang.Stmt) {
			scan(s.Expr)
			if s.Op == lang.OpSet && s.Expr.Op == lang.OpCell {
				copied[p.World.Cells[s.Cell].Property] = true
			}
		})
	}
	values := make([][]lang.Value, len(p.World.Cells))
	for id, cell := range p.World.Cells {
		switch own := []lang.Value{lang.Nothing, lang.Value(-1 - id)}; {
		case cell.Begin != nil:
			values[id] = own[:1]
		case cell.Domain != nil:
			values[id] = cell.Domain
		case copied[cell.Property]:
			values[id] = slices.Concat(own, shared[cell.Property])
		case compared[lang.CellID(id)] != nil:
			values[id] = slices.Concat(own, compared[lang.CellID(id)])
		default:
			values[id] = own
		}
		values[id] = slices.Compact(slices.Sorted(slices.Values(values[id])))
	}
	return values
}

// possibleStates lists every starting state that the rules allow, or none if there are too many.
func possibleStates(p Problem) (states [][]lang.Value) {
	values, state := telling(p), make([]lang.Value, len(p.World.Cells))
	// A rule is checked as soon as the last of its cells has a value.
	due := make([][]*lang.Expr, len(state))
	for _, cell := range p.World.Cells {
		for _, rule := range cell.Rules {
			var last lang.CellID
			rule.Holds.Reads(func(id lang.CellID) { last = max(last, id) })
			due[last] = append(due[last], rule.Holds)
		}
	}
	read := func(id lang.CellID) lang.Value { return state[id] }
	visits := 0
	var fill func(id int) bool
	fill = func(id int) bool {
		visits++
		if id == len(state) {
			states = append(states, slices.Clone(state))
			return len(states) <= maxStates
		}
		for _, state[id] = range values[id] {
			if !slices.ContainsFunc(due[id], func(rule *lang.Expr) bool { return !rule.Holds(read) }) && !fill(id+1) {
				return false
			}
		}
		return visits < 100*maxStates
	}
	if !fill(0) {
		return nil
	}
	return states
}

func allOrders(p Problem, done []int) (orders [][]int) {
	if len(done) == len(p.Steps) {
		return [][]int{slices.Clone(done)}
	}
	for step := range p.Steps {
		ready := !slices.Contains(done, step)
		for earlier := range step {
			ready = ready && (!p.Before(earlier, step) || slices.Contains(done, earlier))
		}
		if ready {
			orders = append(orders, allOrders(p, append(done, step))...)
		}
	}
	return orders
}

type verdicts struct{ varies, actsAgain, missesGoal bool }

// interpret runs every order from every state. It uses nothing of the decider.
func interpret(p Problem, states [][]lang.Value) (v verdicts, succeeds bool) {
	orders := allOrders(p, nil)
	run := func(machine *lang.Machine, order []int) (failed, changed bool) {
		for _, step := range order {
			result := machine.Run(p.Steps[step].Body)
			changed = changed || result.Changed
			if result.Failure != nil {
				return true, changed
			}
		}
		return false, changed
	}
	for _, state := range states {
		var first []lang.Value
		for i, order := range orders {
			machine := lang.NewMachine(p.World, func(id lang.CellID) lang.Value { return state[id] })
			var outcome []lang.Value
			if failed, _ := run(machine, order); !failed {
				outcome = []lang.Value{lang.Present}
				for id, cell := range p.World.Cells {
					if cell.Begin == nil {
						outcome = append(outcome, machine.Get(lang.CellID(id)))
					}
				}
				v.missesGoal = v.missesGoal || !p.Goals[0].Holds(machine.Get)
			}
			if i > 0 {
				v.varies = v.varies || !slices.Equal(first, outcome)
				continue
			}
			first = outcome
			if outcome != nil {
				failed, changed := run(machine.NextRun(), order)
				v.actsAgain = v.actsAgain || failed || changed
				succeeds = true
			}
		}
	}
	return v, succeeds
}

var eachReduction = map[string]Reductions{
	"all": {}, "no footprints": {NoFootprints: true}, "no sharing": {NoSharing: true}, "no settling": {NoSettling: true},
	"no slices": {NoSlices: true}, "no partial order": {NoPartialOrder: true}, "no cache": {NoCache: true},
	"none": {true, true, true, true, true, true},
}

func newSolver(t testing.TB) *smt.Z3 {
	z3, err := smt.NewZ3(smt.Options{Jobs: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(z3.Close)
	return z3
}

func TestZ3AgreesWithEveryOrderOnEveryState(t *testing.T) {
	z3, deciders := newSolver(t), map[string]*Decider{}
	for name, reductions := range eachReduction {
		deciders[name] = &Decider{Solver: z3, Reductions: reductions}
	}
	seen := map[verdicts]int{}
	for s, compared := *seed, 0; compared < *catalogs; s++ {
		problem, text := randomProblem(t, s)
		states := possibleStates(problem)
		if states == nil {
			continue
		}
		compared++
		want, succeeds := interpret(problem, states)
		seen[want]++
		for name, decider := range deciders {
			outcome, err := decider.Decide(t.Context(), problem)
			if err != nil {
				t.Fatal(err)
			}
			got := verdicts{len(outcome.Order) > 0, len(outcome.NotIdempotent) > 0, len(outcome.Goals) > 0}
			wrongOnSuccess := succeeds && len(outcome.AlwaysFail) > 0 || !succeeds && !got.varies && len(outcome.AlwaysFail) == 0
			if !succeeds {
				// One part that always fails hides the faults of the others from the interpreter. They are reported all the same.
				got = verdicts{got.varies && want.varies, got.actsAgain && want.actsAgain, got.missesGoal && want.missesGoal}
			}
			if got != want || wrongOnSuccess || len(outcome.Undecided) > 0 {
				t.Errorf("seed %d, reductions %q: got %+v, want %+v; a run succeeds: %v; %+v\n%s", s, name, got, want, succeeds, outcome.Undecided,
					text)
				break
			}
		}
	}
	t.Log(seen)
	if len(seen) < 6 {
		t.Errorf("the catalogs show too few mixes of verdicts: %v", seen)
	}
}
