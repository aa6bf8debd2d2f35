package words

import (
	"regexp"
	"strconv"
	"strings"

	"repair/internal/diff"
	"repair/internal/value"
)

// Substituted returns what stands in after where a value stands in before, as it is or in another case.
func Substituted(old any, before, after string) (any, bool) {
	text := value.Text(old)
	if changed, ok := inPlaceOf(text, before, after); ok {
		return value.Like(old, changed), true
	}
	for _, recased := range []string{strings.ToUpper(text), strings.ToLower(text)} {
		changed, ok := inPlaceOf(recased, before, after)
		switch {
		case !ok:
		case text == strings.ToUpper(text):
			return value.Like(old, strings.ToUpper(changed)), true
		default:
			return value.Like(old, strings.ToLower(changed)), true
		}
	}
	return nil, false
}

func inPlaceOf(text, before, after string) (string, bool) {
	places := Places(before, text)
	for _, at := range places {
		if changed, ok := diff.Within(before, after, at, at+len(text)); ok && changed != "" {
			return changed, true
		}
	}
	if len(places) < 2 {
		return "", false
	}
	// A value that is printed twice changes in both places.
	end := places[0] + len(text) + (len(after)-len(before))/strings.Count(before, text)
	if end <= places[0] || end > len(after) {
		return "", false
	}
	changed := after[places[0]:end]
	return changed, strings.ReplaceAll(before, text, changed) == after
}

var number = regexp.MustCompile(`-?\d+(\.\d+)?`)

// Computed lists what a number could become, if the one that changed from before to after is a multiple of it, or it plus something.
func Computed(old int64, before, after string) (multiples, sums []any) {
	olds, news := number.FindAllString(before, -1), number.FindAllString(after, -1)
	for i := 0; i < len(olds) && len(olds) == len(news); i++ {
		was, _ := strconv.ParseInt(olds[i], 10, 32)
		is, err := strconv.ParseInt(news[i], 10, 32)
		if err != nil || was == is || was == 0 || old == 0 {
			continue
		}
		if (was%old == 0 || old%was == 0) && old*is%was == 0 {
			multiples = append(multiples, old*is/was)
		}
		sums = append(sums, old+is-was)
	}
	return multiples, sums
}
