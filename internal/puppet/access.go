package puppet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"repair/internal/catalog"
)

// maxLinks is how many links the kernel follows for one path.
const maxLinks = 40

// accessTo picks the paths that lie in some code, as they are written or once links are followed.
func accessTo(code Code, opened map[string]bool, complete bool) catalog.Access {
	access := catalog.Access{Watched: complete}
	resolved := resolver{"/": "/"}
	for path, isOpened := range opened {
		for _, name := range []string{filepath.Clean(path), resolved.follow(path, maxLinks)} {
			inCode, inCheckout := below(name, code.Dir), below(name, code.Checkout)
			switch {
			case inCode != "" && isOpened:
				access.Opened = append(access.Opened, inCode)
			case inCode != "":
				access.Tested = append(access.Tested, inCode)
			case inCheckout != "" && isOpened:
				access.InCheckout = append(access.InCheckout, inCheckout)
			}
		}
	}
	for _, list := range []*[]string{&access.Opened, &access.Tested, &access.InCheckout} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	return access
}

// below returns a path relative to dir, or "" if it lies outside.
func below(path, dir string) string {
	if path == dir {
		return "."
	}
	if rest, inside := strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/"); inside && dir != "" {
		return strings.Clone(rest)
	}
	return ""
}

// resolver remembers where absolute paths lead.
type resolver map[string]string

// follow resolves a path as the kernel does. Unlike filepath.EvalSymlinks it goes on where something is missing.
func (r resolver) follow(path string, linksLeft int) string {
	if known, found := r[path]; found {
		return known
	}
	slash := strings.LastIndex(path, "/")
	if slash < 0 {
		return path
	}
	parent := r.follow(path[:max(slash, 1)], linksLeft)
	resolved := filepath.Join(parent, path[slash+1:])
	if target, err := os.Readlink(resolved); err == nil && linksLeft > 0 {
		if !filepath.IsAbs(target) {
			target = parent + "/" + target
		}
		resolved = r.follow(target, linksLeft-1)
	}
	r[path] = resolved
	return resolved
}

// memory lists what Ruby code has opened by itself. It may keep that for as long as its worker lives, and then open it no more.
type memory struct {
	mutex sync.Mutex
	// opened has absolute paths.
	opened map[string]bool
	// unwatched is set once a compile was not observed in full.
	unwatched bool
}

// add leaves out the directories that Puppet itself searched, which it does anew in each compile.
func (m *memory) add(code Code, access catalog.Access, searched []string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.unwatched = m.unwatched || !access.Watched
	if m.opened == nil {
		m.opened = map[string]bool{}
	}
	for _, name := range access.Opened {
		path := filepath.Join(code.Dir, name)
		holdsIt := func(directory string) bool { return strings.HasPrefix(name+"/", directory) }
		if !slices.ContainsFunc(searched, holdsIt) || !isDirectory(path) {
			m.opened[path] = true
		}
	}
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// MayKeep is whether a worker may hold something in memory that a patch to the code changes. It then takes a new Pool to see the patch.
func (p *Pool) MayKeep(code Code, patch catalog.Footprint) bool {
	code, err := code.resolved()
	p.memory.mutex.Lock()
	defer p.memory.mutex.Unlock()
	opened := func(name string) bool { return p.memory.opened[filepath.Join(code.Dir, name)] }
	return err != nil || p.memory.unwatched || slices.ContainsFunc(patch.Entries, opened) || slices.ContainsFunc(patch.Listings, opened)
}
