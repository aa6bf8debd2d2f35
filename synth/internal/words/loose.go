package words

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/diff"
)

// These only steer the search. What is a comment in a given file is for conffile.Equivalent to say.
var (
	likelyComment   = regexp.MustCompile(`^\s*(#|;|//)`)
	trailingComment = regexp.MustCompile(`\s+#\s[^"']*$`)
	spacing         = regexp.MustCompile(`"[^"]*"|'[^']*'|\s*=\s*|\s+`)
)

// Loosely returns a text without what may be comments, spacing or the order of lines.
// Two texts with the same form are worth asking whether they are equivalent.
func Loosely(name, text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		body := strings.TrimSpace(trailingComment.ReplaceAllString(strings.TrimRight(line, "\r\n"), ""))
		if body == "" || likelyComment.MatchString(line) {
			continue
		}
		body = spacing.ReplaceAllStringFunc(body, func(found string) string {
			if trimmed := strings.TrimSpace(found); trimmed != "" {
				return trimmed
			}
			return " "
		})
		switch path.Ext(name) {
		case ".yaml", ".yml":
			body = line[:len(line)-len(strings.TrimLeft(line, " \t"))] + body
		case ".json":
			body = strings.TrimSuffix(body, ",")
		}
		lines = append(lines, body)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n"
}

// WithoutAddedComments returns after without the comments that the operator wrote, and without the lines that they commented out.
func WithoutAddedComments(before, after string) string {
	old := map[string]bool{}
	for line := range strings.Lines(before) {
		old[line] = true
	}
	var kept strings.Builder
	for line := range strings.Lines(after) {
		switch body := strings.TrimRight(line, "\r\n"); {
		case old[line]:
			kept.WriteString(line)
		case !likelyComment.MatchString(line):
			kept.WriteString(trailingComment.ReplaceAllString(body, "") + line[len(body):])
		}
	}
	return kept.String()
}

// AddedComments lists the comments that the operator wrote into a file.
func AddedComments(before, after string) (comments []string) {
	removed, added := diff.Changed(before, after)
	for _, line := range added {
		comment := strings.TrimSpace(line)
		if !likelyComment.MatchString(line) {
			comment = strings.TrimSpace(trailingComment.FindString(comment))
		}
		text := strings.TrimLeft(comment, "#;/ \t")
		if text != "" && !slices.ContainsFunc(removed, func(line string) bool { return strings.Contains(line, text) }) {
			comments = append(comments, comment)
		}
	}
	return comments
}
