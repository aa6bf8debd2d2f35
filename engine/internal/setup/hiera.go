package setup

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/engine/internal/fleet"
	"repair/internal/config"
	"repair/internal/value"
)

// confdirs are where a server keeps its global hiera.yaml.
var confdirs = []string{"/etc/puppetlabs/puppet", "/etc/puppet"}

var environmentName = regexp.MustCompile(`%\{(?:::|server_facts\.)?environment\}`)

// hieraFile is a file of the repo that could be the server's global hiera.yaml.
type hieraFile struct {
	path string
	// settings make it work here, and matched counts the repo's data files that its levels then name.
	settings config.Server
	matched  int
}

// hierarchyIn reads a file's levels. One that is no hiera.yaml has none.
func (r *repo) hierarchyIn(name string) (levels []fleet.Level, version string) {
	text := r.read(name)
	if !bytes.Contains(text, []byte("hierarchy")) {
		return nil, ""
	}
	document, _ := r.pool.ReadHash(r.ctx, text)
	number, _ := document.Get("version")
	return fleet.Hierarchy(document), value.Text(number)
}

// hasEnvironmentHiera is false for a file of Hiera 3, which Puppet reads only as the global one.
func (r *repo) hasEnvironmentHiera() bool {
	_, version := r.hierarchyIn("hiera.yaml")
	return version == "5" || version == "4"
}

// machineHasHiera is whether this machine's own global file is one of these, as on the server itself.
func (r *repo) machineHasHiera(files []hieraFile) bool {
	return slices.ContainsFunc(confdirs, func(confdir string) bool {
		own, err := os.ReadFile(confdir + "/hiera.yaml")
		return err == nil && slices.ContainsFunc(files, func(file hieraFile) bool { return bytes.Equal(own, r.read(file.path)) })
	})
}

// hieraFiles lists the files that could be the global one, the likeliest first.
func (r *repo) hieraFiles() []hieraFile {
	var found []hieraFile
	for _, name := range r.files {
		directory := path.Dir(name)
		ofEnvironment := directory == "." && r.hasEnvironmentHiera()
		ofModule := directory != "." && (r.has(directory+"/manifests") || r.has(directory+"/metadata.json"))
		ofLayer := path.Base(name) == "hiera.yaml" && (ofEnvironment || ofModule)
		isYAML := path.Ext(name) == ".yaml" || path.Ext(name) == ".yml"
		if !strings.Contains(name, "hiera") || !isYAML || ofLayer || forTests.MatchString(name) {
			continue
		}
		if levels, _ := r.hierarchyIn(name); len(levels) > 0 {
			if file := r.fit(name, levels); file.matched > 0 {
				found = append(found, file)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b hieraFile) int {
		return cmp.Or(cmp.Compare(a.oddness(), b.oddness()), cmp.Compare(b.matched, a.matched))
	})
	return found
}

// fit finds the directory of the repo for each datadir. A directory serves one of them only: the others hold private data.
func (r *repo) fit(name string, levels []fleet.Level) hieraFile {
	file := hieraFile{path: name, settings: config.Server{HieraConfig: name}}
	byDatadir := map[string][]fleet.Level{}
	for _, level := range levels {
		// Such a file is filled in before any server reads it.
		if !strings.Contains(level.Datadir, "${") && !strings.Contains(level.Datadir, "<%") {
			byDatadir[level.Datadir] = append(byDatadir[level.Datadir], level)
		}
	}
	type pairing struct {
		datadir, directory string
		matched            int
	}
	var pairings []pairing
	for _, datadir := range slices.Sorted(maps.Keys(byDatadir)) {
		for _, directory := range r.dataDirectories() {
			// Private data mirrors the public data, so a directory of another name is taken only where there is no other datadir.
			if path.Base(directory) == path.Base(datadir) || len(byDatadir) == 1 {
				pairings = append(pairings, pairing{datadir, directory, r.countData(directory, byDatadir[datadir])})
			}
		}
	}
	slices.SortStableFunc(pairings, func(a, b pairing) int { return cmp.Or(b.matched-a.matched, len(a.datadir)-len(b.datadir)) })
	taken := map[string]bool{}
	for _, p := range pairings {
		if p.matched > 0 && !taken["datadir "+p.datadir] && !taken[p.directory] {
			taken["datadir "+p.datadir] = true
			taken[p.directory] = true
			file.matched += p.matched
			file.place(p.datadir, p.directory)
			file.settings.EmptyDirectories = append(file.settings.EmptyDirectories, r.emptyDirectories(p.directory, byDatadir[p.datadir])...)
		}
	}
	return file
}

// oddness is 0 for a file that is called as a server's own would be.
func (f hieraFile) oddness() int {
	if name := path.Base(f.path); name == "hiera.yaml" || strings.Contains(name, "prod") {
		return 0
	}
	return 1
}

// place makes a datadir lead to a directory of the repo.
func (f *hieraFile) place(datadir, directory string) {
	there := environmentName.ReplaceAllString(datadir, "production")
	if path.Join(path.Dir(f.path), datadir) == directory {
		return
	}
	// A relative datadir starts where the server keeps the file.
	if !path.IsAbs(there) {
		there = path.Join(confdirs[0], there)
		if f.settings.HieraConfig == f.path {
			f.settings.HieraConfig = confdirs[0] + "/hiera.yaml"
			f.settings.Paths = append(f.settings.Paths, config.Mapping{Server: f.settings.HieraConfig, Local: f.path})
		}
	}
	f.settings.Paths = append(f.settings.Paths, config.Mapping{Server: there, Local: directory})
}

func isData(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".eyaml", ".json"}, path.Ext(name))
}

// dataDirectories lists the directories near the root that hold data files, at any depth.
func (r *repo) dataDirectories() []string {
	directories := map[string]bool{}
	for _, name := range r.files {
		if parts := strings.Split(name, "/"); isData(name) && len(parts) > 1 && !strings.HasPrefix(name, ".") {
			directories[parts[0]] = true
			directories[path.Join(parts[:min(2, len(parts)-1)]...)] = true
		}
	}
	return slices.Sorted(maps.Keys(directories))
}

func (r *repo) countData(directory string, levels []fleet.Level) (count int) {
	for _, name := range r.files {
		inside, ok := strings.CutPrefix(name, directory+"/")
		if ok && isData(name) && slices.ContainsFunc(levels, func(level fleet.Level) bool { return level.MayName(inside) }) {
			count++
		}
	}
	return count
}

// emptyDirectories finds the levels whose back end is given a directory and reads the file of that name beside it.
// Hiera skips such a level unless the directory exists.
func (r *repo) emptyDirectories(directory string, levels []fleet.Level) (missing []string) {
	for _, level := range levels {
		name := path.Join(directory, level.Path)
		if path.Ext(name) == "" && !r.has(name) && r.has(name+".yaml") {
			missing = append(missing, name)
		}
	}
	return missing
}
