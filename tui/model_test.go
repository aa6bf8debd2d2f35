package tui

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"repair/engine/report"
	"repair/engine/report/reporttest"
	"repair/internal/source"
)

func TestWritesNeedTheirConfirmation(t *testing.T) {
	found := reporttest.Suggestion()
	for _, c := range []struct {
		report     *report.Report
		keys, want string
	}{
		{found, "a y", "apply own false"},
		{found, "a enter a esc y", ""},
		{found, "j a y", ""},
		{found, "j a !", "apply racy true"},
		{reporttest.Pending(found), "a y", ""},
		{found, "c enter", "commit own hotfix_own false"},
		{found, "c ctrl+u enter x enter", "commit own x false"},
		{found, "j c y enter", ""},
		{found, "j c ! enter", "commit racy hotfix_racy true"},
		{found, "3 w enter", "save role hotfix_role.patch"},
		{found, "u y a ctrl+c", ""},
		{committed(), "a y c enter", ""},
		{committed(), "u y", "undo"},
		{reporttest.Review(), "a ! c ! w enter", ""},
	} {
		if got := strings.Join(newRig(c.report, 80, 24).keys(c.keys).spy.writes, "; "); got != c.want {
			t.Errorf("%q writes %q, want %q", c.keys, got, c.want)
		}
	}
}

func TestTheQuestionNamesWhatIsAtRisk(t *testing.T) {
	const risk = "on web2, it deletes /srv/uploads"
	r := reporttest.Suggestion()
	c := &r.Candidates[0]
	c.Checks = append(slices.Clone(c.Checks), report.Check{Name: report.NothingAtRisk, Verdict: report.Failed, Summary: risk})
	c.Conclude()
	g := newRig(r, 80, 24).keys("a y")
	if screen := g.text(); g.spy.writes != nil || !strings.Contains(screen, "- "+risk) || !strings.Contains(screen, "apply it at that risk") {
		t.Errorf("wrote %q, and asks:\n%s", g.spy.writes, screen)
	}
	if writes := g.keys("!").spy.writes; !slices.Equal(writes, []string{"apply own true"}) {
		t.Errorf("wrote %q", writes)
	}
}

func TestPastedTextAnswersNoQuestion(t *testing.T) {
	g := newRig(reporttest.Suggestion(), 80, 24).keys("a")
	g.send(tea.PasteMsg{Content: "y"})
	g.keys("esc w ctrl+u").send(tea.PasteMsg{Content: "my.patch\n"})
	if g.spy.writes != nil || !slices.Equal(g.keys("enter").spy.writes, []string{"save own my.patch"}) {
		t.Errorf("wrote %q", g.spy.writes)
	}
}

func TestDecisionsReachTheEngine(t *testing.T) {
	g := newRig(reporttest.Suggestion(), 80, 24).keys("space shift+tab j space G space g o j j enter r j R")
	want := []string{"toggle " + reporttest.Package, "choose " + reporttest.Config + " b", "reload", "rehearse racy"}
	if !slices.Equal(g.spy.decisions, want) || g.spy.preferred != "racy" {
		t.Errorf("got %q, preferring %q", g.spy.decisions, g.spy.preferred)
	}
}

func TestLinesAndFieldsReachTheEngine(t *testing.T) {
	r := reporttest.Suggestion()
	r.Changes[0].Lines = []report.ChangedLine{{ID: "/f:1", New: "a\n"}, {ID: "/f:old2", Old: "b\n"}}
	r.Questions = []report.Question{{Change: r.Changes[0].ID, Collection: "gate::allowed", Field: "why"}}
	g := newRig(r, 80, 24).keys("shift+tab g x j space esc x j space enter f enter V P N enter")
	if want := []string{"leave out map[/f:old2:true]", "answer why VPN"}; !slices.Equal(g.spy.decisions, want) {
		t.Errorf("got %q", g.spy.decisions)
	}
}

func TestARefusalSaysWhy(t *testing.T) {
	g := newRig(committed(), 80, 24).keys("a")
	if !strings.Contains(g.text(), "a patch is applied; u undoes it") {
		t.Error(g.text())
	}
	g = newRig(reporttest.Suggestion(), 80, 24)
	g.spy.refusal = errors.New("web1.yaml has changed")
	if !strings.Contains(g.keys("a y").text(), "web1.yaml has changed") {
		t.Error(g.text())
	}
}

func TestRowsMoveOnlyOnRequest(t *testing.T) {
	found := reporttest.Suggestion()
	g := newRig(reporttest.Pending(found), 120, 40).keys("j").deliver(found)
	if got := g.rowIDs(patchesPane); !slices.Equal(got, []string{"own", "racy", "role"}) || g.candidate().Verdict != report.Failed {
		t.Errorf("after the verdicts: %q, on %s", got, g.candidate().ID)
	}
	if got := g.keys("s").rowIDs(patchesPane); !slices.Equal(got, []string{"own", "role", "racy"}) || g.candidate().ID != "racy" {
		t.Errorf("after sorting: %q, on %s", got, g.candidate().ID)
	}
	g.send(reportMsg{reporttest.Pending(found)})
	if g.candidate().Verdict != report.Failed {
		t.Error("an older report replaced a newer one")
	}
}

func TestAQuestionEndsWithItsPatch(t *testing.T) {
	found := reporttest.Suggestion()
	g := newRig(found, 80, 24).keys("a")
	next := *found
	next.Round = 2
	next.Candidates = found.Candidates[2:]
	g.deliver(&next).keys("y")
	if g.spy.writes != nil {
		t.Errorf("wrote %q", g.spy.writes)
	}
}

func TestLeavingWaitsForAWrite(t *testing.T) {
	g := newRig(reporttest.Suggestion(), 80, 24).keys("a")
	_, write := g.Update(key("y"))
	g.keys("ctrl+c")
	if g.quit {
		t.Fatal("left during the write")
	}
	g.send(write())
	if !g.quit {
		t.Fatal("stayed after the write")
	}
}

func TestTheEditorWorksOnScratchCopies(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	patch := source.Patch{{Path: "data/my node.yaml", New: []byte("a: 1\n")}, {Path: "gone.pp", Old: []byte("x")}}
	edit := func(editor string) (source.Overlay, error) {
		t.Setenv("VISUAL", editor)
		job := &editing{patch: patch}
		err := job.Run()
		return job.edited, err
	}
	if files, err := edit("true"); files != nil || err != nil {
		t.Errorf("an editor that changes nothing gives %q, %v", files, err)
	}
	if files, err := edit("false"); files != nil || err == nil {
		t.Errorf("an editor that fails gives %q, %v", files, err)
	}
	files, err := edit("sed -i s/1/2/")
	if left, _ := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Fatal(err, left)
	}
	found := reporttest.Suggestion()
	g := newRig(found, 80, 24)
	g.send(editedMsg{candidate: "own", files: files})
	next := *found
	next.Candidates = append(slices.Clone(found.Candidates), report.Candidate{ID: "edited"})
	g.deliver(&next)
	if g.candidate().ID != "edited" || !slices.Equal(g.spy.decisions, []string{"revise own map[data/my node.yaml:a: 2\n gone.pp:]"}) {
		t.Errorf("on %s after %q", g.candidate().ID, g.spy.decisions)
	}
}

func TestRandomUse(t *testing.T) {
	keys := strings.Fields("y y ! n a a c w u enter enter backspace é 日 ctrl+u ctrl+w")
	for _, b := range bindings() {
		keys = append(keys, b.keys...)
	}
	found, hostile := reporttest.Suggestion(), reporttest.Hostile()
	reports := []*report.Report{
		starting(), reporttest.Pending(found), found, found, committed(), unexplained(), hostile, hostile, reporttest.Review(), {},
	}
	rapid.Check(t, func(t *rapid.T) {
		g := newRig(rapid.SampledFrom(reports).Draw(t, "first"), 80, 24)
		g.theme.ASCII = rapid.Bool().Draw(t, "ascii")
		press := func(t *rapid.T) {
			name := rapid.SampledFrom(keys).Draw(t, "key")
			asked := g.dialog
			written := len(g.spy.writes)
			chosen := g.candidate()
			g.send(key(name))
			if len(g.spy.writes) > written {
				checkWrite(t, g.spy.writes[written], asked, name, chosen)
			}
			g.leaving = false
		}
		t.Repeat(map[string]func(*rapid.T){
			"key": press, "another key": press, "a third key": press,
			"resize": func(t *rapid.T) {
				g.send(tea.WindowSizeMsg{Width: rapid.IntRange(0, 130).Draw(t, "width"), Height: rapid.IntRange(0, 40).Draw(t, "height")})
			},
			"report": func(t *rapid.T) {
				next := *rapid.SampledFrom(reports).Draw(t, "report")
				next.Serial = g.report.Serial + rapid.IntRange(-1, 2).Draw(t, "age")
				next.Round = rapid.IntRange(1, 2).Draw(t, "round")
				written := len(g.spy.writes)
				g.send(reportMsg{&next})
				if len(g.spy.writes) > written {
					t.Fatal("a report led to a write")
				}
			},
			"": func(t *rapid.T) { checkFrame(t, g) },
		})
	})
}

func checkWrite(t *rapid.T, write string, asked dialog, answer string, chosen *report.Candidate) {
	_, prompted := asked.(*prompt)
	if asked == nil || prompted != (answer == "enter") || !prompted && answer != "y" && answer != "!" {
		t.Fatalf("%q wrote without a confirmation: %s", answer, write)
	}
	if strings.HasPrefix(write, "apply") && (!strings.Contains(write, chosen.ID) || !chosen.Verified && answer != "!") {
		t.Fatalf("%q on %s (%s) wrote: %s", answer, chosen.ID, chosen.Verdict, write)
	}
}

func checkFrame(t *rapid.T, g *rig) {
	frame := colours.ReplaceAllString(g.View().Content, "")
	rows := strings.Split(frame, "\n")
	if len(rows) > max(g.height, 1) || !utf8.ValidString(frame) {
		t.Fatalf("%d rows on a screen of %d:\n%q", len(rows), g.height, frame)
	}
	for _, row := range rows {
		unsafe := func(r rune) bool {
			return unicode.In(r, unicode.Cc, unicode.Cf) || g.theme.ASCII && r > unicode.MaxASCII
		}
		if max(ansi.StringWidth(row), ansi.StringWidthWc(row)) > g.width || strings.ContainsFunc(row, unsafe) {
			t.Fatalf("on %d columns: %q", g.width, row)
		}
	}
}

// colours matches the only escape sequences that a frame may hold.
var colours = regexp.MustCompile("\x1b\\[[0-9;]*m")
