package engine

import (
	"encoding/json"
	"strings"
	"testing"

	"repair/engine/report"
	"repair/trace"
)

const earlierMotd = "earlier fix in /etc/motd"

// afterRun is a recording of a change to the motd, on a node whose last run wrote applied. With "", it has no cached catalog.
func afterRun(t *testing.T, applied, before, after string) *trace.Recording {
	recording := recordingOf(edited("/etc/motd", before, after))
	if applied != "" {
		motd := map[string]any{"type": "File", "title": "/etc/motd", "parameters": map[string]any{"content": applied}}
		var err error
		recording.Catalog, err = json.Marshal(map[string]any{"resources": []any{motd}})
		must(t, err)
	}
	return recording
}

func TestAnEarlierFixIsTakenInUnlessLeftOut(t *testing.T) {
	e := newEngine(t, map[string]string{
		"manifests/site.pp":   "file { '/etc/motd': content => file('app/motd') }\n",
		"site/app/files/motd": "a 1\nb 1\nc 1\n",
	})
	e.options.Fleet = ""
	e.options.Limit = 1
	open := func(recording *trace.Recording) *Session {
		s, err := e.Suggest(t.Context(), saved(t, recording))
		must(t, err)
		t.Cleanup(s.Close)
		return s
	}
	expect := func(what string, s *Session, text string, blocks ...string) *report.Report {
		r := finished(t, s)
		best := &r.Candidates[0]
		equal(t, what, blocking(best), blocks...)
		if string(best.Files[0].New) != text || r.SettledBy(best) != (blocks == nil) {
			t.Errorf("%s:\n%s", what, asJSON(t, r))
		}
		return r
	}
	s := open(afterRun(t, "a 1\nb 1\nc 1\n", "a 1\nb 1\nc 1\nd 1\n", "a 2\nb 1\nc 1\nd 1\n"))
	r := expect("an earlier fix", s, "a 2\nb 1\nc 1\nd 1\n")
	equal(t, "captured", r.Candidates[0].Captures, "file /etc/motd", earlierMotd)
	s.Toggle(earlierMotd)
	if r = expect("left out", s, "a 2\nb 1\nc 1\n"); len(r.Changes) != 2 || r.Changes[1].Label != report.LeftOut {
		t.Error(asJSON(t, r))
	}

	s = open(afterRun(t, "a 0\nb 0\nc 1\n", "a 0\nb 0\nc 1\n", "a 2\nb 0\nc 1\n"))
	if r = expect("newer code, also on the fixed line", s, "a 2\nb 1\nc 1\n"); len(r.Changes) != 1 {
		t.Error(asJSON(t, r))
	}

	uncertain := afterRun(t, "", "a 1\nb 1\nc 0\n", "a 2\nb 1\nc 0\n")
	if r = expect("no cached catalog", open(uncertain), "a 2\nb 1\nc 0\n", "agrees unknown"); !strings.Contains(asJSON(t, r), "--take-in") {
		t.Error(asJSON(t, r))
	}
	e.options.TakeIn = []string{earlierMotd}
	expect("confirmed", open(uncertain), "a 2\nb 1\nc 0\n")
}
