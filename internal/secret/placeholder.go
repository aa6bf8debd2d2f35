package secret

import (
	"fmt"
	"regexp"
)

const placeholderStart = "<redacted"

// Hidden stands for a secret in a text that is shown.
const Hidden = placeholderStart + ">"

// Placeholder stands for the nth secret of a recording. One secret has one number throughout.
func Placeholder(n int) string { return fmt.Sprintf("%s:%d>", placeholderStart, n) }

var (
	// Numbered matches what Placeholder returns.
	Numbered = regexp.MustCompile(placeholderStart + `:\d+>`)
	// AnyPlaceholder matches that, and Hidden.
	AnyPlaceholder = regexp.MustCompile(placeholderStart + `(?::\d+)?>`)
)

func isPlaceholder(text string) bool { return text != "" && AnyPlaceholder.FindString(text) == text }
