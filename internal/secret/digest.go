package secret

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// Key keys the digests that stand for text in one recording. Whoever has the text can put it back; no one else learns it.
type Key string

// Digests are a line's, which the operator left as Puppet wrote it, or a word's, which may be a secret.
const (
	lineStart = "<unchanged:"
	wordStart = "<private:"
)

// Digests matches what Line and Word put in place of a text, and WordDigests only the second.
var (
	Digests     = regexp.MustCompile(`<(?:unchanged|private):[0-9a-f]{12}>`)
	WordDigests = regexp.MustCompile(wordStart + `[0-9a-f]{12}>`)
)

func (k Key) digest(start, text string) string {
	mac := hmac.New(sha256.New, []byte(k))
	mac.Write([]byte(text))
	return fmt.Sprintf("%s%.6x>", start, mac.Sum(nil))
}

// Word stands for a word.
func (k Key) Word(word string) string { return k.digest(wordStart, word) }

// Line stands for a line. It keeps the indentation, a comment's sign and the newline, so that a comment stays one.
func (k Key) Line(line string) string {
	head, body, tail := SplitLine(line)
	if body == "" {
		return line
	}
	return head + k.Body(body) + tail
}

// Body stands for the part of a line that Line replaces.
func (k Key) Body(body string) string { return k.digest(lineStart, body) }

// SplitLine returns the part of a line that Line replaces, and what it keeps on either side.
func SplitLine(line string) (head, body, tail string) {
	unended := strings.TrimRight(line, "\r\n")
	body = strings.TrimLeft(unended, " \t")
	for _, sign := range []string{"#", ";", "//"} {
		if rest, isComment := strings.CutPrefix(body, sign); isComment {
			body = rest
			break
		}
	}
	return unended[:len(unended)-len(body)], body, line[len(unended):]
}

// IsUnchanged is whether a line is what Line makes of one.
func IsUnchanged(line string) bool {
	return strings.Contains(line, lineStart) && Digests.MatchString(line)
}

// CountMarks counts the placeholders and digests in a text. No patch may add one.
func CountMarks(text string) int {
	return strings.Count(text, placeholderStart) + strings.Count(text, lineStart) + strings.Count(text, wordStart)
}
