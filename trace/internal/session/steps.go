package session

import (
	"context"
	"slices"
	"strings"
	"time"

	"repair/trace/internal/classify"
	"repair/trace/internal/shell"
	"repair/trace/internal/snapshot"
)

// clockTick is how far a file's ctime can lag behind the clock.
const clockTick = 10 * time.Millisecond

// Begin is called before a command runs.
func (s *Session) Begin(ctx context.Context, text, dir string, env []string) {
	s.followAgent(ctx)
	step := s.scan()
	s.machine.addChanges(ctx, &step, false)
	s.add(step)

	line := shell.Read(text, dir, env)
	if len(line.Paths) > 0 || text == "" || mayTouchServices(line) {
		s.files.coverLine(line.Paths, line.Directories)
	}
	s.live.awaitBefore(ctx, line)
	s.noteCommand(text, dir, time.Now(), line)
	if classify.RunsPuppet(line.Calls) && !s.timeline.agentRun.active() {
		s.timeline.agentRun.begin()
	}
	s.commit()
}

func (s *Session) noteCommand(text, dir string, started time.Time, line shell.Line) {
	command := Command{Text: text, Directory: dir, Started: started, Status: -1, Line: line}
	onDisk := command
	// A leading blank is how one keeps a line out of the history.
	if strings.HasPrefix(text, " ") {
		command.Text = ""
		onDisk.Text = ""
		onDisk.Line.Calls = nil
		onDisk.Line.Effects = nil
		for i, effect := range line.Effects {
			program, _, _ := strings.Cut(effect.Call, " ")
			command.Line.Effects[i].Call = program
			onDisk.Line.Effects = append(onDisk.Line.Effects, shell.Effect{Call: program, Subject: effect.Subject})
		}
	}
	s.timeline.begin(command)
	s.store.write(record{Command: storeCommand(onDisk)})
}

func (s *Session) noteStatus(command *Command, status int) {
	command.Status = status
	s.store.write(record{Ended: true, Status: status})
}

// End is called after a command, or at a prompt that followed none. Asking the services is slow, so it calls release
// before that: the prompt need not wait.
func (s *Session) End(ctx context.Context, status int, dir string, env []string, release func()) {
	s.followAgent(ctx)
	step := s.scan()
	if s.files.watcher != nil {
		s.files.watcher.Settle()
	}
	command := s.timeline.current()
	if command != nil {
		s.noteStatus(command, status)
		step.Changes = append(step.Changes, s.files.coverLate(*command, dir, env)...)
	}
	s.add(step)
	release()

	step = s.stepOf(nil)
	s.machine.addChanges(ctx, &step, command != nil && mayTouchServices(command.Line))
	ranPuppet := command != nil && classify.RunsPuppet(command.Line.Calls)
	if ranPuppet && s.timeline.agentRun.active() && !s.agent.settings.Running() {
		s.endAgentRun(&step)
	}
	s.add(step)
	s.timeline.running = classify.NoCommand
}

// Exited is called when the shell or the wrapped command has ended. A command that was still running ends with it.
func (s *Session) Exited(status int, env []string) {
	command := s.timeline.current()
	if command == nil {
		return
	}
	s.noteStatus(command, status)
	if command.Text == "" || slices.ContainsFunc(command.Line.Calls, func(call []string) bool { return call[0] != "exit" }) {
		changes := s.files.scan(false)
		changes = append(changes, s.files.coverLate(*command, command.Directory, env)...)
		s.add(s.stepOf(changes))
		return
	}
	s.add(s.scan())
	s.timeline.running = classify.NoCommand // What the last scan finds was not done by `exit`.
}

// quietPrograms cannot start or stop a service. After any other, the services are asked.
var quietPrograms = strings.Fields(`ls ll cd pwd cat less more head tail grep egrep rg diff stat file wc du df echo printf test [
	which type man id getent ps top htop journalctl find sed awk cut sort uniq tee cp mv mkdir rmdir touch chmod chown chgrp install
	tar git curl dig ping ss vi vim nano emacs true false : clear history export uptime free date crontab`)

func mayTouchServices(line shell.Line) bool {
	isLoud := func(call []string) bool { return !slices.Contains(quietPrograms, call[0]) }
	return len(line.Calls) == 0 || slices.ContainsFunc(line.Calls, isLoud)
}

// scan makes a step of the files that have changed since the last scan.
func (s *Session) scan() classify.Step { return s.stepOf(s.files.scan(false)) }

func (s *Session) stepOf(changes []snapshot.Change) classify.Step {
	s.files.coverNewTargets(changes)
	step := s.timeline.newStep()
	step.Changes = changes
	step.Idle = !s.files.takePackagedByHand() && step.Idle
	step.Packaging = s.markers.takePackaging()
	return step
}

func (s *Session) add(step classify.Step) {
	if s.timeline.needs(step) {
		s.timeline.steps = append(s.timeline.steps, step)
		s.store.write(record{Step: storeStep(step)})
		s.commit()
	}
}

// followAgent makes a step end wherever a run of the agent began or ended.
func (s *Session) followAgent(ctx context.Context) {
	for _, locked := range s.markers.takeRunLocked() {
		if locked == s.timeline.agentRun.active() {
			continue
		}
		step := s.scan()
		s.machine.addChanges(ctx, &step, true)
		if locked {
			s.timeline.agentRun.begin()
		} else {
			s.endAgentRun(&step)
		}
		s.add(step)
	}
}

func (s *Session) endAgentRun(last *classify.Step) {
	last.Reported = s.agent.settings.Changed(s.timeline.agentRun.since.Add(-clockTick))
	last.HasReport = last.Reported != nil
	s.timeline.agentRun.number = 0
}
