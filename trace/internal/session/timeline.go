package session

import (
	"time"

	"repair/trace/internal/classify"
	"repair/trace/internal/shell"
)

// Command is one command, before its secrets are redacted.
type Command struct {
	Text, Directory string
	Started         time.Time
	Status          int
	Line            shell.Line
}

// timeline is the commands and scans so far, and who is at work now.
type timeline struct {
	commands []Command
	steps    []classify.Step
	// running is the index of the command that runs, or NoCommand.
	running int
	// idle is set while the prompt waits, in a shell that will report the next command.
	idle       bool
	lastPrompt time.Time
	agentRun   agentRun
}

// current returns the command that runs, or nil.
func (t *timeline) current() *Command {
	if t.running == classify.NoCommand {
		return nil
	}
	return &t.commands[t.running]
}

func (t *timeline) begin(command Command) {
	t.running = len(t.commands)
	t.idle = false
	t.commands = append(t.commands, command)
}

// newStep credits a scan to whoever is at work.
func (t *timeline) newStep() classify.Step {
	return classify.Step{Command: t.running, Idle: t.idle && t.running == classify.NoCommand, AgentRun: t.agentRun.number}
}

// needs reports whether a step is worth keeping. A command always gets one, since its words can be evidence of a reload.
func (t *timeline) needs(step classify.Step) bool {
	firstOfCommand := step.Command != classify.NoCommand && (len(t.steps) == 0 || t.steps[len(t.steps)-1].Command != step.Command)
	stateChanged := step.State.Packages != nil || step.State.Services != nil || step.State.Mounts != nil
	return firstOfCommand || stateChanged || step.HasReport || len(step.Changes) > 0 || len(step.Packaging) > 0
}

// agentRun is the run of Puppet that is under way.
type agentRun struct {
	// number counts from 1, and is 0 between runs.
	number, count int
	since         time.Time
}

func (r *agentRun) active() bool { return r.number != 0 }

func (r *agentRun) begin() {
	r.count++
	r.number = r.count
	r.since = time.Now()
}
