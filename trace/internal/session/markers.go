package session

import (
	"context"
	"sync"

	"repair/trace/internal/host"
	"repair/trace/internal/snapshot"
)

// markers hands over, from the watcher's goroutine, when dpkg or the agent started or stopped.
type markers struct {
	// wake asks for a scan, which keeps their work apart from the operator's.
	wake chan struct{}

	mutex     sync.Mutex
	packaging []host.Period
	// runLocked has an item for each time that the agent's run lock appeared (true) or went.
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
	if err == nil && s.agent.settings.Running() {
		s.notices.say("the Puppet agent is in the middle of a run. What it changes is kept apart from your fix.")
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
	return snapshot.Marker{Path: runLock, Changed: func(exists bool) {
		m.signal(func() { m.runLocked = append(m.runLocked, exists) })
	}}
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
