package soak

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"repair/engine"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/testutil/puppettest"
	"repair/trace"
)

const (
	workDir       = "/var/lib/soak"
	repoDir       = workDir + "/production"
	recordingFile = workDir + "/fix.rec"

	maxCaseTime = time.Minute
	// maxDraws bounds the search for code that Puppet can apply, and a hot-fix that changes something.
	maxDraws = 20
	// casesPerSite is how many seeds in a row share a repo and a starting state, and so its compile and its first run.
	casesPerSite = 3
)

var forgeModules = []string{"stdlib", "concat", "inifile", "host_core", "sshkeys_core", "mailalias", "augeas_core"}

//go:embed skeleton.txtar
var skeleton []byte

// outcome is what came of one case.
type outcome struct {
	Case incident
	// Invalid says why the case shows nothing: a script fails, or the unpatched code fails or never settles.
	Invalid        string
	Contradictions []contradiction
	// Unconfirmed is set if there were contradictions that isolated runs did not show again.
	Unconfirmed bool
	// Unknown is the first reason for an unknown label, or for an unknown verdict on the first patch.
	Unknown  string
	Verified bool
	Labels   []string
	Spent    map[string]time.Duration
}

// bench tries cases on the machine that it runs on.
type bench struct {
	pristine, skeleton tree
	oracle             *oracle
	engines            map[int]*engine.Engine
	meter              meter
	// isolated gives each run of Puppet a process of its own, and has the unpatched code checked too.
	isolated bool
	latest   convergedSite
}

// convergedSite is a drawn site after its first run.
type convergedSite struct {
	number uint64
	code   incident
	state  tree
}

func newBench() *bench {
	b := &bench{pristine: readTree(machineRoots...), skeleton: tree{}, engines: map[int]*engine.Engine{}}
	b.meter = meter{last: machineTime(), spent: map[string]time.Duration{}}
	for name, text := range parseIncident(skeleton).Files {
		b.skeleton.put(repoDir, name, node{kind: file, data: text, mode: 0o644})
	}
	for _, module := range forgeModules {
		installed := must(filepath.EvalSymlinks("/usr/share/puppet/modules/" + module))
		b.skeleton.put(repoDir, "modules/"+module, node{kind: link, data: installed, mode: 0o777})
	}
	b.writeRepo(incident{Files: map[string]string{manifestFile: "class app { file { '/srv/first': content => 'first' } }\n"}})
	b.oracle = startOracle()
	if first := b.oracle.apply(b.pristine, false); first.left["/srv/first"].data != "first" {
		panic(fmt.Errorf("the oracle's Puppet does not write a file: %q", first.Failures))
	}
	b.meter.charge("start")
	return b
}

func (b *bench) writeRepo(c incident) {
	repo := maps.Clone(b.skeleton)
	for name, text := range c.Files {
		if name, inRepo := strings.CutPrefix(name, repoPrefix); inRepo {
			repo.put(repoDir, name, node{kind: file, data: text, mode: 0o644})
		}
	}
	repo.write(repoDir)
}

func (b *bench) apply(state tree) run { return b.oracle.apply(state, b.isolated) }

// shell returns the state in which a script leaves a machine.
func shell(state tree, script string) (tree, error) {
	if script == "" {
		return state, nil
	}
	state.write(machineRoots...)
	if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	return readTree(machineRoots...), nil
}

// converge returns the machine after start.sh and a first run.
func (b *bench) converge(c incident) (tree, error) {
	b.writeRepo(c)
	start, err := shell(b.pristine, c.Files[startScript])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", startScript, err)
	}
	first := b.apply(start)
	if first.failed() {
		return nil, fmt.Errorf("the first run fails: %s", first.Failures[0])
	}
	return first.left, nil
}

// site draws code that Puppet can apply.
func (b *bench) site(number uint64) (convergedSite, error) {
	if b.latest.state != nil && b.latest.number == number {
		b.writeRepo(b.latest.code)
		return b.latest, nil
	}
	d := newDice(number, 0)
	var err error
	for range maxDraws {
		b.latest = convergedSite{number: number, code: drawSite(d)}
		if b.latest.state, err = b.converge(b.latest.code); err == nil {
			break
		}
	}
	return b.latest, err
}

// trySeed draws a case and tries it. The steps are drawn from what Puppet has really left on the machine.
func (b *bench) trySeed(seed uint64, tangled bool) (result outcome) {
	site, err := b.site(seed / casesPerSite)
	if err != nil {
		return outcome{Invalid: err.Error()}
	}
	d := newDice(seed, 1)
	d.serial = maxSiteNames
	for range maxDraws {
		draw := drawScripts
		if tangled {
			draw = drawTangledScripts
		}
		drift, hotfix := draw(d, site.code.Files[manifestFile], b.pristine, site.state)
		c := site.code.with(driftScript, drift).with(hotfixScript, hotfix)
		c.Limit = pickWeighted(d, []weighted[int]{{95, 1}, {5, 3}})
		if result = b.tryConverged(c, site.state); result.Invalid == "" {
			break
		}
	}
	return result
}

func (b *bench) try(c incident) outcome {
	converged, err := b.converge(c)
	if err != nil {
		return outcome{Case: c, Invalid: err.Error()}
	}
	return b.tryConverged(c, converged)
}

// confirm tries a case with contradictions again, with nothing left to the oracle's short cuts.
func (b *bench) confirm(suspect outcome) outcome {
	if len(suspect.Contradictions) == 0 {
		return suspect
	}
	b.isolated = true
	b.meter.under = "confirming"
	result := b.try(suspect.Case)
	b.oracle.endFork()
	b.meter.charge("oracle")
	b.meter.under = ""
	b.isolated = false
	result.Unconfirmed = len(result.Contradictions) == 0 && result.Invalid == ""
	return result
}

func (b *bench) tryConverged(c incident, converged tree) outcome {
	defer b.meter.charge("oracle")
	j := &judge{}
	if err := b.drift(j, c, converged); err != nil {
		return outcome{Case: c, Invalid: err.Error()}
	}
	j.before.write(machineRoots...)
	b.meter.charge("oracle")
	ctx, cancel := context.WithTimeout(context.Background(), maxCaseTime)
	defer cancel()
	recorded, err := record(ctx, c.Files[hotfixScript])
	b.meter.charge("recorder")
	if err != nil {
		return outcome{Case: c, Contradictions: []contradiction{{"the recorder fails", err.Error()}}}
	}
	j.fixed = readTree(machineRoots...)
	if recorded.Status != 0 || maps.Equal(j.fixed, j.before) {
		return outcome{Case: c, Invalid: hotfixScript + " fails, or changes nothing"}
	}
	j.onFixed = b.apply(j.fixed)
	recorded.Recording.Catalog = []byte(j.onFixed.Catalog)
	check(recorded.Recording.Save(recordingFile))
	b.pristine.write(machineRoots...) // A workstation does not have the server's files.
	b.meter.charge("oracle")
	j.report, err = b.suggest(ctx, c.Limit)
	b.meter.charge("suggest")
	if err != nil {
		return outcome{Case: c, Contradictions: []contradiction{{"suggest fails", err.Error()}}}
	}
	j.checkReport(recorded.Recording.Changes)
	result := summarize(c, j.report)
	for _, patch := range j.report.Candidates {
		if patch.Verified {
			b.tryPatch(j, c, &patch)
		}
	}
	result.Contradictions = j.found
	return result
}

// drift gives the judge the machine before the hot-fix, and what the unpatched code makes of it.
func (b *bench) drift(j *judge, c incident, converged tree) (err error) {
	if j.before, err = shell(converged, c.Files[driftScript]); err != nil {
		return fmt.Errorf("%s: %w", driftScript, err)
	}
	j.onBefore = run{left: converged}
	if c.Files[driftScript] != "" {
		j.onBefore = b.apply(j.before)
	}
	if j.onBefore.failed() {
		return fmt.Errorf("the unpatched code fails after the drift: %s", j.onBefore.Failures[0])
	}
	if b.isolated {
		if again := b.apply(j.onBefore.left); again.failed() || len(again.Changed) > 0 {
			return fmt.Errorf("the unpatched code does not settle: %s", slices.Concat(again.Failures, again.Changed)[0])
		}
	}
	return nil
}

func record(ctx context.Context, script string) (*trace.Result, error) {
	return trace.Record(ctx, trace.Options{
		Command: []string{"sh", "-ec", script}, Output: recordingFile, StateDir: workDir + "/state", Only: true, Watch: machineRoots,
		Node: func(context.Context) (catalog.Node, error) { return puppettest.Node(), nil },
	})
}

func (b *bench) suggest(ctx context.Context, limit int) (*report.Report, error) {
	if b.engines[limit] == nil {
		// With a fleet of this node alone, a patch that deletes something can be verified, and so is put to the test.
		fleet := must(os.MkdirTemp("", "fleet-"))
		facts := must(json.Marshal(map[string]any{"name": puppettest.Node().Certname, "values": puppettest.Node().Facts}))
		if err := os.WriteFile(fleet+"/node.json", facts, 0o644); err != nil {
			return nil, err
		}
		b.engines[limit] = must(engine.Start(engine.Options{Repo: repoDir, Fleet: fleet, Jobs: 1, Limit: limit, Timeout: maxCaseTime}))
	}
	session, err := b.engines[limit].Suggest(ctx, recordingFile)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.Wait()
}

func (b *bench) tryPatch(j *judge, c incident, patch *report.Candidate) {
	b.writeRepo(c)
	git := exec.Command("git", "apply", "-")
	git.Dir = repoDir
	git.Stdin = strings.NewReader(patch.Patch)
	if out, err := git.CombinedOutput(); err != nil {
		j.contradict("verified, but git cannot apply it", "%s\n%s", out, patch.Patch)
		return
	}
	// A second machine mostly ends where the fixed one began, and what Puppet does there is known then.
	var onFixed *run
	j.checkPatch(patch, func(state tree) run {
		if b.isolated || !maps.Equal(state, j.fixed) {
			return b.apply(state)
		}
		if onFixed == nil {
			onFixed = new(b.apply(state))
		}
		return *onFixed
	})
}

func summarize(c incident, r *report.Report) outcome {
	result := outcome{Case: c}
	for _, change := range r.Changes {
		result.Labels = append(result.Labels, string(change.Label))
		if change.Label == report.Undecided {
			result.Unknown = cmp.Or(result.Unknown, "label: "+change.Reason)
		}
	}
	if ranked := r.Ranked(); len(ranked) > 0 && ranked[0].Verdict == report.Unknown {
		obstacle := ranked[0].Obstacle()
		result.Unknown = cmp.Or(result.Unknown, string(obstacle.Name)+": "+obstacle.Summary)
	}
	result.Verified = slices.ContainsFunc(r.Candidates, func(patch report.Candidate) bool { return patch.Verified })
	return result
}
