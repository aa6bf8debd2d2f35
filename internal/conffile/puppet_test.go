package conffile

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"repair/internal/testutil/generate"
	"repair/internal/testutil/overlaytest"
	"repair/internal/value"
)

// A verdict rests on these predictions, so real Puppet makes each edit too.
func TestEditsAgreeWithPuppet(t *testing.T) {
	t.Parallel()
	machine := overlaytest.Start(t)
	machine.Must("mkdir -p /srv/edit")
	var manifest strings.Builder
	edits := generate.Examples(400, drawEditing)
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
	machine.Write("/srv/site.pp", []byte(manifest.String()), 0o644)
	machine.Must("puppet apply /srv/site.pp")

	unknown := 0
	for i, e := range edits {
		got, err := os.ReadFile(machine.Path(fmt.Sprintf("/srv/edit/%d", i)))
		if err != nil {
			t.Fatal(err)
		}
		if predicted, known := Edit(e.resource, e.text); !known {
			unknown++
		} else if string(got) != predicted {
			t.Errorf("%s %s on %q gives %q, predicted %q", e.resource.Type, value.Text(e.resource.Params), e.text, got, predicted)
		}
	}
	if unknown > len(edits)/5 {
		t.Errorf("%d of %d edits have no prediction", unknown, len(edits))
	}
}

func TestModesAgreeWithPuppetAndChmod(t *testing.T) {
	t.Parallel()
	machine := overlaytest.Start(t)
	var script, manifest strings.Builder
	script.WriteString("umask 0; mkdir /srv/mode; cd /srv/mode\n")
	changes := generate.Examples(200, drawModeChange)
	for i, c := range changes {
		create := "touch"
		if c.isDirectory {
			create = "mkdir"
		}
		fmt.Fprintf(&script, "%s puppet%d; touch chmod%[2]d; chmod %05o puppet%[2]d chmod%[2]d\n", create, i, c.start)
		// chmod refuses a copy that is mixed with other rights, which Puppet takes.
		fmt.Fprintf(&script, "chmod -- '%s' chmod%d 2>/dev/null || rm chmod%[2]d\n", c.mode, i)
		fmt.Fprintf(&manifest, "file { '/srv/mode/puppet%d': mode => '%s' }\n", i, c.mode)
	}
	machine.Write("/srv/modes.sh", []byte(script.String()), 0o644)
	machine.Write("/srv/site.pp", []byte(manifest.String()), 0o644)
	machine.Must("sh -e /srv/modes.sh && puppet apply /srv/site.pp")
	got := map[string]string{}
	for line := range strings.Lines(machine.Must("cd /srv/mode && stat -c '%n %a' *")) {
		name, mode, _ := strings.Cut(strings.TrimSpace(line), " ")
		got[name] = mode
	}
	if len(got) < len(changes)*3/2 {
		t.Errorf("chmod took only %d of %d modes", len(got)-len(changes), len(changes))
	}

	for i, c := range changes {
		mode, ok := ParseMode(c.mode)
		if !ok {
			t.Fatalf("%s is not understood", c.mode)
		}
		predicted, ok := mode.ByPuppet(c.start, c.isDirectory)
		if !ok {
			predicted = c.start
		}
		if actual := got[fmt.Sprint("puppet", i)]; actual != fmt.Sprintf("%o", predicted) {
			t.Errorf("Puppet's %s on %o (directory: %t) gives %s, predicted %o", c.mode, c.start, c.isDirectory, actual, predicted)
		}
		predicted = mode.ByChmod(c.start, false)
		if actual, taken := got[fmt.Sprint("chmod", i)]; taken && actual != fmt.Sprintf("%o", predicted) {
			t.Errorf("chmod %s on %o gives %s, predicted %o", c.mode, c.start, actual, predicted)
		}
	}
}
