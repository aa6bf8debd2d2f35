package synth

import (
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/hunk"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/guess"
)

// mostAtoms is where a changed text is no longer taken line by line, but hunk by hunk.
const mostAtoms = 60

// subject is what one resource lacks for one change: its attributes, its text, or that it exists at all.
type subject struct {
	key   string
	kind  subjectKind
	gaps  []diffmodel.Gap
	goals []*goal
	// groups are the sets of a text's goals that one edit may well close together.
	groups [][]*goal
	// tried holds the leads that have been probed, and the edits that they stood for.
	tried map[string]bool
	// nearMiss is an edit that would do, but for what else it changes.
	nearMiss string
	// misplaced is set once the value that prints the line is known, so that blind probes would find no better.
	misplaced bool
}

type subjectKind int

const (
	attributes subjectKind = iota
	wholeText
	someLines
	missing
)

// goal is the smallest thing that an edit closes or does not: one attribute, one changed word or line, one resource.
type goal struct {
	subject *subject
	gap     diffmodel.Gap
	edit    source.Edit
	// cosmetic is set for a comment or spacing, which an equivalent patch may leave out.
	cosmetic bool
}

// isHeading reports whether the goal adds a [section] to a file of line resources, which its first setting brings along.
func (g *goal) isHeading() bool {
	line := strings.TrimSpace(g.edit.Text)
	return g.subject.kind == someLines && g.edit.Len() == 0 && strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]")
}

func (s *subject) change() string { return s.gaps[0].Change.String() }

func (s *subject) isText() bool { return s.kind == wholeText || s.kind == someLines }

// classify names the subject of a gap. The content of a file that has yet to be declared, or to become a file, is part of that.
func classify(gap diffmodel.Gap, declaring map[string]bool) (key string, kind subjectKind) {
	thing := gap.Change.String() + "\x00" + gap.Name
	switch {
	case declaring[thing] && gap.Resource == nil:
		return thing, missing
	case declaring[thing]:
		return thing, attributes
	case gap.Attribute == "content" && gap.Resource != nil && gap.Resource.Content != nil && gap.Resource.Flag("replace", true):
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

func subjectsOf(gaps []diffmodel.Gap) []*subject {
	var subjects []*subject
	byKey, undeclared := map[string]*subject{}, declaring(gaps)
	for _, gap := range gaps {
		key, kind := classify(gap, undeclared)
		s := byKey[key]
		if s == nil {
			s = &subject{key: key, kind: kind, tried: map[string]bool{}}
			byKey[key], subjects = s, append(subjects, s)
		}
		s.gaps = append(s.gaps, gap)
		if s.isText() {
			s.splitText()
		} else if kind == attributes || len(s.goals) == 0 {
			s.goals = append(s.goals, &goal{subject: s, gap: gap})
		}
	}
	return subjects
}

func (s *subject) have() string { return s.gaps[0].Have }

func (s *subject) want() string { return value.Text(s.gaps[0].Want) }

// splitText makes a goal of each line that came or went, and of each changed word.
func (s *subject) splitText() {
	lines := hunk.Lines(s.have())
	hunks := hunk.Edits(lines, hunk.Between(lines, hunk.Lines(s.want())))
	removed, added := hunk.Changed(s.have(), s.want())
	add := func(edits ...source.Edit) {
		first := len(s.goals)
		for _, edit := range edits {
			s.goals = append(s.goals, &goal{subject: s, gap: s.gaps[0], edit: edit})
		}
		s.groups = append(s.groups, s.goals[first:])
	}
	for _, h := range hunks {
		if len(removed)+len(added) > mostAtoms {
			add(h)
			continue
		}
		first, at := len(s.goals), h.Start
		for _, row := range guess.Align(hunk.Lines(s.have()[h.Start:h.End]), hunk.Lines(h.Text)) {
			commentedInOrOut := (s.loosely(row[0]) == s.loosely("")) != (s.loosely(row[1]) == s.loosely(""))
			if row[0] == "" || row[1] == "" || s.kind == someLines || commentedInOrOut {
				add(source.Edit{Span: source.Span{Start: at, End: at + len(row[0])}, Text: row[1]})
			} else {
				add(changedWords(row[0], row[1], at)...)
			}
			at += len(row[0])
		}
		s.groups = append(s.groups, s.goals[first:])
	}
	if len(s.goals) == 0 {
		// The text is right, and a resource that edits it would still change the fixed machine.
		add(source.Edit{})
	}
	s.groups = append(s.groups, s.goals)
	for _, g := range s.goals {
		s.groups = append(s.groups, []*goal{g})
		g.cosmetic = s.hasSubstance() && s.loosely(s.with(g)) == s.loosely(s.have()) || g.isHeading()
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
	var words []source.Edit
	for _, edit := range hunk.Narrowest(old, changed) {
		if last := len(words) - 1; last >= 0 && !strings.ContainsAny(old[words[last].End:edit.Start], " \t") {
			words[last].Text += old[words[last].End:edit.Start] + edit.Text
			words[last].End = edit.End
		} else {
			words = append(words, edit)
		}
	}
	for i := range words {
		words[i].Start, words[i].End = words[i].Start+offset, words[i].End+offset
	}
	return words
}

func (s *subject) loosely(text string) string { return diffmodel.Loosely(s.gaps[0].Name, text) }

func (s *subject) hasSubstance() bool { return s.loosely(s.have()) != s.loosely(s.want()) }

// with is the text that has only these of its goals met.
func (s *subject) with(goals ...*goal) string {
	var text strings.Builder
	done := 0
	for _, g := range goals {
		text.WriteString(s.have()[done:g.edit.Start] + g.edit.Text)
		done = g.edit.End
	}
	return text.String() + s.have()[done:]
}

// reached returns the goals that a text meets, if it differs from the old one in nothing else.
func (s *subject) reached(got string, form func(string) string) ([]*goal, bool) {
	if form(got) == form(s.want()) {
		return s.goals, true
	}
	target := form(got)
	before := hunk.Distance(target, form(s.have()))
	met := slices.DeleteFunc(slices.Clone(s.goals), func(g *goal) bool { return hunk.Distance(target, form(s.with(g))) >= before })
	return met, form(s.with(met...)) == target
}

// onlyValuesOff reports whether a text has gained the settings that some goals add, if not yet with their values.
func (s *subject) onlyValuesOff(got string, goals []*goal) bool {
	off := guess.Between(s.loosely(got), s.loosely(s.with(goals...)))
	return len(off.Pairs) > 0 && len(off.Added)+len(off.Removed) == 0 && len(hunk.Lines(got)) > len(hunk.Lines(s.have())) &&
		!slices.ContainsFunc(off.Pairs, func(pair guess.Pair) bool { return guess.Key(pair.Old) != guess.Key(pair.New) })
}

// progress is what a catalog does for the goals.
type progress struct {
	closed []*goal
	// opened are closer to being met, in a way that a further search may finish.
	opened []*goal
	// misplaced are met but for the place of their lines.
	misplaced []*goal
	// loose is set if some are closed only by an equivalent text.
	loose bool
	// unfinished counts what the opened resources still lack.
	unfinished int
	// texts holds what the texts that changed have become.
	texts map[*subject]string
	// harm says what got worse.
	harm string
}

func (p *progress) measureText(s *subject, now []diffmodel.Gap) {
	if len(now) == 0 {
		p.closed = append(p.closed, s.goals...)
		return
	}
	got := now[0].Have
	if got == s.have() {
		return
	}
	p.texts[s] = got
	if met, clean := s.reached(got, func(text string) string { return text }); clean && now[0].Blocked == "" {
		p.closed = append(p.closed, met...)
	} else if met, clean := s.reached(got, s.loosely); clean && diffmodel.SameMeaning(now[0].Name, s.have(), s.with(met...), got) && now[0].Blocked == "" {
		p.closed, p.loose = append(p.closed, slices.DeleteFunc(slices.Clone(met), func(g *goal) bool { return g.cosmetic })...), true
	} else if clean && len(met) > 0 {
		p.misplaced, p.harm = append(p.misplaced, met...), "prints it at another place, and the order may matter there"
	} else if len(met) > 0 && s.onlyValuesOff(got, met) {
		p.opened, p.unfinished = append(p.opened, met...), p.unfinished+1
	} else {
		p.harm = "changes other lines of " + s.gaps[0].Name
	}
}

// measure compares the gaps that a catalog leaves with those that the subjects started from.
func measure(subjects []*subject, gaps []diffmodel.Gap) progress {
	p := progress{texts: map[*subject]string{}}
	undeclared, now := map[string]bool{}, map[string][]diffmodel.Gap{}
	for _, s := range subjects {
		undeclared[s.key] = declaring(s.gaps)[s.key]
	}
	for _, gap := range gaps {
		key, _ := classify(gap, undeclared)
		now[key] = append(now[key], gap)
	}
	for _, s := range subjects {
		left := now[s.key]
		delete(now, s.key)
		switch {
		case s.isText():
			p.measureText(s, left)
		case len(left) == 0:
			p.closed = append(p.closed, s.goals...)
		case s.kind == missing && left[0].Resource != nil:
			p.opened, p.unfinished = append(p.opened, s.goals...), p.unfinished+len(left)
		case s.kind == attributes:
			p.measureAttributes(s, left)
		}
	}
	for _, gap := range gaps {
		if key, _ := classify(gap, undeclared); now[key] != nil {
			p.harm = "leaves that " + gap.String()
		}
	}
	return p
}

func (p *progress) measureAttributes(s *subject, left []diffmodel.Gap) {
	for _, g := range s.goals {
		if !slices.ContainsFunc(left, func(gap diffmodel.Gap) bool { return gap.Attribute == g.gap.Attribute }) {
			p.closed = append(p.closed, g)
		}
	}
	for _, gap := range left {
		if !slices.ContainsFunc(s.goals, func(g *goal) bool { return g.gap.Attribute == gap.Attribute }) {
			p.harm = "leaves that " + gap.String()
		}
	}
}
