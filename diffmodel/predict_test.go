package diffmodel

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/catalog"
	"repair/internal/testutil/generate"
	"repair/internal/testutil/overlaytest"
	"repair/internal/value"
)

type editing struct {
	text     string
	resource *catalog.Resource
}

func drawEditing(t *rapid.T) editing {
	pick := func(choices ...any) any { return generate.Pick(t, choices...) }
	e := editing{text: generate.Chain(t, 6, "a = 1\n", "b = 1\n", "b=2\n", "# c = 1\n", "  d = 1\n", "[s]\n", "[t]\n", "\n")}
	// A repeated section is no input that the type defines.
	for _, header := range []string{"[s]\n", "[t]\n"} {
		before, after, _ := strings.Cut(e.text, header)
		if strings.Contains(e.text, header) {
			e.text = before + header + strings.ReplaceAll(after, header, "")
		}
	}
	e.resource = &catalog.Resource{Type: "File_line", Params: value.Hash{
		{Key: "line", Value: pick("a = 1", "a = 2", "e = 1")}, {Key: "match", Value: pick(nil, "^a ", "^b", "^z")}, {Key: "after", Value: pick(nil, nil, `^\[s`, "^z")},
		{Key: "ensure", Value: pick(nil, nil, "absent")}, {Key: "multiple", Value: pick(nil, true)}, {Key: "append_on_no_match", Value: pick(nil, nil, false)},
	}}
	if generate.Below(t, 2) == 0 {
		e.resource = &catalog.Resource{Type: "Ini_setting", Params: value.Hash{
			{Key: "section", Value: pick("", "s", "t")}, {Key: "setting", Value: pick("a", "b", "c", "e")}, {Key: "value", Value: pick("1", "2")},
			{Key: "ensure", Value: pick("present", "present", "absent")},
		}}
	}
	return e
}

// A verdict rests on these predictions, so real Puppet makes each edit too.
func TestPredictionsAgreeWithPuppet(t *testing.T) {
	machine := overlaytest.Start(t)
	machine.Must("mkdir -p /srv/edit")
	var manifest strings.Builder
	edits := generate.Examples(200, drawEditing)
	for i, e := range edits {
		if err := os.WriteFile(machine.Path(fmt.Sprintf("/srv/edit/%d", i)), []byte(e.text), 0o644); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&manifest, "%s { '%d': path => '/srv/edit/%[2]d'", strings.ToLower(e.resource.Type), i)
		for _, entry := range e.resource.Params {
			if text, ok := entry.Value.(string); ok {
				fmt.Fprintf(&manifest, ", %s => '%s'", entry.Key, text)
			} else if entry.Value != nil {
				fmt.Fprintf(&manifest, ", %s => %v", entry.Key, entry.Value)
			}
		}
		manifest.WriteString(" }\n")
	}
	modes := []string{"600", "0444", "2770", "go-r", "u=rw,g=r,o=", "a+X", "g+s", "+t", symbolicMode(0o640)}
	for i, mode := range modes {
		machine.Must(fmt.Sprintf("mkdir -p -m 754 /srv/mode /srv/mode/true%d; install -m 644 /dev/null /srv/mode/false%[1]d", i))
		fmt.Fprintf(&manifest, "file { ['/srv/mode/true%d', '/srv/mode/false%[1]d']: mode => '%s' }\n", i, mode)
	}
	machine.Write("/srv/site.pp", []byte(manifest.String()), 0o644)
	machine.Must("puppet apply /srv/site.pp")

	for i, e := range edits {
		predicted, known := applyEditor(e.resource, e.text)
		if got, err := os.ReadFile(machine.Path(fmt.Sprintf("/srv/edit/%d", i))); err != nil || known && string(got) != predicted {
			t.Errorf("%s %s on %q gives %q, predicted %q", e.resource.Type, value.Text(e.resource.Params), e.text, got, predicted)
		}
	}
	for i, mode := range modes {
		for isDirectory, start := range map[bool]uint32{true: 0o754, false: 0o644} {
			got := strings.TrimSpace(machine.Must(fmt.Sprintf("stat -c %%a /srv/mode/%t%d", isDirectory, i)))
			if predicted := fmt.Sprintf("%o", applyMode(mode, start, isDirectory)); got != predicted {
				t.Errorf("%s on %v gives %s, predicted %s", mode, os.FileMode(start), got, predicted)
			}
		}
	}
}
