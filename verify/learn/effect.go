package learn

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/sandbox"
)

// op is what a command does to one thing.
type op int

const (
	keep op = iota
	remove
	// makeOther brings about a directory, a link to text, or an account.
	makeOther
	// seed writes text where there is no file yet.
	seed
	write
	duplicate
	// extend appends text.
	extend
	// edit drops some lines, and adds others unless they are there.
	edit
	// derive writes something that depends on the content of source and of others, and on nothing else.
	derive
)

// effect is an op with its arguments, and what becomes of the mode and the owner.
type effect struct {
	name           string
	op             op
	kind           sandbox.Kind
	text, source   string
	added, dropped []string
	others         []string
	// attributes are the mode, the owner and the group.
	attributes [3]attribute
}

// attribute is set always, or only on what is new.
type attribute struct {
	value         uint32
	known, always bool
}

var number = regexp.MustCompile(`\d+`)

func withoutNumbers(_, text string) string { return number.ReplaceAllString(text, "0") }

// withoutNewLines masks the lines that a file did not have before.
func withoutNewLines(before, text string) string {
	var lines []string
	for _, line := range linesOf(text) {
		if !slices.Contains(linesOf(before), line) {
			line = "?"
		}
		lines = append(lines, line+"\n")
	}
	return strings.Join(lines, "")
}

// missing lists the lines of one text that another lacks.
func missing(text, from string) []string {
	has := map[string]bool{}
	for _, line := range linesOf(from) {
		has[line] = true
	}
	return slices.Compact(slices.DeleteFunc(linesOf(text), func(line string) bool { return has[line] }))
}

// isEdit is whether a few lines came or went, and others stayed.
func isEdit(before, after string) bool {
	dropped := len(missing(before, after))
	return dropped < len(linesOf(before)) && dropped+len(missing(after, before)) <= 2*maxLines
}

func (s *study) fitEffect(name string, samples []*sample) *effect {
	telling := samples[max(0, slices.IndexFunc(samples, func(x *sample) bool {
		return x.before(name).Kind != x.after(name).Kind || x.before(name).Text != x.after(name).Text
	}))]
	before, after := telling.before(name), telling.after(name)
	candidates := []effect{{op: keep}, {op: remove}, {op: makeOther, text: after.Text}}
	if after.Kind == sandbox.File && !isAccount(name) {
		edited := effect{op: edit}
		for _, x := range samples {
			edited.added = append(edited.added, missing(x.after(name).Text, x.before(name).Text+"\n"+strings.Join(edited.added, "\n"))...)
			edited.dropped = append(edited.dropped, missing(x.before(name).Text, x.after(name).Text+"\n"+strings.Join(edited.dropped, "\n"))...)
		}
		candidates = []effect{{op: keep}, {op: seed, text: after.Text}}
		for _, source := range s.inputs {
			if source != name && !isAccount(source) {
				candidates = append(candidates, effect{op: duplicate, source: source})
			}
		}
		appended := strings.TrimPrefix(after.Text, before.Text)
		candidates = append(candidates, effect{op: write, text: after.Text}, effect{op: extend, text: appended})
		if len(edited.added)+len(edited.dropped) <= 2*maxLines && !slices.ContainsFunc(edited.dropped, isOtherText) {
			candidates = append(candidates, edited)
		}
		for _, source := range s.inputs {
			if source != name && !isAccount(source) {
				candidates = append(candidates, effect{op: derive, source: source, text: after.Text})
			}
		}
		if several := s.deriveFromSeveral(name, after.Text, samples); len(several.others) > 0 {
			candidates = append(candidates, several)
		}
	}
	for _, e := range candidates {
		e.name = name
		e.kind = after.Kind
		if s.contentFits(&e, samples) && fitAttributes(&e, samples) {
			return &e
		}
	}
	return nil
}

// deriveFromSeveral starts from all files of data, and drops those that the output does not depend on.
// A model can follow one content; of the others it only tells whether they are as in the pivot.
func (s *study) deriveFromSeveral(name, text string, samples []*sample) effect {
	e := effect{name: name, op: derive, text: text}
	cannotBeSource := func(input string) bool { return input == name || !s.hasContent(input, s.pivot.before(input)) }
	sources := slices.DeleteFunc(slices.Clone(s.inputs), cannotBeSource)
	for _, source := range slices.Clone(sources) {
		e.others = slices.DeleteFunc(slices.Clone(sources), func(other string) bool { return other == source })
		if s.contentFits(&e, samples) {
			sources = e.others
		}
	}
	isLong := func(source string) bool { return !isPlain(s.pivot.before(source).Text) }
	if at := slices.IndexFunc(sources, isLong); at >= 0 {
		e.source = sources[at]
		sources = slices.Delete(sources, at, at+1)
	}
	e.others = sources
	if slices.ContainsFunc(sources, isLong) {
		return effect{}
	}
	return e
}

// happenedIn is whether an effect is what happened in all samples.
func (s *study) happenedIn(e *effect, samples []*sample) bool {
	refitted := *e
	return s.contentFits(e, samples) && fitAttributes(&refitted, samples) && refitted.attributes == e.attributes
}

func (s *study) contentFits(e *effect, samples []*sample) bool {
	derived := map[string]string{}
	for _, x := range samples {
		before, after := x.before(e.name), x.after(e.name)
		masked := func(text string) string {
			if mask := s.volatile[e.name]; mask != nil {
				return mask(before.Text, text)
			}
			return text
		}
		is := func(text string) bool {
			return after.Kind == sandbox.File && before.Kind != sandbox.Directory && masked(after.Text) == masked(text)
		}
		var fits bool
		switch unchanged := before.Kind == after.Kind && before.Text == after.Text; e.op {
		case keep:
			fits = unchanged
		case remove:
			fits = after.Kind == sandbox.Absent
		case makeOther:
			made := after.Kind == e.kind && e.kind != sandbox.Special && (after.Text == e.text || isAccount(e.name))
			fits = made && (e.kind != sandbox.Directory || unchanged || before.Kind == sandbox.Absent)
		case seed:
			fits = before.Kind != sandbox.Absent && unchanged || before.Kind == sandbox.Absent && is(e.text)
		case write:
			fits = is(e.text) || s.volatile[e.name] != nil && masked(after.Text) == s.volatile[e.name]("", e.text) && after.Kind == sandbox.File
		case duplicate:
			fits = x.before(e.source).Kind == sandbox.File && is(x.before(e.source).Text)
		case extend:
			grewAlike := strings.HasPrefix(after.Text, before.Text) && len(linesOf(after.Text)) == len(linesOf(before.Text+e.text))
			fits = is(before.Text+e.text) || s.volatile[e.name] != nil && grewAlike
		case edit:
			want := slices.DeleteFunc(append(linesOf(before.Text), e.added...), func(line string) bool { return slices.Contains(e.dropped, line) })
			text := strings.Join(want, "\n")
			sameLines := len(missing(text, after.Text))+len(missing(after.Text, text)) == 0
			fits = is(after.Text) && sameLines && (before.Kind == sandbox.File || e.dropped == nil)
		case derive:
			key := ""
			for _, source := range append([]string{e.source}, e.others...) {
				if source != "" {
					key += string(x.before(source).Kind) + x.before(source).Text + "\x00"
				}
			}
			if _, seen := derived[key]; !seen {
				derived[key] = after.Text
			}
			fits = (e.source == "" || x.before(e.source).Kind == sandbox.File) && is(derived[key])
		}
		if !fits {
			return false
		}
	}
	return true
}

func attributesOf(e sandbox.Entry) [3]uint32 { return [3]uint32{e.Mode, e.UID, e.GID} }

func fitAttributes(e *effect, samples []*sample) bool {
	for i := range e.attributes {
		var a attribute
		kept, uniform := true, true
		set := func(value uint32) bool {
			if !a.known {
				a.value = value
				a.known = true
			}
			return a.value == value
		}
		var old []uint32
		for _, x := range samples {
			before, after := x.before(e.name), x.after(e.name)
			was, is := attributesOf(before)[i], attributesOf(after)[i]
			switch {
			case after.Kind != sandbox.File && after.Kind != sandbox.Directory || isAccount(e.name):
			case before.Kind != after.Kind && !set(is):
				return false
			case before.Kind == after.Kind:
				kept = kept && was == is
				old = append(old, is)
			}
		}
		for _, is := range old {
			uniform = uniform && (kept || set(is))
		}
		a.always = !kept
		if !uniform {
			return false
		}
		e.attributes[i] = a
	}
	return true
}
