package manifest_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"repair/internal/source"
	"repair/internal/testutil/puppettest"
	"repair/synth/internal/edit/manifest"
)

const site = `# Café
define my::thing (Optional[Array[String]] $list = ['a'] + $more, $bare) {
  @@file { [$dir, "${dir}/a", '/b']:
    mode => -1 * (2 + 3),
    *    => $extra.filter |$k, $v| { true },
  }
  -> service { 's': }
}

node 'a.example.com', /b/ {
  if $x == 1 { } elsif $y { class { '::c': } } else { }
  $list.each |$i| {
    host {
      'one': ip => $z ? { default => @(END) };
        text
        | END
      'two': ;
    }
  }
  unless $u { case $v { default: { } } }
}
`

func describe(f *manifest.File, b *manifest.Body) string {
	text := fmt.Sprintf("%s %s %q in %s %s, lambda %t, conditional %t, lines %d-%d", b.Type, f.Text(b.Title), b.Titles,
		b.Definition.Kind, b.Definition.Name, b.InLambda, b.InConditional, f.Line(b.Span.Start), f.Line(b.Span.End))
	for _, a := range b.Attributes {
		text += fmt.Sprintf("; %s %s", a.Name, f.Text(a.Value))
	}
	return text
}

func TestBodies(t *testing.T) {
	s := open(t, site)
	var got []string
	for _, b := range s.file.Bodies() {
		got = append(got, describe(s.file, b))
	}
	want := []string{
		`file [$dir, "${dir}/a", '/b'] ["/b"] in define my::thing, lambda false, conditional false, lines 3-6; ` +
			`mode -1 * (2 + 3); * $extra.filter |$k, $v| { true }`,
		`service 's' ["s"] in define my::thing, lambda false, conditional false, lines 7-7`,
		`class '::c' ["::c"] in node 'a.example.com', /b/, lambda false, conditional true, lines 11-11`,
		`host 'one' ["one"] in node 'a.example.com', /b/, lambda true, conditional false, lines 14-14; ip $z ? { default => @(END) }`,
		`host 'two' ["two"] in node 'a.example.com', /b/, lambda true, conditional false, lines 17-17`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	bodies := s.file.Bodies()
	for name, c := range map[string][2]*manifest.Body{
		"in a heredoc":    {s.body("text"), bodies[3]},
		"outside":         {s.body("unless"), nil},
		"by a pattern":    {s.file.BodyOnLine(3, "File", "/srv/a"), bodies[0]},
		"a class":         {s.file.BodyOnLine(11, "Class", "C"), bodies[2]},
		"one of several":  {s.file.BodyOnLine(13, "Host", "two"), bodies[4]},
		"another type":    {s.file.BodyOnLine(13, "File", "two"), nil},
		"another title":   {s.file.BodyOnLine(13, "Host", "three"), nil},
		"on another line": {s.file.BodyOnLine(1, "Host", "two"), nil},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %+v", name, c[0])
		}
	}
}

func TestDefinitionsAndConditionals(t *testing.T) {
	s := open(t, site)
	var got []string
	for _, p := range s.definition("mode").Parameters {
		got = append(got, p.Type+"|"+p.Name+"|"+s.file.Text(p.Default))
	}
	got = append(got, string(s.definition("Café").Kind))
	for _, c := range s.file.Conditionals() {
		got = append(got, s.file.Text(c.Test)+"|"+s.file.Text(c.Span))
	}
	want := []string{
		"Optional[Array[String]]|list|['a'] + $more", "|bare|", "top scope",
		"$x == 1|if $x == 1 { } elsif $y { class { '::c': } } else { }",
		"$y|elsif $y { class { '::c': } } else { }",
		"$z|$z ? { default => @(END) }",
		"$u|unless $u { case $v { default: { } } }",
		"$v|case $v { default: { } }",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestRunsMapBackToTheSource(t *testing.T) {
	s := open(t, "$x = @(\"E\"/t)\n  é\\t${a}\n  b\n  | E\n")
	runs := s.runs("b\n")
	if len(runs) != 2 || runs[0].Text != "é\t" || runs[1].Text != "\nb\n" || s.file.Text(runs[0].Interpolation) != "${a}" {
		t.Fatalf("got %+v", runs)
	}
	if _, err := s.file.Runs(0); err == nil {
		t.Error("a variable has runs")
	}
}

func TestUnreadableManifestsNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"\ufeffinclude a": "byte order mark", "# caf\xe9": "not UTF-8", "include a\nfile { 'b'": "Syntax error", "$x = @(E)\n": "Heredoc",
	} {
		var diagnostic *source.Diagnostic
		if _, err := manifest.Parse(t.Context(), puppettest.Pool(t), []byte(text)); !errors.As(err, &diagnostic) ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func BenchmarkEditLargeManifest(b *testing.B) {
	text := "class c {\n" +
		strings.Repeat("  file { \"/${d}/a\":\n    mode    => '0644',\n    content => @(E),\n      x\n      | E\n  }\n\n", 500) + "}\n"
	outline, err := puppettest.Pool(b).Outline(b.Context(), []byte(text))
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		f, err := manifest.Open([]byte(text), outline)
		if err != nil {
			b.Fatal(err)
		}
		e := f.Edit()
		e.SetAttribute(f.Bodies()[250], "owner", "root")
		if _, err := e.Bytes(); err != nil {
			b.Fatal(err)
		}
	}
}
