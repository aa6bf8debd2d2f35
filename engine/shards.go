package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/verify"
)

const partFormat = 1

// Shard is one of Count shares of a fleet, counted from 1. The zero value is the whole fleet.
type Shard struct{ Index, Count int }

// of goes by names, so that a node which comes or goes between two jobs moves no other. The first node is in every share.
func (s Shard) of(nodes []*node) []*node {
	if s.Count == 0 {
		return nodes
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool {
		sum := sha256.Sum256([]byte(n.Certname))
		return n != nodes[0] && (int(sum[0])<<8|int(sum[1]))%s.Count != s.Index-1
	})
}

// runShard only sorts the nodes by their outcomes. The review that merges the parts compiles one node of each, and judges.
func (t *trial) runShard(ctx context.Context) error {
	comparisons, err := t.compareAll(ctx)
	if err != nil {
		return err
	}
	t.site.mutex.Lock()
	read := slices.Sorted(maps.Keys(t.site.read))
	t.site.mutex.Unlock()
	part := &report.ShardPart{Format: partFormat, Patch: t.summary.ID, Read: read, Code: t.site.digestOf(read), Outcomes: map[string]string{}}
	for i, c := range comparisons {
		part.Outcomes[t.site.others[i].Certname] = c.outcome
	}
	t.result.Part = part
	t.publish(t)
	return nil
}

func (s *site) digestOf(paths []string) string {
	var states []string
	for _, path := range paths {
		if filepath.IsLocal(path) {
			states = append(states, stateOf(s.base.code.Dir, path))
		}
	}
	return fmt.Sprintf("%x", sumOf(states))
}

// outcomeOf digests all that a node adds to a review, but for its name. It is "" for a node that no other can stand for.
func (t *trial) outcomeOf(c comparison, patched *catalog.Catalog) string {
	if c.baseline == nil || len(c.exports) > 0 {
		return ""
	}
	parts := []any{
		signature(c.effect), c.effect.Acting, c.reached, c.reordered, c.blank, c.collects, c.queries,
		fmt.Sprint(storedChanges(c.baseline, patched, c.differences), diffmodel.Risks(t.assessments, c.baseline, c.differences)),
		protectedIn(t.site.engine.rules, c.baseline, patched, c.differences),
	}
	for _, doubt := range c.doubts {
		parts = append(parts, doubt.Name, doubt.Verdict)
	}
	for _, r := range c.baseline.Resources {
		if r.Type == "Class" {
			parts = append(parts, r.Title)
		}
	}
	for _, compiled := range []*catalog.Catalog{c.baseline, patched} {
		for _, path := range t.summary.Files.Paths() {
			parts = append(parts, reads(compiled, path), compiled.Unrun[path], slices.Contains(compiled.InCheckout, path))
		}
	}
	for _, key := range t.addedKeys {
		parts = append(parts, slices.Contains(patched.Keys, key.path[0]))
	}
	parts = append(parts, slices.DeleteFunc(slices.Concat(patched.Read, patched.Opened), func(path string) bool {
		return reads(c.baseline, path)
	}))
	if c.affected() || c.reordered {
		parts = append(parts, verdictsOf(c.before), verdictsOf(c.after))
	}
	return fmt.Sprintf("%.16x", sumOf(parts))
}

func verdictsOf(found *verify.Report) []any {
	parts := []any{found.Deterministic, found.Idempotent, found.Needs}
	for _, f := range slices.Concat(found.Faults(), found.Warnings) {
		parts = append(parts, f.Kind, f.Key, f.Latent)
	}
	for _, u := range found.Unproved {
		parts = append(parts, u.Resource, u.Deterministic, u.Idempotent)
	}
	return parts
}

// mergedLeaders is findAlike for a review that has the parts of its shards.
func (t *trial) mergedLeaders() (map[int]int, error) {
	outcomes, err := t.readParts(t.site.engine.options.Merge)
	if err != nil {
		return nil, err
	}
	leaders, firstWith := map[int]int{}, map[string]int{}
	var lacking []string
	for i, n := range t.site.others {
		outcome, isCovered := outcomes[n.Certname]
		switch first, isKnown := firstWith[outcome]; {
		case !isCovered:
			lacking = append(lacking, n.Certname)
		case outcome == "", !t.site.large():
		case isKnown:
			leaders[i] = first
		default:
			firstWith[outcome] = i
		}
	}
	if len(lacking) > 0 {
		t.warn(reason.NodesInNoPart.With(lacking))
	}
	t.outcomes = outcomes
	return leaders, nil
}

func (t *trial) readParts(dir string) (map[string]string, error) {
	const remedy = "--merge takes a directory of the .json files that `review --shard` printed for this same patch and code."
	entries, _ := os.ReadDir(dir)
	outcomes := map[string]string{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if filepath.Ext(path) != ".json" {
			continue
		}
		var part report.ShardPart
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, &part)
		}
		switch {
		case err != nil || part.Format != partFormat:
			return nil, &source.Diagnostic{Summary: path + " is no part of a review", Remedy: remedy}
		case part.Patch != t.summary.ID:
			return nil, &source.Diagnostic{Summary: path + " is of another patch", Remedy: remedy}
		case part.Code != t.site.digestOf(part.Read):
			return nil, &source.Diagnostic{Summary: path + " was compiled from other code or modules", Remedy: remedy}
		}
		maps.Copy(outcomes, part.Outcomes)
	}
	if len(outcomes) == 0 {
		return nil, &source.Diagnostic{Summary: "found no part of a review in " + dir, Remedy: remedy}
	}
	return outcomes, nil
}
