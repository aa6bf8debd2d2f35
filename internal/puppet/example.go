package puppet

import (
	"crypto/sha256"
	"regexp/syntax"
	"strings"
)

// rubyOnly rewrites what Ruby's regular expressions have and Go's lack.
var rubyOnly = strings.NewReplacer(`\\`, `\\`, `\h`, `[0-9a-f]`, `\Z`, `\z`, `(?>`, `(?:`)

// examples lists texts that may match one of the patterns, first those that hold the token. The worker tests them.
func examples(patterns []string, token string) []string {
	withToken, without := []string{}, []string{}
	for _, pattern := range patterns {
		parsed, err := syntax.Parse(rubyOnly.Replace(pattern), syntax.Perl)
		if err != nil {
			continue
		}
		// The shortest match is the likeliest to be right, and a longer one differs from token to token.
		for _, repeats := range []int{8, 1, 0} {
			writer := exampleWriter{seed: sha256.Sum256([]byte(token)), repeats: repeats}
			writer.write(parsed)
			text := writer.text.String()
			withToken = append(withToken, text+token, token+text)
			without = append(without, text)
		}
	}
	return append(withToken, without...)
}

type exampleWriter struct {
	text strings.Builder
	seed [sha256.Size]byte
	// repeats is how often to write what may be repeated at will.
	repeats int
}

func (w *exampleWriter) write(pattern *syntax.Regexp) {
	const maxLength = 4096
	times, parts := 1, pattern.Sub
	switch pattern.Op {
	case syntax.OpLiteral:
		w.text.WriteString(string(pattern.Rune))
	case syntax.OpCharClass:
		w.text.WriteRune(w.pick(pattern.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.text.WriteRune(w.pick([]rune{'a', 'z'}))
	case syntax.OpAlternate:
		parts = parts[:1]
	case syntax.OpQuest:
		times = 0
	case syntax.OpStar:
		times = w.repeats
	case syntax.OpPlus:
		times = max(w.repeats, 1)
	case syntax.OpRepeat:
		times = pattern.Min
	default:
	}
	for ; times > 0 && w.text.Len() < maxLength; times-- {
		for _, part := range parts {
			w.write(part)
		}
	}
}

// pick takes a letter or digit from some ranges, or else the first character that shows.
func (w *exampleWriter) pick(ranges []rune) rune {
	for _, alphabet := range []string{"abcdefghijklmnopqrstuvwxyz123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0/.-_: "} {
		var allowed []rune
		for _, r := range alphabet {
			for i := 0; i < len(ranges); i += 2 {
				if ranges[i] <= r && r <= ranges[i+1] {
					allowed = append(allowed, r)
				}
			}
		}
		if len(allowed) > 0 {
			return allowed[int(w.seed[w.text.Len()%len(w.seed)])%len(allowed)]
		}
	}
	if len(ranges) == 0 {
		return '?'
	}
	return ranges[0]
}
