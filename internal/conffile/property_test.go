package conffile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/catalog"
	"repair/internal/testutil/generate"
	"repair/internal/value"
)

// Each law is checked on cases from fixed seeds by a test, and on any input by a fuzz target.

func drawText(t *rapid.T) string {
	lines := generate.Chain(t, 6,
		"a = 1\n", "b = 1\n", "b=2\n", "# c = 1\n", "  d = 1\n", "\ta = 1 \n", "a = 1\r\n", "e: 1\n", "e 2\n", "[s]\n", "[t]\n", "<s>\n", "\n")
	return lines + generate.Pick(t, "", "", "", "a = 1", "b")
}

type editing struct {
	text     string
	resource *catalog.Resource
}

func drawEditing(t *rapid.T) editing {
	r := &catalog.Resource{Type: generate.Pick(t, "File_line", "Ini_setting")}
	set := func(name string, choices ...any) { r.Params = r.Params.With(name, generate.Pick(t, choices...)) }
	sometimes := func(name string, choices ...any) {
		if generate.Below(t, 5) == 0 {
			set(name, choices...)
		}
	}
	set("ensure", nil, "present", "absent")
	if r.Type == "File_line" {
		set("line", "a = 1", "a = 2", "e = 1")
		set("match", nil, nil, "^a ", "^b", "^z", "^$", `1\s`, `\h\Z`)
		set("after", nil, nil, `^\[s`, "^z", "=")
		set("multiple", nil, true)
		set("match_for_absence", nil, true)
		sometimes("append_on_no_match", false)
		sometimes("replace", false)
		if r.Param("replace") == nil {
			sometimes("replace_all_matches_not_matching_line", true)
		}
		return editing{drawText(t), r}
	}
	set("section", nil, "s", "t")
	set("setting", "a", "b", "c", "e")
	set("value", "1", "2", " 1", "", int64(1), nil)
	sometimes("key_val_separator", "=", ": ", " ")
	sometimes("force_new_section_creation", false)
	sometimes("indent_width", int64(3))
	sometimes("indent_char", "\t")
	if generate.Below(t, 8) == 0 {
		r.Params = r.Params.With("section_prefix", "<").With("section_suffix", ">")
	}
	return editing{drawText(t), r}
}

// checkEdit holds that an edit without a prediction returns the text as it was, and that a second run changes nothing.
func checkEdit(t *testing.T, r *catalog.Resource, text string) {
	once, known := Edit(r, text)
	if !known {
		if once != text {
			t.Errorf("%s on %q has no prediction, but gives %q", value.Text(r.Params), text, once)
		}
		return
	}
	if twice, _ := Edit(r, once); twice != once {
		t.Errorf("%s turns %q into %q, and then into %q", value.Text(r.Params), text, once, twice)
	}
}

func TestASecondEditChangesNothing(t *testing.T) {
	for _, e := range generate.Examples(2000, drawEditing) {
		checkEdit(t, e.resource, e.text)
	}
}

func FuzzFileLine(f *testing.F) {
	f.Add("a = 1\r\nb = 1", "^a ", "^b", true, false)
	f.Add("\xff\n\n", `^$`, `(?<=a)\h`, false, true)
	f.Fuzz(func(t *testing.T, text, match, after string, multiple, absent bool) {
		params := value.Hash{}.With("line", "a = 2").With("match", match).With("after", after).With("multiple", multiple)
		if absent {
			params = params.With("ensure", "absent").With("match_for_absence", true)
		}
		checkEdit(t, &catalog.Resource{Type: "File_line", Params: params}, text)
	})
}

// checkSetting holds that a setting which was written is read back, and that no other changes.
func checkSetting(t *testing.T, text string) {
	want := Setting{Section: "s", Key: "a", Value: "new"}
	params := value.Hash{}.With("section", want.Section).With("setting", want.Key).With("value", want.Value)
	r := &catalog.Resource{Type: "Ini_setting", Params: params}
	checkEdit(t, r, text)
	edited, known := Edit(r, text)
	for _, read := range []func(string) []Setting{Settings, SettingsInAnySyntax} {
		others := func(text string) []Setting {
			return slices.DeleteFunc(read(text), func(s Setting) bool { return s.Section == want.Section && s.Key == want.Key })
		}
		if known && !slices.Contains(read(edited), want) || !slices.Equal(others(text), others(edited)) {
			t.Errorf("%q becomes %q, which reads as %q", text, edited, read(edited))
		}
	}
}

func TestAWrittenSettingIsReadBack(t *testing.T) {
	for _, text := range generate.Examples(500, drawText) {
		checkSetting(t, text)
	}
}

func FuzzIniSetting(f *testing.F) {
	f.Add("g: 1\n[s]\n  ;a=0\n\tb = 1\r\n\n[t]\na = 1")
	f.Add("[]\n[s]\n[s]\n=\n")
	f.Fuzz(checkSetting)
}

// checkEquivalence holds, for each format, that no text keeps its meaning with another value or without a setting.
func checkEquivalence(t *testing.T, text string) {
	before := text + "\n"
	for _, name := range []string{"f", "f.sh", "f.yaml", "f.json"} {
		for _, rendered := range []string{before + "fuzzed_key: 2\n", before} {
			if _, same := Equivalent(nil, name, before, before+"fuzzed_key: 1\n", rendered); same {
				t.Errorf("in %s, %q is taken to set the key to 1", name, rendered)
			}
		}
	}
}

func TestOnlyCommentsAreIgnored(t *testing.T) {
	for _, text := range slices.Concat(generate.Examples(200, drawText), generate.Examples(200, generate.Text)) {
		checkEquivalence(t, text)
	}
}

func FuzzEquivalence(f *testing.F) {
	f.Add("#!/bin/sh\n[s]\n  a = \"x  y\" # note\r\n#include b")
	f.Fuzz(checkEquivalence)
}

type modeChange struct {
	mode        string
	start       uint32
	isDirectory bool
}

func drawModeChange(t *rapid.T) modeChange {
	c := modeChange{start: uint32(generate.Below(t, AllModeBits+1)), isDirectory: generate.Pick(t, true, false)}
	if generate.Below(t, 5) == 0 {
		c.mode = fmt.Sprintf(generate.Pick(t, "%o", "%04o"), generate.Below(t, AllModeBits+1))
		return c
	}
	var clauses []string
	for range 1 + generate.Below(t, 3) {
		clause := generate.Chain(t, 2, "u", "g", "o", "a")
		for range 1 + generate.Below(t, 2) {
			rights := generate.Chain(t, 3, "r", "w", "x", "r", "w", "x", "X", "s", "t")
			clause += generate.Pick(t, "+", "-", "=") + generate.Pick(t, rights, rights, rights, rights, generate.Pick(t, "u", "g", "o", "ur"))
		}
		clauses = append(clauses, clause)
	}
	c.mode = strings.Join(clauses, ",")
	return c
}

// checkMode holds that a mode sets no other bits than the twelve, and that SpellMode can reach and keep its result.
func checkMode(t *testing.T, text string, start uint32, isDirectory bool) {
	mode, ok := ParseMode(text)
	if !ok {
		return
	}
	start &= AllModeBits
	byPuppet, _ := mode.ByPuppet(start, isDirectory)
	for _, want := range []uint32{byPuppet, mode.ByChmod(start, isDirectory)} {
		spelled := SpellMode(want, start, isDirectory)
		again, ok := ParseMode(spelled)
		reached, _ := again.ByPuppet(start, isDirectory)
		kept, _ := again.ByPuppet(want, isDirectory)
		if !ok || want > AllModeBits || reached != want || kept != want {
			t.Errorf("%s takes %o to %o, which is spelled %s. That gives %o, and then %o", text, start, want, spelled, reached, kept)
		}
	}
}

func TestEachModeCanBeSpelled(t *testing.T) {
	for _, c := range generate.Examples(2000, drawModeChange) {
		checkMode(t, c.mode, c.start, c.isDirectory)
	}
}

func TestBadModesAreRefused(t *testing.T) {
	for _, text := range []string{"", "u", "0888", "17777", "u+r,", "u+q", "rw-r--r--", "u+r, g+r"} {
		if _, ok := ParseMode(text); ok {
			t.Errorf("%q is taken for a mode", text)
		}
	}
}

func FuzzMode(f *testing.F) {
	f.Add("2750", uint32(0o644), true)
	f.Add("u=rw-x,go=u+Xs,+t", uint32(0o4711), true)
	f.Fuzz(checkMode)
}
