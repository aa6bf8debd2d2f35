package diff

import (
	"regexp"

	"github.com/aymanbagabas/go-udiff/lcs"

	"repair/internal/source"
)

// Past these sizes, pairing lines costs more than the emphasis is worth.
const (
	maxTokens    = 400
	maxLookAhead = 8
)

// minShared is the part of the shorter line that two lines must share to be one line, edited.
const minShared = 0.5

// tokenPattern keeps a word and its digits together, as a reader does.
var tokenPattern = regexp.MustCompile(`[\pL\pM\pN_]+|[ \t]+|(?s:.)`)

// Emphasise pairs the removed and added lines of each block, in order, and marks what differs in each pair.
func Emphasise(hunk Hunk) {
	for start := 0; start < len(hunk); start++ {
		middle := skip(hunk, start, Removed)
		end := skip(hunk, middle, Added)
		markPairs(hunk[start:middle], hunk[middle:end])
		start = max(start, end-1)
	}
}

func skip(hunk Hunk, at int, op Op) int {
	for at < len(hunk) && hunk[at].Op == op {
		at++
	}
	return at
}

func markPairs(removed, added []Line) {
	score := func(i, j int) float64 { return sharedPart(removed[i].Text, added[j].Text) }
	for _, p := range pairInOrder(len(removed), len(added), maxLookAhead, score) {
		removed[p.Old].Marks, added[p.New].Marks = differing(removed[p.Old].Text, added[p.New].Text)
	}
}

// sharedPart is the part of the longer line that both have, or 0 if that is too little for one to be an edit of the other.
func sharedPart(a, b string) float64 {
	inA, _ := differing(a, b)
	shared := float64(len(a) - total(inA))
	if shared < minShared*float64(min(len(a), len(b))) {
		return 0
	}
	return shared / float64(max(len(a), len(b), 1))
}

func total(spans []source.Span) (bytes int) {
	for _, span := range spans {
		bytes += span.Len()
	}
	return bytes
}

// differing returns the parts of each text that lie outside their longest common sequence of tokens.
func differing(a, b string) (inA, inB []source.Span) {
	x := tokenPattern.FindAllString(a, maxTokens+1)
	y := tokenPattern.FindAllString(b, maxTokens+1)
	if max(len(x), len(y)) > maxTokens {
		return []source.Span{{End: len(a)}}, []source.Span{{End: len(b)}}
	}
	startsA, startsB := offsets(x), offsets(y)
	for _, d := range lcs.DiffLines(x, y) {
		inA = extend(inA, a, startsA[d.Start], startsA[d.End])
		inB = extend(inB, b, startsB[d.ReplStart], startsB[d.ReplEnd])
	}
	return inA, inB
}

// extend adds a span, joining it to the last one across a single space so that a changed phrase is one mark.
func extend(spans []source.Span, text string, start, end int) []source.Span {
	if start == end {
		return spans
	}
	if last := len(spans) - 1; last >= 0 {
		if gap := text[spans[last].End:start]; gap == "" || gap == " " {
			spans[last].End = end
			return spans
		}
	}
	return append(spans, source.Span{Start: start, End: end})
}
