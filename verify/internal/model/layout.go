package model

import (
	_ "embed"
	"path"
	"strings"
	"sync"

	"repair/internal/catalog"
)

//go:embed base.txt
var baseText string

// base is what every machine of one family has, by section of base.txt.
type base map[string]map[string]bool

var bases = sync.OnceValue(func() map[string]base {
	families := map[string]base{"debian": {}, "redhat": {}}
	var section, only string
	for line := range strings.Lines(baseText) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			section, only, _ = strings.Cut(strings.TrimSuffix(header, "]"), " ")
			continue
		}
		for family, system := range families {
			if system[section] == nil {
				system[section] = map[string]bool{}
			}
			for _, word := range words {
				if only == "" || only == family {
					system[section][word] = true
				}
			}
		}
	}
	return families
})

var baseLinks = [][2]string{
	{"/bin", "/usr/bin"}, {"/sbin", "/usr/sbin"}, {"/lib", "/usr/lib"}, {"/lib64", "/usr/lib64"}, {"/var/run", "/run"},
	{"/var/lock", "/run/lock"},
}

// canonical cleans an absolute path and follows the base system's links.
func canonical(name string) string { return throughBaseLinks(path.Clean(name)) }

func throughBaseLinks(name string) string {
	for _, link := range baseLinks {
		if rest, ok := strings.CutPrefix(name, link[0]); ok && (rest == "" || rest[0] == '/') {
			return link[1] + rest
		}
	}
	return name
}

// layout is what has to be known before any path can be interpreted.
type layout struct {
	base base
	// links are the symbolic links that the catalog makes, with their targets as written.
	links map[string]string
	// directories are those that the catalog declares or makes, with their ancestors.
	directories map[string]bool
	// managed are the paths of file resources, which recursion leaves alone.
	managed map[string]bool
	// ids has the first account that is declared with each kind and numeric id, and sharedIDs those declared twice.
	ids       map[[2]string]string
	sharedIDs map[[2]string]bool
	// flat is set where copies of directories are not followed.
	flat bool
}

func newLayout(input Input) *layout {
	l := &layout{base: bases()["debian"], links: map[string]string{}, directories: map[string]bool{}, managed: map[string]bool{}}
	l.ids = map[[2]string]string{}
	l.sharedIDs = map[[2]string]bool{}
	if input.RedHat {
		l.base = bases()["redhat"]
	}
	for _, r := range input.Resources {
		switch r.Type {
		case "Group":
			l.addID("group", r.Text("gid"), r)
		case "User":
			l.addID("user", r.Text("uid"), r)
			if r.Flag("managehome", false) {
				l.addDirectory(canonical(homeOf(r)))
			}
		case "File", "Concat_file":
			at := canonical(filePath(r))
			l.managed[at] = true
			if ensure, target := fileEnsure(r); ensure == "link" && !isBaseLink(filePath(r)) {
				l.links[at] = target
			} else if ensure == "directory" {
				l.addDirectory(at)
			}
		}
	}
	return l
}

func (l *layout) addID(kind, id string, r *catalog.Resource) {
	switch key := [2]string{kind, id}; {
	case id == "" || r.Text("ensure") == "absent":
	case l.ids[key] == "":
		l.ids[key] = name(r)
	default:
		l.sharedIDs[key] = true
	}
}

func isBaseLink(name string) bool {
	for _, link := range baseLinks {
		if link[0] == path.Clean(name) {
			return true
		}
	}
	return false
}

func filePath(r *catalog.Resource) string {
	if given := r.Text("path"); given != "" {
		return given
	}
	return name(r)
}

func (l *layout) addDirectory(at string) {
	for ; path.IsAbs(at) && !l.directories[at]; at = path.Dir(at) {
		l.directories[at] = true
	}
}

func (l *layout) addLink(at, target string) {
	if _, ok := l.links[at]; !ok {
		l.links[at] = target
	}
}

// absolute resolves a name as a process in dir would.
func absolute(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(dir, name)
}
