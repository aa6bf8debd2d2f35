package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/config"
	"repair/internal/source"
	"repair/trace"
)

// formFields are what the house rules' forms may name.
func formFields(r *report.Report, title string) map[string]string {
	host, _, _ := strings.Cut(r.Node, ".")
	return map[string]string{"title": title, "node": host, "person": r.Person, "ticket": r.Ticket, "date": r.Recorded.Format(time.DateOnly)}
}

// Branch suggests a name for a candidate's branch or patch file.
func (s *Session) Branch(candidate string) string {
	r := s.Report()
	what := ""
	if c := r.Candidate(candidate); c != nil {
		what, _, _ = strings.Cut(c.Title, " in ")
	}
	if s.engine.rules.Branch == "" {
		return worktree.Slug(config.Form("hotfix {node} {title}").Filled(formFields(r, what)))
	}
	fields := formFields(r, what)
	for name, text := range fields {
		fields[name] = worktree.Slug(text)
	}
	fields["ticket"] = worktree.TicketSlug(r.Ticket)
	return s.engine.rules.Branch.Filled(fields)
}

func (s *Session) subject(r *report.Report, c *report.Candidate) string {
	return cmp.Or(s.engine.rules.Subject.Filled(formFields(r, c.Title)), c.Title)
}

// HandOn pushes this session's commit, and opens a pull request for it.
func (s *Session) HandOn(description string) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	r := s.Report()
	switch {
	case r.Applied == nil || r.Applied.Commit == "":
		return &source.Diagnostic{Summary: "nothing has been committed"}
	case r.Applied.PullRequest != "":
		return &source.Diagnostic{Summary: "the pull request is open already: " + r.Applied.PullRequest}
	}
	request := worktree.PullRequest{
		Branch: r.Applied.Branch, Base: r.Applied.Base, Title: s.subject(r, r.Candidate(r.Applied.Candidate)), Description: description,
	}
	address, err := request.Open(s.ctx, s.site.checkout)
	if err == nil {
		s.update(context.WithoutCancel(s.ctx), func() {
			s.report.Applied = new(*s.report.Applied)
			s.report.Applied.PullRequest = cmp.Or(address, request.Branch)
		})
	}
	return err
}

// noteDecisions tells `status` and `release` what the operator left out of the patch that they took.
func (s *Session) noteDecisions() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, known := range s.sources {
		known = trace.Look(known.Path, known.Recording)
		known.LeftOut = nil
		for _, change := range s.report.Changes {
			peer, id := s.peerOf(change.ID)
			sessions := cmp.Or(peer, s).recording.Sessions()
			isOwn := slices.Contains(sessions, known.Recording)
			// The numbers of lines hold for the latest recording alone.
			isLatest := sessions[len(sessions)-1] == known.Recording
			if lines, isLines := strings.CutPrefix(id, linesPrefix); change.Label == report.LeftOut && isOwn && (isLatest || !isLines) {
				known.LeftOut = append(known.LeftOut, lines)
			}
		}
		_ = known.Save() // Both take --leave-out too.
	}
}
