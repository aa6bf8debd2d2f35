package manifest

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/splice"
)

// comment is new comment lines, above the line that starts at offset.
type comment struct {
	offset int
	text   string
}

// Comment writes text as # lines above the line that holds offset,
// or above its statement where that line starts inside a string or is gone.
func (e *Editor) Comment(offset int, text string) {
	f := e.file
	if offset < 0 || offset > len(f.text) {
		e.fail(fmt.Errorf("byte %d lies outside a manifest of %d bytes", offset, len(f.text)))
		return
	}
	if h := f.heredocAt(offset); h != nil {
		offset = f.statementAt(h.tag.Start)
	}
	c := comment{f.freeLineStart(offset), text}
	if !slices.Contains(e.comments, c) {
		e.comments = append(e.comments, c)
	}
}

// freeLineStart is the start of the line that holds offset, or of an earlier one that does not start inside a string.
func (f *File) freeLineStart(offset int) int {
	start := f.lineStart(offset)
	for _, span := range slices.Backward(f.unbroken) {
		if span.Start < start && start < span.End {
			start = f.lineStart(f.statementAt(span.Start))
		}
	}
	return start
}

// statementAt is the start of the innermost statement that holds offset, or offset itself.
func (f *File) statementAt(offset int) int {
	for _, n := range slices.Backward(f.nodes) {
		if holds(n.span, offset) && f.isStatement(n) && !n.inString() {
			return n.span.Start
		}
	}
	return offset
}

func (p *pass) placeComments(comments []comment) []*rewrite {
	placed := make([]*rewrite, len(comments))
	for i, c := range comments {
		placed[i] = p.insert(c.offset, func() string {
			indent := p.indentAt(c.offset)
			if first := p.tokenFrom(c.offset); (first.kind == "RBRACE" || first.kind == "RBRACK") && first.Start == c.offset+len(indent) {
				indent += p.style.indent
			}
			var out strings.Builder
			for _, line := range commentLines(c.text, indent) {
				out.WriteString(indent + line + p.style.eol)
			}
			return out.String()
		})
	}
	return placed
}

// hoistLost moves each comment whose line another change has replaced to the statement around it.
func (f *File) hoistLost(comments []comment, placed []*rewrite) (moved bool) {
	for i, c := range comments {
		if !placed[i].written && c.offset > 0 {
			comments[i].offset, moved = f.freeLineStart(f.statementAt(c.offset-1)), true
		}
	}
	return moved
}

// commentLines wraps a comment between words, and keeps puppet-lint from taking it for an instruction.
func commentLines(text, indent string) (lines []string) {
	for _, line := range splice.CommentLines(strings.ReplaceAll(text, "lint:", "lint: ")) {
		for width(indent+line) > lintWidth {
			cut := strings.LastIndexByte(line[:min(len(line), max(0, comfortableWidth-len(indent)))], ' ')
			if cut <= len("# ") {
				break
			}
			lines, line = append(lines, strings.TrimSpace(line[:cut])), "#"+line[cut:]
		}
		lines = append(lines, line)
	}
	return lines
}
