package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"repair/engine/internal/fleet"
	"repair/engine/internal/lazy"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/puppet"
	"repair/internal/value"
)

// maxSorted is how many nodes' facts are held in memory at once.
const maxSorted = 1000

// findAlike returns, by a node's index, the earlier node whose comparison holds for it too.
func (t *trial) findAlike(ctx context.Context) (map[int]int, error) {
	s, leaders := t.site, map[int]int{}
	if s.engine.options.Merge != "" {
		return t.mergedLeaders()
	}
	if !s.large() || s.base.deployed != nil || s.engine.options.AllNodes {
		return leaders, nil
	}
	for start := 0; start < len(s.others); start += maxSorted {
		indexes, nodes := s.completeAll(ctx, start, min(start+maxSorted, len(s.others)))
		sorter := fleet.Sorter{Exists: t.mayExist, Jobs: s.engine.compilesAtOnce()}
		sorter.Compile = func(ctx context.Context, i int, masks *catalog.Masks) (*catalog.MaskUse, error) {
			return t.useOf(ctx, s.others[indexes[i]], masks)
		}
		groups, err := sorter.Sort(ctx, nodes)
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			for _, member := range group[1:] {
				leaders[indexes[member]] = indexes[group[0]]
			}
		}
	}
	return leaders, ctx.Err()
}

// completeAll leaves out a node whose facts cannot be had. Its own comparison meets that error again.
func (s *site) completeAll(ctx context.Context, start, end int) (indexes []int, nodes []catalog.Node) {
	whole, faults := make([]catalog.Node, end), make([]error, end)
	var fetches errgroup.Group
	fetches.SetLimit(s.engine.compilesAtOnce())
	for i := start; i < end; i++ {
		fetches.Go(func() error {
			whole[i], faults[i] = s.complete(ctx, s.others[i])
			if rejected(faults[i]) {
				return nil
			}
			return faults[i]
		})
	}
	if fetches.Wait() != nil {
		return nil, nil
	}
	for i := start; i < end; i++ {
		if faults[i] == nil {
			indexes = append(indexes, i)
			nodes = append(nodes, whole[i])
		}
	}
	return indexes, nodes
}

func (t *trial) mayExist(path string) bool {
	candidates := []string{path}
	if !filepath.IsAbs(path) {
		candidates = []string{filepath.Join(t.site.base.code.Dir, path), filepath.Join(t.version().code.Dir, path)}
	}
	return slices.Contains(t.footprint().Entries, filepath.Clean(path)) || slices.ContainsFunc(candidates, func(name string) bool {
		_, err := os.Lstat(name)
		return !errors.Is(err, os.ErrNotExist)
	})
}

// useOf compiles a node under masks, without the patch and with it. It is nil where the result holds for that node alone.
func (t *trial) useOf(ctx context.Context, n *node, masks *catalog.Masks) (*catalog.MaskUse, error) {
	request := puppet.Request{Masks: masks}
	kept, _ := t.site.masked.LoadOrStore(sumOf(masks), new(lazy.Value[*catalog.Catalog]))
	baseline, err := kept.(*lazy.Value[*catalog.Catalog]).Get(ctx, func() (*catalog.Catalog, error) {
		return t.site.request(ctx, t.site.base, n, request)
	})
	if err != nil {
		return useBefore(err)
	}
	use := *baseline.MaskUse
	// PuppetDB leaves a node's own exports out of what it collects.
	if len(baseline.Collects) > 0 {
		return nil, nil
	}
	if len(use.Used) > 0 || !t.mayChange(baseline) {
		return &use, nil
	}
	patched, err := t.compileSomewhere(ctx, n, request)
	if err != nil {
		return useBefore(err)
	}
	differences := diffWithExports(baseline, patched)
	if len(patched.Collects) > 0 || slices.ContainsFunc(differences, isExport) {
		return nil, nil
	}
	use.Used = slices.Concat(patched.MaskUse.Used, marksIn(differences))
	use.Places = slices.Concat(use.Places, patched.MaskUse.Places)
	use.Definitions = slices.Clone(use.Definitions)
	for i, name := range patched.MaskUse.Definitions {
		if i == len(use.Definitions) {
			use.Definitions = append(use.Definitions, "")
		}
		use.Definitions[i] += " " + name
	}
	return &use, nil
}

// useBefore gives what a compile that failed had done by then. It may have failed only for lack of a masked value.
func useBefore(err error) (*catalog.MaskUse, error) {
	fault, isFault := errors.AsType[*puppet.CompileError](err)
	if !isFault {
		return nil, err
	}
	if fault.MaskUse == nil {
		return nil, nil
	}
	use := *fault.MaskUse
	use.Failed = true
	return &use, nil
}

// marksIn lists the masked values in the lines that differ. What a patch does to such a line depends on the node.
func marksIn(differences []catalog.Difference) (indexes []int) {
	textOf := func(r *catalog.Resource) string {
		switch {
		case r == nil:
			return ""
		case r.Content != nil && r.Content.Bytes != nil:
			return string(r.Content.Bytes)
		}
		return value.Text(r.Params)
	}
	for _, d := range differences {
		for _, line := range diff.Align(textOf(d.Old), textOf(d.New)) {
			for _, mark := range catalog.Mark.FindAllStringSubmatch(line.Text, -1) {
				if index, _ := strconv.Atoi(mark[1]); line.Op != diff.Same {
					indexes = append(indexes, index)
				}
			}
		}
	}
	return indexes
}

// compareAlike gives a node the comparison of another that the patch cannot tell from it.
func (t *trial) compareAlike(ctx context.Context, n *node, leader comparison) (c comparison, err error) {
	// A leader that no longer fares as it did in its shard says nothing of the others.
	if leader.baseline == nil || len(leader.exports) > 0 || t.outcomes != nil && t.outcomes[n.Certname] != leader.outcome {
		return t.compare(ctx, n, n)
	}
	c = leader
	c.effect.Nodes = []string{n.Certname}
	t.noteRisks(n, c.baseline, c.differences)
	t.attempts.addAlike(leader.effect.Nodes[0], n.Certname)
	c.missingClasses, err = t.site.roster.MissingClasses(ctx, n.Member, c.baseline)
	return c, err
}
