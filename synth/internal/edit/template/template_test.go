package template_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"repair/internal/source"
	"repair/synth/internal/edit/template"
)

func open(t *testing.T, text string, flavor template.Flavor) *template.File {
	t.Helper()
	f, err := template.Open([]byte(text), flavor)
	if err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return f
}

func texts(f *template.File) (all []string) {
	for _, run := range f.Runs() {
		all = append(all, run.Text)
	}
	return all
}

// printedAfter is the tag that follows a run, if that prints.
func printedAfter(f *template.File, run template.Run) template.Tag {
	if i := slices.IndexFunc(f.Tags(), func(tag template.Tag) bool { return tag.Prints && tag.Span.Start == run.Span.End }); i >= 0 {
		return f.Tags()[i]
	}
	return template.Tag{}
}

func TestRunsAndTags(t *testing.T) {
	const text = "é <%% <%# c %>%%>\n  <%- code('%>') -%>  \n<%= v %>"
	f := open(t, text, template.EPP)
	if got, want := texts(f), []string{"é <% %>\n", "", ""}; !slices.Equal(got, want) {
		t.Errorf("got the runs %q, want %q", got, want)
	}
	last := source.Span{Start: strings.Index(text, "<%="), End: len(text)}
	if got, want := f.Tags()[2], (template.Tag{Span: last, Line: 3, Code: " v ", Prints: true}); got != want ||
		printedAfter(f, f.Runs()[1]) != want {
		t.Errorf("got the tag %+v, want %+v", got, want)
	}
	if !f.Tags()[0].Comment || f.Tags()[1].Code != " code('%>') " {
		t.Errorf("got the tags %+v", f.Tags())
	}
	if run := open(t, "<% a -%>\nb", template.ERB).Runs()[1]; run.Text != "b" {
		t.Errorf("got %q", run.Text)
	}
}

func TestCodeEndsWherePuppetsLexerEndsIt(t *testing.T) {
	for _, code := range []string{
		` "${ {'a' => "%>"}['a'] }" `, " # %>\n", ` /* %> */ `, ` $a =~ /'%>/ `, ` 4 / 2 `, ` $a[1]/2 `, " $x = @(E)\n it's %>\n | E\n",
	} {
		f := open(t, "<%"+code+"%>a/b'", template.EPP)
		if got := f.Tags()[0].Code; got != code {
			t.Errorf("got %q, want %q", got, code)
		}
	}
}

func TestEditsArePlain(t *testing.T) {
	const both = template.Flavor("")
	for _, c := range []struct {
		flavor    template.Flavor
		before    string
		run       int
		old, text string
		after     string
	}{
		{both, "a 2s\r\n<%= x %>", 0, "2", "5", "a 5s\r\n<%= x %>"},
		{both, "<% a -%>\n  <%- b -%>\n", 1, "", "new\n", "<% a -%>\nnew\n  <%- b -%>\n"},
		{both, "<% a -%>\nold\n  <%- b -%>\n", 1, "old\n", "", "<% a -%>\n  <%- b -%>\n"},
		{both, "a <x", 0, "x", "% b", "a <%% b"},
		{both, "<%% a", 0, "%", "-", "<- a"},
		{both, "<% a -%>b", 1, "b", "\nb", "<% a -%>\n\nb"},
		{both, "a\n<%- b %>", 0, "\n", "\n  ", "a\n  <% b %>"},
		{template.ERB, "a\n  <%- b %>", 0, "\n", "", "a<%- b %>"},
		{template.ERB, "a", 0, "a", "%%>", "%%>"},
		{template.EPP, "a", 0, "a", "%%>", "%%%>"},
		{template.EPP, "a", 0, "a", "<%", "<%%<% %>"},
		{template.EPP, "a <%# why %>b\n", 0, "a b", "c", "c<%# why %>\n"},
	} {
		for _, flavor := range []template.Flavor{template.ERB, template.EPP} {
			if c.flavor != both && c.flavor != flavor {
				continue
			}
			f := open(t, c.before, flavor)
			e, run := f.Edit(), f.Runs()[c.run]
			from := strings.Index(run.Text, c.old)
			e.ReplaceText(run, from, from+len(c.old), c.text)
			e.ReplaceText(run, from, from+len(c.old), c.text)
			if got, err := e.Bytes(); string(got) != c.after {
				t.Errorf("%s %q: got %q and %v, want %q", flavor, c.before, got, err, c.after)
			}
		}
	}
}

func TestTagsBecomeTextAndTextTags(t *testing.T) {
	f := open(t, "a <%= x -%>\nb<%= y %>", template.ERB)
	e := f.Edit()
	e.Freeze(f.Tags()[0], "<%")
	e.Interpolate(f.Runs()[0], 0, 1, "@a")
	if got, err := e.Bytes(); string(got) != "<%= @a %> <%%b<%= y %>" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for text, cause := range map[string]string{"a\n<%= x": "not closed", "\ufeffa": "byte order mark", "\xe9": "not UTF-8"} {
		var diagnostic *source.Diagnostic
		if _, err := template.Open([]byte(text), template.EPP); !errors.As(err, &diagnostic) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v", text, err)
		}
	}
	f := open(t, "<%- | $a | -%>\none <%= $a %>", template.EPP)
	runs := f.Runs()
	for cause, edit := range map[string]func(*template.Editor){
		"before its parameters": func(e *template.Editor) { e.ReplaceText(runs[0], 0, 0, "x") },
		"NUL":                   func(e *template.Editor) { e.Freeze(f.Tags()[1], "\x00") },
		"not valid UTF-8":       func(e *template.Editor) { e.ReplaceText(runs[1], 0, 1, "\xff") },
		"prints nothing":        func(e *template.Editor) { e.Freeze(f.Tags()[0], "x") },
		"cannot be the code":    func(e *template.Editor) { e.Interpolate(runs[1], 0, 1, "a %> b") },
		"not in this template":  func(e *template.Editor) { e.Freeze(template.Tag{}, "x") },
		source.ErrOverlap.Error(): func(e *template.Editor) {
			e.ReplaceText(runs[1], 0, 2, "x")
			e.ReplaceText(runs[1], 1, 3, "y")
		},
	} {
		e := f.Edit()
		edit(e)
		if _, err := e.Bytes(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}
