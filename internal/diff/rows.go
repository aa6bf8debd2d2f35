package diff

// Row is a line that changed, came or went. The side that lacks it has "".
type Row struct {
	Old, New string
	// At is the index of the old line, or of the one before which the new line stands. NewAt is the same for the new text.
	At, NewAt int
}

// Rows lists the lines in which two texts differ. An old line is paired with the new one that it most resembles.
func Rows(a, b string) []Row {
	var rows []Row
	lines, growth := Lines(a), 0
	for _, h := range Between(lines, Lines(b)) {
		at, newAt := h.From, h.From+growth
		for _, row := range Paired(lines[h.From:h.To], h.New) {
			rows = append(rows, Row{Old: row.Old, New: row.New, At: at, NewAt: newAt})
			at += min(len(row.Old), 1)
			newAt += min(len(row.New), 1)
		}
		growth += len(h.New) - (h.To - h.From)
	}
	return rows
}

// Paired does that for the lines of one replacement, and leaves At and NewAt unset.
func Paired(old, changed []string) []Row {
	const tooManyToCompare, leastSimilarity = 2500, 0.3
	if len(old) == 1 && len(changed) == 1 {
		return []Row{{Old: old[0], New: changed[0]}}
	}
	best, at := leastSimilarity, Pair{Unmatched, Unmatched}
	for i := 0; i < len(old) && len(old)*len(changed) < tooManyToCompare; i++ {
		for j := range changed {
			if score := Similarity(old[i], changed[j]); score > best {
				best = score
				at = Pair{i, j}
			}
		}
	}
	var rows []Row
	if at.Old != Unmatched {
		rows = append(Paired(old[:at.Old], changed[:at.New]), Row{Old: old[at.Old], New: changed[at.New]})
		return append(rows, Paired(old[at.Old+1:], changed[at.New+1:])...)
	}
	for _, line := range old {
		rows = append(rows, Row{Old: line})
	}
	for _, line := range changed {
		rows = append(rows, Row{New: line})
	}
	return rows
}
