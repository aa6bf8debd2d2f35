package setup

import (
	"cmp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/config"
)

// findHiera compiles with each likely global file, and keeps the one that comes closest to the node's last catalog.
func (s *survey) findHiera() (*catalog.Catalog, error) {
	const maxTried = 4
	if s.update().HieraConfig != "" {
		return s.compile()
	}
	files := s.hieraFiles()
	files = files[:min(len(files), maxTried)]
	if s.hasEnvironmentHiera() || len(files) == 0 {
		files = slices.Insert(files, 0, hieraFile{})
	}
	type trial struct {
		hieraFile
		found    config.Site
		compiled *catalog.Catalog
		err      error
		distance int
	}
	var trials []trial
	before := s.found
	for _, file := range files {
		s.found = before.Over(config.Site{Server: file.settings})
		compiled, err := s.compile()
		trials = append(trials, trial{file, s.found, compiled, err, s.distance(compiled)})
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return cmp.Compare(a.distance, b.distance) })
	best := trials[0]
	tied := slices.DeleteFunc(trials, func(t trial) bool { return t.distance != best.distance || t.matched != best.matched })
	if len(tied) > 1 {
		var names []string
		for _, t := range tied {
			names = append(names, t.path)
		}
		answer := s.Ask("Which of these is the server's global hiera.yaml? "+strings.Join(names, ", "), best.path)
		best = tied[max(slices.Index(names, answer), 0)]
	}
	s.found = best.found
	s.update()
	return best.compiled, best.err
}

// distance is lower for a catalog that is more like the server's, and needed fewer stand-ins. The catalog may be nil.
func (s *survey) distance(compiled *catalog.Catalog) int {
	const failed = 1 << 30
	switch {
	case compiled == nil:
		return failed
	case s.Cached == nil:
		return len(compiled.StandIns)
	}
	return len(compiled.StandIns) + len(Drift(s.Cached, compiled, nil))
}
