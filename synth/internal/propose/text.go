package propose

import (
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/words"
)

// piece is a stretch of a text with the means to change it.
type piece struct {
	source.Span
	// origin gave the stretch, unless it is literal text.
	origin *catalog.Origin
	// rewrite lists the edits that make the stretch read otherwise. It is nil where the code may not be edited.
	rewrite func(text string) []Option
}

// rope is a text as the pieces that made it.
type rope struct {
	text   string
	pieces []piece
}

func (r *rope) add(text string, origin *catalog.Origin, rewrite func(string) []Option) {
	r.pieces = append(r.pieces, piece{source.Span{Start: len(r.text), End: len(r.text) + len(text)}, origin, rewrite})
	r.text += text
}

// follows reports whether literal text comes right before a piece.
func (r rope) follows(next piece) bool {
	return slices.ContainsFunc(r.pieces, func(p piece) bool { return p.origin == nil && p.Len() > 0 && p.End == next.Start })
}

func (p *Proposer) text(o *catalog.Origin, d Delta) []Option {
	r := p.ropeOf(o)
	if r.text != value.Text(o.Value) || !d.isWhole() || !value.IsScalar(d.Value) {
		return nil
	}
	options := p.rewrite(r, value.Text(d.Value), d)
	if o.Kind == catalog.EPP || o.Kind == catalog.ERB {
		return via(options, source.Location{File: o.File}, "template")
	}
	return options
}

// rewrite lists the edits that turn a rope's text into another: by one piece if one will do, and else by several.
func (p *Proposer) rewrite(r rope, text string, d Delta) []Option {
	var options []Option
	for _, piece := range r.pieces {
		if changed, fits := diff.Within(r.text, text, piece.Start, piece.End); fits {
			options = append(options, p.rewritePiece(r, piece, changed, d, true)...)
		}
	}
	if len(before(Suspect, options)) > 0 {
		return options
	}
	return append(options, p.rewriteSeveral(r, text, d)...)
}

func (p *Proposer) rewritePiece(r rope, piece piece, changed string, d Delta, alone bool) []Option {
	old := r.text[piece.Start:piece.End]
	var options []Option
	if piece.rewrite != nil {
		options = piece.rewrite(changed)
	}
	if piece.origin == nil {
		// Text that runs into a printed value would give the right bytes only for as long as that value stays.
		whole := r.text[:piece.Start] + changed + r.text[piece.End:]
		if words.Splits(whole, piece.Start) && !words.Splits(r.text, piece.Start) ||
			words.Splits(whole, piece.Start+len(changed)) && !words.Splits(r.text, piece.End) {
			return atLeast(Collector, options)
		}
		// A line's beginning belongs with the rest of that line, not before the tag above it.
		if strings.HasSuffix(old, "\n") && !strings.HasSuffix(changed, "\n") && changed != "" && piece.End < len(r.text) ||
			strings.HasPrefix(old, "\n") && !strings.HasPrefix(changed, "\n") && r.follows(piece) {
			return atLeast(Suspect, options)
		}
		if removed, added := diff.Changed(old, changed); len(removed) != len(added) && len(r.pieces) > 1 {
			return atLeast(Lines, options)
		}
		return options
	}
	multiline := strings.Contains(old, "\n") || piece.rewrite == nil && piece.origin.Kind == catalog.Parameter
	if strings.Contains(changed, "\n") && !multiline {
		return options
	}
	followed := p.change(piece.origin, value.Like(piece.origin.Value, changed), d)
	if !multiline && len(before(Words, followed)) == 0 {
		p.stuck = append(p.stuck, piece.origin)
	}
	if !multiline && (words.Stretches(old, changed) || old == "" || changed == "" && alone) {
		// Words that ride along in a value are no way to get a setting into someone else's template.
		if piece.rewrite == nil && old != "" {
			return options
		}
		followed = atLeast(Suspect, followed)
	}
	return append(options, followed...)
}

// rewriteSeveral gives each difference to the piece in which it lies.
func (p *Proposer) rewriteSeveral(r rope, text string, d Delta) []Option {
	edits := make([][]source.Edit, len(r.pieces))
	deletesLine := make([]bool, len(r.pieces))
	for _, edit := range diff.Narrowest(r.text, text) {
		wholeLines := edit.Text == "" && strings.HasSuffix(r.text[:edit.End], "\n")
		if i := r.holder(edit); i >= 0 {
			edits[i] = append(edits[i], shifted(edit, r.pieces[i].Span))
			continue
		}
		for i, piece := range r.pieces {
			if piece.Start < edit.End && edit.Start < piece.End {
				edits[i], deletesLine[i] = append(edits[i], shifted(edit, piece.Span)), wholeLines
				edit.Text = ""
			}
		}
	}
	var lists [][]Option
	for i, piece := range r.pieces {
		changed, err := source.Splice([]byte(r.text[piece.Start:piece.End]), edits[i])
		switch {
		case err != nil:
			return nil
		case len(edits[i]) == 0:
		case deletesLine[i] && piece.origin != nil && len(changed) == 0 && piece.rewrite != nil:
			lists = append(lists, each(piece.rewrite(""), func(o *Option) { o.Kind = LineResource }))
		default:
			lists = append(lists, p.rewritePiece(r, piece, string(changed), d, false))
		}
	}
	if len(lists) < 2 {
		return nil
	}
	return all(lists)
}

// holder is the piece that an edit lies in, or -1. Of two that meet at an insertion, new lines go to the literal one.
func (r rope) holder(edit source.Edit) int {
	found := -1
	for i, piece := range r.pieces {
		if piece.Start <= edit.Start && edit.End <= piece.End && (found < 0 || (piece.origin == nil) == strings.ContainsAny(edit.Text, "\n ")) {
			found = i
		}
	}
	return found
}

func shifted(edit source.Edit, into source.Span) source.Edit {
	edit.Start, edit.End = max(edit.Start, into.Start)-into.Start, min(edit.End, into.End)-into.Start
	return edit
}

func addsSecret(old, changed string) bool {
	_, added := diff.Changed(old, changed)
	return strings.Contains(strings.Join(added, ""), catalog.SensitivePrefix)
}

// Content lists the edits that give a file, of which Puppet writes the whole, another text.
func (p *Proposer) Content(r *catalog.Resource, path, have, text string) []Option {
	var whole rope
	switch {
	case r.Content.Tree != nil:
		file := r.Content.Source + strings.TrimPrefix(path, r.Name)
		whole.add(string(p.tree.Read(file)), nil, p.copiedFile(file))
	case r.Type == "File":
		p.addContent(&whole, r)
	default:
		for _, ref := range r.Content.Fragments {
			p.addContent(&whole, p.catalog.Resource(ref))
			// concat can end each fragment with a newline of its own.
			if !strings.HasSuffix(whole.text, "\n") && r.Flag("ensure_newline", false) {
				whole.add("\n", nil, nil)
			}
		}
	}
	// The traced text may differ from have where each compile differs.
	merged, ok := diff.Merge(diff.Lines(have), diff.Lines(text), diff.Lines(whole.text))
	if !ok {
		return nil
	}
	options := p.rewrite(whole, strings.Join(merged, ""), Delta{name: "the content"})
	if r.Type == "File" {
		options = append(options, slices.Concat(p.forOneUse(r, whole.text, text), p.ownCopy(r, text), p.textForNode(r, text))...)
	} else {
		options = append(options, p.newFragment(r, have, text)...)
	}
	return cheapestFirst(via(options, r.Location, "content of "+r.Ref()))
}

func (p *Proposer) addContent(whole *rope, r *catalog.Resource) {
	switch {
	case r == nil || r.Content == nil:
	case r.Content.Source != "":
		whole.add(string(r.Content.Bytes), nil, p.copiedFile(r.Content.Source))
	default:
		whole.add(string(r.Content.Bytes), p.declaration(r).Parameter("content"), nil)
	}
}

// ownCopy gives a file a source of its own, where the one that it has is shared or is someone else's.
func (p *Proposer) ownCopy(r *catalog.Resource, text string) []Option {
	at := p.placeNear(r)
	if r.Content.Source == "" || r.Content.Tree != nil || at == nil || holdsSecret("", text) {
		return nil
	}
	url, write, ok := p.copyIn(code.Module(at.path), r.Name, text)
	if !ok {
		return nil
	}
	copied := single(write, Freeze, "Keep a copy of "+r.Name, at.location)
	return together(copied, before(Collector, p.attribute(r, "source", url)))
}

func (p *Proposer) copiedFile(file string) func(string) []Option {
	if !p.tree.Writable(file) {
		return nil
	}
	return func(text string) []Option {
		return single(code.WriteFile(file, []byte(text)), Value, describeEdit(string(p.tree.Read(file)), text), source.Location{File: file})
	}
}
