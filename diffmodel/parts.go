package diffmodel

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/diff"
)

// Part is one changed line of a file. It can be left out by itself.
type Part struct {
	diff.Row
}

// Number is the line's in the fixed file, from 1. A removed line has the negative of the number that it had.
func (p Part) Number() int {
	if p.New == "" {
		return -(p.At + 1)
	}
	return p.NewAt + 1
}

// Parts lists the changed lines of a file that was there before, and whose text was recorded.
func (c Change) Parts() (parts []Part) {
	isText := func(s *State) bool { return s != nil && s.Type == File && s.Withheld == "" }
	if !isText(c.Before) || !isText(c.After) || c.Noise != "" {
		return nil
	}
	for _, row := range diff.Rows(string(c.Before.Content), string(c.After.Content)) {
		parts = append(parts, Part{row})
	}
	return parts
}

// Without returns the change with some of its Parts undone.
func (c Change) Without(parts []Part) Change {
	before, after := diff.Lines(string(c.Before.Content)), diff.Lines(string(c.After.Content))
	for _, part := range slices.Backward(c.Parts()) {
		if slices.Contains(parts, part) {
			after = slices.Replace(after, part.NewAt, part.NewAt+min(len(part.New), 1), before[part.At:part.At+min(len(part.Old), 1)]...)
		}
	}
	for i, line := range after[:max(len(after)-1, 0)] {
		after[i] = strings.TrimSuffix(line, "\n") + "\n"
	}
	c.After = new(*c.After)
	c.After.Content = []byte(strings.Join(after, ""))
	if sameText := string(c.After.Content) == string(c.Before.Content); sameText {
		c.After.Digest = c.Before.Digest
	}
	// The server validated another text.
	c.Validated = nil
	return c
}

// PartsBetween lists the parts of a change that a narrower one lacks.
func PartsBetween(narrowed, whole Change) []Part {
	kept := narrowed.Parts()
	return slices.DeleteFunc(whole.Parts(), func(part Part) bool {
		i := slices.IndexFunc(kept, func(other Part) bool { return other.Old == part.Old && other.New == part.New })
		if i >= 0 {
			kept = slices.Delete(kept, i, i+1)
		}
		return i >= 0
	})
}

// NameParts spells some parts of a file as --leave-out takes them: "/etc/motd:3,7-9,old4".
func NameParts(path string, parts []Part) string {
	var runs []string
	for i := 0; i < len(parts); {
		first, last := parts[i].Number(), parts[i].Number()
		for i++; i < len(parts) && parts[i].Number() == last+sign(last); i++ {
			last += sign(last)
		}
		run := fmt.Sprint(first * sign(first))
		if last != first {
			run += fmt.Sprintf("-%d", last*sign(last))
		}
		if first < 0 {
			run = "old" + run
		}
		runs = append(runs, run)
	}
	return path + ":" + strings.Join(runs, ",")
}

func sign(n int) int { return max(-1, min(n, 1)) }

// NamedParts reads what NameParts wrote. It returns nil if the name is not of this change, or a run has no changed line.
func (c Change) NamedParts(name string) (named []Part) {
	runs, isOwn := strings.CutPrefix(name, c.Name+":")
	if !isOwn {
		return nil
	}
	for run := range strings.SplitSeq(runs, ",") {
		numbers, isOld := strings.CutPrefix(run, "old")
		var first, last int
		if count, _ := fmt.Sscanf(numbers, "%d-%d", &first, &last); count == 1 {
			last = first
		}
		found := slices.DeleteFunc(c.Parts(), func(part Part) bool {
			number := part.Number() * sign(part.Number())
			return isOld != (part.Number() < 0) || number < first || number > last
		})
		if len(found) == 0 {
			return nil
		}
		named = append(named, found...)
	}
	return named
}
