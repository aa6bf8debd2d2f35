package setup

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"repair/engine/internal/fleet"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/value"
)

var (
	modulePathSetting = regexp.MustCompile(`(?m)^\s*modulepath\s*=\s*(.*?)\s*$`)
	// variablePart starts where a path depends on the node or the environment, or has a wildcard.
	variablePart = regexp.MustCompile(`[^/]*(?:%\{|[$*?\[{]).*`)
	symbolKey    = regexp.MustCompile(`(?m)^([ \t]*):(\w)`)
)

// Outside lists the modules and the data that the code in dir names, and that may lie outside it. It runs none of the code.
// server has the settings that go with that code, and directories has further ones of modules. The result is not nil.
func Outside(dir string, server config.Server, directories ...string) []string {
	dir, _ = filepath.Abs(dir)
	named := namedPaths{dir: dir, server: server, paths: []string{}}
	conf, _ := os.ReadFile(filepath.Join(dir, "environment.conf"))
	directories = slices.Concat(directories, server.ModulePath, []string{"modules"})
	for _, setting := range modulePathSetting.FindAllStringSubmatch(string(conf), -1) {
		directories = append(directories, filepath.SplitList(strings.Trim(setting[1], `"'`))...)
	}
	for _, directory := range directories {
		named.add(directory, 1)
	}
	for _, file := range append(puppet.GlobalHieraFiles(), "hiera.yaml", server.HieraConfig) {
		named.addHierarchy(file)
	}
	for _, mapping := range server.Paths {
		named.add(mapping.Local, 1)
	}
	slices.Sort(named.paths)
	return slices.Compact(named.paths)
}

type namedPaths struct {
	dir    string
	server config.Server
	paths  []string
}

// here is a path of the server or of the repo as this machine has it.
func (n *namedPaths) here(path string) string {
	for _, mapping := range n.server.Paths {
		if rest, mapped := strings.CutPrefix(path+"/", mapping.Server+"/"); mapped {
			path = filepath.Join(mapping.Local, rest)
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(n.dir, path)
	}
	return filepath.Clean(path)
}

// add takes the fixed part of a path, and the links in it down to some depth.
func (n *namedPaths) add(path string, depth int) {
	if path = variablePart.ReplaceAllString(path, ""); path == "" {
		return
	}
	path = n.here(path)
	if !n.keep(path) {
		return
	}
	_ = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.Type() == fs.ModeSymlink:
			n.keep(filepath.Join(path, name))
		case entry.IsDir() && (strings.Count(name, "/")+1 >= depth || entry.Name() == ".git"):
			return fs.SkipDir
		}
		return nil
	})
}

// keep reports whether the code can read a path. It refuses the home and its hidden entries, which no repo may name for the user.
func (n *namedPaths) keep(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME"))
	dir, _ := filepath.EvalSymlinks(n.dir)
	switch {
	case err != nil || puppet.HoldsHome(target):
		return false
	case strings.HasPrefix(target+"/", dir+"/") && !puppet.HoldsHome(dir):
		// A link from elsewhere into the code has to be there too.
		if !strings.HasPrefix(path+"/", n.dir+"/") {
			n.paths = append(n.paths, path)
		}
		return true
	case strings.HasPrefix(target, home+"/."):
		return false
	}
	n.paths = append(n.paths, path)
	return true
}

// maxDataDepth is how deep in a directory of data a link is looked for.
const maxDataDepth = 4

func (n *namedPaths) addHierarchy(file string) {
	if file == "" || !n.keep(n.here(file)) {
		return
	}
	var directories []string
	for _, level := range readHierarchy(n.here(file)) {
		datadir := level.Datadir
		if !filepath.IsAbs(datadir) {
			datadir = filepath.Join(filepath.Dir(file), datadir)
		}
		directories = append(directories, datadir)
		if filepath.IsAbs(level.Path) {
			directories = append(directories, level.Path)
		} else if !filepath.IsLocal(level.Path) {
			directories = append(directories, filepath.Join(datadir, level.Path))
		}
	}
	for _, directory := range slices.Compact(slices.Sorted(slices.Values(directories))) {
		n.add(directory, maxDataDepth)
	}
}

// readHierarchy gives nothing for a file that cannot be read. The compile reports that.
func readHierarchy(file string) []fleet.Level {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > source.MaxDataBytes {
		return nil
	}
	text, _ := os.ReadFile(file)
	var document any
	var hash value.Hash
	_ = yaml.Unmarshal(symbolKey.ReplaceAll(text, []byte("$1$2")), &document)
	encoded, _ := json.Marshal(document)
	_ = json.Unmarshal(encoded, &hash)
	return fleet.Hierarchy(hash)
}
