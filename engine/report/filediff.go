package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"repair/internal/diff"
	"repair/internal/secret"
	"repair/internal/source"
)

// FileDiff is the difference between two versions of one file.
type FileDiff struct {
	Path             string
	Created, Deleted bool
	// Note stands in for hunks, as with binary content.
	Note string
	// Hunks are masked as they are made, where the lines around them are known.
	Hunks []diff.Hunk `mask:"-"`
}

const maxTextBytes = 4 << 20

// CompareFile diffs two texts; nil stands for no file. mask, if not nil, hides the secrets of a whole text.
func CompareFile(path string, before, after []byte, mask func(string) string) FileDiff {
	file := FileDiff{Path: path, Created: before == nil && after != nil, Deleted: after == nil && before != nil}
	switch {
	case bytes.Equal(before, after):
		return file
	case bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0:
		file.Note = fmt.Sprintf("binary content: %d bytes, was %d", len(after), len(before))
		return file
	case max(len(before), len(after)) > maxTextBytes:
		file.Note = fmt.Sprintf("too large to show: %d bytes, was %d", len(after), len(before))
		return file
	}
	lines := maskedLines(string(before), string(after), mask)
	file.Hunks = diff.Hunks(lines)
	if slices.ContainsFunc(lines, func(line diff.Line) bool { return secret.IsUnchanged(line.Text) && line.Op == diff.Same }) {
		file.Hunks = diff.Around(lines, 0)
	}
	if len(file.Hunks) == 0 {
		file.Note = "only a secret differs"
	}
	for _, hunk := range file.Hunks {
		diff.Emphasise(hunk)
	}
	return file
}

// maskedLines aligns the real texts where it can, so that a changed secret still shows as a changed line.
func maskedLines(before, after string, mask func(string) string) []diff.Line {
	if mask == nil {
		return diff.Align(before, after)
	}
	shownBefore, shownAfter := mask(before), mask(after)
	oldLines, newLines := diff.Lines(shownBefore), diff.Lines(shownAfter)
	if len(oldLines) != len(diff.Lines(before)) || len(newLines) != len(diff.Lines(after)) {
		return diff.Align(shownBefore, shownAfter)
	}
	lines := diff.Align(before, after)
	for i, line := range lines {
		if line.Op == diff.Added {
			lines[i].Text = strings.TrimSuffix(newLines[line.New-1], "\n")
		} else {
			lines[i].Text = strings.TrimSuffix(oldLines[line.Old-1], "\n")
		}
	}
	return lines
}

// String is the file's note, or its hunks.
func (f FileDiff) String() string {
	var out strings.Builder
	if f.Note != "" {
		out.WriteString(f.Note + "\n")
	}
	for _, hunk := range f.Hunks {
		out.WriteString(hunk.String())
	}
	return out.String()
}

// MarshalJSON writes the file as its text.
func (f FileDiff) MarshalJSON() ([]byte, error) { return json.Marshal(f.String()) }

// Size counts the lines added and removed.
func (f FileDiff) Size() (added, removed int) {
	for _, hunk := range f.Hunks {
		for _, line := range hunk {
			switch line.Op {
			case diff.Added:
				added++
			case diff.Removed:
				removed++
			}
		}
	}
	return added, removed
}

// Tight returns the file with one line of context around each change.
func (f FileDiff) Tight() FileDiff { return f.around(1) }

// WithoutContext returns the file with only its changed lines.
func (f FileDiff) WithoutContext() FileDiff { return f.around(0) }

func (f FileDiff) around(context int) FileDiff {
	var hunks []diff.Hunk
	for _, hunk := range f.Hunks {
		hunks = append(hunks, diff.Around(hunk, context)...)
	}
	f.Hunks = hunks
	return f
}

// ChangedLineNear returns the line of the patch that is nearest to one of some places, or else its first.
func (c *Candidate) ChangedLineNear(places []source.Location) (nearest source.Location, ok bool) {
	least := math.MaxInt
	for _, file := range c.Files {
		for _, row := range diff.Rows(string(file.Old), string(file.New)) {
			distance := math.MaxInt - 1
			for _, place := range places {
				if place.File == file.Path {
					distance = min(distance, max(place.Line-row.NewAt-1, row.NewAt+1-place.Line))
				}
			}
			if distance < least {
				lines := max(len(diff.Lines(string(file.New))), 1)
				nearest, least = source.Location{File: file.Path, Line: min(row.NewAt+1, lines)}, distance
			}
		}
	}
	return nearest, least < math.MaxInt
}

// Removals names what Puppet would take away with the patch: things on any node, and lines of the hot-fix.
func (c *Candidate) Removals() (removals []string) {
	for _, effect := range c.Effects {
		for _, r := range effect.Resources {
			removes := slices.ContainsFunc(r.Parameters, func(v Value) bool {
				return v.Name == "ensure" && (v.New == "'absent'" || v.New == "'purged'")
			})
			if removes && !slices.Contains(removals, r.Ref) {
				removals = append(removals, r.Ref)
			}
		}
	}
	for _, comment := range c.Comments {
		removals = append(removals, fmt.Sprintf("your comment %q", comment))
	}
	return removals
}
