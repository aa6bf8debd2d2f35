package proofs

import (
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/ruby"
	"repair/internal/smt"
	"repair/internal/testutil/overlaytest"
	"repair/internal/testutil/puppettest"
	"repair/verify"
)

var (
	count = flag.Uint64("manifests", 50, "how many manifests to draw")
	first = flag.Uint64("seed", 1, "the seed of the first manifest; the others follow it")
)

//go:embed oracle.rb
var oracleScript string

const shards = 2

// trial is one run from a start, or two in a row.
type trial struct {
	Start []entry
	Order []string
	Twice bool
}

type run struct {
	Failed, Changed, Left []string
	// Bytes tells apart files that differ only in a line's end.
	Bytes int
}

// outcome is the same for all runs that fail.
func (r run) outcome() string {
	if len(r.Failed) > 0 {
		return "fails"
	}
	return strings.Join(r.Left, "\n")
}

type result struct {
	First  run
	Second *run
}

// oracle is a warm Puppet in a throw-away machine.
type oracle struct {
	requests io.Writer
	replies  *json.Decoder
}

func startOracle(t *testing.T) *oracle {
	program, err := exec.LookPath("puppet")
	must(t, err)
	interpreter, _ := ruby.Of(program, exec.LookPath)
	machine := overlaytest.Start(t)
	machine.Must("mount -t tmpfs -o mode=755 tmpfs /srv")
	process := machine.Command(interpreter, "-W0", "-e", oracleScript)
	process.Stderr = os.Stderr
	requests, err := process.StdinPipe()
	must(t, err)
	replies, err := process.StdoutPipe()
	must(t, err)
	must(t, process.Start())
	t.Cleanup(func() {
		_ = requests.Close()
		_ = process.Wait() // A crash shows in the missing reply.
	})
	return &oracle{requests, json.NewDecoder(replies)}
}

func (o *oracle) try(t *testing.T, manifest string, trials []trial) (results []result) {
	must(t, json.NewEncoder(o.requests).Encode(map[string]any{"Manifest": manifest, "Trials": trials}))
	must(t, o.replies.Decode(&results))
	return results
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tally counts verdicts, and what real Puppet made of them.
type tally struct {
	mutex  sync.Mutex
	counts map[string]int
}

func (y *tally) add(what string) {
	y.mutex.Lock()
	defer y.mutex.Unlock()
	y.counts[what]++
}

func TestPuppetContradictsNoVerdict(t *testing.T) {
	z3, err := smt.NewZ3(smt.Options{Jobs: shards})
	must(t, err)
	defer z3.Close()
	verifier, counts := verify.New(verify.Options{Solver: z3}), &tally{counts: map[string]int{}}
	t.Run("shard", func(t *testing.T) {
		for shard := range uint64(shards) {
			t.Run(fmt.Sprint(shard), func(t *testing.T) {
				t.Parallel()
				warm, dir := startOracle(t), t.TempDir()
				for seed := *first + shard; seed < *first+*count; seed += shards {
					d := newDice(seed)
					c := check{T: t, dice: d, seed: seed, manifest: d.manifest(), oracle: warm, counts: counts}
					c.analyze(verifier, dir)
					c.run()
				}
			})
		}
	})
	if len(counts.counts) == 0 {
		t.Skip("no manifest was tried")
	}
	for _, what := range slices.Sorted(maps.Keys(counts.counts)) {
		fmt.Printf("%6d %s\n", counts.counts[what], what)
	}
	fmt.Printf("%d manifests, %d contradictions\n", *count, counts.counts["contradictions"])
	for _, what := range []string{"deterministic: yes", "idempotent: yes", "witnesses replayed"} {
		if *count >= 50 && counts.counts[what] < int(*count)/10 {
			t.Errorf("too few cases count as %q for the test to show anything", what)
		}
	}
}

// check is one manifest on trial.
type check struct {
	*testing.T
	dice
	seed     uint64
	manifest string
	oracle   *oracle
	counts   *tally
	report   *verify.Report
	// declared are the references of its resources, in manifest order.
	declared []string
	edges    []verify.Ordering
}

func (c *check) analyze(verifier *verify.Verifier, dir string) {
	must(c.T, os.WriteFile(dir+"/site.pp", []byte(c.manifest), 0o644))
	request := puppet.Request{Code: puppet.Code{Dir: dir, Manifest: "site.pp"}, Node: puppettest.Node(), Graph: true}
	compiled, err := puppettest.Pool(c.T).Compile(c.Context(), request)
	if err == nil {
		c.report, err = verifier.Analyze(c.Context(), compiled)
	}
	if err != nil {
		c.Fatalf("seed %d: %v\n%s", c.seed, err, c.manifest)
	}
	for _, r := range slices.DeleteFunc(slices.Clone(compiled.Resources), func(r *catalog.Resource) bool { return !r.Native }) {
		c.declared = append(c.declared, r.Ref())
	}
	c.edges = verify.Orderings(compiled, c.declared)
}

func (c *check) contradicted(claim string, evidence ...any) {
	c.counts.add("contradictions")
	c.Errorf("seed %d: %s\n%s%+v", c.seed, claim, c.manifest, evidence)
}

func (c *check) run() {
	if slices.ContainsFunc(c.report.Findings, func(f verify.Finding) bool { return f.Kind == verify.Cycle }) {
		c.counts.add("cycles")
		return
	}
	c.counts.add("deterministic: " + string(c.report.Deterministic))
	c.counts.add("idempotent: " + string(c.report.Idempotent))
	for _, start := range [][]entry{nil, c.start(), c.start()} {
		c.tryProofs(start)
	}
	for _, f := range c.report.Findings {
		c.tryWitness(f)
	}
}

func (c *check) tryProofs(start []entry) {
	trials := []trial{{start, c.declared, true}}
	if c.report.Deterministic == verify.Yes {
		backward, shuffled := slices.Clone(c.declared), slices.Clone(c.declared)
		slices.Reverse(backward)
		c.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		trials = append(trials, trial{start, backward, false}, trial{start, shuffled, false})
	}
	results := c.oracle.try(c.T, c.manifest, trials)
	for i, other := range results {
		if other.First.outcome() != results[0].First.outcome() {
			c.contradicted("called deterministic", trials[i], results[0].First, other.First)
			return
		}
	}
	second := results[0].Second
	if len(results[0].First.Failed) > 0 {
		return
	}
	c.counts.add("second runs")
	acting := slices.Concat(second.Changed, second.Failed)
	isUnproved := func(ref string) bool {
		return slices.ContainsFunc(c.report.Unproved, func(u verify.Unproved) bool { return u.Resource == ref && u.Idempotent != verify.Yes })
	}
	// What a recursion finds is reported under its own path.
	isFound := func(ref string) bool { return !slices.Contains(c.declared, ref) && isUnproved("File["+directory+"]") }
	switch {
	case len(acting) == 0:
	case c.report.Idempotent == verify.Yes:
		c.contradicted("called idempotent", start, results[0].First, *second)
	case !slices.ContainsFunc(acting, isUnproved) && !slices.ContainsFunc(acting, isFound):
		c.contradicted("only proved resources act in the second run", start, results[0].First, *second)
	}
}

// newMachines differ in what a witness may take for granted, where the manifest needs it and does not make it.
func (c *check) newMachines() [][]entry {
	outer, both := entry{directory, "directory", "", "root", 0o755}, entry{inner, "directory", "", "root", 0o755}
	machines := [][]entry{nil, {outer}, {outer, both}}
	for _, name := range c.files {
		for _, others := range slices.Clone(machines) {
			if path.Dir(name) == "/srv" || slices.ContainsFunc(others, func(e entry) bool { return e.Name == path.Dir(name) }) {
				machines = append(machines, append(slices.Clip(others), entry{name, "file", "", "root", 0o644}))
			}
		}
	}
	return machines
}

// tryWitness replays a fault that is said to show on a new machine.
func (c *check) tryWitness(f verify.Finding) {
	exists := func(fact verify.Fact) bool { return fact.Value != "absent" && strings.HasPrefix(fact.Name, "/srv/") }
	hasModel := !slices.ContainsFunc(c.report.Unknowns, func(u verify.Finding) bool { return u.Kind == verify.Opaque })
	if f.Witness == nil || !f.Witness.New || slices.ContainsFunc(f.Witness.Start, exists) || !hasModel {
		return
	}
	c.counts.add("witnesses replayed")
	if !slices.ContainsFunc(c.newMachines(), func(start []entry) bool { return c.shows(f, start) }) {
		c.contradicted("a false alarm: " + f.Summary)
	}
}

// shows allows for resources outside the witness that fail in every run.
func (c *check) shows(f verify.Finding, start []entry) bool {
	if f.Kind == verify.Order {
		// A witness leaves out the resources that change nothing, which they may do only if they come early.
		idle := slices.DeleteFunc(slices.Clone(c.declared), func(ref string) bool {
			return slices.Contains(f.Witness.Runs[0].Order, ref) || slices.Contains(f.Witness.Runs[1].Order, ref)
		})
		return c.ordersDiffer(f.Witness, start, nil) ||
			slices.ContainsFunc(idle, func(ref string) bool { return c.ordersDiffer(f.Witness, start, []string{ref}) })
	}
	got := c.oracle.try(c.T, c.manifest, []trial{{start, c.declared, true}})[0]
	if f.Kind == verify.AlwaysFails {
		return len(got.First.Failed) > 0
	}
	return len(got.Second.Changed)+len(got.Second.Failed) > 0
}

// withWhatTheyAwait puts before each resource those that the graph has before it.
func (c *check) withWhatTheyAwait(refs []string) (order []string) {
	for _, ref := range refs {
		for _, edge := range c.edges {
			if edge.Then == ref {
				order = append(order, edge.First)
			}
		}
		order = append(order, ref)
	}
	return order
}

func (c *check) ordersDiffer(w *verify.Witness, start []entry, early []string) bool {
	var trials []trial
	for _, run := range w.Runs {
		trials = append(trials, trial{start, c.withWhatTheyAwait(slices.Concat(early, run.Order, c.declared)), false})
	}
	got := c.oracle.try(c.T, c.manifest, trials)
	one, other := got[0].First, got[1].First
	return !slices.Equal(one.Failed, other.Failed) || !slices.Equal(one.Left, other.Left) || one.Bytes != other.Bytes
}
