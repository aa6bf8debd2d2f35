// Package reason has every reason and warning that the program gives, and the words for each.
// Code decides by a reason's Code, and never by its words.
package reason

import (
	"fmt"
	"strings"

	"repair/internal/source"
)

// Code is a kind of reason. Its value is the sentence, with a verb of package fmt for each detail.
type Code string

// Reason is why something is so, or a warning. The zero value is none.
type Reason struct {
	Code Code
	// Place is the code or data that it is about, if any.
	Place source.Location
	words string
}

// With makes a reason of this kind. A detail that is a list of names is shortened to the first few.
func (c Code) With(details ...any) Reason {
	filled := make([]any, len(details))
	for i, detail := range details {
		if names, isList := detail.([]string); isList {
			detail = Few(names)
		}
		filled[i] = detail
	}
	return Reason{Code: c, words: fmt.Sprintf(string(c), filled...)}
}

// At gives a reason its place.
func (r Reason) At(place source.Location) Reason {
	r.Place = place
	return r
}

// Given is false for the zero value.
func (r Reason) Given() bool { return r.Code != "" }

func (r Reason) String() string { return r.words }

// Words returns the sentence of each reason.
func Words(reasons []Reason) []string {
	var words []string
	for _, r := range reasons {
		words = append(words, r.words)
	}
	return words
}

// Quoted carries words that were written elsewhere: by another program, or into a recording.
const Quoted Code = "%s"

// Few lists the first names, and counts the rest.
func Few(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}

// Count is a number with its noun: "1 file", "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
