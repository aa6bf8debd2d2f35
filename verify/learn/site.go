package learn

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/sandbox"
	"repair/internal/value"
	"repair/verify"
)

// site is what a catalog says about the paths that a command may touch.
type site struct {
	cat  *catalog.Catalog
	root string
	// named has the resources that name each path, and holders the directories above those paths.
	named   map[string][]*catalog.Resource
	holders map[string]bool
	// shipped has the paths of the catalog's packages, and versions their versions.
	shipped  map[string]bool
	versions map[string]string
	// earlier and later are the graph's edges.
	earlier, later map[string][]string
	// contexts are the boxes in which parts of the catalog have been applied, by the list of those resources.
	contexts map[string]*setting
}

// setting is a box with what came of applying resources in it.
type setting struct {
	box *sandbox.Box
	run provider.Run
}

var pathInText = regexp.MustCompile(`(?:^|[\s'"=<>(])(/[^\s'"<>;|&()$*?\\]+)`)

func newSite(ctx context.Context, cat *catalog.Catalog, lists verify.Packages, root string) (*site, error) {
	s := &site{
		cat: cat, root: root, named: map[string][]*catalog.Resource{}, holders: map[string]bool{}, shipped: map[string]bool{},
		versions: map[string]string{},
		earlier:  map[string][]string{}, later: map[string][]string{}, contexts: map[string]*setting{},
	}
	var packages []string
	for _, r := range cat.Resources {
		if r.Type == "Package" {
			packages = append(packages, r.Name)
		}
		for _, name := range pathsOf(r) {
			s.named[name] = append(s.named[name], r)
			for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
				s.holders[dir] = true
			}
		}
	}
	for _, edge := range cat.Edges {
		s.earlier[edge.To] = append(s.earlier[edge.To], edge.From)
		s.later[edge.From] = append(s.later[edge.From], edge.To)
	}
	if lists == nil || packages == nil {
		return s, nil
	}
	found, err := lists.Lookup(ctx, packages)
	for _, name := range packages {
		if p := found[name]; p != nil {
			s.versions[name] = p.Version
			for _, file := range slices.Concat(p.Files, p.Directories) {
				s.shipped[inUsr(file)] = true
			}
		}
	}
	return s, err
}

var mergedDirs = regexp.MustCompile(`^/(s?bin|lib\d*)(/|$)`)

// inUsr allows for /bin and /lib being links into /usr.
func inUsr(name string) string { return mergedDirs.ReplaceAllString(path.Clean(name), "/usr/$1$2") }

func pathsOf(r *catalog.Resource) (paths []string) {
	if !r.Native {
		return nil
	}
	texts := []string{r.Name}
	for _, key := range []string{"path", "target", "source", "creates", "cwd", "command", "onlyif", "unless", "incl"} {
		if key != "path" || r.Type != "Exec" {
			texts = append(texts, value.Texts(r.Param(key))...)
		}
	}
	for _, text := range texts {
		if path.IsAbs(text) && r.Type != "Exec" {
			paths = append(paths, inUsr(text))
			continue
		}
		for _, found := range pathInText.FindAllStringSubmatch(text, -1) {
			paths = append(paths, inUsr(found[1]))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// governed is whether a resource other than a command says what a path is to be.
func (s *site) governed(name string) bool {
	return slices.ContainsFunc(s.named[name], func(r *catalog.Resource) bool { return r.Type != "Exec" })
}

// matters is whether any resource could tell what lies at a path.
func (s *site) matters(name string) bool {
	return s.named[name] != nil || s.holders[name] ||
		slices.ContainsFunc(s.named[path.Dir(name)], func(r *catalog.Resource) bool { return r.Flag("recurse", false) })
}

func (s *site) isSecret(name string) bool {
	return slices.ContainsFunc(s.named[name], func(r *catalog.Resource) bool {
		return r.IsPrivate()
	})
}

func reach(edges map[string][]string, from string) map[string]bool {
	seen := map[string]bool{}
	for queue := slices.Clone(edges[from]); len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			seen[queue[0]] = true
			queue = append(queue, edges[queue[0]]...)
		}
	}
	return seen
}

// contextOf returns a box with all that can come before a resource. A package gets only what has to.
// Commands that are not ordered against it stay out, since nothing says that they end well.
func (s *site) contextOf(ctx context.Context, runner *provider.Runner, subject *catalog.Resource) (*sandbox.Box, error) {
	before := reach(s.earlier, subject.Ref())
	after := reach(s.later, subject.Ref())
	var refs, packages []string
	for _, r := range s.cat.Resources {
		unordered := subject.Type == "Exec" && r.Type != "Exec" && !after[r.Ref()]
		if r.Native && !slices.Contains([]string{"Service", "Mount", "Notify", "Anchor"}, r.Type) && (before[r.Ref()] || unordered) {
			refs = append(refs, r.Ref())
			if provider.AptName(r) != "" {
				packages = append(packages, provider.AptName(r))
			}
		}
	}
	key := strings.Join(refs, "\x00")
	if s.contexts[key] == nil {
		s.close() // Only neighbours tend to share one, and each takes space.
		box, err := runner.Fork(nil)
		if err != nil {
			return nil, err
		}
		made := &setting{box: box}
		if made.run, err = s.apply(ctx, runner, box, refs, packages); err != nil {
			box.Close()
			return nil, fmt.Errorf("applying what comes before it: %w", err)
		}
		s.contexts[key] = made
	}
	made := s.contexts[key]
	if at := slices.IndexFunc(made.run.Failed, func(ref string) bool { return before[ref] }); at >= 0 {
		return nil, fmt.Errorf("%s, which it follows, fails in the sandbox: %s", made.run.Failed[at], made.run.Failures[made.run.Failed[at]])
	}
	return made.box, nil
}

func (s *site) apply(ctx context.Context, runner *provider.Runner, box *sandbox.Box, refs, packages []string) (provider.Run, error) {
	if err := runner.Supply(ctx, box, packages); err != nil || refs == nil {
		return provider.Run{}, err
	}
	document := provider.NewDocument(s.cat, func(r *catalog.Resource) bool { return slices.Contains(refs, r.Ref()) }, nil)
	outcome, err := runner.Apply(ctx, box, provider.Plan{Certname: s.cat.Certname, Runs: []provider.Document{document}})
	if err != nil {
		return provider.Run{}, err
	}
	return outcome.Runs[0], nil
}

func (s *site) close() {
	for _, made := range s.contexts {
		made.box.Close()
	}
	clear(s.contexts)
}

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }
