package report

import "io"

// Health is how one part of an installation stands.
type Health string

// A part that is Limited works less well, or is needed by some commands only.
const (
	Fine    Health = "ok"
	Limited Health = "warning"
	Broken  Health = "failed"
)

// Part is one check of `repair doctor`.
type Part struct {
	Name    string `json:"name"`
	Status  Health `json:"status"`
	Summary string `json:"summary"`
	Remedy  string `json:"remedy,omitempty"`
}

// Diagnosis is what `repair doctor` found.
type Diagnosis struct {
	Version string `json:"version"`
	Parts   []Part `json:"checks"`
}

// WriteJSON prints the result with the version of its format.
func (d Diagnosis) WriteJSON(w io.Writer) error {
	return writeJSON(w, struct {
		Format int `json:"format"`
		Diagnosis
	}{Format, d})
}
