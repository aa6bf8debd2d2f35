package session

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/live"
	"repair/trace/internal/shell"
)

// maxHookWait is how long a shell's command waits for the first reading. The hook gives up a little later.
const maxHookWait = 10 * time.Second

// liveState has the catalog's providers read what is in no file. The first reading runs in the background.
type liveState struct {
	store   *store
	notices *notices
	// pending is set while the first reading runs, and stop ends that early.
	pending chan live.Survey
	stop    context.CancelCauseFunc
	// hooked is set where a shell's hook waits for the recorder.
	hooked bool
	first  live.Survey
}

func (s *Session) liveReader() live.Reader {
	return live.Reader{Settings: s.agent.settings, RawCatalog: s.agent.rawCatalog, Catalog: s.agent.catalog, Key: s.Key}
}

func (l *liveState) start(ctx context.Context, reader live.Reader) {
	ctx, l.stop = context.WithCancelCause(ctx)
	pending := make(chan live.Survey, 1)
	l.pending = pending
	go func() { pending <- reader.First(ctx) }()
}

// awaitBefore holds back a command that could change what is being read.
func (l *liveState) awaitBefore(ctx context.Context, line shell.Line) {
	mayAskDaemon := mayTouchServices(line) || slices.ContainsFunc(line.Calls, func(call []string) bool { return call[0] == "curl" })
	if len(line.Effects) == 0 && !mayAskDaemon {
		return
	}
	if l.hooked {
		limited, cancel := context.WithTimeout(ctx, maxHookWait)
		defer cancel()
		ctx = limited
	}
	l.await(ctx)
}

// await gives up on the types that have not been read when ctx ends.
func (l *liveState) await(ctx context.Context) {
	if l.pending == nil {
		return
	}
	select {
	case survey := <-l.pending:
		l.take(survey)
	case <-ctx.Done():
		l.stop(errors.New("the recording could not wait for its provider"))
		l.take(<-l.pending)
	}
}

func (l *liveState) take(survey live.Survey) {
	l.pending = nil
	l.stop(nil)
	l.first = survey
	l.notices.warn(survey.Warnings()...)
	if data, err := json.Marshal(survey.Readings); err == nil && len(survey.Readings) > 0 {
		l.store.write(record{Readings: data})
	}
}

// restore takes the first reading from the journal. Without one, only the commands tell of such changes.
func (l *liveState) restore(data []byte) {
	var readings agent.Readings
	if json.Unmarshal(data, &readings) == nil {
		l.first.Readings = readings
	}
}

// liveOutcome is what the two readings show.
type liveOutcome struct {
	// changes are those that the recorded ones do not account for.
	changes         []classify.Change
	secrets         []string
	unaffectedTypes []string
}

// readAgain has the providers read the machine after the fix.
func (s *Session) readAgain(hurry context.Context, recorded []classify.Change) liveOutcome {
	s.live.await(hurry)
	reader := s.liveReader()
	last := reader.Last(hurry, s.live.first.Readings)
	s.notices.warn(last.Warnings()...)
	differences := live.Differences(s.live.first.Readings, last.Readings)
	var types []string
	for _, d := range differences {
		types = append(types, d.Type)
	}
	beyondFiles := live.BeyondFiles(differences, reader.WithoutFileChanges(hurry, types, recorded))

	var lines []shell.Line
	for _, command := range s.timeline.commands {
		line := command.Line
		if command.Status > 0 && len(line.Calls) == 1 && len(line.Effects) == 1 && len(line.Effects[0].Words) > 0 {
			line.Effects = nil // The one thing that it was to do has failed.
		}
		lines = append(lines, line)
	}
	evidence := live.Evidence{Lines: lines, Recorded: recorded, Differences: beyondFiles, Last: last.Readings, Catalog: s.agent.catalog}
	return liveOutcome{
		changes: live.Changes(evidence), secrets: slices.Concat(s.live.first.Secrets, last.Secrets),
		unaffectedTypes: live.Unaffected(s.live.first.Readings, last.Readings, differences, beyondFiles),
	}
}
