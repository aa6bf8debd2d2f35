package catalog

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"repair/internal/source"
)

type linker struct {
	*Catalog
	edges []Edge
	index map[[2]string]int
	// groups has the title of the first group with each gid.
	groups map[string]string
}

func first(r *Resource) string {
	if r.Native {
		return r.Ref()
	}
	return Start(r.Ref())
}

func last(r *Resource) string {
	if r.Native {
		return r.Ref()
	}
	return End(r.Ref())
}

func (l *linker) add(from, to string, refresh bool) {
	if i, ok := l.index[[2]string{from, to}]; ok {
		l.edges[i].Refresh = l.edges[i].Refresh || refresh
		return
	}
	l.index[[2]string{from, to}] = len(l.edges)
	l.edges = append(l.edges, Edge{From: from, To: to, Refresh: refresh})
}

func (c *Catalog) relationships(containers map[string][]string) ([]Edge, error) {
	l := &linker{Catalog: c, index: map[[2]string]int{}, groups: map[string]string{}}
	for _, r := range slices.Backward(c.Resources) {
		if r.Type == "Group" {
			l.groups[r.Text("gid")] = r.Title
		}
	}
	filled := map[*Resource]bool{}
	for _, r := range c.Resources {
		for _, ref := range containers[r.Ref()] {
			if container := c.Resource(ref); container != nil && !container.Native {
				filled[container] = true
				l.add(first(container), first(r), true)
				l.add(last(r), last(container), true)
			}
		}
		if err := l.declared(r); err != nil {
			return nil, err
		}
	}
	for _, r := range c.Resources {
		if !r.Native && !filled[r] {
			l.add(first(r), last(r), false)
		}
		for _, needed := range l.autorequires(r) {
			// An explicit edge the other way wins.
			if _, reversed := l.index[[2]string{r.Ref(), needed.Ref()}]; !reversed && needed != r {
				l.add(needed.Ref(), r.Ref(), false)
			}
		}
	}
	return l.edges, nil
}

func (l *linker) declared(r *Resource) error {
	for _, param := range []string{"require", "subscribe", "before", "notify"} {
		for _, ref := range r.Texts(param) {
			other := l.find(ref)
			switch {
			case other == nil:
				return &source.Diagnostic{
					Location: r.Location,
					Summary:  fmt.Sprintf("%s has %s => %s, which is not in the catalog", r.Ref(), param, ref),
					Remedy:   "Puppet refuses such a catalog. Declare that resource or drop the relationship.",
				}
			case param == "require" || param == "subscribe":
				l.add(last(other), first(r), param == "subscribe")
			default:
				l.add(last(r), first(other), param == "notify")
			}
		}
	}
	return nil
}

// find also takes a reference that is written as a string, in any case, or with a path that is not clean.
func (l *linker) find(ref string) *Resource {
	kind, title, ok := strings.Cut(strings.TrimSuffix(ref, "]"), "[")
	if found := l.Resource(ref); found != nil || !ok {
		return found
	}
	kind = Capitalise(kind)
	switch kind {
	case "Class":
		title = Capitalise(strings.TrimPrefix(title, "::"))
	case "File":
		title = path.Clean(title)
	}
	return l.named(kind, title)
}

// named takes a concat_file for the file that it generates.
func (l *linker) named(kind, name string) *Resource {
	found := l.Resource(kind + "[" + name + "]")
	if found == nil && kind == "File" {
		return l.Resource("Concat_file[" + name + "]")
	}
	return found
}

// Capitalise spells the name of a type or a class as a reference has it.
func Capitalise(name string) string {
	segments := strings.Split(strings.ToLower(name), "::")
	for i, segment := range segments {
		if segment != "" {
			segments[i] = strings.ToUpper(segment[:1]) + segment[1:]
		}
	}
	return strings.Join(segments, "::")
}

func (l *linker) autorequires(r *Resource) []*Resource {
	var found []*Resource
	need := func(kind string, names ...string) {
		for _, name := range names {
			if kind == "File" && path.IsAbs(name) {
				name = path.Clean(name)
			}
			if other := l.named(kind, name); other != nil && name != "" {
				found = append(found, other)
			}
		}
	}
	switch r.Type {
	case "File", "Concat_file":
		need("File", l.managedAncestor(r.Name), r.Text("target"))
		if path.IsAbs(r.Text("ensure")) {
			need("File", r.Text("ensure"))
		}
		need("User", r.Text("owner"))
		need("Group", r.Text("group"))
		// The mount's own autobefore.
		need("Mount", slices.DeleteFunc(ancestors(r.Name), func(dir string) bool { return dir == "/" })...)
	case "User":
		need("Group", append(r.Texts("groups"), l.groupWithID(r.Text("gid")))...)
	case "Exec":
		need("File", r.Text("cwd"))
		need("File", programs(slices.Concat([]string{r.Name}, r.Texts("onlyif"), r.Texts("unless")))...)
		need("User", r.Text("user"))
	case "Package":
		need("File", r.Text("responsefile"), r.Text("adminfile"), r.Text("source"))
	case "Cron", "Ssh_authorized_key":
		need("User", r.Text("user"))
	case "File_line":
		need("File", r.Text("path"))
	case "Ini_setting":
		need("File", path.Dir(r.Text("path")))
	case "Mount":
		need("Mount", slices.DeleteFunc(ancestors(r.Name), func(dir string) bool { return dir == "/" })...)
	case "Archive":
		need("File", path.Dir(r.Name), r.Text("extract_path"))
	case "Vcsrepo":
		need("Package", "git", "git-core", "mercurial", "subversion")
	}
	return found
}

func (l *linker) managedAncestor(name string) string {
	for _, dir := range ancestors(name) {
		if l.named("File", dir) != nil {
			return dir
		}
	}
	return ""
}

// ancestors lists the directories above an absolute path, nearest first. A name that no file can have has none.
func ancestors(name string) (dirs []string) {
	if !path.IsAbs(name) || len(name) > maxPath {
		return nil
	}
	for name != "/" {
		name = path.Dir(name)
		dirs = append(dirs, name)
	}
	return dirs
}

// groupWithID names the group that a user's gid means.
func (l *linker) groupWithID(gid string) string {
	if gid == "" || strings.Trim(gid, "0123456789") != "" {
		return gid
	}
	return l.groups[gid]
}

// programs are the absolute paths with which the lines of commands begin.
func programs(commands []string) []string {
	var found []string
	for line := range strings.Lines(strings.Join(commands, "\n")) {
		word, _, _ := strings.Cut(strings.TrimRight(line, "\n"), " ")
		if quoted, ok := strings.CutPrefix(line, `"`); ok {
			quoted, _, _ = strings.Cut(quoted, `"`)
			word = cmp.Or(quoted, word)
		}
		if path.IsAbs(word) {
			found = append(found, word)
		}
	}
	return found
}
