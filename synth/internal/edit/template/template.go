// Package template edits the literal text of ERB and EPP templates by splicing bytes.
// It decides how a change is written, never what is changed. Offsets count bytes from 0, and lines count from 1.
package template

import (
	"strings"

	"repair/internal/source"
	"repair/synth/internal/edit/splice"
)

// Flavor is a template language.
type Flavor string

// The flavors. ERB is read as Puppet does, with the trim mode "-".
const (
	ERB Flavor = "erb"
	EPP Flavor = "epp"
)

// File is a scanned template. It never changes, and is safe for concurrent use.
type File struct {
	text   string
	flavor Flavor
	pieces []piece
	runs   []Run
	tags   []Tag
}

// Run is a stretch of literal text. Those that are not empty are the strings that Puppet's EPP lexer or Ruby's
// ERB compiler makes; there is an empty one wherever else a tag meets another, or an end of the file.
type Run struct {
	Text string      // as it renders
	Span source.Span // its source, with the white space that the tags around it trim

	file     *File
	from, to int // its pieces
}

// Tag is a tag. In EPP a comment lies inside a Run, and in ERB between two.
type Tag struct {
	Span    source.Span
	Line    int
	Code    string // between the delimiters
	Prints  bool
	Comment bool
}

// piece is a character or an escape of literal text, white space that a tag trims, or a tag.
type piece struct {
	source.Span
	raw, text string
	tag       *Tag
	fresh     bool // added by an edit; text still has to be escaped
	endsRun   bool
}

// Open scans a template.
func Open(text []byte, flavor Flavor) (*File, error) {
	f := &File{text: string(text), flavor: flavor}
	switch {
	case flavor != ERB && flavor != EPP:
		return nil, &source.Diagnostic{Summary: "templates are ERB or EPP, not " + string(flavor)}
	case flavor == EPP && strings.HasPrefix(f.text, bom):
		return nil, &source.Diagnostic{Summary: "the template starts with a byte order mark (BOM), which Puppet refuses", Remedy: saveAsUTF8}
	case splice.CheckText(f.text) != nil:
		return nil, &source.Diagnostic{Summary: "the template is not UTF-8 text", Remedy: saveAsUTF8}
	}
	var err error
	if f.pieces, err = scan(f.text, flavor); err != nil {
		return nil, err
	}
	f.index()
	return f, nil
}

const saveAsUTF8 = "Save the file as UTF-8 without a byte order mark."

func (f *File) index() {
	run, line := Run{file: f}, 1
	var text strings.Builder
	finish := func(to, end int) {
		run.to = to
		run.Span.End = end
		run.Text = text.String()
		f.runs = append(f.runs, run)
		text.Reset()
	}
	for i, p := range f.pieces {
		if p.tag != nil {
			p.tag.Line = line
			f.tags = append(f.tags, *p.tag)
		}
		text.WriteString(p.text)
		splits := f.splitsAt(p)
		if splits {
			finish(i, p.Start)
		} else if p.endsRun {
			finish(i+1, p.End)
		}
		if splits || p.endsRun {
			run = Run{file: f, from: i + 1, Span: source.Span{Start: p.End}}
		}
		line += strings.Count(p.raw, "\n")
	}
	finish(len(f.pieces), len(f.text))
}

// splitsAt reports a tag that lies between two runs.
func (f *File) splitsAt(p piece) bool { return p.tag != nil && (f.flavor == ERB || !p.tag.Comment) }

// Runs lists the literal text in order.
func (f *File) Runs() []Run { return f.runs }

// Tags lists the tags in order.
func (f *File) Tags() []Tag { return f.tags }
