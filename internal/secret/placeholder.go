package secret

import (
	"fmt"
	"regexp"
	"slices"
)

const placeholderStart = "<redacted"

// Hidden stands for a secret in a text that is shown.
const Hidden = placeholderStart + ">"

// Placeholder stands for the nth secret of a recording. One secret has one number throughout.
func Placeholder(n int) string { return fmt.Sprintf("%s:%d>", placeholderStart, n) }

// foreignFrom is above the numbers that a recording gives.
const foreignFrom = 1_000_001

// Foreign stands for the nth private word, from 0, that is known to be none of the code's own words.
func Foreign(n int) string { return Placeholder(foreignFrom + n) }

// HoldsForeign reports whether a text has what Foreign returns.
func HoldsForeign(text string) bool {
	return slices.ContainsFunc(Numbered.FindAllString(text, -1), func(placeholder string) bool { return len(placeholder) >= len(Foreign(0)) })
}

var (
	// Numbered matches what Placeholder returns.
	Numbered = regexp.MustCompile(placeholderStart + `:\d+>`)
	// AnyPlaceholder matches that, and Hidden.
	AnyPlaceholder = regexp.MustCompile(placeholderStart + `(?::\d+)?>`)
)

func isPlaceholder(text string) bool { return text != "" && AnyPlaceholder.FindString(text) == text }
