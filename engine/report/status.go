package report

import (
	"io"
	"slices"
	"time"
)

// Status is what `repair status` prints.
type Status struct {
	Fixes []Fix  `json:"fixes"`
	Held  []Held `json:"held"`
}

// Fix is one recording, held against the code.
type Fix struct {
	Recording string    `json:"recording"`
	Node      string    `json:"node"`
	Person    string    `json:"person"`
	Recorded  time.Time `json:"recorded,omitzero"`
	Ticket    string    `json:"ticket"`
	Expires   time.Time `json:"expires,omitzero"`
	// Open is set where the code lacks some Changes, or a Fault keeps that from being known.
	Open    bool   `json:"open"`
	Changes []Lack `json:"changes"`
	Fault   string `json:"error,omitempty"`
}

// Lack is a change that the code does not make.
type Lack struct {
	Change string `json:"change"`
	Label  Label  `json:"label"`
	Reason string `json:"reason"`
}

// Held is an agent that a recording disabled, and that has not been released since.
type Held struct {
	Node   string    `json:"node"`
	Person string    `json:"person"`
	Since  time.Time `json:"since"`
	// Release is the command that enables it again.
	Release string `json:"-"`
}

// HasOpenFix decides the exit status.
func (s *Status) HasOpenFix() bool {
	return slices.ContainsFunc(s.Fixes, func(fix Fix) bool { return fix.Open })
}

// WriteJSON prints the status.
func (s *Status) WriteJSON(w io.Writer) error {
	fixes := list(slices.Clone(s.Fixes))
	for i := range fixes {
		fixes[i].Changes = list(fixes[i].Changes)
	}
	return writeJSON(w, struct {
		Format int `json:"format"`
		Status
	}{Format, Status{fixes, list(s.Held)}})
}

// Release is what `repair release` prints.
type Release struct {
	Node    string `json:"node"`
	Enabled bool   `json:"enabled"`
	WasHeld bool   `json:"was_held"`
	// Refusal says why the agent stays disabled.
	Refusal  string   `json:"refusal,omitempty"`
	Reverted []Revert `json:"reverted"`
	// Checked are the paths of the recordings.
	Checked []string `json:"checked"`
}

// Revert is a change that the next run would undo, or might.
type Revert struct {
	Change   string   `json:"change"`
	Resource string   `json:"resource"`
	What     string   `json:"what"`
	Lines    []string `json:"lines,omitempty"`
}

// WriteJSON prints the outcome.
func (r *Release) WriteJSON(w io.Writer) error {
	whole := *r
	whole.Reverted = list(r.Reverted)
	whole.Checked = list(r.Checked)
	return writeJSON(w, struct {
		Format int `json:"format"`
		Release
	}{Format, whole})
}
