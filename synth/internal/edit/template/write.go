package template

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/synth/internal/edit/splice"
)

// What text means depends on the tags around it, which trim in many ways. So each changed stretch between two tags
// is written in the plainest way that scans back to its text.

// stretch is the literal pieces between two tags.
type stretch struct {
	pieces []piece
	after  string // the tag that follows; empty at the end of the file
	// before is the source from the tag that starts its run, since EPP trims and drops text across comments.
	before, beforeText string
}

var (
	errUnwritable = errors.New("the template's tags leave no way to write this text")
	parameterTag  = regexp.MustCompile(`^\s*(#[^\n]*\n\s*)*\|`)
)

func (f *File) write(pieces []piece) ([]byte, error) {
	var out strings.Builder
	before := ""
	for rest := pieces; len(rest) > 0; {
		end := slices.IndexFunc(rest, f.splitsAt) + 1
		if end == 0 {
			end = len(rest)
		}
		raw, closing := f.writeRun(before, rest[:end])
		out.WriteString(raw)
		before = closing
		rest = rest[end:]
	}
	written, err := scan(out.String(), f.flavor)
	if err != nil || rendering(written) != rendering(pieces) {
		return nil, errUnwritable
	}
	if f.flavor == EPP && textBeforeParameters(pieces) {
		return nil, errors.New("an EPP template can have no text before its parameters")
	}
	return []byte(out.String()), nil
}

func textBeforeParameters(pieces []piece) bool {
	first := slices.IndexFunc(pieces, func(p piece) bool { return p.tag != nil && !p.tag.Comment })
	return first >= 0 && parameterTag.MatchString(pieces[first].tag.Code) && rendering(pieces[:first]) != ""
}

// rendering is the text of the pieces, with the code of their tags in its place. Tags that only help to write text are text.
func rendering(pieces []piece) string {
	var out strings.Builder
	for _, p := range pieces {
		switch {
		case p.tag == nil:
			out.WriteString(p.text)
		case p.raw == printedBOM:
			out.WriteString(bom)
		case !p.tag.Comment && strings.TrimSpace(p.tag.Code) != "":
			fmt.Fprintf(&out, "\x00%t%s\x00", p.tag.Prints, p.tag.Code)
		}
	}
	return out.String()
}

const (
	// barrier prints nothing, and keeps a tag from trimming, or Puppet from dropping, the text beside it.
	barrier = "<% %>"
	// printedBOM stands for a byte order mark at the start of a template, where Puppet refuses or drops one.
	printedBOM = `<%= "\u{FEFF}" %>`
	bom        = "\ufeff"
)

// writeRun writes the pieces that follow a tag, up to and with the next. It also returns that one's source.
func (f *File) writeRun(opening string, pieces []piece) (raw, closing string) {
	last := pieces[len(pieces)-1]
	if !slices.ContainsFunc(pieces, func(p piece) bool { return p.fresh }) {
		var kept strings.Builder
		for _, p := range pieces {
			kept.WriteString(p.raw)
		}
		return kept.String(), last.raw
	}
	text := pieces
	if f.splitsAt(last) {
		text = pieces[:len(pieces)-1]
		closing = last.raw
	}
	raw = f.encode(text)
	if f.renders(opening+raw, closing, rendering(text)) {
		return raw + closing, closing
	}
	s := stretch{before: opening}
	for rest := pieces; ; {
		end := slices.IndexFunc(rest, func(p piece) bool { return p.tag != nil })
		s.pieces = rest
		s.after = ""
		if end >= 0 {
			s.pieces = rest[:end]
			s.after = rest[end].raw
		}
		raw, closing = f.writeStretch(s)
		s.before = s.before + raw + closing
		s.beforeText += rendering(s.pieces)
		if end < 0 || end == len(rest)-1 && f.splitsAt(rest[end]) {
			return s.before[len(opening):], closing
		}
		rest = rest[end+1:]
	}
}

func (f *File) writeStretch(s stretch) (raw, after string) {
	text := rendering(s.pieces)
	plain, eol := f.encode(fresh(text)), splice.LineEnding(f.text)
	spellings := []string{f.encode(s.pieces), plain, eol + plain}
	if s.before == "" && strings.HasPrefix(plain, bom) {
		spellings = []string{printedBOM + strings.TrimPrefix(plain, bom)}
	}
	for _, end := range [][2]string{{"", s.after}, {"", untrimmed(s.after)}, {barrier, s.after}} {
		for _, raw := range spellings {
			if f.renders(s.before+raw+end[0], end[1], s.beforeText+text) {
				return raw + end[0], end[1]
			}
		}
	}
	return plain, s.after
}

// untrimmed is a tag that leaves the white space before it alone.
func untrimmed(tag string) string {
	for _, opener := range []string{"<%-", "<%#-"} {
		if rest, ok := strings.CutPrefix(tag, opener); ok && rest != "%>" {
			return strings.TrimSuffix(opener, "-") + " " + strings.TrimPrefix(rest, " ")
		}
	}
	return tag
}

// renders reports whether raw, which may start with a tag, renders as text before another tag.
func (f *File) renders(raw, after, text string) bool {
	if after != "" {
		after += barrier
	}
	if f.flavor == EPP && strings.HasPrefix(raw, bom) {
		return false
	}
	pieces, err := scan(raw+after, f.flavor)
	pieces = slices.DeleteFunc(pieces, func(p piece) bool {
		return p.Start >= len(raw) ||
			p.Start == 0 && p.tag != nil && p.raw != printedBOM
	})
	return err == nil && rendering(pieces) == text
}

// encode writes pieces: old ones as they were, and new text with its escapes.
func (f *File) encode(pieces []piece) string {
	var out, text strings.Builder
	escapes := strings.NewReplacer("<%", "<%%")
	if f.flavor == EPP {
		escapes = strings.NewReplacer("<%", "<%%", "%%>", "%%%>")
	}
	for _, p := range pieces {
		text.WriteString(p.text)
		if !p.fresh && p.raw != p.text {
			pending := text.String()
			out.WriteString(escapes.Replace(pending[:len(pending)-len(p.text)]) + p.raw)
			text.Reset()
		}
	}
	return out.String() + escapes.Replace(text.String())
}
