package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/catalog"
	"repair/internal/puppet"
	gen "repair/internal/testutil/generate"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
	"repair/synth/internal/edit/manifest"
)

// trial is an edited manifest with what Puppet has to make of it: the parameters of instances of probe, by title.
type trial struct {
	before, after string
	want          map[string]value.Hash
}

const (
	above = "# é above\nif  true  {\n"
	below = "}  # below é\n"
	probe = "define probe ($v = 'unset', $ensure = 'unset', $mode = 'unset', $owner = 'unset', $long_name = 'unset') {}\n" +
		"$a = 'A'\n$list = ['x', 'y']\nnotify { 'end': }\n"
)

// judge compiles all trials at once, each in a class of its own, and checks the text around the edits.
func judge(t *testing.T, trials []trial) {
	t.Helper()
	files := map[string]string{"manifests/00.pp": probe}
	for i, c := range trials {
		if _, err := puppettest.Pool(t).Outline(t.Context(), []byte(c.after)); err != nil {
			t.Fatalf("%v after the edit of\n%s\nto\n%s", err, c.before, c.after)
		}
		plain := strings.ReplaceAll(c.after, "\r\n", "\n")
		if !strings.HasPrefix(plain, above) || !strings.HasSuffix(plain, below) {
			t.Errorf("bytes outside the edit changed in\n%s", c.after)
		}
		files[fmt.Sprintf("manifests/c%d.pp", i)] = fmt.Sprintf("class c%d {\n%s}\ninclude c%[1]d\n", i,
			strings.ReplaceAll(c.after, "'TITLE", fmt.Sprintf("'%d", i)))
	}
	compiled, err := puppettest.Pool(t).Compile(t.Context(), puppet.Request{
		Code: puppet.Code{Dir: puppettest.Repo(t, files)}, Node: puppettest.Node(),
	})
	if err != nil {
		t.Fatal(err)
	}
	byTitle := map[string]*catalog.Resource{}
	for _, r := range compiled.Resources {
		byTitle[r.Type+r.Title] = r
	}
	for i, c := range trials {
		for title, want := range c.want {
			r := byTitle[fmt.Sprintf("Probe%d%s", i, title)]
			if r == nil {
				t.Fatalf("%q is not declared by\n%s", title, c.after)
			}
			for _, entry := range want {
				if got, _ := r.Params.Get(entry.Key); !value.Equal(got, entry.Value) {
					t.Fatalf("%s%s is %#v, want %#v, after the edit of\n%q\nto\n%q", title, entry.Key, got, entry.Value, c.before, c.after)
				}
			}
		}
	}
}

// declaring wraps code as the value of v. The hash keeps Puppet from flattening it or taking undef for unset.
func declaring(code, body string) string {
	return above + "  probe { 'TITLE':\n    v => {k=>" + code + "},\n" + body + "  }\n" + below
}

func drawString(t *rapid.T) (code, body string) {
	fragments := []string{
		"a", "é", " ", "\n", "\r\n", `\\`, `\d`, `\n`, `\t`, `\s`, `\$`, `\u{e9}`, `\u0041`, `\'`, `\"`, "\\\n", "$ ", "{", "n",
	}
	interpolations := []string{"${a}", "$a ", "${list[0]}", `${ "<${a}>" }`}
	switch gen.Below(t, 5) {
	case 0:
		return "'" + gen.Chain(t, 6, append(fragments, "$a", `"`)...) + "'", ""
	case 1:
		return `"` + gen.Chain(t, 6, append(fragments, interpolations...)...) + `"`, ""
	case 2:
		return gen.Pick(t, "word", "some-word", "a::b", `"$a"`, `"$"`, "''"), ""
	}
	margin := gen.Pick(t, "", "    ", "\t")
	eol := gen.Pick(t, "\n", "\n", "\r\n")
	for range gen.Below(t, 4) {
		body += gen.Pick(t, margin, margin, margin+" ", "") + gen.Chain(t, 4, append(fragments, interpolations...)...) + eol
	}
	return "@(" + gen.Pick(t, "END", `"END"`, `"END"`) + gen.Pick(t, "", "", "/", "/L", "/$", "/nt") + ")",
		body + margin + gen.Pick(t, "| ", "|- ", "| ", "-", "") + "END" + eol
}

func TestAnyTextReadsBackInEveryKindOfString(t *testing.T) {
	gives := map[string]string{"${a}": "A", "$a": "A", "${list[0]}": "x", `${ "<${a}>" }`: "<A>"}
	judge(t, gen.Examples(700, func(rt *rapid.T) trial {
		code, body := drawString(rt)
		outline, err := puppettest.Pool(t).Outline(t.Context(), []byte(declaring(code, body)))
		if err != nil {
			rt.Skip("Puppet's lexer gives up on some backslashes at the end of a heredoc")
		}
		file, err := manifest.Open([]byte(declaring(code, body)), outline)
		if err != nil {
			t.Fatalf("Puppet reads %q, but: %v", declaring(code, body), err)
		}
		s := &subject{file.Edit(), t, file, declaring(code, body)}
		runs, err := file.Runs(s.at("k=>") + len("k=>"))
		if err != nil {
			t.Fatalf("%v in %q", err, s.text)
		}
		want := ""
		for _, run := range runs {
			from, to := gen.Cut(rt, run.Text)
			text := run.Text[from:to]
			switch gen.Below(rt, 5) {
			case 0:
			case 1:
				text = "A"
				s.Interpolate(run, from, to, "a")
			default:
				text = gen.Text(rt)
				s.ReplaceText(run, from, to, text)
			}
			given := gives[file.Text(run.Interpolation)]
			if run.Interpolation.Len() > 0 && gen.Below(rt, 4) == 0 {
				given = gen.Text(rt)
				s.Freeze(run, given)
			}
			want += run.Text[:from] + text + run.Text[to:] + given
		}
		return trial{s.text, s.result(), map[string]value.Hash{"": hash("v", hash("k", want))}}
	}))
}

// drawList lays out items in one of the ways that people do.
func drawList(t *rapid.T, items []string) string {
	gaps := gen.Pick(t, []string{" "}, []string{""}, []string{"\n      "}, []string{
		" ", "\n  ", " # note, ]\n\t", "\n\n  # own line\n  ", " /* a,\n b */ ",
	})
	text := gen.Pick(t, gaps...)
	for i, item := range items {
		text += item
		if i < len(items)-1 || gen.Below(t, 2) == 0 {
			text += gen.Pick(t, ",", ",", ",", " ,", "\n ,")
		}
		text += gen.Pick(t, gaps...)
	}
	return text
}

func drawLiteral(t *rapid.T, depth int) (code string, v any) {
	var items []string
	switch kind := gen.Below(t, 3); {
	case depth == 0 || kind == 0 && depth < 2:
		leaf := gen.Pick(t, hash("'s'", "s"), hash("w", "w"), hash("$a", "A"), hash("-1", int64(-1)), hash("(1 + 1)", int64(2)),
			hash("undef", nil),
			hash("'two\n lines'", "two\n lines"), hash(`"${a}\n"`, "A\n"), hash("$list", list("x", "y")), hash("$a ? {\n default => true }", true))
		return leaf[0].Key, leaf[0].Value
	case kind == 1:
		values := list()
		for range gen.Below(t, 5) {
			code, v := drawLiteral(t, depth-1)
			if gen.Below(t, 12) == 0 {
				items = append(items, "*$list")
				values = append(values, "x", "y")
			}
			items = append(items, code)
			values = append(values, v)
		}
		return "[" + drawList(t, items) + "]", values
	}
	values := hash()
	for _, key := range []string{"a", "bb", "cccc"}[:gen.Below(t, 4)] {
		code, v := drawLiteral(t, depth-1)
		items = append(items, gen.Pick(t, key, "'"+key+"'")+gen.Pick(t, " => ", "=>", "  => ")+code)
		values = values.With(key, v)
	}
	return "{" + drawList(t, items) + "}", values
}

func TestAnyValueReadsBack(t *testing.T) {
	judge(t, gen.Examples(400, func(rt *rapid.T) trial {
		code, old := drawLiteral(rt, 2)
		s, updated := open(t, declaring(code, "")), gen.Change(rt, old)
		s.SetValue(s.at("k=>")+len("k=>"), len(code), old, updated)
		return trial{s.text, s.result(), map[string]value.Hash{"": hash("v", hash("k", updated))}}
	}))
}

// drawAttribute avoids what Puppet changes in a parameter: undef, and an array of one.
func drawAttribute(t *rapid.T) any {
	return gen.Pick[any](t, gen.Text(t), "one\ntwo\n3\n4\n5\n", hash("k", gen.Value(t, 2)))
}

func drawBody(t *rapid.T, title string) (string, value.Hash) {
	var items []string
	values := hash("v", "unset", "ensure", "unset", "mode", "unset", "owner", "unset", "long_name", "unset")
	for _, entry := range values {
		if gen.Below(t, 2) == 0 {
			leaf := gen.Pick(t, hash("'s'", "s"), hash("w", "w"), hash("[\n 1,\n 2]", list(int64(1), int64(2))), hash("@(END)\x01", "text\n"))
			items = append(items, entry.Key+gen.Pick(t, " => ", " => ", "\t=> ")+leaf[0].Key)
			values = values.With(entry.Key, leaf[0].Value)
		}
	}
	return title + ":" + drawList(t, items), values
}

// withHeredocBodies puts a body under each line that has a marked tag.
func withHeredocBodies(text string) (out string) {
	for line := range strings.Lines(text) {
		out += strings.ReplaceAll(line, "\x01", "") + strings.Repeat("  text\n  | END\n", strings.Count(line, "\x01"))
	}
	return out
}

func TestOperationsOnOneBodyCompose(t *testing.T) {
	judge(t, gen.Examples(400, func(rt *rapid.T) trial {
		code, values := drawBody(rt, "['TITLEa', 'TITLEb']")
		want := map[string]value.Hash{}
		if gen.Below(rt, 3) == 0 {
			var other string
			other, want["c"] = drawBody(rt, "'TITLEc'")
			code += gen.Pick(rt, "; ", ";\n  ") + other
		}
		text := withHeredocBodies(above + "  probe {" + gen.Pick(rt, " ", "\n  ") + code + "}" + gen.Pick(rt, "", " # end", " -> Notify['end']",
			"; notice(1)") + "\n" + below)
		if strings.Contains(text, "/* a,\n  text") {
			rt.Skip("the body of a heredoc cannot start inside a comment")
		}
		s := open(t, text)
		body := s.body("'TITLEa")
		for _, entry := range values {
			switch gen.Below(rt, 5) {
			case 0:
				values = values.With(entry.Key, "unset")
				s.RemoveAttribute(body, entry.Key)
			case 1:
				v := drawAttribute(rt)
				values = values.With(entry.Key, v)
				s.SetAttribute(body, entry.Key, v)
			}
		}
		for _, title := range []string{"a", "b"} {
			want[title] = values
			if gen.Below(rt, 3) == 0 {
				v := drawAttribute(rt)
				want[title] = values.With("mode", v).With("owner", "unset")
				s.SplitTitle(body, "TITLE"+title, hash("mode", v, "owner", nil))
			}
		}
		if gen.Below(rt, 3) == 0 {
			want["new"] = hash("v", drawAttribute(rt))
			s.DeclareAfter(body, manifest.Declaration{Type: "probe", Title: "TITLEnew", Attributes: want["new"]})
		}
		return trial{s.text, s.result(), want}
	}))
}
