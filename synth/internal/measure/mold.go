package measure

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/diff"
	"repair/internal/value"
)

// mold is a line that the code printed with markers in it, and so the form of all that it would print with other values there.
type mold struct {
	indentation string
	pieces      []piece
	// at is where it stands among the lines of the unmarked text. It is in place of that line if replaces is set.
	at       int
	replaces bool
	// index orders the molds of one text.
	index int
}

// piece is one token of literal text, or a hole.
type piece struct {
	text string
	hole *hole
	// separator is set where a whole list stands in the hole.
	separator string
	// isRecased is set where the code printed the marker in capitals.
	isRecased bool
}

// binding is the text that stands in a hole.
type binding struct {
	piece
	value string
}

// markerSet finds the markers of one compile.
type markerSet struct {
	holes   map[string]*hole
	pattern *regexp.Regexp
}

func markersOf(sketches []*sketch) markerSet {
	set := markerSet{holes: map[string]*hole{}}
	var alternatives []string
	for _, k := range sketches {
		for _, h := range k.holes {
			for _, marker := range h.markers {
				set.holes[strings.ToLower(value.Text(marker))] = h
				alternatives = append(alternatives, regexp.QuoteMeta(value.Text(marker)))
			}
		}
	}
	slices.SortFunc(alternatives, func(a, b string) int { return len(b) - len(a) })
	set.pattern = regexp.MustCompile(`(?i)` + strings.Join(alternatives, "|"))
	return set
}

// moldOf returns nil for a line without markers.
func (set markerSet) moldOf(line string) *mold {
	body := strings.TrimSpace(line)
	found := set.pattern.FindAllStringIndex(body, -1)
	if found == nil {
		return nil
	}
	m := &mold{indentation: indentationOf(line)}
	done := 0
	for i, at := range found {
		if at[0] < done {
			continue
		}
		marker := body[at[0]:at[1]]
		p := piece{hole: set.holes[strings.ToLower(marker)]}
		p.isRecased = marker != strings.ToLower(marker) && !slices.Contains(p.hole.markers, any(marker))
		start, end := at[0], at[1]
		if i+1 < len(found) {
			next := body[found[i+1][0]:found[i+1][1]]
			if set.holes[strings.ToLower(next)] == p.hole && next != marker {
				p.separator, start, end = joinedList(body, at, found[i+1], value.Texts(p.hole.beside))
			}
		}
		m.addLiteral(body[done:max(start, done)])
		m.pieces = append(m.pieces, p)
		done = end
	}
	m.addLiteral(body[done:])
	return m
}

// joinedList finds the stretch of a line that holds two markers and the list's own elements, in any order.
func joinedList(line string, first, second []int, elements []string) (separator string, start, end int) {
	between := line[first[1]:second[0]]
	separator = between
	for _, element := range elements {
		if at := strings.Index(between, element); at > 0 && at < len(separator) {
			separator = between[:at]
		}
	}
	start, end = first[0], second[1]
	for grew := separator != ""; grew; {
		grew = false
		for _, element := range elements {
			if strings.HasSuffix(line[:start], element+separator) {
				start -= len(element + separator)
				grew = true
			} else if strings.HasPrefix(line[end:], separator+element) {
				end += len(separator + element)
				grew = true
			}
		}
	}
	return separator, start, end
}

func (m *mold) addLiteral(text string) {
	for _, token := range diff.Tokens(text) {
		m.pieces = append(m.pieces, piece{text: token})
	}
}

func indentationOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func (m *mold) sketches() (found []*sketch) {
	for _, p := range m.pieces {
		if p.hole != nil && !slices.Contains(found, p.hole.sketch) {
			found = append(found, p.hole.sketch)
		}
	}
	return found
}

// isOfNewRecord reports whether the line shows several fields of one more record, and so is that record's own.
func (m *mold) isOfNewRecord() bool {
	return slices.ContainsFunc(m.sketches(), func(k *sketch) bool {
		return k.member != nil && k.member.fields != nil && len(keep(k.holes, m.shows)) > 1
	})
}

func (m *mold) shows(h *hole) bool {
	return slices.ContainsFunc(m.pieces, func(p piece) bool { return p.hole == h })
}

// fit is how a line was laid over a mold.
type fit struct {
	bindings []binding
	// score is the higher, the more of the line the mold's own text explains.
	score int
	// isExact is set where neither has text that the other lacks.
	isExact bool
}

// The scores of laying a line over a mold. Literal text that agrees counts by its length.
const (
	scoreAgreement   = 2
	scoreIndentation = 4
	scoreUnusedText  = -3
	scoreUnexplained = -4
	scoreFilledHole  = -1
	scoreBlankInHole = -3
	impossible       = -1 << 20
)

func isBlank(token string) bool { return strings.TrimSpace(token) == "" }

func isWord(token string) bool { return identifier.MatchString(token) }

// fit aligns a line with the mold. Either may have text that the other lacks, and a hole may stay empty.
func (m *mold) fit(line string) (fit, bool) {
	const mostTokens = 400
	tokens := diff.Tokens(strings.TrimSpace(line))
	first := slices.IndexFunc(m.pieces, func(p piece) bool { return p.hole == nil && isWord(p.text) })
	if len(tokens) > mostTokens || first >= 0 && !slices.Contains(tokens, m.pieces[first].text) {
		return fit{}, false
	}
	best := m.align(tokens)
	f := fit{score: best[0][0].score, isExact: true}
	for i, j := 0, 0; i < len(m.pieces) || j < len(tokens); {
		step := best[i][j]
		taken := strings.Join(tokens[j:j+step.tokens], "")
		switch {
		case step.pieces == 0:
			f.isExact = f.isExact && isBlank(taken)
		case step.tokens == 0:
			f.isExact = f.isExact && m.pieces[i].hole == nil && isBlank(m.pieces[i].text)
			if i == first {
				return fit{}, false
			}
		case m.pieces[i].hole != nil:
			f.bindings = append(f.bindings, binding{m.pieces[i], taken})
		}
		i += step.pieces
		j += step.tokens
	}
	if indentationOf(line) == m.indentation {
		f.score += scoreIndentation
	}
	return f, f.bindings != nil && (f.isExact || f.score > scoreIndentation)
}

// move is the best way on from some piece and some token.
type move struct{ score, pieces, tokens int }

func (m *mold) align(tokens []string) [][]move {
	best := make([][]move, len(m.pieces)+1)
	for i := len(m.pieces); i >= 0; i-- {
		best[i] = make([]move, len(tokens)+1)
		for j := len(tokens); j >= 0; j-- {
			if i == len(m.pieces) && j == len(tokens) {
				continue
			}
			best[i][j].score = impossible
			offer := func(score, pieces, taken int) {
				if score += best[i+pieces][j+taken].score; score > best[i][j].score {
					best[i][j] = move{score, pieces, taken}
				}
			}
			if i < len(m.pieces) {
				m.pieces[i].offerMoves(tokens[j:], offer)
			}
			if j < len(tokens) {
				offer(unlessBlank(tokens[j], scoreUnexplained), 0, 1)
			}
		}
	}
	return best
}

func unlessBlank(token string, score int) int {
	if isBlank(token) {
		return 0
	}
	return score
}

func (p piece) offerMoves(tokens []string, offer func(score, pieces, taken int)) {
	if p.hole == nil {
		if len(tokens) > 0 && (tokens[0] == p.text || isBlank(tokens[0]) && isBlank(p.text)) {
			offer(scoreAgreement+len(strings.TrimSpace(p.text)), 1, 1)
		}
		offer(unlessBlank(p.text, scoreUnusedText), 1, 0)
		return
	}
	score := scoreFilledHole
	hasBlanks := p.separator != "" || slices.ContainsFunc(p.hole.models, func(v any) bool { return strings.Contains(value.Text(v), " ") })
	for i := 0; i < len(tokens) && !isBlank(tokens[0]); i++ {
		switch {
		case !isBlank(tokens[i]):
			offer(score, 1, i+1)
		case hasBlanks:
			score += scoreFilledHole
		case p.hole.forms[0].oneWord:
			i = len(tokens)
		default:
			score += scoreBlankInHole
		}
	}
	offer(0, 1, 0)
}
