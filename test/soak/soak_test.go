package soak

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	caseCount  = flag.Uint64("cases", 100, "how many cases to draw")
	firstSeed  = flag.Uint64("seed", 1, "the seed of the first case; the others follow it")
	shardCount = flag.Int("shards", min(runtime.NumCPU(), 8), "how many cases to try at once")
	maxTries   = flag.Int("shrink", 60, "the most smaller cases to try for each group of contradictions")
	tangled    = flag.Bool("tangled", false, "have every hot-fix move, remove or link something")
	outDir     = flag.String("out", "", "a directory that gets each shrunk case as SEED.txtar")
)

const (
	maxUnknownPercent  = 5
	minVerifiedPercent = 40
	maxSetAsidePercent = 5
	// minCasesForShares keeps the shares from failing a rerun of a few seeds.
	minCasesForShares = 100
	// With fewer than minCasesForCloseShares, chance alone moves the share of unknowns by more than half a percent.
	minCasesForCloseShares = 5000
	casesPerProgress       = 500
)

// lastLine is printed after the test's own verdict.
var lastLine string

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, shardArgument) {
		serveAsShard()
		return
	}
	m.Run()
	fmt.Print(lastLine)
}

func TestPuppetAgrees(t *testing.T) {
	var shards []*shard
	for range *shardCount {
		shards = append(shards, newShard(t))
	}
	t.Run("named", func(t *testing.T) { tryNamed(t, shards) })
	t.Run("generated", func(t *testing.T) { tryGenerated(t, shards) })
}

func tryNamed(t *testing.T, shards []*shard) {
	idle := make(chan *shard, len(shards))
	for _, s := range shards {
		idle <- s
	}
	for _, name := range must(filepath.Glob("testdata/*.txtar")) {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := <-idle
			defer func() { idle <- s }()
			result := s.ask(request{Case: new(parseIncident(must(os.ReadFile(name)))), Confirm: true})
			if result.Invalid != "" {
				t.Errorf("the case shows nothing: %s", result.Invalid)
			}
			for _, c := range result.Contradictions {
				t.Errorf("%s\n%s", c.Signature, c.Detail)
			}
		})
	}
}

func tryGenerated(t *testing.T, shards []*shard) {
	fmt.Printf("seeds %d to %d\n", *firstSeed, *firstSeed+*caseCount-1)
	counts := newTally()
	batches := make(chan []uint64)
	var workers sync.WaitGroup
	for _, s := range shards {
		workers.Go(func() {
			for seeds := range batches {
				for _, seed := range seeds {
					if result := s.ask(request{Seed: seed, Tangled: *tangled, Confirm: true}); counts.add(seed, result) {
						show(t, seed, smallest(s, result))
					}
				}
			}
		})
	}
	var ofOneSite []uint64
	for n := range *caseCount {
		seed := *firstSeed + n
		ofOneSite = append(ofOneSite, seed)
		if (seed+1)%casesPerSite == 0 || n+1 == *caseCount {
			batches <- ofOneSite
			ofOneSite = nil
		}
		if n > 0 && n%casesPerProgress == 0 {
			fmt.Println("so far:", counts.summary())
		}
	}
	close(batches)
	workers.Wait()
	fmt.Println(counts.details())
	lastLine = counts.summary() + "\n"
	if counts.contradicted > 0 {
		t.Errorf("real Puppet contradicts the program in %d cases; save a case above in testdata to work on it", counts.contradicted)
	}
	if *caseCount < minCasesForShares || *tangled {
		return
	}
	maxUnknown := maxUnknownPercent
	if *caseCount < minCasesForCloseShares {
		maxUnknown *= 2
	}
	if share := counts.percent(counts.unknown); share >= float64(maxUnknown) {
		t.Errorf("%.1f%% of the cases have an unknown label or verdict; want under %d%%", share, maxUnknown)
	}
	if share := counts.percent(counts.verified); share < minVerifiedPercent {
		t.Errorf("only %.1f%% of the cases have a verified patch to check; want %d%% or more", share, minVerifiedPercent)
	}
	if share := counts.percent(int(*caseCount) - counts.cases); share >= maxSetAsidePercent {
		t.Errorf("%.1f%% of the cases were set aside, so the generator or the oracle is at fault; want under %d%%", share, maxSetAsidePercent)
	}
}

// smallest shrinks a case with contradictions. It keeps the case as it was drawn if isolated runs do not confirm the smaller one.
func smallest(s *shard, found outcome) outcome {
	if found.Case.Files == nil {
		return found
	}
	failsAlike := func(o outcome) bool {
		return len(o.Contradictions) > 0 && o.Contradictions[0].Signature == found.Contradictions[0].Signature
	}
	small := shrink(found.Case, *maxTries, func(c incident) bool { return failsAlike(s.ask(request{Case: &c})) })
	if *maxTries > 0 {
		if confirmed := s.ask(request{Case: &small, Confirm: true}); failsAlike(confirmed) {
			return confirmed
		}
	}
	return found
}

func show(t *testing.T, seed uint64, o outcome) {
	first := o.Contradictions[0]
	// Indented, so that no line of a patch is taken for the start of a file.
	detail := strings.ReplaceAll(strings.TrimSpace(first.Detail), "\n", "\n  ")
	text := o.Case.format(fmt.Sprintf("%s\n  %s\n", first.Signature, detail))
	fmt.Printf("======== seed %d\n%s========\n", seed, text)
	if *outDir == "" {
		return
	}
	if err := os.WriteFile(filepath.Join(*outDir, fmt.Sprintf("%d.txtar", seed)), []byte(text), 0o644); err != nil {
		t.Error(err)
	}
}
