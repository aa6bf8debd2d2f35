package report

import "io"

// Setup is what `repair init` found.
type Setup struct {
	File string `json:"file"`
	// Added are the settings that the file did not have.
	Added []string `json:"added"`
	// Own are those that a repo may not hold, and that belong into the user's configuration.
	Own       []string `json:"own"`
	Node      string   `json:"node"`
	Resources int      `json:"resources"`
	// Notes say what was stood in for, and what still needs a person.
	Notes []string `json:"notes"`
}

// WriteJSON prints the result with the version of its format.
func (s *Setup) WriteJSON(w io.Writer) error {
	return writeJSON(w, struct {
		Format int `json:"format"`
		*Setup
	}{Format, s})
}
