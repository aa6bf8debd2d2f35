package ospkg

import (
	"context"
	"slices"
	"sync"
	"time"

	"repair/internal/catalog"
	"repair/internal/value"
)

// maxCacheAge is how long a cached list is used before a machine that can fetch looks again.
const maxCacheAge = 30 * 24 * time.Hour

// Options configures a Source.
type Options struct {
	// Facts are the node's, and tell its distribution and release.
	Facts value.Hash
	// Recorded are the lists of a recording. They come before all others.
	Recorded []catalog.Package
	Cache    Cache
	// Offline forbids downloads.
	Offline bool
	// Limit bounds each download; ten minutes by default. After one that overruns, no other is tried.
	Limit time.Duration
	// Mirror is the address of the node's package archive, for a release that is not this machine's.
	Mirror string
	// Image is a container image of the node's release, in which podman or docker is to look the packages up.
	Image string
	// Root is where this machine's own system lies; "/" by default.
	Root string
}

// Source finds package lists for one node: in the recording, in this machine's database if it runs the same release,
// in the cache, and last in the archive. It is safe for concurrent use.
type Source struct {
	Options
	Distribution Distribution
	local        bool

	mu        sync.Mutex
	known     map[string]*catalog.Package
	recorded  map[string]bool
	providers map[string]string
	asked     map[string]bool
	installed *Installed
	// uncached are lists from the database that the cache lacks.
	uncached []string
	// lacked are the names that the archive does not know.
	lacked   []string
	problems []string
}

// New returns a Source. It reads no package list until it is asked.
func New(options Options) *Source {
	if options.Root == "" {
		options.Root = "/"
	}
	s := &Source{
		Options: options, Distribution: DistributionOf(options.Facts),
		known: map[string]*catalog.Package{}, recorded: map[string]bool{}, providers: map[string]string{}, asked: map[string]bool{},
	}
	s.local = s.Distribution.same(distributionAt(options.Root))
	for _, p := range options.Recorded {
		s.recorded[p.Name] = true
		s.add(p)
	}
	return s
}

func (s *Source) add(p catalog.Package) {
	s.known[p.Name] = &p
	for _, provided := range p.Provides {
		if s.providers[provided] == "" {
			s.providers[provided] = p.Name
		}
	}
}

// Problems says why lists could not be fetched or kept.
func (s *Source) Problems() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.problems)
}

// Lacks is whether the archive had no package of a name when it was last asked.
func (s *Source) Lacks(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known[name] == nil && slices.Contains(s.lacked, name)
}

func (s *Source) noteProblem(err error) {
	if err != nil && !slices.Contains(s.problems, err.Error()) {
		s.problems = append(s.problems, err.Error())
	}
}

// Lookup returns the named packages and those that they need. It leaves out any that it finds no list for, and fails only if ctx ends.
func (s *Source) Lookup(ctx context.Context, names []string) (map[string]*catalog.Package, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		found, missing := s.closure(ctx, names)
		missing = slices.DeleteFunc(missing, func(name string) bool { return s.asked[name] })
		if len(missing) == 0 || s.Offline {
			return found, ctx.Err()
		}
		fetched, err := s.fetch(ctx, missing)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		s.noteProblem(err)
		for _, name := range missing {
			s.asked[name] = true
		}
		for _, p := range fetched {
			if !s.recorded[p.Name] {
				s.asked[p.Name] = true
				s.add(p)
				s.keep(p)
			}
		}
	}
}

func (s *Source) keep(p catalog.Package) {
	if s.Cache != "" {
		s.noteProblem(s.Cache.store(newCachedList(s.Distribution, p)))
	}
}

// noteLacked also tells the cache, so that an offline machine knows it. A list from another source stays.
func (s *Source) noteLacked(name string) {
	s.lacked = append(s.lacked, name)
	if s.Cache != "" && s.known[name] == nil {
		entry := newCachedList(s.Distribution, catalog.Package{Name: name})
		entry.Lacked = true
		s.noteProblem(s.Cache.store(entry))
	}
}

// closure follows the dependencies through the lists that are available, and lists what is worth fetching.
func (s *Source) closure(ctx context.Context, names []string) (found map[string]*catalog.Package, missing []string) {
	found = map[string]*catalog.Package{}
	var visit func(p *catalog.Package)
	visit = func(p *catalog.Package) {
		if found[p.Name] != nil {
			return
		}
		found[p.Name] = p
		for _, alternatives := range p.Depends {
			// A recording has all that its packages need, and more would only cost time.
			if needed := s.satisfy(ctx, alternatives, !s.recorded[p.Name], &missing); needed != nil {
				visit(needed)
			} else if !s.recorded[p.Name] && validName(alternatives[0]) {
				missing = append(missing, alternatives[0])
			}
		}
	}
	for _, name := range names {
		if p := s.findOffline(ctx, name, &missing); p != nil {
			visit(p)
		} else if validName(name) {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	return found, slices.Compact(missing)
}

func (s *Source) satisfy(ctx context.Context, alternatives []string, search bool, stale *[]string) *catalog.Package {
	for _, name := range alternatives {
		p := s.known[name]
		if search {
			p = s.findOffline(ctx, name, stale)
		}
		if p == nil && s.providers[name] != "" {
			p = s.known[s.providers[name]]
		}
		if p == nil && search && s.database(ctx) != nil {
			p = s.findOffline(ctx, s.installed.provider(name), stale)
		}
		if p != nil {
			return p
		}
	}
	return nil
}

func (s *Source) database(ctx context.Context) *Installed {
	if s.installed == nil && s.local {
		var err error
		if s.installed, err = ReadInstalled(ctx, s.Root); err != nil {
			s.installed = &Installed{}
			s.noteProblem(err)
		}
	}
	return s.installed
}

// findOffline finds a list without the network. One from the cache that is old is also added to stale.
func (s *Source) findOffline(ctx context.Context, name string, stale *[]string) *catalog.Package {
	if _, tried := s.known[name]; tried || !validName(name) {
		return s.known[name]
	}
	s.known[name] = nil
	cached, isCached := s.Cache.load(s.Distribution, name)
	if db := s.database(ctx); db != nil {
		described, err := db.Describe(ctx, []string{name})
		s.noteProblem(err)
		if len(described) == 1 {
			described[0].Programs = programsOf(&described[0], smallFilesIn(s.Root))
			s.add(described[0])
			if !isCached || cached.Package.Version != described[0].Version {
				s.uncached = append(s.uncached, name)
			}
			return s.known[name]
		}
	}
	if isCached && cached.Lacked {
		s.lacked = append(s.lacked, name)
	} else if isCached {
		s.add(catalog.Package(cached.Package))
		if time.Since(cached.Listed) > maxCacheAge {
			*stale = append(*stale, name)
		}
	}
	return s.known[name]
}

// KeepInstalled adds to the cache the lists that came from this machine's database, so that an export carries them too.
func (s *Source) KeepInstalled() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range s.uncached {
		s.keep(*s.known[name])
	}
	s.uncached = nil
}
