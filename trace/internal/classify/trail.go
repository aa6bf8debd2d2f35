package classify

import (
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/reason"
	"repair/trace/internal/snapshot"
	"repair/trace/internal/writes"
)

// trail is the history of one path: it was in states[i] after moments[i].
type trail struct {
	path    string
	start   snapshot.Entry
	moments []moment
	states  []snapshot.Entry
	noise   reason.Reason
	// holdsEntries is set for a file whose lines are changes of their own, and done for one that has been listed.
	holdsEntries, done bool
}

func (t *trail) end() snapshot.Entry { return t.states[len(t.states)-1] }

// before is the state that the operator started from: what a package or the agent left, if they came first.
func (t *trail) before() snapshot.Entry {
	own := slices.IndexFunc(t.moments, func(m moment) bool { return !m.byPackage && !m.agents })
	if own > 0 && (t.states[own-1].Exists() || t.moments[own-1].agents) {
		return t.states[own-1]
	}
	return t.start
}

func (t *trail) created() bool { return t.before().Kind == snapshot.Absent && t.end().Exists() }
func (t *trail) deleted() bool { return t.before().Exists() && t.end().Kind == snapshot.Absent }

// setAside gives a path's change its reason to be noise, unless it has one.
func (a *analysis) setAside(path string, why reason.Reason) {
	if t := a.trails[path]; t != nil && !t.noise.Given() {
		t.noise = why
	}
}

// setTreeAside does so for a directory and all in it.
func (a *analysis) setTreeAside(dir string, why reason.Reason, only func(*trail) bool) {
	for path, t := range a.trails {
		if Within(path, dir) && only(t) {
			a.setAside(path, why)
		}
	}
}

func (a *analysis) followPaths() {
	a.trails = map[string]*trail{}
	for number, step := range a.Steps {
		for _, change := range step.Changes {
			t := a.trails[change.Path]
			if t == nil {
				t = &trail{path: change.Path, start: change.Before}
				a.trails[change.Path] = t
			}
			t.moments = append(t.moments, a.momentOf(number, change))
			t.states = append(t.states, change.After)
		}
	}
	for _, path := range sortedKeys(a.trails) {
		t := a.trails[path]
		restored := func(i int) bool { return t.states[i].Same(t.start) }
		kept := a.withoutReverts(path, t.moments, restored, func(ref string) bool { return a.governs(ref, path) })
		t.moments = t.moments[:kept]
		t.states = t.states[:kept]
	}
}

// configuration lies here. A program that writes there during a command does so for the operator, as systemd does for systemctl.
var configuration = []string{"/etc", "/var/spool/cron", "/usr/local/bin", "/usr/local/sbin", "/usr/local/etc"}

func (a *analysis) momentOf(step int, change snapshot.Change) moment {
	m := moment{step: step, byPackage: a.packages.made(change)}
	isConfiguration := WithinAny(change.Path, configuration...) || a.managed.covers(change.Path) ||
		filepath.Base(change.Path) == "authorized_keys"
	switch change.Writer {
	case writes.Person:
		m.byHand = true
	case writes.Daemon:
		m.byDaemon = !isConfiguration && !a.named[change.Path]
		m.savedByDaemon = !m.byDaemon
	case writes.Unknown, writes.Unseen:
		m.byHand = isConfiguration && !m.byPackage && a.Steps[step].AgentRun == 0
	}
	return m
}

// withoutReverts marks the moments that were the agent's doing, and returns how many are left once those that came
// after the operator's last are dropped. The operator may work during a run, so a moment counts as the agent's only if
// it is the thing's last in that run, and the run either reports the thing or leaves it as it was at the start.
func (a *analysis) withoutReverts(name string, moments []moment, restored func(i int) bool, governs func(ref string) bool) int {
	own := -1
	for i := range moments {
		run := a.Steps[moments[i].step].AgentRun
		if run != 0 && (i+1 == len(moments) || a.Steps[moments[i+1].step].AgentRun != run) {
			// Without a report, the run is not known to have changed what the command of that moment names.
			command := a.Steps[moments[i].step].Command
			isNamed := command != NoCommand && !a.hasReport(run) && slices.Contains(a.Lines[command].Paths, name)
			moments[i].agents = restored(i) || a.onlyPuppet(command) || !isNamed && slices.ContainsFunc(a.reported(run), governs)
		}
		switch {
		case !moments[i].agents && i > 0 && moments[i-1].agents && own >= 0:
			a.warn(reason.RecordingInterleaved.With(name))
			own = i
		case !moments[i].agents:
			own = i
		}
	}
	if own < 0 || own == len(moments)-1 {
		return len(moments)
	}
	a.warn(reason.RecordingReverted.With(name))
	return own + 1
}

// reported returns what a run says that it changed or, if it left no report, all that it could have.
func (a *analysis) reported(run int) []string {
	for _, step := range a.Steps {
		if step.AgentRun == run && step.HasReport {
			return sortedKeys(step.Reported)
		}
	}
	return sortedKeys(a.managed.names)
}

func (a *analysis) hasReport(run int) bool {
	return slices.ContainsFunc(a.Steps, func(step Step) bool { return step.AgentRun == run && step.HasReport })
}

func (a *analysis) onlyPuppet(command int) bool {
	return command != NoCommand && RunsPuppet(a.Lines[command].Calls)
}

// RunsPuppet reports whether the calls do nothing but run Puppet on this machine.
func RunsPuppet(calls [][]string) bool {
	return len(calls) > 0 && !slices.ContainsFunc(calls, func(call []string) bool {
		return call[0] != "puppet" || len(call) < 2 || call[1] != "agent" && call[1] != "apply" || slices.Contains(call, "-e")
	})
}

// governs reports whether a change to the resource shows at path.
func (a *analysis) governs(ref, path string) bool {
	kind, title, _ := strings.Cut(strings.TrimSuffix(ref, "]"), "[")
	switch kind {
	case "User", "Group":
		return slices.Contains(accountFiles, path)
	case "Host":
		return path == hostsFile
	case "Mount":
		return path == fstabFile
	case "Cron":
		return crontabOwner(path) != ""
	case "Ssh_authorized_key":
		return filepath.Base(path) == "authorized_keys"
	case "Service":
		return serviceOfLink(path) == title
	case "File":
		if filepath.IsAbs(title) && snapshot.Resolve(title) == path {
			return true
		}
	}
	for _, r := range a.managed.Paths[path] {
		if r.Ref() == ref {
			return true
		}
	}
	return false
}

// followState is follow for packages, services and mounts, where the agent's work is told apart thing by thing.
func (a *analysis) followState(kind string, start map[string]attrs, versions []version) map[string]*net {
	nets := map[string]*net{}
	all := []map[string]attrs{start}
	for _, v := range versions {
		all = append(all, v.things)
	}
	for _, name := range sortedKeys(all...) {
		n := &net{before: start[name]}
		for i, v := range versions {
			if !sameAttrs(all[i][name], v.things[name]) {
				n.moments = append(n.moments, v.moment)
				n.states = append(n.states, v.things[name])
			}
		}
		r := a.managed.names[kind+"["+name+"]"]
		kept := a.withoutReverts(strings.ToLower(kind)+" "+name, n.moments,
			func(i int) bool { return sameAttrs(n.states[i], n.before) }, func(ref string) bool { return r != nil && r.Ref() == ref })
		n.moments = n.moments[:kept]
		n.states = n.states[:kept]
		if kept > 0 && n.settle() {
			nets[name] = n
		}
	}
	return nets
}

// text returns a file's content, and whether it is known. A file that is absent is empty.
func (a *analysis) text(e snapshot.Entry) (string, bool) {
	return string(a.Content(e)), e.Kind == snapshot.Absent || e.Kind == snapshot.File && e.Stored
}

// atStart returns what lay at a path when it was first seen.
func (a *analysis) atStart(path string) snapshot.Entry {
	if t := a.trails[path]; t != nil {
		return t.start
	}
	return a.Tree.Lookup(path)
}

func (a *analysis) atEnd(path string) snapshot.Entry {
	if t := a.trails[path]; t != nil {
		return t.end()
	}
	return a.Tree.Lookup(path)
}
