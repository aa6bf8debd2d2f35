package session

import (
	"context"
	"strings"
	"time"

	"repair/internal/printable"
	"repair/internal/reason"
	"repair/trace/internal/agent"
	"repair/trace/internal/live"
	"repair/trace/internal/shell"
)

// Serve answers the shell's hooks, and follows dpkg and the agent, until stop is closed. The first prompt is let through
// at once; all else waits until ready is closed, and nothing else may use the session from then on.
func (s *Session) Serve(ctx context.Context, events <-chan shell.Event, bash bool, ready, stop <-chan struct{}) {
	var history shell.History
	var wake <-chan struct{}
	var identified <-chan agent.Identity
	var surveyed <-chan live.Survey
	prompted, hooked, preparing := false, false, ready
	for {
		if preparing == nil {
			wake = s.markers.wake
			identified = s.node.pending
			surveyed = s.live.pending
		}
		select {
		case <-preparing:
			preparing = nil
		case <-stop:
			<-ready
			if events != nil && !hooked {
				s.notices.warn(reason.RecordingNoHooks.With())
			}
			return
		case identity := <-identified:
			s.node.take(identity)
			s.commit()
		case survey := <-surveyed:
			s.live.take(survey)
			s.commit()
		case <-wake:
			s.followAgent(ctx)
			s.add(s.scan())
		case event := <-events:
			hooked = true
			if bash {
				event.Text = history.Line(event.Text)
			}
			if !prompted && event.Name == shell.Prompt && len(s.timeline.commands) == 0 {
				prompted = true
				s.timeline.idle = true
				event.Reply("")
				continue
			}
			<-ready
			s.handle(ctx, event)
		}
	}
}

func (s *Session) handle(ctx context.Context, event shell.Event) {
	reply := func() (waited bool) {
		var text strings.Builder
		for _, message := range s.Messages() {
			text.WriteString("repair: " + printable.Line(message) + "\n")
		}
		return event.Reply(text.String())
	}
	if event.Name == shell.Command {
		s.Begin(ctx, event.Text, event.Directory, event.Env)
		if !reply() {
			s.notices.warn(reason.RecordingNotAwaited.With(len(s.timeline.commands)))
		}
		return
	}
	if s.timeline.current() == nil && event.Text != "" && event.Name == shell.After {
		s.noteCommand(event.Text, event.Directory, s.timeline.lastPrompt, shell.Read(event.Text, event.Directory, event.Env))
	}
	s.End(ctx, event.Status, event.Directory, event.Env, func() { reply() })
	s.timeline.idle = event.Name == shell.Prompt
	s.timeline.lastPrompt = time.Now()
}
