package classify

import (
	"slices"
	"strings"
	"unicode"

	"repair/diffmodel"
)

// daemonsLines finds what a daemon changed of its own accord, when it saved a setting that a command gave it:
// the lines that it only quoted or spaced anew, and the new lines that share no word with any command.
func (a *analysis) daemonsLines(change diffmodel.Change) (numbers []int) {
	typed := map[string]bool{}
	for argument := range a.words {
		for _, word := range wordsOf(strings.ToLower(argument)) {
			typed[word] = true
		}
	}
	isAskedFor := false
	for _, part := range change.Parts() {
		isRespelt := slices.Equal(wordsOf(part.Old), wordsOf(part.New))
		isComment := strings.HasPrefix(strings.TrimSpace(part.New), "#")
		hasTypedWord := slices.ContainsFunc(wordsOf(strings.ToLower(part.New)), func(word string) bool { return typed[word] })
		wasTyped := hasTypedWord && !isRespelt && !isComment
		isAskedFor = isAskedFor || wasTyped
		if !wasTyped && (part.Old == "" || isRespelt) {
			numbers = append(numbers, part.Number())
		}
	}
	// The operator may have spoken to the daemon in a way that was not seen.
	if !isAskedFor {
		return nil
	}
	return numbers
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'=`, r) })
}
