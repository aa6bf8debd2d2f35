package report

import (
	"encoding/json"
	"io"
	"slices"
)

// Format is the version of the JSON. Fields may be added within a version.
const Format = 1

// WriteJSON prints a finished report.
func (r *Report) WriteJSON(w io.Writer) error {
	whole := *r
	whole.Changes = list(r.Changes)
	whole.Unexplained = list(r.Unexplained)
	whole.Candidates = list(r.Ranked())
	for i := range whole.Candidates {
		a := &whole.Candidates[i].Analysis
		a.Restarts = list(a.Restarts)
		a.Effects = list(a.Effects)
		a.Findings = Findings{list(a.Findings.Introduced), list(a.Findings.Fixed), list(a.Findings.Existing)}
	}
	if r.Review {
		return writeJSON(w, reviewJSON(&whole))
	}
	return writeJSON(w, struct {
		Format int `json:"format"`
		*Report
	}{Format, &whole})
}

func writeJSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// reviewJSON lifts the analysis of the only candidate to the top.
func reviewJSON(r *Report) any {
	patch := r.Candidates[0]
	out := struct {
		Format int      `json:"format"`
		Title  string   `json:"title"`
		Files  []string `json:"files"`
		Analysis
		Recording   string        `json:"recording,omitempty"`
		Captures    *bool         `json:"captures_recording,omitempty"`
		Changes     []Change      `json:"changes,omitempty"`
		Unexplained []Unexplained `json:"unexplained,omitempty"`
	}{
		Format: Format, Title: patch.Title, Files: []string{}, Analysis: patch.Analysis, Recording: r.Recording, Changes: r.Changes,
		Unexplained: r.Unexplained,
	}
	for _, file := range patch.Diff {
		out.Files = append(out.Files, file.Path)
	}
	out.Warnings = slices.Concat(r.Warnings, patch.Warnings)
	if r.Recording != "" {
		captured, needed := r.Captured(&patch)
		out.Captures = new(captured == needed)
	}
	return out
}

// list makes JSON print [] in place of null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
