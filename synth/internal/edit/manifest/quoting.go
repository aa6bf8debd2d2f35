package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"repair/internal/source"
	"repair/synth/internal/edit/splice"
)

// quoting is the rules by which the source of a string becomes its text.
type quoting struct {
	quote        string // empty in a heredoc or a bare word
	escapes      string // the characters that mean something after a backslash; L stands for a line ending
	interpolates bool
}

var (
	singleQuotes = quoting{quote: `'`, escapes: `\'`}
	doubleQuotes = quoting{quote: `"`, escapes: `\$'"rntsuL`, interpolates: true}

	unicodeEscape = regexp.MustCompile(`^u(?:([0-9a-fA-F]{4})|\{([0-9a-fA-F]{1,6})\})`)
	afterDollar   = regexp.MustCompile(`^(\{|(::)?\w)`)
	continuesName = regexp.MustCompile(`^(::)?\w`)
	wordPattern   = regexp.MustCompile(`^[a-z][a-z0-9_]*(::[a-z][a-z0-9_]*)*$`)

	controlEscapes = map[byte]string{'n': "\n", 'r': "\r", 't': "\t", 's': " "}
	keywords       = strings.Fields(`and application apply attr case class consumes default define else elsif false function if
		import in inherits node or plan private produces site true type undef unit unless`)
)

// lookahead is enough source to tell what a backslash or a dollar sign starts.
const lookahead = len(`u{10ffff}`)

func isWord(text string) bool {
	return wordPattern.MatchString(text) && !slices.Contains(keywords, text)
}

func (q quoting) has(escape byte) bool { return strings.IndexByte(q.escapes, escape) >= 0 }

// piece is one character or escape of a string, or one interpolation.
type piece struct {
	source.Span
	raw, text  string
	code       bool // an interpolation
	fresh      bool // added by an edit; text still has to be escaped
	margin     bool // a heredoc's margin precedes it
	startsLine bool // of a heredoc
}

// escape reads what follows a backslash. It returns a size of 0 where the backslash stands for itself.
func (q quoting) escape(rest string) (text string, size int) {
	switch {
	case rest == "" || rest[0] == 'L':
	case rest[0] == '\n' || strings.HasPrefix(rest, "\r\n"):
		if q.has('L') {
			return "", strings.IndexByte(rest, '\n') + 1
		}
	case !q.has(rest[0]):
	case rest[0] == 'u':
		if m := unicodeEscape.FindStringSubmatch(rest); m != nil {
			code, _ := strconv.ParseInt(m[1]+m[2], 16, 32)
			return string(rune(code)), len(m[0])
		}
	case controlEscapes[rest[0]] != "":
		return controlEscapes[rest[0]], 1
	default:
		return rest[:1], 1
	}
	return "", 0
}

// read decodes the character or escape that src starts with. It returns a size of 0 at an interpolation.
func (q quoting) read(src string) (text string, size int) {
	switch {
	case src[0] == '\\':
		if text, size := q.escape(src[1:]); size > 0 {
			return text, size + 1
		}
	case src[0] == '$' && q.interpolates && afterDollar.MatchString(src[1:]):
		return "", 0
	}
	_, size = utf8.DecodeRuneInString(src)
	return src[:size], size
}

// write gives each piece its source. It goes backwards, since what a character means depends on what follows.
// With rawLines, newlines stay line breaks.
func (q quoting) write(pieces []piece, rawLines bool, eol string) {
	following := q.quote
	for i, p := range slices.Backward(pieces) {
		switch {
		case p.code:
			if !strings.HasPrefix(p.raw, "${") && continuesName.MatchString(following) {
				p.raw = "${" + p.raw[1:] + "}"
			}
		case p.fresh && p.text == `\` && i > 0 && pieces[i-1].text == `\` && q.has('\\'):
			p.raw = `\\`
		case p.fresh:
			p.raw = q.spell(p.text, following, rawLines, eol)
		case p.raw == `\` && !q.loneBackslash(following), p.raw == "$" && q.interpolates && afterDollar.MatchString(following):
			p.raw = `\` + p.raw
		}
		pieces[i] = p
		following = p.raw + following
		following = following[:min(len(following), lookahead)]
	}
}

func (q quoting) loneBackslash(following string) bool {
	_, size := q.escape(following)
	// In a heredoc, Puppet's lexer can fail on one that ends the text, or that starts half a Unicode escape.
	fatal := following == "" && q.has('$') || q.quote == "" && q.has('u') && strings.HasPrefix(following, "u")
	return size == 0 && !fatal
}

// spell writes one character.
func (q quoting) spell(char, following string, rawLines bool, eol string) string {
	r, _ := utf8.DecodeRuneInString(char)
	switch {
	case char == `\` && (q == doubleQuotes || !q.loneBackslash(following)),
		char == q.quote && char != "",
		char == "$" && q.interpolates && q.has('$'):
		return `\` + char
	case char == "\n" && !rawLines:
		return `\n`
	case char == "\r" && rawLines && eol == "\r\n" && strings.HasPrefix(following, "\n"):
		return char
	case char == "\r" && q.has('r'):
		return `\r`
	case char == "\t" && q.has('t'):
		return `\t`
	case char != "" && splice.Unprintable(r) && q.has('u'):
		return fmt.Sprintf(`\u{%X}`, r)
	}
	return char
}

func freshPieces(text string) (pieces []piece) {
	for _, r := range text {
		pieces = append(pieces, piece{text: string(r), fresh: true})
	}
	return pieces
}

func joinPieces(pieces []piece, part func(piece) string) string {
	var out strings.Builder
	for _, p := range pieces {
		out.WriteString(part(p))
	}
	return out.String()
}

func rawOf(p piece) string  { return p.raw }
func textOf(p piece) string { return p.text }

// needsDoubleQuotes reports text that single quotes would not show, or that puppet-lint takes for a mistake in them.
func needsDoubleQuotes(text string) bool {
	return strings.ContainsAny(text, "\n\t") || strings.ContainsFunc(text, splice.Unprintable) || strings.Contains(text, "${")
}

// justifiesDoubleQuotes is puppet-lint's test of a double-quoted string without variables.
var justifiesDoubleQuotes = regexp.MustCompile(`\\[$"'tsn\\]|['\r\t\n]`)

// quote writes text as a string on one line.
func quote(text string) string {
	q := singleQuotes
	if needsDoubleQuotes(text) || strings.Contains(text, "'") && !strings.ContainsAny(text, `"$\`) {
		q = doubleQuotes
	}
	pieces := freshPieces(text)
	q.write(pieces, false, "")
	raw := joinPieces(pieces, rawOf)
	if q == doubleQuotes && !justifiesDoubleQuotes.MatchString(raw) {
		return `"` + raw + `"` + ignoreLint("double_quoted_strings")
	}
	return q.quote + raw + q.quote
}
