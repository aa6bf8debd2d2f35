package engine

import (
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/source"
)

// decide records one of the operator's decisions and searches again. While a patch is applied, it does nothing.
func (s *Session) decide(record func()) {
	s.update(s.ctx, func() {
		if !s.paused {
			record()
			s.restart()
		}
	})
}

// Toggle leaves a change out as temporary, or includes one that was left out.
func (s *Session) Toggle(change string) {
	s.decide(func() {
		if peer, own := s.peerOf(change); peer != nil {
			peer.update(s.ctx, func() { peer.toggle(own) })
		} else {
			s.toggle(change)
		}
	})
}

func (s *Session) toggle(change string) {
	if lines, isLines := strings.CutPrefix(change, linesPrefix); isLines {
		s.lines = append(s.lines, lineDecision{lines: s.unmaskedPath(lines)})
		return
	}
	change = s.unmasked(change)
	s.toggled[change] = !s.toggled[change]
	delete(s.chosen, change)
}

// toggleNamed includes or leaves out the changes that the command line names: in full, or by their path or name alone.
func (s *Session) toggleNamed(names []string, takeIn bool) error {
	for _, name := range names {
		peer, own := s.peerOf(name)
		sessions := append([]*Session{s}, s.peers...)
		if peer != nil {
			sessions = []*Session{peer}
		}
		found := false
		for _, session := range sessions {
			// The numbers of lines are those of one node's file.
			found = session.toggleOwn(own, takeIn, !found) || found
		}
		if !found {
			return &source.Diagnostic{Summary: fmt.Sprintf("the recording holds no change named %q", name), Remedy: "`repair show` lists them."}
		}
	}
	return nil
}

func (s *Session) toggleOwn(name string, takeIn, mayBeLines bool) (found bool) {
	for _, change := range s.recording.Changes {
		if name == change.String() || name == change.Name {
			found = true
			s.toggled[change.String()] = change.Background == takeIn
		}
		if lines := strings.TrimPrefix(name, linesPrefix); strings.HasPrefix(lines, change.Name+":") && !found && mayBeLines {
			found = true
			s.lines = append(s.lines, lineDecision{lines, !takeIn})
		}
		if name == earlierFixID(change) {
			found = true
			s.toggled[name] = !takeIn
		}
	}
	return found
}

// Choose has every candidate capture a change with that edit. With "", the search chooses again.
func (s *Session) Choose(change, edit string) {
	s.decide(func() { s.chosen[s.unmasked(change)] = edit })
}

// Answer gives the value of a field that new entries need.
func (s *Session) Answer(field, value string) {
	s.decide(func() { s.fields[field] = value })
}

// Reload forgets all that was compiled, for code that has changed since.
func (s *Session) Reload() {
	s.decide(func() {
		s.site = nil
		for _, peer := range s.peers {
			peer.update(s.ctx, func() { peer.site = nil })
		}
		clear(s.chosen)
	})
}

// Revise adds a candidate with other text in its files, and returns its ID. It is verified afresh.
func (s *Session) Revise(candidate string, files source.Overlay) (id string, err error) {
	err = errGone
	s.update(s.ctx, func() {
		original := s.report.Candidate(candidate)
		if original == nil || s.paused {
			return
		}
		patch := source.NewPatch(files, func(path string) []byte {
			if i := slices.Index(original.Files.Paths(), path); i >= 0 {
				return original.Files[i].Old
			}
			return nil
		})
		if len(patch) == 0 {
			err = &source.Diagnostic{Summary: "the edit takes the whole patch back, so there is nothing to verify"}
			return
		}
		const mark = " (edited)"
		summary := report.Candidate{Title: strings.TrimSuffix(original.Title, mark) + mark, Why: "You wrote this one.", Scope: "edited"}
		summary.Captures = s.round.proposals[s.indexOf(candidate)].summary.Captures
		p := s.round.newProposal(summary, patch)
		s.edited = append(s.edited, p)
		s.offer(p.within(s.round))
		s.resume()
		id = p.summary.ID
		err = nil
	})
	return id, err
}

// within returns an edited proposal for one round, in which some of its changes may be left out.
func (p *proposal) within(current *round) *proposal {
	summary := p.summary
	summary.Captures = slices.DeleteFunc(slices.Clone(summary.Captures), func(change string) bool {
		return slices.ContainsFunc(current.assessments, func(a diffmodel.Assessment) bool {
			return a.Change.String() == change && !labelOf(a).NeedsCode()
		})
	})
	return &proposal{summary: summary, hide: p.hide}
}

// withChoices lists with each change the edits that could capture it.
func withChoices(changes []report.Change, choices map[string][]report.Choice, chosen map[string]string) []report.Change {
	changes = slices.Clone(changes)
	for i := range changes {
		change := &changes[i]
		change.Choices = slices.Clone(choices[change.ID])
		for j := range change.Choices {
			change.Choices[j].Chosen = change.Choices[j].ID == chosen[change.ID]
		}
	}
	return changes
}
