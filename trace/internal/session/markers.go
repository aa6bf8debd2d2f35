package session

import (
	"context"
	"sync"
	"time"

	"repair/trace/internal/agent"
	"repair/trace/internal/host"
	"repair/trace/internal/snapshot"
)

// markers hands over, from the watcher's goroutine, when dpkg or the agent started or stopped.
type markers struct {
	// wake asks for a scan, which keeps their work apart from the operator's.
	wake chan struct{}

	mutex     sync.Mutex
	packaging []host.Period
	// runLocked has an item for each time that a run of Puppet began (true) or ended.
	runLocked []bool
}

func (s *Session) followMarkers(ctx context.Context) {
	watcher := s.files.watcher
	if watcher == nil {
		return
	}
	if manager := s.machine.manager; manager != nil && manager.Marker() != "" {
		_ = watcher.Mark(s.markers.forPackages(ctx, manager)) // Without it, the files' times decide.
	}
	if s.agent.settings.RunLock == "" {
		return
	}
	err := watcher.Mark(s.markers.forAgent(s.agent.settings.RunLock))
	applies := new(agent.Applies)
	isApplying := applies.Running()
	go s.markers.followRuns(ctx, s.agent.settings, applies, isApplying)
	if err == nil && s.agent.settings.Running() || isApplying {
		s.notices.say("Puppet is in the middle of a run. What it changes is kept apart from your fix.")
		s.timeline.agentRun.begin()
	}
}

func (m *markers) forPackages(ctx context.Context, manager host.Manager) snapshot.Marker {
	var began int64
	return snapshot.Marker{Path: manager.Marker(), Packages: true, Changed: func(exists bool) {
		run := manager.LastRun(ctx)
		m.signal(func() {
			if exists {
				began = run.Start
			} else if began != 0 {
				m.packaging = append(m.packaging, host.Period{Start: began, End: run.End})
			}
		})
	}}
}

func (m *markers) forAgent(runLock string) snapshot.Marker {
	return snapshot.Marker{Path: runLock, Changed: m.noteRun}
}

func (m *markers) noteRun(underWay bool) {
	m.signal(func() { m.runLocked = append(m.runLocked, underWay) })
}

// pollInterval is well below the time that Puppet takes from its start to its first change.
const pollInterval = 200 * time.Millisecond

// followRuns notices `puppet apply`, which takes no lock. During any run it asks for scans, so that a fix is seen before it is reverted.
func (m *markers) followRuns(ctx context.Context, settings agent.Settings, applies *agent.Applies, isApplying bool) {
	for ticks := time.Tick(pollInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if now := applies.Running(); now != isApplying {
			isApplying = now
			m.noteRun(now)
		} else if now || settings.Running() {
			m.signal(func() {})
		}
	}
}

func (m *markers) signal(note func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	note()
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *markers) takePackaging() []host.Period {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	taken := m.packaging
	m.packaging = nil
	return taken
}

func (m *markers) takeRunLocked() []bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	taken := m.runLocked
	m.runLocked = nil
	return taken
}
