package hiera_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/puppet"
	gen "repair/internal/testutil/generate"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
	"repair/synth/internal/edit/hiera"
)

// author writes YAML in all the ways that people do.
type author struct {
	t       *rapid.T
	anchors []string
	hashes  []string
}

func (a *author) comment() string { return gen.Pick(a.t, "", "", " # é: note") }

func (a *author) gap(indent string) string {
	return gen.Pick(a.t, "\n", "\n", "\n", "\n\n", "\n"+indent+"# about it\n", "\n# far left\n") + indent
}

func (a *author) flow(depth int) string {
	kind := gen.Below(a.t, 4)
	if depth == 0 || kind < 2 {
		return gen.Pick(a.t, append([]string{
			"a", "é", "'it''s'", `"x\ty"`, "1", "010", "yes", "~", "1.5", "!!str 2", "two words",
		}, a.anchors...)...)
	}
	gaps := gen.Pick(a.t, []string{""}, []string{" "}, []string{" ", "\n         ", " # note, ]\n         "})
	text := gen.Pick(a.t, gaps...)
	for i, count := 0, gen.Below(a.t, 4); i < count; i++ {
		if kind == 3 {
			text += fmt.Sprintf("k%d: ", i)
		}
		text += a.flow(depth - 1)
		if i < count-1 || gen.Below(a.t, 3) == 0 {
			text += ","
		}
		text += gen.Pick(a.t, gaps...)
	}
	return "[{"[kind-2:kind-1] + text + "]}"[kind-2:kind-1]
}

// value writes what follows a colon or a dash with this indentation.
func (a *author) value(indent string, depth int, dash bool) (text string) {
	kind, name := gen.Below(a.t, 7), ""
	if depth == 0 {
		kind %= 3
	}
	inner := indent + gen.Pick(a.t, "  ", "  ", "    ")
	if kind > 0 && gen.Below(a.t, 4) == 0 {
		name = fmt.Sprintf("a%d", gen.Below(a.t, 1<<30))
		text = " &" + name
		defer func() {
			a.anchors = append(a.anchors, "*"+name)
			if kind > 4 {
				a.hashes = append(a.hashes, "*"+name)
			}
		}()
	}
	switch kind {
	case 0:
		return " " + a.flow(2) + a.comment()
	case 1:
		return text + gen.Pick(a.t, "", " plain", " 'quoted'", " folded\n"+inner+"plain", "\n"+inner+"below", " [a, b]") + a.comment()
	case 2:
		return text + " " + gen.Pick(a.t, "|", "|-", "|+", ">", ">-") + a.comment() + "\n" + inner + "first line" +
			gen.Chain(a.t, 4, "\n"+inner+"more text", "\n", "\n"+inner+"  deeper", "\n"+inner+"# text", "\n"+inner)
	}
	if kind < 5 && !dash && gen.Below(a.t, 2) == 0 {
		inner = indent
	}
	if dash && text == "" && gen.Below(a.t, 3) > 0 {
		text = " "
		inner = indent + "  "
	} else {
		text += a.comment() + a.gap(inner)
	}
	for i := range 1 + gen.Below(a.t, 3) {
		if i > 0 {
			text += a.gap(inner)
		}
		switch {
		case kind < 5:
			text += "-" + a.value(inner, depth-1, true)
		case len(a.hashes) > 0 && gen.Below(a.t, 3) == 0:
			text += "<<: " + gen.Pick(a.t, gen.Pick(a.t, a.hashes...), "["+strings.Join(a.hashes, ", ")+"]")
		default:
			text += gen.Pick(a.t, "a", "b", "c", "'d'", "e") + ":" + a.value(inner, depth-1, false)
		}
	}
	return text
}

func drawYAML(t *rapid.T) string {
	a := &author{t: t}
	text := "---\n# é above\nfirst:   1"
	for _, key := range []string{"NS::a", "NS::b", "NS::c"} {
		text += a.gap("") + key + ":" + a.value("", 3, false)
	}
	text += gen.Pick(t, "", "\n", "\nlast:   1 # below\n")
	return strings.ReplaceAll(text, "\n", gen.Pick(t, "\n", "\n", "\r\n"))
}

func drawJSON(t *rapid.T) string {
	data := hiera.Escape(value.Hash{
		{Key: "NS::a", Value: gen.Value(t, 3)}, {Key: "NS::b", Value: gen.Value(t, 3)}, {Key: "NS::c", Value: "c"},
	})
	text, _ := json.Marshal(data)
	if gen.Below(t, 3) > 0 {
		text, _ = json.MarshalIndent(data, "", gen.Pick(t, "  ", "\t"))
	}
	return string(text)
}

// unescape undoes Escape.
func unescape(t *testing.T, v any) any {
	text, _ := json.Marshal(v)
	if !strings.Contains(string(text), "literal") {
		return v
	}
	plain, err := value.FromJSON([]byte(strings.ReplaceAll(string(text), `%{literal(\"%\")}`, "%")))
	if err != nil {
		t.Fatal(err)
	}
	return plain
}

type trial struct {
	before, after string
	want          value.Hash
}

func drawTrial(t *testing.T, rt *rapid.T, text string) trial {
	d := open(t, text)
	e, c := d.Edit(), trial{before: text}
	for _, key := range []string{"NS::a", "NS::b", "NS::c", "NS::new"} {
		old, exists := d.Value(key)
		old = unescape(t, old)
		switch {
		case gen.Below(rt, 2) == 0:
			c.want = c.want.With(key, gen.Change(rt, old))
			e.Set(key, hiera.Escape(c.want[len(c.want)-1].Value))
		case exists && (len(c.want) == 0 || !strings.Contains(text, "*a")):
			c.want = c.want.With(key, old)
		}
	}
	edited, err := e.Bytes()
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	c.after = string(edited)
	if _, err := hiera.Parse(t.Context(), puppettest.Pool(t), edited); err != nil {
		t.Fatalf("%v after the edit of\n%s\nto\n%s", err, text, edited)
	}
	return c
}

// judge has Hiera look up every key, with a level for each trial.
func judge(t *testing.T, format string, trials []trial) {
	t.Helper()
	for len(trials) > 0 {
		batch := trials[:min(len(trials), 50)]
		files := map[string]string{"hiera.yaml": fmt.Sprintf("version: 5\nhierarchy:\n  - {name: all, glob: '*', data_hash: %s_data}\n", format)}
		var keys []string
		for i, c := range batch {
			namespace := fmt.Sprintf("n%d::", i)
			files[fmt.Sprintf("data/%d.%s", i, format)] = strings.ReplaceAll(c.after, "NS::", namespace)
			for _, entry := range c.want {
				keys = append(keys, strings.Replace(entry.Key, "NS::", namespace, 1))
			}
		}
		files["manifests/site.pp"] = "notify { 'all': message => [" + strings.Join(keys, ", ") + "].map |$key| { lookup($key) } }"
		compiled, err := puppettest.Pool(t).Compile(t.Context(), puppet.Request{
			Code: puppet.Code{Dir: puppettest.Repo(t, files)}, Node: puppettest.Node(),
		})
		if err != nil {
			t.Fatal(err)
		}
		message, _ := compiled.Resources[len(compiled.Resources)-1].Params.Get("message")
		found := message.([]any)
		for _, c := range batch {
			for _, entry := range c.want {
				if !value.Equal(found[0], entry.Value) {
					t.Fatalf("%s is\n%#v, want\n%#v, after the edit of\n%s\nto\n%s", entry.Key, found[0], entry.Value, c.before, c.after)
				}
				found = found[1:]
			}
		}
		trials = trials[len(batch):]
	}
}

func TestAnyValueReadsBackFromYAML(t *testing.T) {
	trials := gen.Examples(400, func(rt *rapid.T) trial { return drawTrial(t, rt, drawYAML(rt)) })
	judge(t, "yaml", trials)
	for _, c := range trials {
		for _, line := range []string{"# é above", "first:   1", "last:   1 # below"} {
			if strings.Contains(c.before, line) != strings.Contains(c.after, line) {
				t.Errorf("%q changed in\n%s", line, c.after)
			}
		}
	}
}

func TestAnyValueReadsBackFromJSON(t *testing.T) {
	judge(t, "json", gen.Examples(150, func(rt *rapid.T) trial { return drawTrial(t, rt, drawJSON(rt)) }))
}

func TestOtherKeysStayByteForByte(t *testing.T) {
	gen.Examples(200, func(rt *rapid.T) bool {
		text := drawYAML(rt)
		d := open(t, text)
		e := d.Edit()
		for _, entry := range d.Data() {
			e.Set(entry.Key, entry.Value)
		}
		if same, err := e.Bytes(); string(same) != text {
			t.Fatalf("setting every key to its value gave %v and\n%s\nfrom\n%s", err, same, text)
		}
		e = d.Edit()
		e.Set("first", 2)
		if got, err := e.Bytes(); string(got) != strings.Replace(text, "first:   1", "first:   2", 1) {
			t.Fatalf("setting one key gave %v and\n%s\nfrom\n%s", err, got, text)
		}
		return true
	})
}

func TestWholeDocumentReadsBack(t *testing.T) {
	gen.Examples(150, func(rt *rapid.T) bool {
		text := gen.Pick(rt, drawYAML(rt), drawJSON(rt), "# staff\n- name: ada\n  shell: sh\n- name: bob # new\n", "[1, 2]\n")
		d := open(t, text)
		want := gen.Change(rt, d.Whole())
		_, wasHash := d.Whole().(value.Hash)
		if _, isHash := want.(value.Hash); isHash != wasHash || value.IsScalar(want) {
			return true
		}
		e := d.Edit()
		e.Replace(want)
		edited, err := e.Bytes()
		if err != nil {
			t.Fatalf("%v in\n%s\nfor %#v", err, text, want)
		}
		if got := open(t, string(edited)).Whole(); !value.Equal(got, want) {
			t.Fatalf("got %#v, want %#v, after the edit of\n%s\nto\n%s", got, want, text, edited)
		}
		return true
	})
}
