package tui

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"repair/engine/report"
	"repair/engine/report/reporttest"
	"repair/internal/testutil/golden"
)

func starting() *report.Report {
	r := reporttest.Suggestion()
	r.Activity = "compiling the code as it is"
	r.Candidates = nil
	r.Unexplained = nil
	for i := range r.Changes[:3] {
		r.Changes[i].Label = ""
	}
	return r
}

func committed() *report.Report {
	r := reporttest.Suggestion()
	r.Applied = &report.Applied{
		Candidate: "own", Title: r.Candidates[0].Title, Paths: []string{"data/nodes/web1.yaml"}, Branch: "hotfix_own", Commit: "0123456789abcdef",
	}
	return r
}

func unexplained() *report.Report {
	r := reporttest.Suggestion()
	r.Changes = r.Changes[2:3]
	r.Candidates = nil
	r.Warnings = []string{"This checkout is not the code that the server last ran."}
	return r
}

func TestScreens(t *testing.T) {
	found := reporttest.Suggestion()
	scenes := []struct {
		name   string
		report *report.Report
		keys   string
	}{
		{"starting", starting(), ""},
		{"checking", reporttest.Pending(found), ""},
		{"verified", found, ""},
		{"failed", found, "j"},
		{"other nodes", found, "3 l"},
		{"a change", found, "shift+tab"},
		{"a change that is not captured", found, "shift+tab j j enter"},
		{"choosing an edit", found, "shift+tab o j"},
		{"a witness", found, "j l enter"},
		{"effects", found, "3 l enter tab"},
		{"origin", found, "l enter shift+tab"},
		{"applying", found, "3 a"},
		{"overriding", found, "j a"},
		{"committing", found, "c"},
		{"undoing", committed(), "u"},
		{"no patch", unexplained(), ""},
		{"help", found, "?"},
		{"review", reporttest.Review(), ""},
		{"without UTF-8", reporttest.Hostile(), ""},
	}
	for _, size := range [][2]int{{120, 40}, {80, 24}, {50, 12}} {
		var screens strings.Builder
		for _, scene := range scenes {
			g := newRig(scene.report, 0, 0)
			g.theme.ASCII = scene.name == "without UTF-8"
			g.ticks = quietTicks
			g.width = size[0]
			g.height = size[1]
			g.settle()
			fmt.Fprintf(&screens, "-- %s --\n%s\n", scene.name, g.keys(scene.keys).text())
		}
		golden.Equal(t, fmt.Sprintf("testdata/%dx%d.txt", size[0], size[1]), screens.String())
	}
}

func TestScreensOfALongNight(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {160, 50}} {
		var screens strings.Builder
		for _, keys := range []string{"", "4", "shift+tab G", "c"} {
			g := newRig(reporttest.Night(), size[0], size[1])
			fmt.Fprintf(&screens, "-- keys: %s --\n%s\n", keys, g.keys(keys).text())
		}
		golden.Equal(t, fmt.Sprintf("testdata/night-%dx%d.txt", size[0], size[1]), screens.String())
	}
}

func TestLayout(t *testing.T) {
	c := contents{rows: [listCount]int{2, 5, 3}, recording: true, checks: true}
	for _, test := range []struct {
		width, height int
		want          screen
	}{
		{200, 50, screen{sideBySide, [paneCount]rect{{0, 1, 66, 6}, {0, 7, 66, 33}, {0, 40, 66, 9}, {66, 1, 134, 39}, {66, 40, 134, 9}}}},
		{100, 16, screen{sideBySide, [paneCount]rect{{0, 1, 40, 4}, {0, 5, 40, 6}, {0, 11, 40, 4}, {40, 1, 60, 8}, {40, 9, 60, 6}}}},
		{99, 24, screen{stacked, [paneCount]rect{{0, 1, 99, 3}, {0, 4, 99, 4}, {}, {0, 8, 99, 9}, {0, 17, 99, 6}}}},
		{59, 24, screen{onePane, [paneCount]rect{patchesPane: {0, 1, 59, 22}}}},
		{200, 15, screen{onePane, [paneCount]rect{patchesPane: {0, 1, 200, 13}}}},
		{0, 0, screen{onePane, [paneCount]rect{patchesPane: {0, 1, 0, 0}}}},
	} {
		if got := layout(test.width, test.height, patchesPane, c); got != test.want {
			t.Errorf("%dx%d: got %v", test.width, test.height, got)
		}
	}
}

func TestTheManualListsEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../docs/workflow.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range bindings() {
		row := fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(b.label, " ", "` `"), b.help)
		if b.help != "" && !strings.Contains(string(manual), row) {
			t.Errorf("docs/workflow.md lacks the row %s", row)
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	g := newRig(reporttest.Suggestion(), 200, 50)
	for b.Loop() {
		g.keys("j k").View()
	}
}
