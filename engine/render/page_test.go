package render

import (
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"repair/engine/report"
	"repair/engine/report/reporttest"
	"repair/internal/testutil/golden"
)

func TestEveryFormOfAReport(t *testing.T) {
	found, review := reporttest.Suggestion(), reporttest.Review()
	var out strings.Builder
	for _, write := range []func() error{
		func() error { return Theme{}.Print(&out, Theme{}.Report(found)) },
		func() error {
			_, err := out.WriteString(found.CommitMessage(found.Candidates[1].Title, &found.Candidates[1]))
			return err
		},
		func() error { return Theme{}.Print(&out, Theme{}.Review(review, false)) },
		func() error { return Markdown(&out, review, false) },
		func() error { return review.WriteJSON(&out) },
	} {
		if err := write(); err != nil {
			t.Fatal(err)
		}
		out.WriteString("========\n")
	}
	golden.Equal(t, "testdata/forms.txt", out.String())
}

func TestUsersTextStaysText(t *testing.T) {
	r := reporttest.Hostile()
	r.Applied = &report.Applied{Title: r.Node, Paths: []string{r.Node}, Git: true}
	var text, markdown strings.Builder
	if err := (Theme{}).Print(&text, append(Theme{}.Report(r), Theme{}.Receipt(r)...)); err != nil {
		t.Fatal(err)
	}
	if err := Markdown(&markdown, r, true); err != nil {
		t.Fatal(err)
	}
	first := &r.Candidates[0]
	for _, out := range []string{text.String(), markdown.String(), r.CommitMessage(first.Title, first), Description(r, first)} {
		if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf) }) {
			t.Errorf("holds a control code: %q", out)
		}
	}
	title, _, _ := strings.Cut(markdown.String(), "\n")
	if strings.Contains(title, "<b>") || strings.Contains(title, "@x") || !strings.Contains(markdown.String(), "````text") {
		t.Errorf("markup got through:\n%s", markdown.String())
	}
}

func TestTheChangedTokenIsEmphasised(t *testing.T) {
	lines := Theme{}.Hunks(report.CompareFile("f", []byte("\tport 80;\n"), []byte("\tport 8080; \r\n"), nil))
	var marked []string
	for _, line := range lines {
		for _, span := range line.Spans {
			if span.Role == AddedMark || span.Role == RemovedMark {
				marked = append(marked, span.Text)
			}
		}
	}
	painted := Theme{}.Paint(lines...)
	if strings.Join(marked, "|") != "80|8080|·|\r" || ansi.Strip(painted) != " 1    │-     port 80;\n    1 │+     port 8080;·\\r\n" {
		t.Errorf("marked %q in %q", marked, painted)
	}
}

func TestShorten(t *testing.T) {
	for _, c := range []struct {
		text  string
		width int
		want  string
	}{
		{"Set a in data/nodes/web1.yaml", 29, "Set a in data/nodes/web1.yaml"},
		{"Set a in data/nodes/web1.yaml", 26, "Set a in …/nodes/web1.yaml"},
		{"/etc/nginx/conf.d/shop/", 20, "/etc/…/conf.d/shop/"},
		{"abcdefghij", 7, "abc…hij"},
		{"日本語日本語", 8, "日…本語"},
	} {
		if got := ansi.Strip(Theme{}.Paint(Join(Theme{}.Shorten(c.width, Plain.Of(c.text))...))); got != c.want+"\n" {
			t.Errorf("%q in %d cells is %q", c.text, c.width, got)
		}
	}
}

func TestWrappingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		theme := Theme{ASCII: rapid.Bool().Draw(t, "ascii")}
		line := Line{Spans: []Span{Plain.Of(rapid.String().Draw(t, "text")), Good.Of(" one two 日本")}, Exact: rapid.Bool().Draw(t, "exact")}
		width := rapid.IntRange(4, 30).Draw(t, "width")
		rows := ansi.Strip(theme.Paint(theme.Wrap(width, line)...))
		squeeze := strings.NewReplacer(" ", "", "\n", "").Replace
		if whole := ansi.Strip(theme.Paint(line)); squeeze(rows) != squeeze(whole) {
			t.Fatalf("%q became %q", whole, rows)
		}
		for row := range strings.Lines(rows) {
			if ansi.StringWidth(row) > width {
				t.Fatalf("%q is wider than %d", row, width)
			}
		}
	})
}

func TestDetect(t *testing.T) {
	for environment, want := range map[string]Theme{
		"LANG=en_GB.UTF-8":           {},
		"LANG=C.utf8 COLORFGBG=0;15": {Light: true},
		"LANG=en_GB.UTF-8 LC_ALL=C":  {ASCII: true},
		"LANG=C.UTF-8 TERM=vt220":    {ASCII: true},
	} {
		getenv := func(name string) string {
			_, rest, _ := strings.Cut(environment, name+"=")
			setting, _, _ := strings.Cut(rest, " ")
			return setting
		}
		if got := Detect(getenv); got != want {
			t.Errorf("%s gives %+v", environment, got)
		}
	}
}
