// Package splice holds what the editors of manifests, templates and Hiera data have in common:
// matching old elements to new ones, merging two changes of one value, and laying out an edited list.
package splice

import (
	"fmt"
	"slices"

	"repair/internal/value"
)

// Fresh is the origin of an element that has no old counterpart.
const Fresh = -1

// maxTable bounds the memory of the exact match; longer lists are matched greedily.
const maxTable = 1 << 22

// Match gives, for each element of after, the index of the element of before that it continues, or Fresh.
// Equal elements are matched first, moved ones too; what is left in one place counts as changed.
func Match(before, after []any) []int {
	origins, _ := match(before, after)
	return origins
}

func match(before, after []any) (origins []int, moved []bool) {
	a, b := fingerprints(before), fingerprints(after)
	origins = Common(a, b)
	inOrder := slices.Clone(origins)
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
			origins[j], moved[j], taken[same[0]], spare[print] = same[0], true, true, same[1:]
		}
	}
	for _, gap := range gaps(inOrder, len(before)) {
		left := indexes(gap.From, gap.To, func(i int) bool { return !taken[i] })
		right := indexes(gap.NewFrom, gap.NewTo, func(j int) bool { return origins[j] == Fresh })
		pair(left, right, func(i, j int) int { return likeness(a[i], b[j]) }, func(i, j int) { origins[j] = i })
	}
	return origins, moved
}

// pair links every element of the shorter side, in order, to the most alike one that the longer side can spare.
func pair(left, right []int, alike func(i, j int) int, link func(i, j int)) {
	if len(left) > len(right) {
		pair(right, left, func(j, i int) int { return alike(i, j) }, func(j, i int) { link(i, j) })
		return
	}
	for k, i := range left {
		best := 0
		for c := range len(right) - (len(left) - k) + 1 {
			if alike(i, right[c]) > alike(i, right[best]) {
				best = c
			}
		}
		link(i, right[best])
		right = right[best+1:]
	}
}

func likeness(a, b string) int {
	prefix, suffix := CommonEnds([]byte(a), []byte(b))
	return prefix + suffix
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

// CommonEnds counts the elements that a and b share at their start, and of the rest, at their end.
func CommonEnds[T comparable](a, b []T) (prefix, suffix int) {
	most := min(len(a), len(b))
	for prefix < most && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < most && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix, suffix
}

// Common gives, for each element of b, its index in a along a longest common subsequence, or Fresh.
func Common(a, b []string) []int {
	origins := slices.Repeat([]int{Fresh}, len(b))
	prefix, suffix := CommonEnds(a, b)
	for j := range prefix {
		origins[j] = j
	}
	for k := 1; k <= suffix; k++ {
		origins[len(b)-k] = len(a) - k
	}
	a, b = a[prefix:len(a)-suffix], b[prefix:len(b)-suffix]
	skipOld := skipRule(a, b)
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] == b[j]:
			origins[prefix+j] = prefix + i
			i, j = i+1, j+1
		case skipOld(i, j):
			i++
		default:
			j++
		}
	}
	return origins
}

// skipRule says which of two unequal elements a common subsequence had better leave out.
func skipRule(a, b []string) func(i, j int) bool {
	if len(a)*len(b) > maxTable {
		last := make(map[string]int, len(b))
		for j, text := range b {
			last[text] = j
		}
		return func(i, j int) bool { return last[a[i]] <= j }
	}
	width := len(b) + 1
	table := make([]int32, (len(a)+1)*width)
	for i := len(a) - 1; i >= 0; i-- {
		for j := len(b) - 1; j >= 0; j-- {
			table[i*width+j] = max(table[(i+1)*width+j], table[i*width+j+1])
			if a[i] == b[j] {
				table[i*width+j] = table[(i+1)*width+j+1] + 1
			}
		}
	}
	return func(i, j int) bool { return table[(i+1)*width+j] >= table[i*width+j+1] }
}

// Hunk says that the old elements From..To became the new elements NewFrom..NewTo.
type Hunk struct{ From, To, NewFrom, NewTo int }

// Hunks lists the places where b differs from a.
func Hunks(a, b []string) []Hunk { return gaps(Common(a, b), len(a)) }

func gaps(origins []int, oldCount int) (hunks []Hunk) {
	from, newFrom := 0, 0
	for j, i := range append(slices.Clip(origins), oldCount) {
		if i == Fresh {
			continue
		}
		if from < i || newFrom < j {
			hunks = append(hunks, Hunk{from, i, newFrom, j})
		}
		from, newFrom = i+1, j+1
	}
	return hunks
}
