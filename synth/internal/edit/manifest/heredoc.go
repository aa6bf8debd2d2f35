package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"repair/internal/diff"
	"repair/internal/source"
	"repair/synth/internal/edit/splice"
)

// heredoc is where the parts of a heredoc lie. Puppet's tree has only its tag.
type heredoc struct {
	quoting
	tag     source.Span // @("END"/L)
	label   source.Span // within the tag: "END"
	flags   source.Span // within the tag: /L, or the empty place for it
	name    string
	body    source.Span // the lines of text and the end line
	text    source.Span // without the end line, and without the line ending that "-" trims
	endLine int
	endName int // where the name stands in the end line
	margin  string
	trims   bool
}

var heredocTag = regexp.MustCompile(`^@\(\s*([^:/\r\n)]+?)\s*(?::[^/)]*)?((?:/[\w$]*)?)\s*\)`)

// endLinePattern is not anchored at the start: for Puppet, any line that ends in the name ends the text.
func endLinePattern(name string) *regexp.Regexp {
	const blanks = `[\t\p{Zs}]*`
	return regexp.MustCompile(`(` + blanks + `)(?:(\|)` + blanks + `)?(?:(-)` + blanks + `)?(` + regexp.QuoteMeta(name) + `)` +
		blanks + `\r?\n?$`)
}

func (f *File) findHeredocs() error {
	var tags []int
	for _, n := range f.nodes {
		if n.Kind == kindHeredoc && !n.inside(kindHeredoc) {
			tags = append(tags, n.Offset)
		}
	}
	slices.Sort(tags)
	done := 0
	for _, offset := range tags {
		h := f.readHeredoc(offset, max(done, offset+strings.IndexByte(f.text[offset:], '\n')+1))
		if h == nil {
			return fmt.Errorf("cannot find the end of the heredoc on line %d", f.Line(offset))
		}
		f.heredocs = append(f.heredocs, h)
		done = h.body.End
	}
	return nil
}

func (f *File) readHeredoc(offset, start int) *heredoc {
	m := heredocTag.FindStringSubmatchIndex(f.text[offset:])
	if m == nil {
		return nil
	}
	group := func(i int) source.Span { return between(offset+m[2*i], offset+m[2*i+1]) }
	h := &heredoc{tag: group(0), label: group(1), flags: group(2), name: f.Text(group(1))}
	if len(h.name) > 2 && h.name[0] == '"' && strings.HasSuffix(h.name, `"`) {
		h.name = strings.TrimSpace(h.name[1 : len(h.name)-1])
		h.interpolates = true
	}
	if flags := f.Text(h.flags); flags == "/" {
		h.escapes = `\trnsuL$`
	} else if flags != "" {
		h.escapes = `\` + flags[1:]
	}
	pattern := endLinePattern(h.name)
	h.endLine = start
	for line := range strings.Lines(f.text[start:]) {
		end := pattern.FindStringSubmatchIndex(line)
		if end == nil {
			h.endLine += len(line)
			continue
		}
		h.body = between(start, h.endLine+len(line))
		h.text = between(start, h.endLine)
		h.endName = h.endLine + end[8]
		if end[4] >= 0 {
			h.margin = line[end[2]:end[3]]
		}
		h.trims = end[6] >= 0
		if h.trims && h.text.Len() > 0 {
			h.text.End = f.lineEnd(f.lineStart(h.endLine - 1))
		}
		return h
	}
	return nil
}

// heredocAt returns the heredoc whose body holds offset, or nil.
func (f *File) heredocAt(offset int) *heredoc {
	i, _ := slices.BinarySearchFunc(f.heredocs, offset, func(h *heredoc, offset int) int { return h.body.End - 1 - offset })
	if i < len(f.heredocs) && holds(f.heredocs[i].body, offset) {
		return f.heredocs[i]
	}
	return nil
}

func (f *File) heredocOf(n *node) *heredoc {
	if i := slices.IndexFunc(f.heredocs, func(h *heredoc) bool { return h.tag == n.span }); i >= 0 {
		return f.heredocs[i]
	}
	return nil
}

// widen returns the quoting with whatever more the pieces need.
func (q quoting) widen(pieces []piece, eol string) quoting {
	need := func(escape byte) {
		if !q.has(escape) {
			q.escapes = `\` + strings.TrimPrefix(q.escapes, `\`) + string(escape)
		}
	}
	q.interpolates = q.interpolates || slices.ContainsFunc(pieces, func(p piece) bool { return p.code })
	for i, p := range pieces {
		following := joinPieces(pieces[i+1:min(len(pieces), i+4)], shown)
		switch {
		case p.text == "$" && q.interpolates && afterDollar.MatchString(following):
			need('$')
		case !p.fresh, p.text == "\r" && eol == "\r\n" && strings.HasPrefix(following, "\n"):
		case p.text == "\r":
			need('r')
		case strings.ContainsFunc(p.text, splice.Unprintable):
			need('u')
		}
	}
	return q
}

// shown is the text of a piece, or the code of an interpolation.
func shown(p piece) string {
	if p.code {
		return p.raw
	}
	return p.text
}

// indentLines puts the margin before each line of the pieces. A line that stays keeps what it had.
func indentLines(pieces []piece, margin string) string {
	var out strings.Builder
	for len(pieces) > 0 {
		end := 1 + slices.IndexFunc(pieces, func(p piece) bool { return strings.HasSuffix(p.raw, "\n") })
		if end == 0 {
			end = len(pieces)
		}
		first, line := pieces[0], joinPieces(pieces[:end], rawOf)
		bare := line == "\n" || line == "\r\n" || first.startsLine && !strings.HasPrefix(line, margin)
		if first.margin || !bare {
			out.WriteString(margin)
		}
		out.WriteString(line)
		pieces = pieces[end:]
	}
	return out.String()
}

// freeName returns a name that no line of the text ends in.
func freeName(name, text string) string {
	candidate := name
	for n := 2; slices.ContainsFunc(diff.Lines(text), endLinePattern(candidate).MatchString); n++ {
		candidate = name + strconv.Itoa(n)
	}
	return candidate
}

// rewriteHeredoc writes a heredoc with other text. Its tag gains the quotes, flags, "-" or new name that this needs.
func (p *pass) rewriteHeredoc(h *heredoc, pieces []piece) string {
	f := p.File
	q := h.widen(pieces, p.style.eol)
	q.write(pieces, true, p.style.eol)
	text, dash := indentLines(pieces, h.margin), ""
	if h.trims || text != "" && !strings.HasSuffix(text, "\n") {
		ending := f.text[h.text.End:h.endLine]
		if strings.HasSuffix(text, "\r") {
			ending = "\r\n"
		} else if ending == "" && text != "" {
			ending = p.style.eol
		}
		text += ending
		if !h.trims {
			dash = "-"
		}
	}
	name := freeName(h.name, text)
	label := f.Text(h.label)
	flags := f.Text(h.flags)
	label = strings.Replace(label, h.name, name, 1)
	if q.interpolates && !h.interpolates {
		label = `"` + label + `"`
	}
	if q.escapes != h.escapes {
		flags = "/" + q.escapes[1:]
	}
	beforeName := f.text[h.endLine:h.endName]
	if bar := strings.LastIndexByte(beforeName, '|'); bar >= 0 {
		beforeName = beforeName[:bar+1] + dash + beforeName[bar+1:]
	} else {
		beforeName += dash
	}
	tag := f.text[h.tag.Start:h.label.Start] + label + f.text[h.label.End:h.flags.Start] + flags + f.text[h.flags.End:h.tag.End]
	return tag + p.attach(text+beforeName+name+f.text[h.endName+len(h.name):h.body.End])
}

// suitsHeredoc reports whether new text reads better as a heredoc, and can be one that needs no escapes.
func (s style) suitsHeredoc(text string) bool {
	plain := strings.ReplaceAll(text, s.eol, "")
	if strings.Contains(plain, "\n") || strings.ContainsFunc(plain, splice.Unprintable) || strings.TrimSpace(plain) == "" {
		return false
	}
	lines := len(diff.Lines(text))
	return lines > 4 || lines > 2 && s.heredocTag != "" || lines > 1 && width(text) > comfortableWidth*3/4
}

// newHeredoc writes text as a heredoc whose tag stands on a line with this indentation.
func (p *pass) newHeredoc(text, indent string) string {
	pieces := freshPieces(text)
	quoting{}.write(pieces, true, p.style.eol)
	margin := indent + p.style.indent
	body, end := indentLines(pieces, margin), "| "
	if !strings.HasSuffix(text, "\n") {
		body += p.style.eol
		end = "|- "
	}
	name := "END"
	if p.style.heredocTag != "" {
		name = p.style.heredocTag
	}
	name = freeName(name, body)
	return "@(" + name + ")" + p.attach(body+margin+end+name+p.style.eol)
}
