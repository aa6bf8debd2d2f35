package engine

import (
	"slices"

	"repair/engine/report"
	"repair/internal/secret"
)

// snapshot is the report before its secrets are masked, with the maskers that know them.
type snapshot struct {
	report report.Report
	hide   *report.Masker
	// ofCandidates also know the files of each one's patch.
	ofCandidates []*report.Masker
}

// snapshot is called with the mutex held.
func (s *Session) snapshot() snapshot {
	taken := snapshot{report: s.report, hide: s.hide}
	taken.report.Candidates = slices.Clone(s.report.Candidates)
	for i := range s.report.Candidates {
		taken.ofCandidates = append(taken.ofCandidates, s.round.proposals[i].hide)
	}
	return taken
}

// shown is the only way by which a report leaves a session. It masks every field.
func (t snapshot) shown() *report.Report {
	r := t.report
	r.Candidates = nil
	r = secret.Everywhere(r, t.hide.Text)
	for i, c := range t.report.Candidates {
		r.Candidates = append(r.Candidates, secret.Everywhere(c, t.ofCandidates[i].Text))
	}
	if r.Err != nil {
		r.Err = masked{r.Err, t.hide}
	}
	return &r
}

// masked is an error whose text may quote the user's code or data.
type masked struct {
	error
	hide *report.Masker
}

func (m masked) Error() string { return m.hide.Text(m.error.Error()) }
func (m masked) Unwrap() error { return m.error }

// unmasked returns the ID of the change that was shown so. The mutex is held.
func (s *Session) unmasked(shown string) string {
	for _, change := range s.report.Changes {
		if s.hide.Text(change.ID) == shown {
			return change.ID
		}
	}
	return shown
}
