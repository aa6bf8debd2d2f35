package template_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/puppet"
	gen "repair/internal/testutil/generate"
	"repair/internal/testutil/puppettest"
	"repair/synth/internal/edit/template"
)

// trial is a template with what it has to render as.
type trial struct{ before, text, want string }

func drawTemplate(t *rapid.T, flavor template.Flavor) (*template.File, string) {
	text := gen.Chain(t, 9, "a", "é", " ", "\t", "\n", "\n", "\r\n", "<%%", "%%>", "%>", "%", "-",
		"<%= 'X' %>", "<%= 'X' -%>", "<% %>", "<%- -%>", "  <%- -%>\n", "<%# c %>", "<%# c -%>", "<%#- c -%>")
	f, err := template.Open([]byte(text), flavor)
	if err != nil {
		t.Skip(err)
	}
	return f, text
}

func TestAnyTextRendersAsItself(t *testing.T) {
	for flavor, function := range map[template.Flavor]string{template.ERB: "template", template.EPP: "epp"} {
		pairs := gen.Examples(400, func(rt *rapid.T) [2]trial {
			f, text := drawTemplate(rt, flavor)
			if flavor == template.EPP && (strings.HasSuffix(text, "<%%") || strings.HasSuffix(text, " c %>") || strings.HasSuffix(text, " c -%>")) {
				return [2]trial{{text, text, rendered(f)}, {text, text, rendered(f)}} // Puppet drops its last run
			}
			e, want := f.Edit(), ""
			for _, run := range f.Runs() {
				from, to := gen.Cut(rt, run.Text)
				added, printed := run.Text[from:to], strings.Repeat("X", min(1, printedAfter(f, run).Span.Len()))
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
			return [2]trial{{text, text, rendered(f)}, {text, string(edited), want}}
		})
		var trials []trial
		for _, pair := range pairs {
			trials = append(trials, pair[:]...)
		}
		judge(t, function, flavor, trials)
	}
}

func rendered(f *template.File) (text string) {
	for _, run := range f.Runs() {
		text += run.Text + strings.Repeat("X", min(1, printedAfter(f, run).Span.Len()))
	}
	return text
}

func judge(t *testing.T, function string, flavor template.Flavor, trials []trial) {
	t.Helper()
	files := map[string]string{"manifests/site.pp": fmt.Sprintf(
		`notify { 'all': message => Array(Integer[0, %d]).map |$i| { %s("m/${i}.%s") } }`, len(trials)-1, function, flavor)}
	for i, c := range trials {
		files[fmt.Sprintf("modules/m/templates/%d.%s", i, flavor)] = c.text
	}
	compiled, err := puppettest.Pool(t).Compile(t.Context(), puppet.Request{Code: puppet.Code{Dir: puppettest.Repo(t, files)}, Node: puppettest.Node()})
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
			_, before := drawTemplate(rt, flavor)
			_, after := drawTemplate(rt, flavor)
			after += ".\n"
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
