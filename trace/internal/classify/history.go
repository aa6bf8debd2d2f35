// Package classify turns what the scans found into typed changes, and sets aside those that need no code.
package classify

import (
	"maps"
	"slices"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/trace/internal/host"
	"repair/trace/internal/shell"
	"repair/trace/internal/snapshot"
)

// NoCommand stands in for a command's index where none is known.
const NoCommand = -1

// Step is what one scan found.
type Step struct {
	Command int
	// Idle is set if the prompt was waiting all the while.
	Idle bool
	// AgentRun numbers the run of Puppet that was under way, from 1. Its last step has Reported, if Puppet left a report:
	// the references of the resources that the run changed.
	AgentRun  int
	HasReport bool
	Reported  map[string]bool
	Changes   []snapshot.Change
	// State holds the parts that were read and found changed.
	State host.State
	// Packaging lists when a package manager was at work.
	Packaging []host.Period
}

// History is all that a session saw.
type History struct {
	Start host.State
	Steps []Step
	// Lines has one entry for each command.
	Lines []shell.Line
	// Tree is the snapshot at the end, and Content reads what it stored.
	Tree    *snapshot.Tree
	Content func(snapshot.Entry) []byte
	// Catalog and Manager may be nil.
	Catalog *catalog.Catalog
	Manager host.Manager
	// Watch lists what the operator asked for by name. PuppetDirs are where the agent keeps its own state.
	Watch, PuppetDirs []string
	// Home is the operator's.
	Home string
	// LastRun is when Puppet last ran before the session. It is zero if that is not known.
	LastRun time.Time
}

// Change is a change with the index of the command during which it last happened.
type Change struct {
	diffmodel.Change
	During int
	// ChangedSinceRun is set for a file whose before-image may not be what Puppet's last run left.
	ChangedSinceRun bool
}

// moment is when, and by whom, one thing changed.
type moment struct {
	step              int
	byPackage, agents bool
	// byHand is set where it counts though the prompt was idle, and byDaemon where it does not though a command ran.
	byHand, byDaemon bool
	// savedByDaemon is set where a daemon wrote it, and it counts.
	savedByDaemon bool
}

// attrs is a thing's state, or nil if it is absent.
type attrs = map[string]string

// version is all things of one kind after a moment.
type version struct {
	moment
	things map[string]attrs
}

// net is the history of one thing, and its net change.
type net struct {
	before, after attrs
	// It was in states[i] after moments[i].
	moments []moment
	states  []attrs
}

// settle works out the two ends, and reports whether they differ. A fix that was there at the start, that the agent
// took away and that the operator made again, starts from what the agent left.
func (n *net) settle() bool {
	last := len(n.states) - 1
	n.after = n.states[last]
	own := slices.IndexFunc(n.moments, func(m moment) bool { return !m.agents })
	if own > 0 && !n.moments[last].agents && sameAttrs(n.before, n.after) {
		n.before = n.states[own-1]
	}
	return !sameAttrs(n.before, n.after)
}

func sameAttrs(a, b attrs) bool { return (a == nil) == (b == nil) && maps.Equal(a, b) }

// follow returns the things that differ between the start and the last version.
func follow(start map[string]attrs, versions []version) map[string]*net {
	nets := map[string]*net{}
	previous := start
	for _, v := range versions {
		for _, name := range sortedKeys(previous, v.things) {
			if sameAttrs(previous[name], v.things[name]) {
				continue
			}
			if nets[name] == nil {
				nets[name] = &net{before: start[name]}
			}
			nets[name].moments = append(nets[name].moments, v.moment)
			nets[name].states = append(nets[name].states, v.things[name])
		}
		previous = v.things
	}
	maps.DeleteFunc(nets, func(_ string, n *net) bool { return !n.settle() })
	return nets
}

func sortedKeys[V any](all ...map[string]V) []string {
	var keys []string
	for _, m := range all {
		keys = slices.AppendSeq(keys, maps.Keys(m))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func stateOf(a attrs) *diffmodel.State {
	return &diffmodel.State{Absent: a == nil, Attrs: maps.Clone(a)}
}

// add lists a change that happened at the given moments.
func (a *analysis) add(change diffmodel.Change, moments []moment) {
	result := Change{Change: change, During: NoCommand}
	result.Background = len(moments) > 0
	if len(moments) > 0 && !slices.ContainsFunc(moments, func(m moment) bool { return !m.savedByDaemon }) {
		result.DaemonsLines = a.daemonsLines(change)
	}
	for _, m := range moments {
		if step := a.Steps[m.step]; (!step.Idle || m.byHand) && !m.agents && !m.byDaemon {
			result.Background = false
			if step.Command != NoCommand {
				result.During = step.Command
			}
		}
	}
	if change.Background {
		result.Background = true
	}
	a.changes = append(a.changes, result)
}

func (a *analysis) addThing(kind diffmodel.Kind, name string, n *net, noise reason.Reason) {
	a.add(diffmodel.Change{Kind: kind, Name: name, Before: stateOf(n.before), After: stateOf(n.after), Noise: noise.String()}, n.moments)
	a.tieToMaker(n.moments, func(i int) bool { return sameAttrs(n.states[i], n.after) },
		func(i int) bool { return sameAttrs(n.states[i], n.before) })
}

// tieToMaker gives the last listed change to the command that first brought its end about, if later ones only undid each other.
func (a *analysis) tieToMaker(moments []moment, isAsAtEnd, isAsAtStart func(i int) bool) {
	change := &a.changes[len(a.changes)-1]
	for i := len(moments) - 1; i >= 0 && !isAsAtStart(i) && change.During != NoCommand; i-- {
		if step := a.Steps[moments[i].step]; isAsAtEnd(i) && !step.Idle && step.Command != NoCommand && !moments[i].agents {
			change.During = step.Command
		}
	}
}

func allByPackage(moments []moment) bool {
	return len(moments) > 0 && !slices.ContainsFunc(moments, func(m moment) bool { return !m.byPackage })
}
