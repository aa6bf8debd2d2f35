//go:build system

package system

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"repair/engine/report"
	"repair/internal/testutil/termtest"
)

// step is a line that the operator types, and the changes that the recording must list for it, as describe puts them.
type step struct {
	typed   string
	changes []string
}

// login starts a recorded shell as an operator would: through ssh and sudo.
func (m *machine) login(t *testing.T, flags string) *termtest.Terminal {
	t.Helper()
	terminal, err := termtest.Start(m.ssh("-t", "sudo repair --record --no-picker "+flags), 200, 200, nil)
	must(t, err)
	t.Cleanup(terminal.Close)
	await(t, terminal, "(rec)")
	return terminal
}

// await allows for an emulated processor.
func await(t *testing.T, terminal *termtest.Terminal, text string) {
	t.Helper()
	for start := time.Now(); !strings.Contains(terminal.Text(), text); time.Sleep(200 * time.Millisecond) {
		if time.Since(start) > 10*time.Minute {
			t.Fatalf("no %q in:\n%s", text, terminal.Text())
		}
	}
}

// record types the steps, and checks that the recording lists their changes and no others.
func (m *machine) record(t *testing.T, file string, steps []step) {
	t.Helper()
	terminal := m.login(t, "-o "+file)
	for _, s := range steps {
		must(t, terminal.Type(s.typed+"\r"))
	}
	must(t, terminal.Type("exit\r"))
	await(t, terminal, "repair: saved")
	terminal.Wait()
	m.lists(t, file, steps)
}

func (m *machine) lists(t *testing.T, file string, steps []step) {
	t.Helper()
	var recording report.Recording
	must(t, json.Unmarshal([]byte(m.run(t, 0, "repair show --json "+file)), &recording))
	for _, warning := range recording.Warnings {
		t.Log(warning)
	}
	var got, want []string
	for _, c := range recording.Changes {
		if c.Noise == "" {
			got = append(got, c.Command+": "+describe(c))
		}
	}
	for _, s := range steps {
		for _, change := range s.changes {
			want = append(want, s.typed+": "+change)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	for _, c := range recording.Commands {
		if c.Status > 0 {
			t.Errorf("status %d from %s", c.Status, c.Text)
		}
	}
}

// describe names a change, and the attributes that it gave new values.
func describe(c report.RecordedChange) string {
	text := c.Kind + " " + c.Name
	if c.After.Absent {
		return text + " removed"
	}
	for _, key := range slices.Sorted(maps.Keys(c.After.Attrs)) {
		if c.Before == nil || c.Before.Attrs[key] != c.After.Attrs[key] {
			text += fmt.Sprintf(" %s=%s", key, c.After.Attrs[key])
		}
	}
	return strings.TrimSpace(text + " " + c.Refreshed)
}
