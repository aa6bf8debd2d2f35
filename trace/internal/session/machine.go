package session

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"sync"

	"repair/internal/catalog"
	"repair/internal/ospkg"
	"repair/trace/internal/agent"
	"repair/trace/internal/host"
	"repair/trace/internal/snapshot"
)

// Prepare completes the baseline. It has to return before the first command runs. If source is nil, the agent's own
// facts are gathered, which goes on in the background.
func (s *Session) Prepare(ctx context.Context, hold bool, source agent.NodeSource) {
	if s.Only {
		s.coverWatched()
	} else {
		var reading sync.WaitGroup
		reading.Go(func() { s.start.Services = host.ReadServices(ctx) })
		err := s.readSettings(ctx)
		if err == nil && hold {
			s.holdAgent()
		}
		s.start.Mounts = host.ReadMounts()
		s.readPackagesAtStart(ctx)
		s.coverWatched()
		s.coverCatalog()
		s.coverDefaults()
		s.coverWide()
		reading.Wait()
		s.now = s.start
		s.write(record{Start: &s.start, Packages: s.packages})
		s.followMarkers(ctx)
	}
	s.gather(ctx, source)
	s.reportGaps()
	s.commit()
}

func (s *Session) readSettings(ctx context.Context) error {
	var err error
	if s.settings, err = agent.ReadSettings(ctx); err != nil {
		s.warn("No agent is held off, and the recording will have no facts and no catalog: %v.", err)
		return err
	}
	s.readCatalog()
	s.write(record{Settings: &s.settings})
	return nil
}

func (s *Session) readCatalog() {
	data, err := s.settings.ReadCatalog()
	if err == nil {
		s.catalog, err = catalog.ReadCached(data)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		s.warn("There is no cached catalog at %s, so managed paths elsewhere are not covered and Sensitive content is not known as such.", s.settings.CatalogPath())
	case err != nil:
		s.catalog = nil
		s.warn("The cached catalog cannot be used: %v", err)
	default:
		s.rawCatalog = data
	}
}

func (s *Session) readPackagesAtStart(ctx context.Context) {
	if s.manager = host.FindManager(ctx); s.manager == nil {
		return
	}
	s.stamp = s.manager.Stamp()
	var err error
	if s.start.Packages, err = s.manager.Read(ctx); err != nil {
		s.manager = nil
		s.warn("Packages are not covered: %v.", err)
		return
	}
	// A managed package's list has to be read now: it is gone once the package is removed.
	s.packages = DescribePackages(ctx, ManagedPackages(s.catalog), nil)
}

// ManagedPackages returns the names of the packages in a catalog, which may be nil.
func ManagedPackages(cat *catalog.Catalog) []string {
	if cat == nil {
		return nil
	}
	var names []string
	for _, r := range cat.Resources {
		if r.Type == "Package" {
			names = append(names, r.Name)
		}
	}
	return names
}

// DescribePackages adds the named packages, and those that they depend on, to the ones known already.
func DescribePackages(ctx context.Context, names []string, known []catalog.Package) []catalog.Package {
	if len(names) == 0 {
		return known
	}
	installed, err := ospkg.ReadInstalled(ctx, "/")
	if err != nil {
		return known
	}
	all := map[string]catalog.Package{}
	for _, p := range known {
		all[p.Name] = p
	}
	needed := slices.DeleteFunc(installed.WithDependencies(names), func(name string) bool { return all[name].Version == installed.Packages[name].Version })
	for _, name := range needed {
		// One by one, since a list that cannot be read only leaves that package unknown to the analysis.
		if described, err := installed.Describe(ctx, []string{name}); err == nil && len(described) == 1 {
			all[name] = described[0]
		}
	}
	var sorted []catalog.Package
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[name])
	}
	return sorted
}

func (s *Session) resumeMachine(ctx context.Context) {
	if s.settings.Certname != "" {
		s.readCatalog()
	}
	if s.start.Packages != nil {
		s.manager = host.FindManager(ctx)
	}
}

// followMarkers has a scan made whenever dpkg or the agent starts or stops, which keeps their work apart from the operator's.
func (s *Session) followMarkers(ctx context.Context) {
	if s.watcher == nil {
		return
	}
	signal := func(note func()) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		note()
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
	if s.manager != nil && s.manager.Marker() != "" {
		var began int64
		_ = s.watcher.Mark(snapshot.Marker{Path: s.manager.Marker(), Packages: true, Changed: func(exists bool) { // Without it, times decide.
			run := s.manager.LastRun(ctx)
			signal(func() {
				if exists {
					began = run.Start
				} else if began != 0 {
					s.packaging = append(s.packaging, host.Period{Start: began, End: run.End})
				}
			})
		}})
	}
	if lock := s.settings.RunLock; lock != "" {
		moved := func(exists bool) { signal(func() { s.lockMoves = append(s.lockMoves, exists) }) }
		if s.watcher.Mark(snapshot.Marker{Path: lock, Changed: moved}) == nil && s.settings.Running() {
			s.say("the Puppet agent is in the middle of a run. What it changes is kept apart from your fix.")
			s.beginAgentRun()
		}
	}
}

// readState returns the parts of the machine's state that have changed. Services are slow to ask, so only if wanted.
func (s *Session) readState(ctx context.Context, services bool) (changed host.State, packaging []host.Period) {
	if s.now.Mounts != nil {
		if mounts := host.ReadMounts(); !maps.Equal(mounts, s.now.Mounts) {
			changed.Mounts = mounts
		}
	}
	if s.manager != nil && s.stamp != s.manager.Stamp() {
		s.stamp = s.manager.Stamp()
		if now, err := s.manager.Read(ctx); err != nil {
			s.stamp = ""
			s.warn("The package database could not be read: %v.", err)
		} else if !reflect.DeepEqual(now, s.now.Packages) {
			changed.Packages, services = now, true
		}
		if run := s.manager.LastRun(ctx); run.End > s.Started.UnixNano() {
			packaging = append(packaging, run)
		}
	}
	if services && s.now.Services != nil {
		if now := s.readServices(ctx); now != nil && !maps.Equal(now, s.now.Services) {
			changed.Services = now
		}
	}
	s.advance(changed)
	return changed, packaging
}

// askServices starts on the next reading of the services, so that a scan can go on meanwhile.
func (s *Session) askServices(ctx context.Context) {
	if s.now.Services != nil {
		asked := make(chan map[string]host.Service, 1)
		s.asked = asked
		go func() { asked <- host.ReadServices(ctx) }()
	}
}

func (s *Session) readServices(ctx context.Context) map[string]host.Service {
	if asked := s.asked; asked != nil {
		s.asked = nil
		return <-asked
	}
	return host.ReadServices(ctx)
}

func (s *Session) advance(changed host.State) {
	if changed.Packages != nil {
		s.now.Packages = changed.Packages
	}
	if changed.Services != nil {
		s.now.Services = changed.Services
	}
	if changed.Mounts != nil {
		s.now.Mounts = changed.Mounts
	}
}
