package session

import (
	"context"
	"maps"
	"reflect"
	"sync"
	"time"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/trace/internal/classify"
	"repair/trace/internal/host"
)

// machine follows the packages, services and mounts.
type machine struct {
	notices *notices
	started time.Time
	// start is the state at the beginning, and now that at the last scan.
	start, now host.State
	// manager is nil where packages are not covered. stamp is its Stamp at the last reading.
	manager host.Manager
	stamp   string
	// packages are the managed ones with their files, as they were at the beginning.
	packages []catalog.Package
	// asked is set while a reading of the services runs in the background.
	asked func() (map[string]host.Service, error)
}

func (m *machine) readPackagesAtStart(ctx context.Context) {
	manager := host.FindManager(ctx)
	if manager == nil {
		return
	}
	m.stamp = manager.Stamp()
	packages, err := manager.Read(ctx)
	if err != nil {
		m.notices.warn(reason.RecordingNoPackages.With(err))
		return
	}
	m.manager = manager
	m.start.Packages = packages
}

// addChanges gives a step the parts of the state that have changed.
// Services are slow to ask, so they are read only if wanted, or if a package has changed.
func (m *machine) addChanges(ctx context.Context, step *classify.Step, wantServices bool) {
	if m.now.Mounts != nil {
		if mounts := host.ReadMounts(); !maps.Equal(mounts, m.now.Mounts) {
			step.State.Mounts = mounts
		}
	}
	if m.manager != nil && m.stamp != m.manager.Stamp() {
		m.addPackages(ctx, step)
	}
	if m.now.Services != nil && (wantServices || step.State.Packages != nil) {
		services := m.readServices(ctx)
		if !maps.Equal(services, m.now.Services) {
			step.State.Services = services
		}
	}
	m.advance(step.State)
}

func (m *machine) addPackages(ctx context.Context, step *classify.Step) {
	m.stamp = m.manager.Stamp()
	packages, err := m.manager.Read(ctx)
	if err != nil {
		m.stamp = ""
		m.notices.warn(reason.RecordingPackagesLost.With(err))
	} else if !reflect.DeepEqual(packages, m.now.Packages) {
		step.State.Packages = packages
	}
	if run := m.manager.LastRun(ctx); run.End > m.started.UnixNano() {
		step.Packaging = append(step.Packaging, run)
	}
}

// askServices starts on the next reading of the services, so that a scan can go on meanwhile.
func (m *machine) askServices(ctx context.Context) {
	asked := sync.OnceValues(func() (map[string]host.Service, error) { return host.ReadServices(ctx) })
	m.asked = asked
	go func() { _, _ = asked() }()
}
func (m *machine) readServices(ctx context.Context) map[string]host.Service {
	if m.asked == nil {
		m.askServices(ctx)
	}
	services, err := m.asked()
	m.asked = nil
	if err != nil {
		m.notices.warn(reason.RecordingNoServices.With(err))
	}
	return services
}
func (m *machine) advance(changed host.State) {
	if changed.Packages != nil {
		m.now.Packages = changed.Packages
	}
	if changed.Services != nil {
		m.now.Services = changed.Services
	}
	if changed.Mounts != nil {
		m.now.Mounts = changed.Mounts
	}
}
