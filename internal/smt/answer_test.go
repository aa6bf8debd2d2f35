package smt

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/testutil/generate"
)

func drawTerm(t *rapid.T, depth int) string {
	if depth == 0 || generate.Below(t, 2) == 0 {
		return generate.Pick(t, "true", "#b01", "17", "|a ) b|", `"x ( ""y"" |"`, `""`, "()")
	}
	return "(" + drawTerm(t, depth-1) + generate.Pick(t, " ", "\n  ") + drawTerm(t, depth-1) + ")"
}

func TestValuesAreReadByPosition(t *testing.T) {
	draw := func(t *rapid.T) [3]string { return [3]string{drawTerm(t, 2), drawTerm(t, 3), drawTerm(t, 3)} }
	for _, terms := range generate.Examples(300, draw) {
		answer := fmt.Sprintf("((%s %s)\n (b\n  %s))", terms[0], terms[1], terms[2])
		got, err := readValues(answer, []string{"a", "b"})
		if want := (map[string]string{"a": terms[1], "b": terms[2]}); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s is read as %q, %v", answer, got, err)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add("((a (- 3)))")
	f.Add("((a 1) (b")
	f.Add("((a 1)) (error \"late\")")
	generate.Seed(f, 100, 8, "(", ")", "((a ", "))", " ", "|", `"`, "#x1f", "(- 3)")
	f.Fuzz(func(t *testing.T, answer string) {
		values, err := readValues(answer, []string{"a"})
		if err != nil {
			return
		}
		if values["a"] == "" || !strings.Contains(answer, values["a"]) || !strings.HasSuffix(answer, ")") {
			t.Errorf("%q is read as %q", answer, values)
		}
	})
}
