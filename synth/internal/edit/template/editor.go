package template

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/synth/internal/edit/splice"
)

// Editor collects changes to a File. A repeated change is made once.
// Bytes reports the first error: source.ErrOverlap for changes that contradict each other.
type Editor struct {
	file         *File
	err          error
	replacements map[int][]splice.Replacement // by the run's first piece
	frozen       map[int]string               // by the tag's piece
	recoded      map[int][]source.Edit        // by the tag's piece
}

// Edit starts a set of changes.
func (f *File) Edit() *Editor {
	return &Editor{file: f, replacements: map[int][]splice.Replacement{}, frozen: map[int]string{}, recoded: map[int][]source.Edit{}}
}

func (e *Editor) fail(err error) { e.err = cmp.Or(e.err, err) }

func (e *Editor) owns(run Run) bool {
	if run.file != e.file {
		e.fail(errors.New("the text to edit is not in this template"))
	}
	return run.file == e.file
}

// ReplaceText puts text in place of the bytes from..to of the run's Text.
func (e *Editor) ReplaceText(run Run, from, to int, text string) {
	if e.owns(run) {
		e.replacements[run.from] = append(e.replacements[run.from], splice.Replacement{From: from, To: to, Text: text})
	}
}

// Interpolate puts a tag that prints code in place of the bytes from..to of the run's Text.
func (e *Editor) Interpolate(run Run, from, to int, code string) {
	raw := "<%= " + strings.TrimSpace(code) + " %>"
	if pieces, err := scan(raw, e.file.flavor); err != nil || len(pieces) != 1 || strings.TrimSpace(code) == "" {
		e.fail(fmt.Errorf("%q cannot be the code of a tag", code))
	} else if e.owns(run) {
		e.replacements[run.from] = append(e.replacements[run.from], splice.Replacement{From: from, To: to, Text: raw, Code: true})
	}
}

// Freeze puts literal text in place of a tag that prints.
func (e *Editor) Freeze(tag Tag, text string) {
	at := slices.IndexFunc(e.file.pieces, func(p piece) bool { return p.tag != nil && *p.tag == tag })
	earlier, repeated := e.frozen[at]
	e.fail(splice.CheckText(text))
	switch {
	case at < 0:
		e.fail(errors.New("the tag to edit is not in this template"))
	case !tag.Prints:
		e.fail(fmt.Errorf("the tag on line %d prints nothing", tag.Line))
	case repeated && earlier != text:
		e.fail(source.ErrOverlap)
	default:
		e.frozen[at] = text
	}
}

// ReplaceCode puts code in place of a span of the file that lies inside one tag.
func (e *Editor) ReplaceCode(span source.Span, code string) {
	holdsSpan := func(p piece) bool { return p.tag != nil && p.tag.Span.Start < span.Start && span.End < p.tag.Span.End }
	at := slices.IndexFunc(e.file.pieces, holdsSpan)
	if at < 0 {
		e.fail(errors.New("the code to edit is in no tag of this template"))
		return
	}
	start := e.file.pieces[at].Start
	edit := source.Edit{Span: source.Span{Start: span.Start - start, End: span.End - start}, Text: code}
	if !slices.Contains(e.recoded[at], edit) {
		e.recoded[at] = append(e.recoded[at], edit)
	}
}

func (e *Editor) recode(old piece, edits []source.Edit) (piece, error) {
	raw, err := source.Splice([]byte(old.raw), edits)
	if err != nil {
		return old, err
	}
	pieces, err := scan(string(raw), e.file.flavor)
	if err != nil || len(pieces) != 1 || pieces[0].tag == nil {
		return old, fmt.Errorf("%q cannot be one tag", raw)
	}
	old.raw = string(raw)
	old.tag = pieces[0].tag
	return old, nil
}

// Bytes returns the text with all changes made.
func (e *Editor) Bytes() ([]byte, error) {
	if e.err != nil {
		return nil, e.err
	}
	pieces, err := e.editedPieces()
	if err != nil {
		return nil, err
	}
	return e.file.write(pieces)
}

// fresh returns the pieces of new text. There is always one, which marks the place as changed.
func fresh(text string) []piece {
	pieces := []piece{{fresh: true}}
	for _, r := range text {
		pieces = append(pieces, piece{text: string(r), fresh: true})
	}
	return pieces
}

func (e *Editor) editedPieces() (pieces []piece, err error) {
	all, done := e.file.pieces, 0
	for _, run := range e.file.runs {
		for ; done < run.from; done++ {
			if text, ok := e.frozen[done]; ok {
				pieces = append(pieces, fresh(text)...)
			} else if edits := e.recoded[done]; edits != nil {
				tag, err := e.recode(all[done], edits)
				if err != nil {
					return nil, err
				}
				pieces = append(pieces, tag)
			} else {
				pieces = append(pieces, all[done])
			}
		}
		replacements, err := splice.Settle(run.Text, e.replacements[run.from])
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, replace(all[run.from:run.to], replacements)...)
		done = run.to
	}
	return pieces, nil
}

func replace(old []piece, replacements []splice.Replacement) (pieces []piece) {
	rest, at := splitEscapes(old, replacements), 0
	for _, r := range replacements {
		if r.From == r.To && r.Text == "" {
			continue
		}
		// At the start of a run, new text goes after what the tag before it trims.
		for len(rest) > 0 && (at < r.From || at == 0 && precedesText(rest[0])) {
			pieces = append(pieces, rest[0])
			at += len(rest[0].text)
			rest = rest[1:]
		}
		pieces = append(pieces, added(r)...)
		for ; at < r.To; rest = rest[1:] {
			if rest[0].text == "" {
				pieces = append(pieces, rest[0])
			}
			at += len(rest[0].text)
		}
	}
	return append(pieces, rest...)
}

func added(r splice.Replacement) []piece {
	if !r.Code {
		return fresh(r.Text)
	}
	tag := &Tag{Code: r.Text[len("<%=") : len(r.Text)-len("%>")], Prints: true}
	return slices.Concat(fresh(""), []piece{{raw: r.Text, tag: tag}}, fresh(""))
}

func precedesText(p piece) bool {
	return p.text == "" && (p.tag != nil || p.raw == bom || strings.HasSuffix(p.raw, "\n"))
}

// splitEscapes turns each escape that an edit starts or ends in into its two characters.
func splitEscapes(old []piece, replacements []splice.Replacement) (pieces []piece) {
	at := 0
	for _, p := range old {
		cut := func(r splice.Replacement) bool { return r.From == at+1 || r.To == at+1 }
		if p.raw != p.text && p.text != "" && slices.ContainsFunc(replacements, cut) {
			pieces = append(pieces, fresh(p.text)...)
		} else {
			pieces = append(pieces, p)
		}
		at += len(p.text)
	}
	return pieces
}
