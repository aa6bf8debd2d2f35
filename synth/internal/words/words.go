// Package words compares names and values with the text that may show them. What it says only steers the search.
package words

import (
	"regexp"
	"slices"
	"strings"
)

var (
	word            = regexp.MustCompile(`[a-z0-9]+`)
	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)
	settingName     = regexp.MustCompile(`^\s*([^\s=]+?)(?:\s*=|:?\s|$)`)
)

// Of lists the runs of ASCII letters and digits in a text, in lower case.
func Of(text string) []string { return word.FindAllString(strings.ToLower(text), -1) }

// Squash drops case and punctuation, so that keep_alive and KeepAlive compare equal.
func Squash(text string) string { return notAlphanumeric.ReplaceAllString(strings.ToLower(text), "") }

// Mentions reports whether a line holds a name, in any spelling.
func Mentions(line, name string) bool {
	return Squash(name) != "" && strings.Contains(Squash(line), Squash(name))
}

// Key is the name of the setting in a line, as in "key value" or "key = value".
func Key(line string) string {
	if match := settingName.FindStringSubmatch(line); match != nil {
		return match[1]
	}
	return strings.TrimSpace(line)
}

// Places returns where part stands in a text other than inside a longer word or number.
func Places(text, part string) []int {
	var found []int
	for at := 0; part != ""; at++ {
		next := strings.Index(text[at:], part)
		if next < 0 {
			break
		}
		at += next
		if !Splits(text, at) && !Splits(text, at+len(part)) {
			found = append(found, at)
		}
	}
	return found
}

// Shows reports whether part has such a place.
func Shows(text, part string) bool { return len(Places(text, part)) > 0 }

// Splits reports whether at lies between two letters or between two digits.
func Splits(text string, at int) bool {
	class := func(b byte) int {
		switch {
		case b >= '0' && b <= '9':
			return 1
		case b|0x20 >= 'a' && b|0x20 <= 'z', b >= 0x80:
			return 2
		}
		return 0
	}
	return at > 0 && at < len(text) && class(text[at]) != 0 && class(text[at]) == class(text[at-1])
}

// Stretches reports whether a single word would become several, which is more likely another setting or element than a longer value.
func Stretches(old, changed string) bool {
	parts := strings.FieldsFunc(changed, IsSeparator)
	return len(strings.FieldsFunc(old, IsSeparator)) == 1 && len(parts) > 1 && slices.Contains(parts, old)
}

// IsSeparator reports a character that stands between values sooner than in one.
func IsSeparator(r rune) bool { return strings.ContainsRune(" \t\r\n=,;|\"'{}[]()<>", r) }
