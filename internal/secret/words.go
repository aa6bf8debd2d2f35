package secret

import (
	"iter"
	"strings"
)

var (
	// wordPattern takes a marker or a long run of base64 whole, and else what lies between blanks, quotes and separators.
	wordPattern = lazy(`<(?:redacted|unchanged|private|sensitive|deferred)[: ]?[0-9a-f]*>|[A-Za-z0-9+/]{24,}={0,2}|` +
		`[^\s"'` + "`" + `,;:=()\[\]{}<>|/\\]+`)
	pathPiece = lazy(`[^/]+`)
	// quantity is an option with a size, such as Xmx2048m.
	quantity = lazy(`^[A-Za-z]+\d+[kKmMgG]?[bB]?$`)
)

// Words yields the words of a text that could each be a secret, with their offsets.
func Words(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for _, at := range wordPattern().FindAllStringIndex(text, -1) {
			word := text[at[0]:at[1]]
			if word[0] == '<' {
				continue
			}
			if !strings.Contains(word, "/") || classChanges(word) > len(word)/4 {
				if !yield(at[0], word) {
					return
				}
				continue
			}
			// It is a path, and no base64.
			for _, piece := range pathPiece().FindAllStringIndex(word, -1) {
				if !yield(at[0]+piece[0], word[piece[0]:piece[1]]) {
					return
				}
			}
		}
	}
}

// ReplaceWords gives each of a text's Words to with.
func ReplaceWords(text string, with func(word string) string) string {
	var out strings.Builder
	done := 0
	for at, word := range Words(text) {
		if replaced := with(word); replaced != word {
			out.WriteString(text[done:at] + replaced)
			done = at + len(word)
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

const minGeneratedLength = 8

// LooksGenerated is whether a word could be a password or a token though nothing names it as one. Public keys of SSH are not.
func LooksGenerated(word string) bool {
	if len(word) < minGeneratedLength || strings.HasPrefix(word, "AAAA") || isVariable(word) {
		return false
	}
	if uuid().MatchString(word) {
		return true
	}
	for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return strings.ContainsRune("._-@+~", r) }) {
		if len(part) >= minGeneratedLength && isMixed(part) {
			return true
		}
	}
	return len(word) >= 2*minGeneratedLength && classChanges(word) > len(word)/3 && !strings.Contains(word, ".")
}

var uuid = lazy(`^[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

func isMixed(part string) bool {
	hasDigit := strings.ContainsAny(part, "0123456789")
	hasBothCases := lowerASCII(part) != part && strings.ToUpper(part) != part
	isOption := quantity().MatchString(part) && !strings.ContainsAny(part[len(part)-1:], "0123456789")
	return hasBothCases && hasDigit && !isOption || hasBothCases && strings.ContainsAny(part[1:], "!#%^&") ||
		classChanges(part) >= 4 && (hasDigit || classChanges(part) > len(part)/4)
}

// classChanges counts the steps between small letters, capitals and digits. A capital that starts a word is none.
func classChanges(word string) (changes int) {
	last := byte(0)
	for _, b := range []byte(word) {
		class := last
		switch {
		case b >= 'a' && b <= 'z':
			class = 'a'
		case b >= 'A' && b <= 'Z':
			class = 'A'
		case b >= '0' && b <= '9':
			class = '0'
		}
		if last != 0 && class != last && (last != 'A' || class != 'a') {
			changes++
		}
		last = class
	}
	return changes
}

var variable = lazy(`^\$(?:[A-Z_][A-Z0-9_]*|[a-z_][a-z0-9_]*|[A-Za-z_]+)$`)

func isVariable(word string) bool { return word[0] == '$' && variable().MatchString(word) }

// Telling is whether a value that is known to be secret can be hidden wherever it stands, since it would not stand there by chance.
func Telling(value string) bool {
	const minPlainLength = 12
	switch {
	case len(value) < minGeneratedLength || strings.HasPrefix(value, "/") && !LooksGenerated(value):
		return false
	case strings.ContainsAny(value, " \t\n"):
		return len(value) >= 2*minPlainLength
	}
	return looksRandom(value) || LooksGenerated(value) || len(value) >= minPlainLength
}
