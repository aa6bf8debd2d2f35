// Package splice holds what the editors of manifests, templates and Hiera data have in common:
// matching old elements to new ones, merging two changes of one value, and laying out an edited list.
package splice

import (
	"fmt"

	"repair/internal/diff"

	"repair/internal/value"
)

// Fresh is the origin of an element that has no old counterpart.
const Fresh = diff.Unmatched

// Match gives, for each element of after, the index of the element of before that it continues, or Fresh.
// Equal elements are matched first, moved ones too; what is left in one place counts as changed.
func Match(before, after []any) []int {
	origins, _ := match(before, after)
	return origins
}

func match(before, after []any) (origins []int, moved []bool) {
	a, b := fingerprints(before), fingerprints(after)
	origins = diff.Origins(a, b)
	moved = make([]bool, len(after))
	taken := make([]bool, len(before))
	for _, i := range origins {
		if i != Fresh {
			taken[i] = true
		}
	}
	spare := map[string][]int{}
	for i, print := range a {
		if !taken[i] {
			spare[print] = append(spare[print], i)
		}
	}
	for j, print := range b {
		if same := spare[print]; origins[j] == Fresh && len(same) > 0 {
			origins[j] = same[0]
			moved[j] = true
			taken[same[0]] = true
			spare[print] = same[1:]
		}
	}
	shift := 0 // how much further on an element lies in after than in before
	for _, r := range diff.Between(a, b) {
		olds := indexes(r.From, r.To, func(i int) bool { return !taken[i] })
		news := indexes(r.From+shift, r.From+shift+len(r.New), func(j int) bool { return origins[j] == Fresh })
		for _, p := range diff.PairAll(pick(a, olds), pick(b, news)) {
			origins[news[p.New]] = olds[p.Old]
		}
		shift += len(r.New) - (r.To - r.From)
	}
	return origins, moved
}

func pick(texts []string, indexes []int) []string {
	picked := make([]string, len(indexes))
	for k, i := range indexes {
		picked[k] = texts[i]
	}
	return picked
}

func indexes(from, to int, keep func(int) bool) (kept []int) {
	for i := from; i < to; i++ {
		if keep(i) {
			kept = append(kept, i)
		}
	}
	return kept
}

func fingerprints(values []any) []string {
	prints := make([]string, len(values))
	for i, v := range values {
		prints[i] = fmt.Sprintf("%T %#[1]v", v)
	}
	return prints
}

// MatchKeys gives, for each entry of after, the index of the entry of before with its key, or Fresh.
func MatchKeys(before, after value.Hash) []int {
	index := make(map[string]int, len(before))
	for i, entry := range before {
		index[entry.Key] = i
	}
	origins := make([]int, len(after))
	for j, entry := range after {
		origins[j] = Fresh
		if i, ok := index[entry.Key]; ok {
			origins[j] = i
		}
	}
	return origins
}
