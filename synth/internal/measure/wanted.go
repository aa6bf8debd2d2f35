package measure

import (
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/words"
)

// Thing is something on the machine that the catalog has otherwise than the hot-fix.
type Thing struct {
	// Type and Name are those of a resource for it.
	Type, Name string
	// Ref is that of its resource, if it has one.
	Ref string
	// New is set where the catalog has no such resource. Neighbours are those that are most like it, the nearest first.
	New        bool
	Neighbours []*catalog.Resource
	Texts      []Text
}

// Text is one attribute of a thing. A list has a line for each element.
type Text struct {
	Attribute  string
	Have, Want string
	// Incidental is set for what the thing has, but the code need not say.
	Incidental bool
}

// LinesOf writes an attribute's value as a Text has it.
func LinesOf(v any) string {
	var lines strings.Builder
	for _, text := range value.Texts(v) {
		lines.WriteString(text + "\n")
	}
	return lines.String()
}

// Words lists what a trace has to look for in the code's branches.
func Words(things []Thing) []string {
	const most = 400
	var all []string
	for _, thing := range things {
		if thing.New {
			all = slices.Concat(all, words.Of(thing.Type), words.Of(thing.Name))
		}
		for _, text := range thing.Texts {
			for _, row := range diff.Rows(text.Have, text.Want) {
				if !text.Incidental && len(all) < most {
					all = append(all, words.Of(row.Old+" "+row.New)...)
				}
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// wantedText is a Text, made ready for looking things up in it.
type wantedText struct {
	Text
	thing *Thing
	rows  []diff.Row
	lines []string
	// linesWith has the indexes of the lines that hold a word.
	linesWith map[string][]int
	// gone and came hold the old and the new lines of the rows, without the operator's comments.
	gone, came string
}

func newWantedText(thing *Thing, text Text) *wantedText {
	t := &wantedText{Text: text, thing: thing, rows: diff.Rows(text.Have, text.Want), lines: diff.Lines(text.Have)}
	t.linesWith = map[string][]int{}
	for i, line := range t.lines {
		for _, word := range words.Of(line) {
			if known := t.linesWith[word]; len(known) == 0 || known[len(known)-1] != i {
				t.linesWith[word] = append(known, i)
			}
		}
	}
	for _, row := range t.rows {
		t.gone += row.Old
		t.came += row.New
	}
	t.came = words.WithoutAddedComments(t.gone, t.came)
	return t
}

// linesOf returns the indexes of the lines that show a text.
func (t *wantedText) linesOf(text string) []int {
	var candidates []int
	for i, word := range words.Of(text) {
		if i == 0 || len(t.linesWith[word]) < len(candidates) {
			candidates = t.linesWith[word]
		}
	}
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if len(words.Of(text)) == 0 {
		for _, row := range t.rows {
			candidates = append(candidates, row.At)
		}
		return keep(candidates, func(i int) bool {
			return i < len(t.lines) && slices.Contains(strings.FieldsFunc(t.lines[i], words.IsSeparator), first)
		})
	}
	return keep(candidates, func(i int) bool { return words.Shows(strings.ToLower(t.lines[i]), strings.ToLower(first)) })
}

func (t *wantedText) shows(text string) bool { return len(t.linesOf(text)) > 0 }

// loses reports whether the hot-fix leaves a text in fewer places.
func (t *wantedText) loses(text string) bool {
	return len(words.Places(t.came, text)) < len(words.Places(t.gone, text))
}

// textsOf lists a member's key and its leaves.
func textsOf(key, member any) (texts []string) {
	if isKey(key) {
		texts = append(texts, value.Text(key))
	}
	for _, inner := range value.Walk(member) {
		if _, isFlag := inner.(bool); value.IsScalar(inner) && !isFlag && value.Text(inner) != "" {
			texts = append(texts, value.Text(inner))
		}
	}
	return texts
}

// linesOfMember returns the lines that show the rarest of a member's texts.
func (t *wantedText) linesOfMember(key, member any) (lines []int) {
	for _, text := range textsOf(key, member) {
		if found := t.linesOf(text); len(found) > 0 && (lines == nil || len(found) < len(lines)) {
			lines = found
		}
	}
	return lines
}

// far is the distance of what does not show.
const far = 1 << 20

// distance counts the lines between a member and the nearest change.
func (t *wantedText) distance(key, member any) int {
	nearest := far
	for _, line := range t.linesOfMember(key, member) {
		for _, row := range t.rows {
			apart := max(line-row.At, row.At-line)
			if row.Old == "" && line >= row.At {
				apart++
			}
			nearest = min(nearest, apart)
		}
	}
	return nearest
}

// indexAmong is where a member belongs in a collection, if its first line stands before the old line at.
func (t *wantedText) indexAmong(collection any, at int) int {
	index, position, above, isShown := 0, 0, -1, false
	for key, member := range value.Members(collection) {
		position++
		lines := t.linesOfMember(key, member)
		if len(lines) == 0 {
			continue
		}
		isShown = true
		line := slices.MinFunc(lines, func(a, b int) int { return max(a-at, at-1-a) - max(b-at, at-1-b) })
		if line < at && line >= above {
			index = position
			above = line
		}
	}
	if !isShown {
		return position
	}
	return index
}

// gains reports whether the hot-fix adds a line, or adds to one.
func (t *wantedText) gains() bool {
	if t.Attribute != "content" {
		return len(diff.Lines(t.Want)) > len(t.lines) && t.Attribute != "ensure"
	}
	return slices.ContainsFunc(t.rows, func(row diff.Row) bool {
		return len(words.Of(row.New)) > len(words.Of(row.Old)) || row.New != "" && words.Key(row.New) != words.Key(row.Old)
	})
}

// gainsBlock reports whether a new line stands under another new one, further in.
func (t *wantedText) gainsBlock() bool {
	for i := 1; i < len(t.rows) && !t.thing.New; i++ {
		head, row := t.rows[i-1], t.rows[i]
		if head.Old == "" && row.Old == "" && head.At == row.At && len(indentationOf(row.New)) > len(indentationOf(head.New)) {
			return true
		}
	}
	return false
}

// LinesApart counts the lines between one line of a text and the nearest that shows a part of a value.
func LinesApart(text string, line int, v any) int {
	t := newWantedText(nil, Text{Have: text, Want: text})
	t.rows = []diff.Row{{Old: "\n", At: line}}
	nearest := t.distance(nil, v)
	for key, member := range value.Members(v) {
		nearest = min(nearest, t.distance(key, member))
	}
	return nearest
}
