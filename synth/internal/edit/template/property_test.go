package template_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"repair/internal/catalog"

	"pgregory.net/rapid"

	"repair/internal/puppet"
	gen "repair/internal/testutil/generate"
	"repair/internal/testutil/puppettest"
	"repair/synth/internal/edit/template"
)

// trial is a template with what it has to render as.
type trial struct{ before, text, want string }

var fragments = []string{
	"a", "é", " ", "\t", "\n", "\n", "\r\n", "<%%", "%%>", "%>", "%", "-",
	"<%= 'X' %>", "<%= 'X' -%>", "<% %>", "<%- -%>", "  <%- -%>\n", "<%# c %>", "<%# c -%>", "<%#- c -%>",
}

func drawTemplate(t *rapid.T) string { return gen.Chain(t, 9, fragments...) }

func TestAnyTextRendersAsItself(t *testing.T) {
	for flavor, function := range map[template.Flavor]string{template.ERB: "template", template.EPP: "epp"} {
		var refused []string
		pairs := gen.Examples(400, func(rt *rapid.T) []trial {
			text := drawTemplate(rt)
			f, err := template.Open([]byte(text), flavor)
			if err != nil {
				refused = append(refused, text)
				return nil
			}
			if flavor == template.EPP && (strings.HasSuffix(text, "<%%") || strings.HasSuffix(text, " c %>") || strings.HasSuffix(text, " c -%>")) {
				return []trial{{text, text, rendered(f)}} // Puppet drops its last run
			}
			e, want := f.Edit(), ""
			for _, run := range f.Runs() {
				from, to := gen.Cut(rt, run.Text)
				added := run.Text[from:to]
				printed := strings.Repeat("X", min(1, printedAfter(f, run).Span.Len()))
				if gen.Below(rt, 2) == 0 {
					added = gen.Pick(rt, gen.Text(rt), gen.Chain(rt, 3, " ", "\n", "<", "%", ">"))
					e.ReplaceText(run, from, to, added)
				} else if gen.Below(rt, 4) == 0 {
					added = "Y"
					e.Interpolate(run, from, to, "'Y'")
				}
				if printed != "" && gen.Below(rt, 3) == 0 {
					printed = gen.Text(rt)
					e.Freeze(printedAfter(f, run), printed)
				}
				want += run.Text[:from] + added + run.Text[to:] + printed
			}
			edited, err := e.Bytes()
			if err != nil {
				t.Fatalf("%s: %v: %q to render as %q", flavor, err, text, want)
			}
			if same, _ := f.Edit().Bytes(); string(same) != text {
				t.Errorf("no edit turned %q into %q", text, same)
			}
			return []trial{{text, text, rendered(f)}, {text, string(edited), want}}
		})
		judge(t, function, flavor, slices.Concat(pairs...))
		for _, text := range refused {
			puppetRefuses(t, function, flavor, text)
		}
	}
}

func TestWhatIsRefusedPuppetRefusesToo(t *testing.T) {
	for _, text := range []string{"a <% 1", "<%# c", "<%%<%# c -%>\n", "\ufeffa"} {
		if _, err := template.Open([]byte(text), template.EPP); err == nil {
			t.Errorf("%q is opened", text)
		}
		puppetRefuses(t, "epp", template.EPP, text)
	}
}

func puppetRefuses(t *testing.T, function string, flavor template.Flavor, text string) {
	t.Helper()
	_, err := render(t, function, flavor, []trial{{text: text}})
	if _, refuses := errors.AsType[*catalog.CompileError](err); !refuses {
		t.Errorf("%s: %q is refused, but Puppet gives %v", flavor, text, err)
	}
}

func rendered(f *template.File) (text string) {
	for _, run := range f.Runs() {
		text += run.Text + strings.Repeat("X", min(1, printedAfter(f, run).Span.Len()))
	}
	return text
}

func render(t *testing.T, function string, flavor template.Flavor, trials []trial) (*catalog.Catalog, error) {
	files := map[string]string{"manifests/site.pp": fmt.Sprintf(
		`notify { 'all': message => Array(Integer[0, %d]).map |$i| { %s("m/${i}.%s") } }`, len(trials)-1, function, flavor)}
	for i, c := range trials {
		files[fmt.Sprintf("modules/m/templates/%d.%s", i, flavor)] = c.text
	}
	code := puppet.Code{Dir: puppettest.Repo(t, files)}
	return puppettest.Pool(t).Compile(t.Context(), puppet.Request{Code: code, Node: puppettest.Node()})
}

func judge(t *testing.T, function string, flavor template.Flavor, trials []trial) {
	t.Helper()
	compiled, err := render(t, function, flavor, trials)
	if err != nil {
		t.Fatal(err)
	}
	message, _ := compiled.Resources[len(compiled.Resources)-1].Params.Get("message")
	for i, c := range trials {
		if got := message.([]any)[i]; got != c.want {
			t.Errorf("%s: %q, made from %q, renders as %q, want %q", flavor, c.text, c.before, got, c.want)
		}
	}
}

func TestBytesOutsideAnEditStay(t *testing.T) {
	for _, flavor := range []template.Flavor{template.ERB, template.EPP} {
		gen.Examples(300, func(rt *rapid.T) bool {
			before, after := drawTemplate(rt), drawTemplate(rt)+".\n"
			f := open(t, before+"(old)"+after, flavor)
			e := f.Edit()
			for _, run := range f.Runs() {
				if i := strings.Index(run.Text, "old"); i >= 0 {
					e.ReplaceText(run, i, i+len("old"), "new\n")
				}
			}
			if got, err := e.Bytes(); string(got) != before+"(new\n)"+after {
				t.Errorf("%s: got %q and %v between %q and %q", flavor, got, err, before, after)
			}
			return true
		})
	}
}

func FuzzScanner(f *testing.F) {
	gen.Seed(f, 150, 9, append([]string{"<%", "<%-", "-%>", `"${`, "}", `"`, "'", "@(E)", "E\n", "/", "/*", `\`, "\ufeff"}, fragments...)...)
	f.Fuzz(func(t *testing.T, text string) {
		for _, flavor := range []template.Flavor{template.ERB, template.EPP} {
			file, err := template.Open([]byte(text), flavor)
			if err != nil {
				continue
			}
			// Bytes refuses only what Puppet does: text before the parameters of an EPP template.
			if same, err := file.Edit().Bytes(); string(same) != text && (err == nil || !strings.Contains(text, "|")) {
				t.Errorf("%s: no edit turns %q into %q, %v", flavor, text, same, err)
			}
			done := 0
			for _, run := range file.Runs() {
				if run.Span.Start < done || run.Span.End > len(text) || len(run.Text) > run.Span.Len() {
					t.Errorf("%s: %q has the run %q at %v", flavor, text, run.Text, run.Span)
				}
				done = run.Span.End
			}
		}
	})
}
