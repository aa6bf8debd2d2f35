package manifest

import (
	"slices"
	"strconv"
	"strings"

	"repair/internal/diff"
	"repair/synth/internal/edit/splice"
)

// While it is edited, code carries marks: bytes that UTF-8 never uses. With them, every newline is layout,
// and the body of a heredoc follows its tag wherever that moves.
const (
	innerNewline = "\xff" // a newline inside a string or a block comment
	heredocMark  = "\xfe" // a pair encloses the number of a body
	lintMark     = "\xfd" // a pair encloses a check that the line cannot pass
)

// attach returns the mark that stands for a heredoc's body after its tag.
func (p *pass) attach(body string) string {
	*p.attached = append(*p.attached, body)
	return heredocMark + strconv.Itoa(len(*p.attached)-1) + heredocMark
}

func ignoreLint(check string) string { return lintMark + check + lintMark }

// cutMarks removes the pairs of a mark from text, and returns what they enclosed.
func cutMarks(text, mark string) (rest string, enclosed []string) {
	for i, part := range strings.Split(text, mark) {
		if i%2 == 0 {
			rest += part
		} else {
			enclosed = append(enclosed, part)
		}
	}
	return rest, enclosed
}

func tooLong(line string) bool {
	return width(strings.TrimRight(line, "\r\n")) > lintWidth && !strings.Contains(line, "://") && !strings.Contains(line, "template(")
}

// finish turns marked code into the manifest.
func (p *pass) finish(code string) string {
	var lines []string
	var checks [][]string
	for line := range strings.Lines(p.breakAfterTags(code)) {
		line, bodies := cutMarks(line, heredocMark)
		for _, number := range bodies {
			i, _ := strconv.Atoi(number)
			line = p.endLine(line) + (*p.attached)[i]
		}
		line, failing := cutMarks(strings.ReplaceAll(line, innerNewline, "\n"), lintMark)
		lines = append(lines, line)
		checks = append(checks, failing)
	}
	p.markNewLongLines(lines, checks)
	var out strings.Builder
	for i, line := range lines {
		if i < len(lines)-1 {
			line = p.endLine(line)
		}
		out.WriteString(p.excuse(line, checks[i]))
	}
	return out.String()
}

// breakAfterTags ends a line after a heredoc's tag if it would go on in a string or a comment, where no body can start.
func (p *pass) breakAfterTags(code string) string {
	parts := strings.Split(code, heredocMark)
	for i := 2; i < len(parts); i += 2 {
		if line, _, _ := strings.Cut(parts[i], "\n"); strings.Contains(line, innerNewline) {
			parts[i] = p.style.eol + parts[i]
		}
	}
	return strings.Join(parts, heredocMark)
}

func (p *pass) endLine(line string) string {
	if strings.HasSuffix(line, "\n") {
		return line
	}
	return line + p.style.eol
}

// markNewLongLines adds the check of line length to as many changed lines as the edit has made too long.
func (p *pass) markNewLongLines(lines []string, checks [][]string) {
	old, excess := map[string]bool{}, 0
	for line := range strings.Lines(p.text) {
		if tooLong(line) {
			old[strings.TrimSpace(line)] = true
			excess--
		}
	}
	var changed []int
	for i, whole := range lines {
		for line := range strings.Lines(whole) {
			if tooLong(line) {
				excess++
				if !old[strings.TrimSpace(line)] {
					changed = append(changed, i)
				}
			}
		}
	}
	for _, i := range changed[len(changed)-max(0, min(excess, len(changed))):] {
		checks[i] = append(checks[i], "140chars")
	}
}

// excuse tells puppet-lint to skip the checks on a line, which may go on in a string or a heredoc.
func (p *pass) excuse(line string, checks []string) string {
	slices.Sort(checks)
	var controls []string
	for _, check := range slices.Compact(checks) {
		if control := "lint:ignore:" + check; !strings.Contains(line, control) {
			controls = append(controls, control)
		}
	}
	if len(controls) == 0 {
		return line
	}
	comment := "# " + strings.Join(controls, " ")
	end := splice.LineEnd(line, 0)
	if len(diff.Lines(line)) == 1 && !strings.Contains(line, "#") && width(line+comment) > lintWidth == slices.Contains(checks, "140chars") {
		return strings.TrimRight(line[:end], " \t") + " " + comment + line[end:]
	}
	indent := splice.Indentation(line)
	return indent + comment + p.style.eol + p.endLine(line) + indent + "# lint:endignore" + p.style.eol
}
