package template

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/splice"
)

// What text means depends on the tags around it, which trim in many ways. So each changed stretch between two tags
// is written in the plainest way that scans back to its text.

// stretch is the literal pieces between two tags, with the source of those; empty at an end of the file.
type stretch struct {
	before, after string
	pieces        []piece
}

var (
	errUnwritable = errors.New("the template's tags leave no way to write this text")
	parameterTag  = regexp.MustCompile(`^\s*(#[^\n]*\n\s*)*\|`)
)

func (f *File) write(pieces []piece) ([]byte, error) {
	var out strings.Builder
	before := ""
	for rest := pieces; ; {
		end := slices.IndexFunc(rest, func(p piece) bool { return p.tag != nil })
		s := stretch{before: before, pieces: rest}
		if end >= 0 {
			s.pieces, s.after = rest[:end], rest[end].raw
		}
		raw, after := f.writeStretch(s)
		if out.WriteString(raw + after); end < 0 {
			break
		}
		before, rest = after, rest[end+1:]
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
	// printedBOM stands for a byte order mark at the start of an EPP template, where Puppet refuses one.
	printedBOM = `<%= "\u{FEFF}" %>`
	bom        = "\ufeff"
)

func (f *File) writeStretch(s stretch) (raw, after string) {
	if !slices.ContainsFunc(s.pieces, func(p piece) bool { return p.fresh }) {
		return f.encode(s.pieces), s.after
	}
	text := rendering(s.pieces)
	plain := f.encode(fresh(text))
	if f.flavor == EPP && s.before == "" && strings.HasPrefix(plain, bom) {
		s.pieces, plain = nil, printedBOM+strings.TrimPrefix(plain, bom)
	}
	eol := splice.LineEnding(f.text)
	for _, after := range []string{s.after, untrimmed(s.after)} {
		for _, raw := range []string{f.encode(s.pieces), plain, eol + plain, plain + barrier, eol + plain + barrier} {
			if strings.HasSuffix(raw, barrier) && after != untrimmed(after) {
				continue
			}
			if f.renders(s.before, raw, after, text) {
				return raw, after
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

// renders reports whether raw renders as text between two tags.
func (f *File) renders(before, raw, after, text string) bool {
	// Text before an EPP comment can be lost along with the text after it, which a witness there shows.
	witness := ""
	if before != "" {
		witness = "."
	}
	if after != "" {
		after += barrier
	}
	pieces, err := scan(witness+before+raw+after, f.flavor)
	start := len(witness + before)
	pieces = slices.DeleteFunc(pieces, func(p piece) bool { return p.Start >= len(witness) && p.Start < start || p.Start >= start+len(raw) })
	return err == nil && rendering(pieces) == witness+text
}

// encode writes pieces: old ones as they were, and new text with its escapes.
func (f *File) encode(pieces []piece) string {
	var out, text strings.Builder
	escapes := strings.NewReplacer("<%", "<%%")
	if f.flavor == EPP {
		escapes = strings.NewReplacer("<%", "<%%", "%%>", "%%%>")
	}
	for _, p := range pieces {
		if text.WriteString(p.text); !p.fresh && p.raw != p.text {
			pending := text.String()
			out.WriteString(escapes.Replace(pending[:len(pending)-len(p.text)]) + p.raw)
			text.Reset()
		}
	}
	return out.String() + escapes.Replace(text.String())
}
