package source

import (
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/aymanbagabas/go-udiff/lcs"
)

// maxExactDifferences is about where the library stops looking for a shortest difference, and replaces all that is left.
const maxExactDifferences = 100

// DiffLines compares two sequences. Where they differ in much, it first pairs the items that each has once.
func DiffLines(a, b []string) []lcs.Diff {
	diffs, size := lcs.DiffLines(a, b), 0
	for _, d := range diffs {
		size += d.End - d.Start + d.ReplEnd - d.ReplStart
	}
	if size < maxExactDifferences {
		return diffs
	}
	anchors := anchorsOf(a, b)
	if len(anchors) == 0 {
		return diffs
	}
	diffs = nil
	var done anchor
	for _, next := range append(anchors, anchor{len(a), len(b)}) {
		if x, y := a[done.a:next.a], b[done.b:next.b]; !slices.Equal(x, y) {
			for _, d := range lcs.DiffLines(x, y) {
				diffs = append(diffs, lcs.Diff{
					Start: done.a + d.Start, End: done.a + d.End, ReplStart: done.b + d.ReplStart, ReplEnd: done.b + d.ReplEnd,
				})
			}
		}
		done = anchor{next.a + 1, next.b + 1}
	}
	return diffs
}

type anchor struct{ a, b int }

// anchorsOf is the longest run of such pairs that both sequences have in the same order.
func anchorsOf(a, b []string) []anchor {
	inA, inB := onlyPlaces(a), onlyPlaces(b)
	var pairs []anchor
	// ends[n] is the last pair of the best run of n+1, and before the pair that comes before each in its run.
	var ends, before []int
	for i, item := range a {
		j, shared := inB[item]
		if !shared || j < 0 || inA[item] < 0 {
			continue
		}
		n := sort.Search(len(ends), func(n int) bool { return pairs[ends[n]].b > j })
		previous := -1
		if n > 0 {
			previous = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, 0)
		}
		ends[n] = len(pairs)
		pairs = append(pairs, anchor{i, j})
		before = append(before, previous)
	}
	run := make([]anchor, len(ends))
	for n, at := len(ends)-1, -1; n >= 0; n-- {
		if at < 0 {
			at = ends[n]
		}
		run[n] = pairs[at]
		at = before[at]
	}
	return run
}

// onlyPlaces has the index of each item, or -1 for one that is repeated.
func onlyPlaces(items []string) map[string]int {
	places := make(map[string]int, len(items))
	for i, item := range items {
		if _, repeated := places[item]; repeated {
			i = -1
		}
		places[item] = i
	}
	return places
}

// LineEdits are the edits of whole lines that turn one text into another.
func LineEdits(before, after string) []udiff.Edit {
	a, b := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	starts := make([]int, len(a)+1)
	for i, line := range a {
		starts[i+1] = starts[i] + len(line)
	}
	var edits []udiff.Edit
	for _, d := range DiffLines(a, b) {
		edits = append(edits, udiff.Edit{Start: starts[d.Start], End: starts[d.End], New: strings.Join(b[d.ReplStart:d.ReplEnd], "")})
	}
	return edits
}
