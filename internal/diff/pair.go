package diff

import "slices"

// Unmatched is the origin of an item that has no old counterpart.
const Unmatched = -1

// CommonEnds counts the items that a and b share at their start, and of the rest, at their end.
func CommonEnds[T comparable](a, b []T) (prefix, suffix int) {
	shorter := min(len(a), len(b))
	for prefix < shorter && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < shorter && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix, suffix
}

// Origins gives, for each item of b, its index in a along the common subsequence that Between keeps, or Unmatched.
func Origins(a, b []string) []int {
	origins := make([]int, 0, len(b))
	done := 0
	keepUpTo := func(end int) {
		for ; done < end; done++ {
			origins = append(origins, done)
		}
	}
	for _, r := range Between(a, b) {
		keepUpTo(r.From)
		origins = append(origins, slices.Repeat([]int{Unmatched}, len(r.New))...)
		done = r.To
	}
	keepUpTo(len(a))
	return origins
}

// Pair says that the item Old of one sequence became the item New of another.
type Pair struct{ Old, New int }

// pairInOrder gives each old item the new one with the best score, among so many that follow the last pair. A score of 0 makes no pair.
func pairInOrder(oldCount, newCount, window int, score func(i, j int) float64) []Pair {
	var pairs []Pair
	next := 0
	for i := range oldCount {
		best, bestScore := Unmatched, 0.0
		for j := next; j < min(newCount, next+window); j++ {
			if s := score(i, j); s > bestScore {
				best = j
				bestScore = s
			}
		}
		if best != Unmatched {
			pairs = append(pairs, Pair{i, best})
			next = best + 1
		}
	}
	return pairs
}

// PairAll pairs every item of the shorter side, in order, with the most similar one that the longer side can spare.
func PairAll(a, b []string) []Pair {
	if len(a) > len(b) {
		pairs := PairAll(b, a)
		for i, p := range pairs {
			pairs[i] = Pair{Old: p.New, New: p.Old}
		}
		return pairs
	}
	spare := len(b) - len(a)
	return pairInOrder(len(a), len(b), spare+1, func(i, j int) float64 {
		if j > i+spare {
			return 0
		}
		prefix, suffix := CommonEnds([]byte(a[i]), []byte(b[j]))
		return float64(1 + prefix + suffix)
	})
}
