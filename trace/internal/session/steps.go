package session

import (
	"context"
	"slices"
	"strings"
	"time"

	"repair/internal/printable"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/shell"
	"repair/trace/internal/snapshot"
)

// clockTick is how far a file's ctime can lag behind the clock.
const clockTick = 10 * time.Millisecond

// Serve answers the shell's hooks, and follows dpkg and the agent, until stop is closed. The first prompt is let through
// at once; all else waits until ready is closed, and nothing else may use the session from then on.
func (s *Session) Serve(ctx context.Context, events <-chan shell.Event, bash bool, ready, stop <-chan struct{}) {
	var history shell.History
	var wake <-chan struct{}
	var gathered <-chan agent.Identity
	prompted, waiting := false, ready
	for {
		if waiting == nil {
			wake, gathered = s.wake, s.gathered
		}
		select {
		case <-waiting:
			waiting = nil
		case <-stop:
			<-ready
			return
		case got := <-gathered:
			s.takeNode(got)
			s.commit()
		case <-wake:
			s.followAgent(ctx)
			s.add(s.scan(s.tree.Scan()))
		case event := <-events:
			if bash {
				event.Text = history.Line(event.Text)
			}
			if !prompted && event.Name == shell.Prompt && len(s.commands) == 0 {
				prompted, s.idle = true, true
				event.Reply("")
				continue
			}
			<-ready
			s.handle(ctx, event)
		}
	}
}

func (s *Session) handle(ctx context.Context, event shell.Event) {
	reply := func() {
		var text strings.Builder
		for _, message := range s.Messages() {
			text.WriteString("repair: " + printable.Line(message) + "\n")
		}
		event.Reply(text.String())
	}
	if event.Name == shell.Command {
		s.Begin(ctx, event.Text, event.Directory, event.Env)
		reply()
		return
	}
	if s.running == classify.NoCommand && event.Text != "" && event.Name == shell.After {
		s.idle = false
		s.note(event.Text, event.Directory, s.lastPrompt, shell.Read(event.Text, event.Directory, event.Env))
	}
	s.End(ctx, event.Status, event.Directory, event.Env, reply)
	s.idle, s.lastPrompt = event.Name == shell.Prompt, time.Now()
}

// Begin is called before a command runs.
func (s *Session) Begin(ctx context.Context, text, dir string, env []string) {
	s.followAgent(ctx)
	step := s.scan(s.tree.Scan())
	s.addState(ctx, &step, false)
	s.add(step)

	line := shell.Read(text, dir, env)
	if len(line.Paths) > 0 || text == "" || mayTouchServices(line) {
		s.coverLine(line.Paths, line.Directories)
	}
	s.note(text, dir, time.Now(), line)
	if classify.RunsPuppet(line.Calls) && s.agentRun == 0 {
		s.beginAgentRun()
	}
	s.commit()
}

func (s *Session) note(text, dir string, started time.Time, line shell.Line) {
	command := Command{Text: text, Directory: dir, Started: started, Status: -1, Line: line}
	stored := command
	// A leading blank is how one keeps a line out of the history.
	if strings.HasPrefix(text, " ") {
		command.Text, stored.Text, stored.Line.Calls = "", "", nil
	}
	s.running, s.idle, s.commands = len(s.commands), false, append(s.commands, command)
	s.write(record{Command: &stored})
}

// End is called after a command, or at a prompt that followed none. Asking the services is slow, so it calls release
// before that: the prompt need not wait.
func (s *Session) End(ctx context.Context, status int, dir string, env []string, release func()) {
	s.followAgent(ctx)
	step := s.scan(s.tree.Scan())
	if s.watcher != nil {
		s.watcher.Settle()
	}
	var line shell.Line
	if s.running != classify.NoCommand {
		command := &s.commands[s.running]
		command.Status, line = status, command.Line
		s.write(record{Ended: true, Status: status})
		step.Changes = append(step.Changes, s.coverLate(*command, dir, env)...)
	}
	s.add(step)
	release()

	step = s.scan(nil)
	s.addState(ctx, &step, s.running != classify.NoCommand && mayTouchServices(line))
	if classify.RunsPuppet(line.Calls) && s.agentRun != 0 && !s.settings.Running() {
		s.endAgentRun(&step)
	}
	s.add(step)
	s.running = classify.NoCommand
}

// Exited is called when the shell or the wrapped command has ended. A command that was still running ends with it.
func (s *Session) Exited(status int, env []string) {
	if s.running == classify.NoCommand {
		return
	}
	command := &s.commands[s.running]
	command.Status = status
	s.write(record{Ended: true, Status: status})
	if slices.ContainsFunc(command.Line.Calls, func(call []string) bool { return call[0] != "exit" }) || command.Text == "" {
		s.add(s.scan(append(s.tree.Scan(), s.coverLate(*command, command.Directory, env)...)))
		return
	}
	s.add(s.scan(s.tree.Scan()))
	s.running = classify.NoCommand // What the last scan finds was not done by `exit`.
}

// coverLate takes in what a line turned out to name, through a wildcard or a `cd` that could not be foreseen.
// What has changed there since the command began has no before-image.
func (s *Session) coverLate(command Command, dir string, env []string) (changes []snapshot.Change) {
	if len(command.Line.Paths) == 0 && !command.Line.Vague || s.Only {
		return nil
	}
	since := command.Started.Add(-clockTick).UnixNano()
	paths := shell.Read(command.Text, command.Directory, env).Paths
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return s.isSkipped(path) || s.tree.Lookup(snapshot.Resolve(path)).Kind != snapshot.Unknown
	})
	if len(paths) == 0 && slices.Contains(command.Line.Directories, dir) || dir == "" {
		return nil
	}
	seen := map[string]bool{}
	s.onCovered = func(path string, e snapshot.Entry) {
		if e.Exists() && !e.Silent && !seen[path] && (e.Kind != snapshot.Dir && e.Ctime >= since || e.Btime >= since) {
			seen[path], changes = true, append(changes, snapshot.Change{Path: path, After: e, Outside: true})
		}
	}
	s.coverLine(paths, []string{dir})
	s.onCovered = nil
	return changes
}

// quietPrograms cannot start or stop a service. After any other, the services are asked.
var quietPrograms = strings.Fields(`ls ll cd pwd cat less more head tail grep egrep rg diff stat file wc du df echo printf test [ which type man
	id getent ps top htop journalctl find sed awk cut sort uniq tee cp mv mkdir rmdir touch chmod chown chgrp install tar git curl dig ping ss
	vi vim nano emacs true false : clear history export uptime free date crontab`)

func mayTouchServices(line shell.Line) bool {
	return len(line.Calls) == 0 || slices.ContainsFunc(line.Calls, func(call []string) bool { return !slices.Contains(quietPrograms, call[0]) })
}

// scan makes a step of what a scan found.
func (s *Session) scan(changes []snapshot.Change) classify.Step {
	step := classify.Step{Command: s.running, Idle: s.idle && s.running == classify.NoCommand, AgentRun: s.agentRun, Changes: changes}
	budget := &snapshot.Budget{Bytes: 4 << 20, Largest: smallFile}
	for _, change := range changes {
		if change.After.Kind == snapshot.Link && !s.Only && !change.Inside {
			s.coverTarget(change.Path, budget)
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	step.Packaging, s.packaging = s.packaging, nil
	return step
}

func (s *Session) addState(ctx context.Context, step *classify.Step, services bool) {
	changed, packaging := s.readState(ctx, services)
	step.State, step.Packaging = changed, append(step.Packaging, packaging...)
}

func (s *Session) add(step classify.Step) {
	// A command always gets one step, even an empty one, since its words can be evidence of a reload.
	first := step.Command != classify.NoCommand && (len(s.steps) == 0 || s.steps[len(s.steps)-1].Command != step.Command)
	if first || len(step.Changes)+len(step.Packaging) > 0 || step.HasReport || step.State.Packages != nil || step.State.Services != nil || step.State.Mounts != nil {
		s.steps = append(s.steps, step)
		s.write(record{Step: &step})
		s.commit()
	}
}

// followAgent makes a step end wherever a run of the agent began or ended.
func (s *Session) followAgent(ctx context.Context) {
	s.mutex.Lock()
	moves := s.lockMoves
	s.lockMoves = nil
	s.mutex.Unlock()
	for _, locked := range moves {
		if locked == (s.agentRun != 0) {
			continue
		}
		step := s.scan(s.tree.Scan())
		if s.addState(ctx, &step, true); locked {
			s.beginAgentRun()
		} else {
			s.endAgentRun(&step)
		}
		s.add(step)
	}
}

func (s *Session) beginAgentRun() {
	s.agentRuns++
	s.agentRun, s.agentSince = s.agentRuns, time.Now()
}

func (s *Session) endAgentRun(last *classify.Step) {
	last.Reported = s.settings.Changed(s.agentSince.Add(-clockTick))
	last.HasReport, s.agentRun = last.Reported != nil, 0
}
