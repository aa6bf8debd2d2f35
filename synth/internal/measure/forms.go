package measure

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
)

// form is a way to write a marker: a value that shows nowhere else, and that passes for one of some type.
type form struct {
	name string
	// fits matches the values that it can stand for.
	fits *regexp.Regexp
	// write takes a number that no other marker has.
	write func(n int) any
	// oneWord is set where no real value has a blank.
	oneWord bool
}

func markerWord(n int) string { return fmt.Sprintf("zq%c%c%c", 'a'+n/676%26, 'a'+n/26%26, 'a'+n%26) }

func around(format string) func(int) any {
	return func(n int) any { return fmt.Sprintf(format, markerWord(n)) }
}

// markerNumber is a port, and unlike any that is in use.
func markerNumber(n int) int64 { return int64(41003 + 7*(n%3400)) }

var (
	wordForm   = &form{name: "word", fits: regexp.MustCompile(``), write: around("%s")}
	numberForm = &form{name: "number", fits: regexp.MustCompile(`^-?\d+$`), write: func(n int) any { return markerNumber(n) }, oneWord: true}

	// textForms are tried in order, so the word comes last.
	textForms = []*form{
		{"path", regexp.MustCompile(`^/`), around("/%s"), false},
		{"url", regexp.MustCompile(`^https?://`), around("https://%s.example"), false},
		{"mail", regexp.MustCompile(`^\S+@\S+\.\w+$`), around("%s@example.com"), false},
		{"digits", regexp.MustCompile(`^[1-9]\d*$`), func(n int) any { return fmt.Sprint(markerNumber(n)) }, true},
		{"size", regexp.MustCompile(`^\d+[A-Z]$`), func(n int) any { return fmt.Sprint(markerNumber(n), "M") }, true},
		{"address", regexp.MustCompile(`^(\d+\.){3}\d+$`), func(n int) any {
			return fmt.Sprintf("10.231.%d.%d", 100+n/100%100, 100+n%100)
		}, true},
		{"network", regexp.MustCompile(`^(\d+\.){3}\d+/\d+$`), func(n int) any {
			return fmt.Sprintf("10.%d.%d.0/24", 132+n/100%99, 100+n%100)
		}, true},
		wordForm,
	}
)

// Samples are what a trace has to ask of each type.
func Samples() value.Hash {
	samples := value.Hash{
		{Key: "flag", Value: true}, {Key: "undef"}, {Key: "list", Value: []any{"a"}}, {Key: "hash", Value: value.Hash{{Key: "a", Value: "a"}}},
		{Key: numberForm.name, Value: numberForm.write(0)},
	}
	for _, f := range textForms {
		samples = samples.With(f.name, f.write(0))
	}
	return samples
}

func takes(t *catalog.Type, sample string) bool {
	return t == nil || t.Takes == nil || slices.Contains(t.Takes, sample)
}

func takesList(t *catalog.Type) bool { return takes(t, "list") || t.Element != nil }

func takesHash(t *catalog.Type) bool { return takes(t, "hash") || t.Entry != nil || t.Fields != nil }

func takesAnything(t *catalog.Type) bool {
	return takes(t, "word") && takes(t, "list") && takes(t, "hash")
}

// Choices are the values of an Enum.
func Choices(t *catalog.Type) []string {
	if t == nil {
		return nil
	}
	return t.Words
}

func typeWithin(t *catalog.Type, step any) *catalog.Type {
	if t == nil {
		return nil
	}
	if !isKey(step) {
		return t.Element
	}
	if i := slices.IndexFunc(t.Fields, func(f catalog.Field) bool { return f.Name == step }); i >= 0 {
		return t.Fields[i].Type
	}
	return t.Entry
}

// formsFor lists the forms that a type takes, with that of a present value first. No marker can stand for a Boolean or a secret.
func formsFor(t *catalog.Type, present any) []*form {
	forms := []*form{wordForm, numberForm}
	switch present := present.(type) {
	case bool, float64:
		return nil
	case int64:
		forms = []*form{numberForm}
	case string:
		if strings.Contains(present, catalog.SensitivePrefix) || slices.Contains(Choices(t), present) {
			return nil
		}
		forms = []*form{textForms[slices.IndexFunc(textForms, func(f *form) bool { return f.fits.MatchString(present) })], wordForm}
	}
	if _, isNumber := present.(int64); !isNumber {
		forms = append(forms, textForms...)
	}
	var taken []*form
	for _, f := range forms {
		if takes(t, f.name) && !slices.Contains(taken, f) {
			taken = append(taken, f)
		}
	}
	return taken
}

// typed makes a value of a text that stands where a marker stood.
func typed(text string, t *catalog.Type, models []any) any {
	for _, model := range models {
		if v := value.Like(model, text); v != text {
			return v
		}
	}
	_, isNumber := value.Natural(text).(int64)
	switch {
	case len(models) > 0:
	case isNumber && (takes(t, numberForm.name) || t.Integers):
		return value.Natural(text)
	case takes(t, "flag"):
		return value.Like(true, text)
	}
	return text
}
