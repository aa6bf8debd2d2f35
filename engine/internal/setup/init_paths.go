package setup

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/puppet"
)

// findPaths looks in the repo for what the compile missed on the server, asks for the code that it cannot do without, and tries again.
func (s *survey) findPaths(compiled *catalog.Catalog, err error) (*catalog.Catalog, error) {
	var lacking catalog.Lacking
	var directories []string
	if fault, rejected := errors.AsType[*puppet.CompileError](err); rejected {
		lacking = fault.Lacking
		directories = fault.AbsentModulePath
	} else if err == nil {
		lacking = compiled.Lacking
	}
	known := len(s.found.Paths) + len(s.Flags.Paths)
	for _, standIn := range lacking.StandIns {
		if standIn.Kind == catalog.ForFile {
			s.mapFile(standIn.Name)
		}
	}
	for _, directory := range lacking.AbsentLevels {
		s.mapDirectory(directory)
	}
	for _, directory := range directories {
		if !path.IsAbs(directory) || s.mapDirectory(directory) {
			continue
		}
		if answer := s.Ask("The server has modules in "+directory+". Where is a copy on this machine? Give a directory, or nothing",
			""); answer != "" {
			here, _ := filepath.Abs(answer)
			s.Flags.Paths = append(s.Flags.Paths, config.Mapping{Server: directory, Local: here})
		}
	}
	if len(s.found.Paths)+len(s.Flags.Paths) == known {
		return compiled, err
	}
	return s.findPaths(s.compile())
}

// mapFile looks for the end of a server's path in the repo. A name alone is too little to go by.
func (s *survey) mapFile(there string) {
	parts := strings.Split(there, "/")
	for i := 2; i < len(parts)-1 && path.IsAbs(there); i++ {
		if s.has(path.Join(parts[i:]...)) {
			s.addMapping(strings.Join(parts[:i+1], "/"), parts[i])
			return
		}
	}
}

// mapDirectory takes a directory of the same name, unless that serves another path already or is read where it lies.
func (s *survey) mapDirectory(there string) bool {
	here := path.Base(there)
	modules, _ := s.pool.ModulePath(s.ctx, s.code, noNode)
	levels, _ := s.hierarchyIn("hiera.yaml")
	inUse := slices.Contains(modules, filepath.Join(s.code.Checkout, here)) ||
		slices.ContainsFunc(s.code.Paths, func(m config.Mapping) bool { return m.Local == here })
	for _, level := range levels {
		inUse = inUse || level.Datadir == here
	}
	return path.IsAbs(there) && s.has(here) && !inUse && s.addMapping(there, here)
}

func (s *survey) addMapping(there, here string) bool {
	if slices.ContainsFunc(s.code.Paths, func(m config.Mapping) bool { return m.Server == there }) {
		return false
	}
	s.found.Paths = append(s.found.Paths, config.Mapping{Server: there, Local: here})
	s.update()
	return true
}
