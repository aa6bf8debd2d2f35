package template

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"repair/internal/source"
	"repair/synth/internal/edit/splice"
)

// scanner cuts a template into pieces, following Ruby's ERB compiler and Puppet's EPP lexer in their corners too.
type scanner struct {
	text   string
	at     int
	pieces []piece
}

func scan(text string, flavor Flavor) ([]piece, error) {
	s := &scanner{text: text}
	step := s.stepEPP
	if flavor == ERB {
		step = s.stepERB
		if strings.HasPrefix(text, bom) {
			s.take(len(bom), "") // Puppet reads the file without it
		}
	}
	for s.at < len(text) {
		if !step() {
			return nil, &source.Diagnostic{
				Location: source.Location{Line: 1 + strings.Count(text[:s.at], "\n")},
				Summary:  "a tag of the template is not closed", Remedy: "End it with %>, or write <%% for a literal <%.",
			}
		}
	}
	return s.pieces, nil
}

func (s *scanner) rest() string { return s.text[s.at:] }

// take adds the next bytes as one piece that renders as text.
func (s *scanner) take(size int, text string) {
	if size > 0 {
		s.pieces = append(s.pieces, piece{Span: source.Span{Start: s.at, End: s.at + size}, raw: s.rest()[:size], text: text})
		s.at += size
	}
}

// literal takes the text up to the next "<%", and returns it. closer is how "%>" is escaped there, if it is.
func (s *scanner) literal(closer string) string {
	part, _, _ := strings.Cut(s.rest(), "<%")
	for end := s.at + len(part); s.at < end; {
		if closer != "" && strings.HasPrefix(s.text[s.at:end], closer) {
			s.take(len(closer), "%>")
		} else {
			_, size := utf8.DecodeRuneInString(s.rest())
			s.take(size, s.rest()[:size])
		}
	}
	return part
}

// tag takes a tag whose opener and whole have these sizes.
func (s *scanner) tag(opener, size int) {
	raw := s.rest()[:size]
	code := strings.TrimSuffix(strings.TrimSuffix(raw[min(opener, size-len("%>")):], "%>"), "-")
	tag := &Tag{Span: source.Span{Start: s.at, End: s.at + size}, Code: code, Prints: raw[2] == '=', Comment: raw[2] == '#'}
	s.take(size, "")
	s.pieces[len(s.pieces)-1].tag = tag
}

// trim silences the last blanks of the text so far, at most limit of them. It passes EPP's comments.
func (s *scanner) trim(limit int) {
	for i, p := range slices.Backward(s.pieces) {
		switch {
		case limit == 0, p.tag != nil && !p.tag.Comment, p.text != "" && p.text != " " && p.text != "\t":
			return
		case p.text != "":
			s.pieces[i].text = ""
			limit--
		}
	}
}

func (s *scanner) opener() int {
	if rest := s.rest(); len(rest) > 2 && strings.IndexByte("-=#", rest[2]) >= 0 {
		return len("<%-")
	}
	return len("<%")
}

var (
	erbCloser  = regexp.MustCompile(`-%>|%%>|%>`)
	lineEnding = regexp.MustCompile(`^\r?\n`)
)

func (s *scanner) stepERB() bool {
	part := s.literal("")
	switch {
	case s.rest() == "":
		return true
	case strings.HasPrefix(s.rest(), "<%%"):
		if part == "\n" {
			s.pieces[len(s.pieces)-1].endsRun = true
		}
		s.take(len("<%%"), "<%")
		return true
	case strings.HasPrefix(s.rest(), "<%-"):
		// For ERB's scanner, a line also starts where the last tag or escape ended.
		if line := part[splice.LineStart(part, len(part)):]; line == splice.Indentation(line) {
			s.trim(len(line))
		}
	}
	opener := s.opener()
	for size := opener; ; {
		m := erbCloser.FindStringIndex(s.rest()[size:])
		if m == nil {
			return false
		}
		closer := s.rest()[size+m[0] : size+m[1]]
		size += m[1]
		if closer != "%%>" {
			s.tag(opener, size)
			if closer == "-%>" {
				s.take(len(lineEnding.FindString(s.rest())), "")
			}
			return true
		}
	}
}

var (
	eppCommentEnd = regexp.MustCompile(`[^%]%>`)
	eppTrimmed    = regexp.MustCompile(`^[ \t]*\r?\n?`)
	// eppLexeme is what can hide a "%>" in Puppet code, or else one byte. A slash after an operand divides.
	eppLexeme = regexp.MustCompile(`^(?s:'(?:[^'\\]|\\.)*'|#[^\n]*|/\*.*?\*/|(?:and|or|in|if|elsif|unless|case)\b|` +
		`[\w$)\]]+(?:\s*/[^*])?|/(?:[^/\\]|\\.)*/|.)`)
	eppHeredoc = regexp.MustCompile(`^@\(\s*"?\s*([^:/\r\n)"]+?)\s*"?\s*[:/)]`)
)

func (s *scanner) stepEPP() bool {
	s.literal("%%>")
	rest := s.rest()
	size := 0
	switch {
	case rest == "":
		return !s.endsInOpener()
	case strings.HasPrefix(rest, "<%%"):
		s.take(len("<%%"), "<%")
		s.loseTextAtEnd()
		return true
	case strings.HasPrefix(rest, "<%#"):
		if m := eppCommentEnd.FindStringIndex(rest[2:]); m != nil {
			size = 2 + m[1]
		}
	default:
		size = endOfCode(rest, s.opener(), "%>")
	}
	if size == 0 {
		return false
	}
	if strings.HasPrefix(rest, "<%-") || strings.HasPrefix(rest, "<%#-") {
		s.trim(len(s.text))
	}
	s.tag(s.opener(), size)
	if rest[2] == '#' {
		s.loseTextAtEnd()
	}
	if strings.HasSuffix(rest[:size], "-%>") && (size > len("<%-%>") || rest[2] != '-') {
		s.take(len(eppTrimmed.FindString(s.rest())), "")
	}
	return s.rest() != "" || !s.endsInOpener()
}

// endsInOpener reports a last run that ends in "<%" around a comment, which Puppet takes for an open tag.
func (s *scanner) endsInOpener() bool {
	end := ""
	for i := len(s.pieces) - 1; len(end) < len("<%") && i >= 0 && (s.pieces[i].tag == nil || s.pieces[i].tag.Comment); i-- {
		end = s.pieces[i].text + end
	}
	return strings.HasSuffix(end, "<%")
}

// loseTextAtEnd follows Puppet, which drops the last run of a template that ends right after a comment or "<%%".
func (s *scanner) loseTextAtEnd() {
	for i := len(s.pieces) - 1; s.rest() == "" && i >= 0 && (s.pieces[i].tag == nil || s.pieces[i].tag.Comment); i-- {
		s.pieces[i].text = ""
	}
}

const maxHeredocTagBytes = 200

// endOfCode finds the end of the closer that ends the Puppet code which starts at an offset, or returns 0.
func endOfCode(text string, at int, closer string) int {
	heredoc := ""
	for at < len(text) {
		rest := text[at:]
		switch m := eppHeredoc.FindStringSubmatch(rest[:min(len(rest), maxHeredocTagBytes)]); {
		case strings.HasPrefix(rest, closer):
			return at + len(closer)
		case m != nil:
			heredoc = m[1]
			at += len(m[0])
		case rest[0] == '\n' && heredoc != "":
			at = endOfHeredoc(text, at+1, heredoc)
			heredoc = ""
		case rest[0] == '"':
			at = endOfString(text, at+1)
		case rest[0] == '{' && closer == "}":
			at = endOfCode(text, at+1, "}")
		default:
			at += lexemeSize(rest)
		}
		if at == 0 {
			break
		}
	}
	return 0
}

func lexemeSize(code string) int {
	lexeme := eppLexeme.FindString(code)
	// Of a division, only the operand and the slash.
	if slash := strings.IndexByte(lexeme, '/'); slash > 0 && strings.IndexByte(`'#/`, lexeme[0]) < 0 {
		return slash + 1
	}
	return len(lexeme)
}

func endOfString(text string, at int) int {
	for at > 0 && at < len(text) {
		switch {
		case text[at] == '"':
			return at + 1
		case text[at] == '\\':
			at += 2
		case strings.HasPrefix(text[at:], "${"):
			at = endOfCode(text, at+2, "}")
		default:
			at++
		}
	}
	return 0
}

func endOfHeredoc(text string, at int, name string) int {
	for line := range strings.Lines(text[at:]) {
		at += len(line)
		if strings.HasSuffix(strings.TrimSpace(line), name) {
			return at
		}
	}
	return 0
}
