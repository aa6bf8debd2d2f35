package diffmodel

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Links holds symbolic links: the target of each, by a path that has no link among its directories.
type Links map[string]string

const (
	// maxLinksFollowed is the kernel's limit for one path.
	maxLinksFollowed = 40
	maxAliases       = 64
)

// Resolve follows every link in an absolute path, as the kernel does. targetOf gives "" for a path that is no link.
// The result is "" for a loop.
func Resolve(name string, targetOf func(string) string) string {
	at, followed := "/", 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		target := targetOf(next)
		if target == "" {
			at = next
			continue
		}
		followed++
		if followed > maxLinksFollowed {
			return ""
		}
		if path.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at
}

func (l Links) resolve(name string) string {
	return Resolve(name, func(link string) string { return l[link] })
}

// locate follows the links among a path's directories, but not its last name.
func (l Links) locate(name string) string {
	return path.Join(l.resolve(path.Dir(name)), path.Base(name))
}

func (l Links) has(name string) bool { return l[l.locate(name)] != "" }

// Hops returns the links that are followed on the way to where a path ends, each with its target as it is spelled.
func (l Links) Hops(name string) Links {
	hops := Links{}
	Resolve(name, func(link string) string {
		if l[link] != "" {
			hops[link] = l[link]
		}
		return l[link]
	})
	return hops
}

// Backlinks lists, for each path, the links that end there.
type Backlinks map[string][]string

// Backlinks turns the links around.
func (l Links) Backlinks() Backlinks {
	back := Backlinks{}
	for _, link := range slices.Sorted(maps.Keys(l)) {
		if end := l.resolve(link); end != "" {
			back[end] = append(back[end], link)
		}
	}
	return back
}

// Aliases lists the other names of a path, those with the fewest links first, and the links that they go through.
func (b Backlinks) Aliases(name string) ([]string, Links) {
	names := []string{name}
	var used Links
	for i := 0; i < len(names) && len(names) <= maxAliases; i++ {
		for end := names[i]; len(end) > 1; end = path.Dir(end) {
			for _, link := range b[end] {
				alias := link + names[i][len(end):]
				// A link to a directory above itself would give names without end.
				if within(names[i], link) || slices.Contains(names, alias) {
					continue
				}
				if used == nil {
					used = Links{}
				}
				used[link] = end
				names = append(names, alias)
			}
		}
	}
	if len(names) == 1 {
		return nil, nil
	}
	return names[1:], used
}

// within reports whether name is dir or lies below it.
func within(name, dir string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// linksAfter are the links of the fixed machine: those that were recorded, and those that the catalog makes.
func linksAfter(assessments []Assessment, in *index) Links {
	links := Links{}
	for _, a := range assessments {
		maps.Copy(links, a.Change.Links)
	}
	changed := map[string]bool{}
	for _, a := range assessments {
		c := a.Change
		if c.isPath() {
			changed[c.Name] = true
			changed[c.From] = true
		}
		if c.After.Type == Link {
			links[links.locate(c.Name)] = c.After.Target
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.files)) {
		r := in.files[name]
		if r.Ensured() != "link" || !r.Flag("replace", true) || r.Flag("recurse", false) {
			continue
		}
		// Puppet puts back a link that has drifted.
		if at := links.locate(name); !changed[name] && !changed[at] {
			links[at] = r.LinkTarget()
		}
	}
	return links
}
