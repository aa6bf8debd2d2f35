package conffile

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/diff"
)

var (
	commentLine = regexp.MustCompile(`^\s*(#|;|//)`)
	// directiveLine only looks like a comment: a preprocessor's line, a UID in sudoers, a network share, or the end of a shell's case.
	directiveLine   = regexp.MustCompile(`^\s*(#\s?(!|include|define|if|else|endif)|#\d+\s+\S+\s*=|//[\w.-]+/|;;&?\s*$|;&\s*$)`)
	trailingComment = regexp.MustCompile(`\s+#\s[^"']*$`)
	spacing         = regexp.MustCompile(`"[^"]*"|'[^']*'|\s*=\s*|\s+`)
	settingKey      = regexp.MustCompile(`^-{0,2}[A-Za-z][\w.-]*`)
	// structure marks lines that a setting cannot move across: sections, blocks, and rules that are tried in turn.
	structure = regexp.MustCompile(`(?i)^\s*[\[<}]|[{:\\]$|` +
		`^\s*(match|host|if|else|fi|end\w*|allow|deny|accept|drop|reject|permit|return|exit)\b`)
	// include reads another file, which may set the same key.
	include = regexp.MustCompile(`(?i)^\s*([@!#%.$]?(include\w*|source)\b|\.\s)`)
	// cronJob sees only the variables that are set above it.
	cronJob = regexp.MustCompile(`^\s*(@[a-z]+|[\d*][\d*,/-]*( [\w*,/-]+){4}) \S`)
)

func isComment(line string) bool {
	return commentLine.MatchString(line) && !directiveLine.MatchString(line)
}

func isScript(name, text string) bool {
	return strings.HasPrefix(text, "#!") || path.Ext(name) == ".sh"
}

func isBarrier(line string) bool {
	return structure.MatchString(line) || include.MatchString(line) || cronJob.MatchString(line)
}

// meaning returns the lines that are not blank, without comments and with normalized spacing.
func meaning(name, text string) []string {
	indentCounts := slices.Contains([]string{".yaml", ".yml", ".py"}, path.Ext(name))
	var lines []string
	for line := range strings.Lines(text) {
		body := strings.TrimSpace(trailingComment.ReplaceAllString(strings.TrimRight(line, "\r\n"), ""))
		if body == "" || isComment(line) {
			continue
		}
		body = spacing.ReplaceAllStringFunc(body, func(found string) string {
			switch trimmed := strings.TrimSpace(found); {
			case trimmed == "":
				return " "
			case trimmed == "=" && !isScript(name, text):
				return trimmed
			}
			return found
		})
		if indentCounts {
			body = line[:len(line)-len(strings.TrimLeft(line, " \t"))] + body
		}
		lines = append(lines, body)
	}
	return lines
}

// Loosely returns a text in a form that ignores comments, spacing and the place of added lines. Texts that are
// equivalent have the same form; the converse is for Holds to decide.
func Loosely(name, text string) string {
	lines := meaning(name, text)
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n"
}

// Holds reports whether rendered means what fixed, an edit of before, does.
func Holds(name, before, fixed, rendered string) bool {
	_, same := Assumptions(name, before, fixed, rendered)
	return same
}

// Assumptions is Holds, and also lists what the answer assumes about the file's format.
func Assumptions(name, before, fixed, rendered string) ([]string, bool) {
	old := meaning(name, before)
	want := meaning(name, fixed)
	have := meaning(name, rendered)
	if slices.Equal(old, want) {
		// The fix changes only comments or spacing, so those must be reproduced exactly.
		return nil, false
	}
	var assumed []string
	if !slices.Equal(comments(fixed), comments(rendered)) {
		assumed = append(assumed, "comments in "+name+" do not change its meaning")
	}
	if !slices.Equal(want, have) {
		if isScript(name, fixed) || !movesHarmlessly(old, want, have, indents(name, fixed)) {
			return nil, false
		}
		assumed = append(assumed, "the order of settings in "+name+" does not matter, as each moved one is set once and stays in its section")
	}
	if len(assumed) == 0 {
		assumed = append(assumed, "spacing in "+name+" does not change its meaning")
	}
	return assumed, true
}

func comments(text string) []string {
	var found []string
	for line := range strings.Lines(text) {
		if isComment(line) {
			found = append(found, strings.TrimSpace(line))
		} else if comment := trailingComment.FindString(strings.TrimRight(line, "\r\n")); comment != "" {
			found = append(found, strings.TrimSpace(comment))
		}
	}
	return found
}

// indents gives the indentation of each line that is no comment, or -1 for one that occurs with several.
func indents(name, text string) map[string]int {
	depths := map[string]int{}
	for line := range strings.Lines(text) {
		for _, said := range meaning(name, line) {
			depth := len(line) - len(strings.TrimLeft(line, " \t"))
			if known, seen := depths[said]; seen && known != depth {
				depth = -1
			}
			depths[said] = depth
		}
	}
	return depths
}

// movesHarmlessly reports whether the only difference is that added settings stand elsewhere in their section.
// Some formats mark a section by nothing but indentation, or by a word alone on its line.
func movesHarmlessly(old, want, have []string, depths map[string]int) bool {
	isNew := func(line string) bool { return !slices.Contains(old, line) }
	kept := func(lines []string) []string { return slices.DeleteFunc(slices.Clone(lines), isNew) }
	if !slices.Equal(kept(want), kept(have)) || !slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(have))) {
		return false
	}
	for from, line := range want {
		if !isNew(line) {
			continue
		}
		key := settingKey.FindString(line)
		for _, other := range crossed(want[:from], have[:slices.Index(have, line)]) {
			inOtherBlock := depths[other] < depths[line] || depths[other] > depths[line] && !isNew(other)
			isHeading := other == settingKey.FindString(other) && other[0] != '-'
			if inOtherBlock || isHeading {
				return false
			}
			if key == "" || isBarrier(line) || isBarrier(other) || strings.EqualFold(key, settingKey.FindString(other)) {
				return false
			}
		}
	}
	return true
}

// crossed returns the lines that one list holds more often than the other.
func crossed(a, b []string) []string {
	balance := map[string]int{}
	for _, line := range a {
		balance[line]++
	}
	for _, line := range b {
		balance[line]--
	}
	return slices.DeleteFunc(slices.Concat(a, b), func(line string) bool { return balance[line] == 0 })
}

// WithoutAddedComments returns after without the comments that the operator wrote, and without the lines that they commented out.
func WithoutAddedComments(before, after string) string {
	old := diff.Lines(before)
	var kept strings.Builder
	for line := range strings.Lines(after) {
		switch body := strings.TrimRight(line, "\r\n"); {
		case slices.Contains(old, line):
			kept.WriteString(line)
		case !isComment(line):
			kept.WriteString(trailingComment.ReplaceAllString(body, "") + line[len(body):])
		}
	}
	return kept.String()
}

// AddedComments lists the comments that the operator wrote into a file.
func AddedComments(before, after string) []string {
	removed, added := diff.Changed(before, after)
	return slices.DeleteFunc(comments(strings.Join(added, "")), func(comment string) bool {
		text := strings.TrimLeft(comment, "#;/ \t")
		return slices.ContainsFunc(removed, func(line string) bool { return strings.Contains(line, text) })
	})
}
