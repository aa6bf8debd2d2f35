package manifest_test

import (
	"strings"
	"testing"

	"repair/internal/testutil/puppettest"
	"repair/internal/value"
	"repair/synth/internal/edit/manifest"
)

// subject is a manifest under edit, whose parts are named by their text.
type subject struct {
	*manifest.Editor
	t    *testing.T
	file *manifest.File
	text string
}

func open(t *testing.T, text string) *subject {
	t.Helper()
	file, err := manifest.Parse(t.Context(), puppettest.Pool(t), []byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return &subject{file.Edit(), t, file, text}
}

func (s *subject) at(part string) int {
	s.t.Helper()
	offset := strings.Index(s.text, part)
	if offset < 0 {
		s.t.Fatalf("no %q in\n%s", part, s.text)
	}
	return offset
}

func (s *subject) body(part string) *manifest.Body { return s.file.BodyAt(s.at(part)) }

func (s *subject) definition(part string) *manifest.Definition {
	return s.file.DefinitionAt(s.at(part))
}

func (s *subject) set(expression string, old, updated any) {
	s.SetValue(s.at(expression), len(expression), old, updated)
}

// setAssigned sets the expression that follows "= " and ends the manifest.
func (s *subject) setAssigned(old, updated any) {
	s.set(strings.TrimSpace(s.text[s.at("= ")+2:]), old, updated)
}

func (s *subject) runs(part string) []manifest.Run {
	s.t.Helper()
	runs, err := s.file.Runs(s.at(part))
	if err != nil {
		s.t.Fatal(err)
	}
	return runs
}

// find returns the first run of the string that holds old, and where.
func (s *subject) find(stringStart, old string) (run manifest.Run, from, to int) {
	s.t.Helper()
	for _, run := range s.runs(stringStart) {
		if i := strings.Index(run.Text, old); i >= 0 {
			return run, i, i + len(old)
		}
	}
	s.t.Fatalf("no run holds %q", old)
	return run, 0, 0
}

func (s *subject) replace(stringStart, old, text string) {
	run, from, to := s.find(stringStart, old)
	s.ReplaceText(run, from, to, text)
}

func (s *subject) interpolate(stringStart, old, variable string) {
	run, from, to := s.find(stringStart, old)
	s.Interpolate(run, from, to, variable)
}

func (s *subject) result() string {
	s.t.Helper()
	text, err := s.Bytes()
	if err != nil {
		s.t.Fatalf("%v in\n%s", err, s.text)
	}
	return string(text)
}

func list(items ...any) []any { return append([]any{}, items...) }

func hash(pairs ...any) value.Hash {
	h := value.Hash{}
	for i := 0; i < len(pairs); i += 2 {
		h = h.With(value.Text(pairs[i]), pairs[i+1])
	}
	return h
}

func pkg(title string) manifest.Ref { return manifest.Ref{Type: "package", Title: title} }

// styleCase is an edit with the exact text that it has to give.
type styleCase struct {
	name, before string
	edit         func(*subject)
	after        string
}
