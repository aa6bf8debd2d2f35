package tui

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/source"
)

// spy notes what the picker asks of the engine.
type spy struct {
	decisions, writes []string
	preferred         string
	refusal           error
}

func (s *spy) Prefer(id string)     { s.preferred = id }
func (s *spy) Toggle(change string) { s.decisions = append(s.decisions, "toggle "+change) }
func (s *spy) Choose(change, edit string) {
	s.decisions = append(s.decisions, "choose "+change+" "+edit)
}
func (s *spy) LeaveLinesOut(lines map[string]bool) {
	s.decisions = append(s.decisions, fmt.Sprint("leave out ", lines))
}
func (s *spy) Answer(field, value string) {
	s.decisions = append(s.decisions, "answer "+field+" "+value)
}
func (s *spy) Reload()               { s.decisions = append(s.decisions, "reload") }
func (s *spy) Rehearse(id string)    { s.decisions = append(s.decisions, "rehearse "+id) }
func (*spy) Branch(id string) string { return "hotfix_" + id }
func (*spy) Next(int) *report.Report { panic("the tests deliver reports themselves") }

func (s *spy) Revise(id string, files source.Overlay) (string, error) {
	s.decisions = append(s.decisions, fmt.Sprintf("revise %s %s", id, files))
	return "edited", s.refusal
}

func (s *spy) wrote(what ...any) error {
	s.writes = append(s.writes, strings.TrimSpace(fmt.Sprintln(what...)))
	return s.refusal
}

func (s *spy) Apply(id string, override bool) error { return s.wrote("apply", id, override) }
func (s *spy) Commit(id, branch string, override bool) error {
	return s.wrote("commit", id, branch, override)
}
func (s *spy) Save(id, path string) (string, error) { return path, s.wrote("save", id, path) }
func (s *spy) HandOn(description string) error      { return s.wrote("hand on", description) }
func (s *spy) Undo() error                          { return s.wrote("undo") }

// rig drives a model without a terminal or a clock.
type rig struct {
	*model
	spy  *spy
	quit bool
}

func newRig(r *report.Report, width, height int) *rig {
	s := &spy{}
	g := &rig{model: newModel(s, render.Theme{}, r), spy: s}
	// With a tick said to be under way, the model asks for none.
	g.ticking = true
	g.send(tea.WindowSizeMsg{Width: width, Height: height})
	return g
}

// send delivers a message. The command of a key is run at once, and what it returns is delivered too.
func (g *rig) send(msg tea.Msg) {
	_, cmd := g.Update(msg)
	if _, isKey := msg.(tea.KeyPressMsg); cmd == nil || !isKey && !g.leaving {
		return
	}
	switch next := cmd().(type) {
	case tea.QuitMsg:
		g.quit = true
	case wroteMsg:
		g.send(next)
	}
}

var namedKeys = map[string]tea.Key{
	"enter": {Code: tea.KeyEnter}, "esc": {Code: tea.KeyEscape}, "tab": {Code: tea.KeyTab}, "shift+tab": {Code: tea.KeyTab, Mod: tea.ModShift},
	"space": {Code: tea.KeySpace, Text: " "}, "backspace": {Code: tea.KeyBackspace}, "home": {Code: tea.KeyHome}, "end": {Code: tea.KeyEnd},
	"up": {Code: tea.KeyUp}, "down": {Code: tea.KeyDown}, "left": {Code: tea.KeyLeft}, "right": {Code: tea.KeyRight},
	"pgup": {Code: tea.KeyPgUp}, "pgdown": {Code: tea.KeyPgDown},
}

func key(name string) tea.KeyPressMsg {
	if k, named := namedKeys[name]; named {
		return tea.KeyPressMsg(k)
	}
	if letter, ok := strings.CutPrefix(name, "ctrl+"); ok {
		return tea.KeyPressMsg{Code: rune(letter[0]), Mod: tea.ModCtrl}
	}
	return tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
}

// keys presses each of the keys that blanks separate.
func (g *rig) keys(names string) *rig {
	for name := range strings.FieldsSeq(names) {
		g.send(key(name))
	}
	return g
}

// deliver sends a report as the newest.
func (g *rig) deliver(r *report.Report) *rig {
	next := *r
	next.Serial = g.report.Serial + 1
	g.send(reportMsg{&next})
	return g
}

func (g *rig) text() string { return ansi.Strip(g.View().Content) }
