package synth

import (
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/conffile"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/words"
)

// maxTextGoals bounds the goals of one text. Beyond it, each hunk is one goal, or else the whole text is.
const maxTextGoals = 60

// goalSet is what one resource lacks for one change: its attributes, its text, or that it exists at all.
type goalSet struct {
	key   string
	kind  goalSetKind
	gaps  []diffmodel.Gap
	goals []*goal
	// groups are the sets of a text's goals that one edit may well close together.
	groups [][]*goal
	// hunks are the runs of a text's changed lines.
	hunks  []hunk
	lenses conffile.Lenses
	// hasSubstance is set for a text that changed in more than comments and spacing.
	hasSubstance bool
	// nearMiss is the first edit that met a goal but was rejected, with the reason.
	nearMiss reason.Reason
}

type hunk struct {
	edit  source.Edit
	goals []*goal
}

type goalSetKind int

const (
	attributes goalSetKind = iota
	wholeText
	someLines
	missing
)

// goal is the smallest part of a gap that an edit can close: one attribute, one changed word or line, one resource.
type goal struct {
	goalSet *goalSet
	gap     diffmodel.Gap
	edit    source.Edit
	// row is equal for the goals of one line, and 0 where a goal is more than a line.
	row int
	// cosmetic is set for a comment or spacing, which an equivalent patch may leave out.
	cosmetic bool
}

// isHeading reports whether the goal adds a [section] to a file of line resources, which its first setting brings along.
func (g *goal) isHeading() bool {
	line := strings.TrimSpace(g.edit.Text)
	return g.goalSet.kind == someLines && g.edit.Len() == 0 && strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]")
}

func (s *goalSet) change() string { return s.gaps[0].Change.String() }

func (s *goalSet) isText() bool { return s.kind == wholeText || s.kind == someLines }

// classify names the goal set of a gap. The content of a file that has yet to be declared, or to become a file, is part of that.
func classify(gap diffmodel.Gap, declaring map[string]bool) (key string, kind goalSetKind) {
	thing := gap.Change.String() + "\x00" + gap.Name
	switch {
	case declaring[thing] && gap.Resource == nil:
		return thing, missing
	case declaring[thing]:
		return thing, attributes
	case gap.Attribute == "content" && conffile.ActionOf(gap.Resource) == conffile.Writes:
		return thing + "\x00text", wholeText
	case gap.Attribute == "content":
		return thing + "\x00text", someLines
	case gap.Resource == nil:
		return thing, missing
	}
	return thing, attributes
}

func declaring(gaps []diffmodel.Gap) map[string]bool {
	things := map[string]bool{}
	for _, gap := range gaps {
		if gap.Attribute == "ensure" {
			things[gap.Change.String()+"\x00"+gap.Name] = true
		}
	}
	return things
}

func goalSetsOf(gaps []diffmodel.Gap, lenses conffile.Lenses) []*goalSet {
	var goalSets []*goalSet
	byKey, undeclared := map[string]*goalSet{}, declaring(gaps)
	for _, gap := range gaps {
		key, kind := classify(gap, undeclared)
		s := byKey[key]
		if s == nil {
			s = &goalSet{key: key, kind: kind, lenses: lenses}
			byKey[key] = s
			goalSets = append(goalSets, s)
		}
		s.gaps = append(s.gaps, gap)
		if s.isText() {
			s.splitText()
		} else if kind == attributes || len(s.goals) == 0 {
			s.goals = append(s.goals, &goal{goalSet: s, gap: gap})
		}
	}
	return goalSets
}

func (s *goalSet) have() string { return s.gaps[0].Have }

func (s *goalSet) want() string { return value.Text(s.gaps[0].Want) }

// splitText makes a goal of each line that came or went, and of each changed word.
func (s *goalSet) splitText() {
	lines, before := diff.Lines(s.have()), s.loosely(s.have())
	s.hasSubstance = before != s.loosely(s.want())
	hunks := diff.Edits(lines, diff.Between(lines, diff.Lines(s.want())))
	removed, added := diff.Changed(s.have(), s.want())
	add := func(edits ...source.Edit) {
		first := len(s.goals)
		for _, edit := range edits {
			s.goals = append(s.goals, &goal{goalSet: s, gap: s.gaps[0], edit: edit})
		}
		s.groups = append(s.groups, s.goals[first:])
	}
	if len(hunks) > maxTextGoals {
		hunks = []source.Edit{{Span: source.Span{End: len(s.have())}, Text: s.want()}}
	}
	for _, h := range hunks {
		if len(removed)+len(added) > maxTextGoals {
			add(h)
			continue
		}
		first, at := len(s.goals), h.Start
		for _, row := range diff.Paired(diff.Lines(s.have()[h.Start:h.End]), diff.Lines(h.Text)) {
			commentedInOrOut := (s.loosely(row.Old) == s.loosely("")) != (s.loosely(row.New) == s.loosely(""))
			start := len(s.goals)
			if row.Old == "" || row.New == "" || s.kind == someLines || commentedInOrOut {
				add(source.Edit{Span: source.Span{Start: at, End: at + len(row.Old)}, Text: row.New})
			} else {
				add(changedWords(row.Old, row.New, at)...)
			}
			for _, g := range s.goals[start:] {
				g.row = start + 1
			}
			at += len(row.Old)
		}
		s.hunks = append(s.hunks, hunk{edit: h, goals: s.goals[first:]})
		s.groups = append(s.groups, s.goals[first:])
	}
	if len(s.goals) == 0 {
		// The text is right, and a resource that edits it would still change the fixed machine.
		add(source.Edit{})
	}
	s.groups = append(s.groups, s.goals)
	for _, g := range s.goals {
		s.groups = append(s.groups, []*goal{g})
		g.cosmetic = s.hasSubstance && s.loosely(s.with(g)) == before && s.mayLeaveOut(g) || g.isHeading()
	}
	seen := map[string]bool{}
	s.groups = slices.DeleteFunc(s.groups, func(group []*goal) bool {
		key := fmt.Sprintf("%p %d", group[0], len(group))
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// changedWords joins the edits to a line that no blank separates, as in an address or a version.
func changedWords(old, changed string, offset int) []source.Edit {
	var joined []source.Edit
	for _, edit := range diff.Narrowest(old, changed) {
		if last := len(joined) - 1; last >= 0 && !strings.ContainsAny(old[joined[last].End:edit.Start], " \t") {
			joined[last].Text += old[joined[last].End:edit.Start] + edit.Text
			joined[last].End = edit.End
		} else {
			joined = append(joined, edit)
		}
	}
	for i := range joined {
		joined[i].Start += offset
		joined[i].End += offset
	}
	return joined
}

func (s *goalSet) loosely(text string) string { return words.Loosely(s.gaps[0].Name, text) }

// means reports whether Puppet may write rendered where the operator wrote fixed.
func (s *goalSet) means(fixed, rendered string) bool {
	_, same := conffile.Equivalent(s.lenses, s.gaps[0].Name, s.have(), fixed, rendered)
	return same
}

func (s *goalSet) mayLeaveOut(g *goal) bool {
	others := slices.DeleteFunc(slices.Clone(s.goals), func(other *goal) bool { return other == g })
	return s.means(s.want(), s.with(others...))
}

// withoutComments drops the operator's comments from a text, unless the file's format gives them a meaning.
func (s *goalSet) withoutComments(text string) string {
	if plain := words.WithoutAddedComments(s.have(), text); plain != text && s.means(text, plain) {
		return plain
	}
	return text
}

// with is the text that has only these of its goals met.
func (s *goalSet) with(goals ...*goal) string {
	var text strings.Builder
	done := 0
	for _, g := range goals {
		text.WriteString(s.have()[done:g.edit.Start] + g.edit.Text)
		done = g.edit.End
	}
	return text.String() + s.have()[done:]
}
