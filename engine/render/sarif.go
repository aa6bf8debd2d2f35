package render

import (
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/printable"
	"repair/internal/source"
)

// The parts of SARIF 2.1.0 that a review uses.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Description sarifText `json:"shortDescription"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		Rule      string          `json:"ruleId"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
		Related   []sarifLocation `json:"relatedLocations,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// sarifMarkup would be read as links and placeholders.
var sarifMarkup = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

var sarifLevels = map[report.Verdict]string{report.Failed: "error", report.Unknown: "warning"}

// SARIF prints what a finished review holds against a patch, each on a line that the patch changes.
func SARIF(w io.Writer, r *report.Report, version string) error {
	c := &r.Candidates[0]
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "repair", version, []sarifRule{}
	add := func(rule, title, level string, places []source.Location, text ...string) {
		if !slices.ContainsFunc(driver.Rules, func(known sarifRule) bool { return known.ID == rule }) {
			driver.Rules = append(driver.Rules, sarifRule{rule, sarifText{title}})
		}
		message := sarifMarkup.Replace(printable.Text(strings.TrimSpace(strings.Join(text, "\n"))))
		result := sarifResult{Rule: rule, Level: level, Message: sarifText{message}}
		result.Locations, result.Related = sarifPlaces(r.Subdirectory, c, places)
		run.Results = append(run.Results, result)
	}
	for _, f := range c.Findings.Introduced {
		text := slices.Concat([]string{f.Summary}, f.Witness, []string{f.Remedy})
		add(f.Kind, "a fault that the patch introduces: "+f.Kind, sarifLevels[f.Verdict], f.Locations, text...)
	}
	for _, check := range c.Checks {
		isTold := slices.ContainsFunc(c.Findings.Introduced, func(f report.Finding) bool { return strings.HasSuffix(check.Summary, f.Summary) })
		if check.Blocks() && !isTold {
			text := append([]string{check.Name.Title() + ": " + check.Summary}, check.Details...)
			add(string(check.Name), check.Name.Title(), sarifLevels[check.Verdict], check.Locations, text...)
		}
	}
	for _, note := range c.Notes {
		add(note.Kind, strings.ReplaceAll(note.Kind, "_", " "), "warning", []source.Location{note.Location}, note.Summary)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// sarifPlaces puts a result in the patch, since a pull request shows no other lines. Its other places become related ones.
func sarifPlaces(subdirectory string, c *report.Candidate, places []source.Location) (main, related []sarifLocation) {
	located := func(place source.Location) sarifLocation {
		var l sarifLocation
		l.Physical.Artifact.URI = (&url.URL{Path: subdirectory + place.File}).String()
		l.Physical.Region.StartLine = max(place.Line, 1)
		return l
	}
	places = slices.DeleteFunc(slices.Clone(places), func(place source.Location) bool { return place.File == "" || place.File[0] == '/' })
	if nearest, ok := c.ChangedLineNear(places); ok {
		main = []sarifLocation{located(nearest)}
	}
	for _, place := range places {
		if l := located(place); !slices.Contains(main, l) && !slices.Contains(related, l) {
			related = append(related, l)
		}
	}
	return main, related
}
