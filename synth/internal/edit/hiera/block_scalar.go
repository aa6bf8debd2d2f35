package hiera

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"repair/internal/diff"
	"repair/synth/internal/edit/splice"
)

// blockScalar is a string written under | or >.
type blockScalar struct {
	header  string // such as "|-"
	comment string // the rest of the header's line
	column  int    // of the collection that holds it
	indent  int
	lines   []string // as written, without line endings
	// unfinished says that its last line ends the file without a line ending, which would become part of the string.
	unfinished bool
}

func (b *blockScalar) keeps() bool { return strings.Contains(b.header, "+") }

func leadingSpaces(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func hasText(line string) bool { return leadingSpaces(line) < len(line) }

func (d *Document) measureBlockScalar(n *node, column int) {
	end := splice.LineEnd(d.text, n.content)
	header := strings.Fields(strings.ReplaceAll(d.text[n.content:end], "#", " #"))[0]
	b := &blockScalar{header: header, comment: d.text[n.content+len(header) : end], column: max(column, 0), indent: column + 1}
	var ends []int
	for at := end; at < n.End; {
		at += strings.IndexByte(d.text[at:], '\n') + 1
		if at < n.End {
			b.lines = append(b.lines, d.text[at:splice.LineEnd(d.text, at)])
			at = splice.LineEnd(d.text, at)
			ends = append(ends, at)
		}
	}
	text, _ := n.value.(string)
	read := strings.Split(text, "\n")
	if i, j := slices.IndexFunc(b.lines, hasText), slices.IndexFunc(read, hasText); i >= 0 && j >= 0 {
		b.indent = max(b.indent, leadingSpaces(b.lines[i])-leadingSpaces(read[j]))
	}
	count := len(b.lines)
	for count > 0 && !b.keeps() && !hasText(b.lines[count-1]) && len(b.lines[count-1]) <= b.indent {
		count--
	}
	b.lines = b.lines[:count]
	if count > 0 {
		end = ends[count-1]
	}
	b.unfinished = end == len(d.text) && count > 0 && !strings.Contains(header, "-")
	n.block = b
	n.End = end
}

const (
	// maxIndentIndicator is the largest that the one digit of a header can say.
	maxIndentIndicator = 9
	minFoldWidth       = 80
)

// fitsBlock reports whether a block scalar can hold text.
func fitsBlock(text string) bool {
	return strings.TrimSpace(text) != "" && !strings.ContainsFunc(text, splice.Unprintable)
}

// write returns the block scalar with other text. Lines that stay are not touched.
func (b blockScalar) write(text, eol string) string {
	body := strings.TrimRight(text, "\n")
	breaks := len(text) - len(body)
	lines := strings.Split(body, "\n")
	if b.header[0] == '>' {
		lines = b.fold(lines)
	}
	lines = append(lines, make([]string, max(0, breaks-1))...)
	indicator, chomping := "", ""
	if first := strings.TrimLeft(body, "\n"); splice.Indentation(first) != "" || strings.ContainsAny(b.header, "123456789") {
		b.indent = min(b.indent, b.column+maxIndentIndicator)
		indicator = strconv.Itoa(b.indent - b.column)
	}
	if breaks == 0 {
		chomping = "-"
	} else if breaks > 1 || b.keeps() {
		chomping = "+"
	}
	if b.header[1:] != chomping+indicator {
		b.header = b.header[:1] + indicator + chomping
	}
	stripped := make([]string, len(b.lines))
	for i, line := range b.lines {
		stripped[i] = line[min(b.indent, leadingSpaces(line)):]
	}
	var out strings.Builder
	out.WriteString(b.header + b.comment)
	for j, i := range diff.Origins(stripped, lines) {
		out.WriteString(eol)
		switch {
		case i != diff.Unmatched:
			out.WriteString(b.lines[i])
		case lines[j] != "":
			out.WriteString(spaces(b.indent) + lines[j])
		}
	}
	b.unfinished = false
	return out.String() + b.mark()
}

// fold turns the lines of a string into those of a folded scalar.
func (b blockScalar) fold(lines []string) (folded []string) {
	old, width := map[string]bool{}, minFoldWidth-b.indent
	for _, line := range b.lines {
		old[strings.TrimLeft(line, " ")] = true
		width = max(width, len(line)-b.indent)
	}
	afterText := false
	for _, line := range lines {
		switch {
		case line == "":
			folded = append(folded, "")
		case splice.Indentation(line) != "":
			folded = append(folded, line)
			afterText = false
		default:
			if afterText {
				folded = append(folded, "")
			}
			folded = append(folded, wrap(line, old, width)...)
			afterText = true
		}
	}
	return folded
}

// wrap breaks a paragraph at single spaces: around the old lines that it still has, and where a line gets too long.
func wrap(paragraph string, old map[string]bool, width int) (lines []string) {
	var words []string
	start := 0
	for i := 1; i < len(paragraph)-1; i++ {
		if paragraph[i] == ' ' && splice.Indentation(paragraph[i+1:]) == "" && paragraph[i-1] != ' ' {
			words = append(words, paragraph[start:i])
			start = i + 1
		}
	}
	words = append(words, paragraph[start:])
	open := false
	for len(words) > 0 {
		known, line := 0, words[0]
		for k := 1; len(line) <= width; k++ {
			if old[line] {
				known = k
			}
			if k == len(words) {
				break
			}
			line += " " + words[k]
		}
		count := max(1, known)
		if last := len(lines) - 1; known == 0 && open && len(lines[last])+1+len(words[0]) <= width {
			lines[last] += " " + words[0]
		} else {
			lines = append(lines, strings.Join(words[:count], " "))
		}
		words = words[count:]
		open = known == 0
	}
	return lines
}

// While a file is edited, a mark follows each block scalar, since whatever comes after one may become part of it.
// It is a pair of bytes that UTF-8 never uses, around what guardBlockScalars has to know.
const blockMark = "\xfe"

func (b blockScalar) mark() string {
	return blockMark + fmt.Sprintln(b.header, b.column, b.indent, b.unfinished) + blockMark
}

// guardBlockScalars removes the marks, and keeps the blank lines and comments after each block scalar out of it.
// It reports whether text now follows a scalar that was unfinished.
func guardBlockScalars(text, eol string) (guarded string, reopened bool) {
	var out strings.Builder
	parts := strings.Split(text, blockMark)
	out.WriteString(parts[0])
	for i := 1; i < len(parts); i += 2 {
		var b blockScalar
		_, _ = fmt.Sscanln(parts[i], &b.header, &b.column, &b.indent, &b.unfinished)
		rest := parts[i+1]
		reopened = reopened || b.unfinished && rest != ""
		if rest == "" && !b.unfinished && !strings.Contains(b.header, "-") {
			rest = eol
		}
		out.WriteString(b.guard(rest))
	}
	return out.String(), reopened
}

// guard takes the text from the end of the scalar's last line.
func (b blockScalar) guard(rest string) string {
	lines := diff.Lines(rest)
	for i := 1; i < len(lines); i++ {
		indent := splice.Indentation(lines[i])
		after := lines[i][len(indent):]
		tabbed := strings.Contains(indent, "\t")
		if strings.TrimRight(after, "\r\n") != "" {
			if after[0] == '#' && (len(indent) >= b.indent || tabbed) {
				lines[i] = spaces(b.column) + after
			}
			break
		}
		if b.keeps() && after != "" {
			lines[i] = ""
		} else if len(indent) > b.indent || tabbed {
			lines[i] = after
		}
	}
	return strings.Join(lines, "")
}
