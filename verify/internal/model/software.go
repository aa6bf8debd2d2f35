package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/verify/internal/lang"
)

// Limits on the files of a package that represent one directory: usually, and where a resource selects files by name.
const (
	maxSampledFiles = 2
	maxSampledNames = 200
)

// pack is a package that the catalog names or needs.
type pack struct {
	name string
	// list is nil if its files are not known.
	list     *catalog.Package
	declared *Resource
	// needs are the packages that it depends on, and choices those that it depends on unless another is there.
	needs   []*pack
	choices []choice
	rivals  []*pack
	// ships has the paths of its list that matter to the catalog, with their kinds.
	ships map[*node]lang.Value
	paths []*node
	// accounts are those that its install scripts make, and that the catalog uses without declaring them.
	accounts []cellKey
	// sampled counts the files that were added to stand for the content of a directory.
	sampled map[[2]string]int
	// inCondition is whether a condition speaks of it.
	inCondition bool

	closure  []*pack
	unpacked map[bool]*lang.Stmt
}

type choice struct{ declared, fallback *pack }

// software is the catalog's packages and their dependencies.
type software struct {
	*builder
	byName map[string]*pack
	all    []*pack
	// providers has the packages that provide each name, declared ones first.
	providers map[string][]string
	declared  map[string]*Resource
	// scripted are the paths that install scripts make, and guessed those of them that no script was seen to.
	scripted, guessed map[string]bool
	// programs has the scripts that the packages ship, by path.
	programs map[string]string
}

// PackageName is the name under which the system's package manager knows a resource, or "" if another tool installs it.
func PackageName(r *catalog.Resource) string {
	if !slices.Contains([]string{"", "apt", "aptitude", "dpkg", "yum", "dnf", "rpm", "zypper"}, r.Text("provider")) {
		return ""
	}
	plain := name(r)
	if given := r.Texts("name"); len(given) > 0 {
		plain = given[0]
	}
	plain, _, _ = strings.Cut(plain, ":")
	return plain
}

func newSoftware(b *builder) *software {
	s := &software{
		builder: b, byName: map[string]*pack{}, providers: map[string][]string{}, declared: map[string]*Resource{}, scripted: map[string]bool{},
		guessed: map[string]bool{}, programs: map[string]string{},
	}
	var names []string
	for _, r := range b.Catalog.Resources {
		if r.Type == "Package" && PackageName(r.Resource) != "" {
			s.declared[PackageName(r.Resource)] = r
			names = append(names, PackageName(r.Resource))
		}
	}
	for _, provider := range slices.Concat(names, slices.Sorted(maps.Keys(b.Packages))) {
		if list := b.Packages[provider]; list != nil {
			for _, provided := range list.Provides {
				s.providers[provided] = append(s.providers[provided], provider)
			}
		}
	}
	for _, name := range names {
		s.pack(name)
	}
	for _, p := range s.all {
		s.findRivals(p)
		for name, text := range cmp.Or(p.list, &catalog.Package{}).Programs {
			s.programs[throughBaseLinks(name)] = text
		}
	}
	return s
}

// given is whether a package is on every machine, and the catalog leaves it there.
func (s *software) given(name string) bool {
	if r := s.declared[name]; r != nil {
		return s.layout.base["essential"][name] && !removesPackage(r)
	}
	return s.layout.base["essential"][name] || s.layout.base["usual"][name]
}

func (s *software) pack(name string) *pack {
	if p := s.byName[name]; p != nil {
		return p
	}
	p := &pack{name: name, list: s.Packages[name], declared: s.declared[name], ships: map[*node]lang.Value{}, sampled: map[[2]string]int{}}
	s.byName[name] = p
	s.all = append(s.all, p)
	if p.list != nil && !s.given(name) {
		for _, alternatives := range p.list.Depends {
			s.resolve(p, alternatives)
		}
	}
	return p
}

// resolve picks as apt does: an alternative that is there, or else the first.
func (s *software) resolve(p *pack, alternatives []string) {
	var candidates []string
	for _, name := range alternatives {
		if s.Packages[name] != nil || s.declared[name] != nil || len(s.providers[name]) == 0 {
			candidates = append(candidates, name)
		}
		candidates = append(candidates, s.providers[name]...)
	}
	if len(candidates) == 0 || slices.ContainsFunc(slices.Concat(alternatives, candidates), s.given) {
		return
	}
	first := s.pack(candidates[0])
	isInstalledByCatalog := func(name string) bool { return s.declared[name] != nil && !removesPackage(s.declared[name]) }
	if at := slices.IndexFunc(candidates, isInstalledByCatalog); at > 0 {
		p.choices = append(p.choices, choice{s.pack(candidates[at]), first})
	} else if first != p {
		p.needs = append(p.needs, first)
	}
}

func (s *software) findRivals(p *pack) {
	if p.list == nil {
		return
	}
	for _, conflict := range p.list.Conflicts {
		for _, name := range append([]string{conflict}, s.providers[conflict]...) {
			if rival := s.byName[name]; rival != nil && rival != p && !s.given(name) && !slices.Contains(p.rivals, rival) {
				p.rivals = append(p.rivals, rival)
				rival.rivals = append(rival.rivals, p)
			}
		}
	}
}

// withNeeds lists a package after all that it needs.
func (p *pack) withNeeds() []*pack {
	if p.closure == nil {
		seen := map[*pack]bool{}
		var visit func(*pack)
		visit = func(q *pack) {
			if !seen[q] {
				seen[q] = true
				for _, needed := range q.needs {
					visit(needed)
				}
				p.closure = append(p.closure, q)
			}
		}
		visit(p)
	}
	return p.closure
}

// matters is false for the many dependencies whose presence affects no resource.
func (p *pack) matters() bool {
	return p.declared != nil || p.inCondition || len(p.paths)+len(p.accounts) > 0 || len(p.rivals) > 0 || len(p.choices) > 0
}

func (s *software) forget() {
	for _, p := range s.all {
		p.unpacked = nil
	}
}

// matchPaths finds the paths of the catalog that each package ships.
func (s *software) matchPaths() {
	for _, p := range s.all {
		if p.list == nil || s.given(p.name) {
			continue
		}
		for _, name := range p.list.Directories {
			s.match(p, name, lang.Directory)
		}
		for _, name := range p.list.Files {
			s.match(p, name, lang.File)
		}
		if p.list.Made != nil && (s.Script == nil || p.declared == nil || s.Script(p.declared.Resource) == "") {
			s.matchMade(p, p.list.Made)
		}
	}
	s.adoptOrphans()
}

// matchMade finds what the catalog uses of all that a package's install scripts make.
func (s *software) matchMade(p *pack, made *catalog.Made) {
	for kind, names := range [][]string{lang.File: made.Files, lang.Directory: made.Directories} {
		for _, name := range names {
			if n := s.nodes[name]; n != nil && n.base == lang.Nothing && !n.kinds[lang.Link] && p.ships[n] == lang.Nothing {
				s.scripted[name] = true
				s.match(p, name, lang.Value(kind))
			}
		}
	}
	for _, kind := range []struct {
		name, resourceType string
		made               []string
	}{{"user", "User", made.Users}, {"group", "Group", made.Groups}} {
		for _, name := range kind.made {
			key := cellKey{kind.name, name, "state"}
			isDeclared := s.builder.byName[[2]string{kind.resourceType, name}] != nil || s.builder.byName[[2]string{"User", name}] != nil
			if used := s.accounts[key]; used != nil && !used.base && !isDeclared && !slices.Contains(p.accounts, key) {
				p.accounts = append(p.accounts, key)
				s.addAccount(kind.name, name)
			}
		}
	}
}

func (s *software) match(p *pack, name string, kind lang.Value) {
	name = throughBaseLinks(name)
	n := s.nodes[name]
	if n == nil {
		dir := s.nodes[name[:max(strings.LastIndexByte(name, '/'), 1)]]
		if dir == nil || !dir.listed {
			return
		}
		key := [2]string{dir.name, s.World.Meaning(kind).Label}
		if p.sampled[key] >= maxSampledNames || p.sampled[key] >= maxSampledFiles && !dir.byName {
			return
		}
		p.sampled[key]++
		n = s.node(name)
	}
	if kind == lang.File && (len(n.children) > 0 || s.layout.directories[name]) {
		kind = lang.Directory // A link to one, presumably.
	}
	s.ship(p, n, kind)
}

func (s *software) ship(p *pack, n *node, kind lang.Value) {
	if _, known := p.ships[n]; known || n.base == lang.Directory && !n.removed {
		return
	}
	if n.parent != nil {
		s.ship(p, n.parent, lang.Directory)
	}
	p.ships[n] = kind
	p.paths = append(p.paths, n)
	n.kinds[kind] = true
	n.made = true
	n.shipped = true
}

// adoptOrphans credits a package's install scripts with what the catalog needs in the package's own directory and nothing makes.
// Otherwise every run on a new machine would fail for want of it, and hide the real faults.
func (s *software) adoptOrphans() {
	for _, n := range s.allNodes {
		if !n.wanted || n.made || n.base != lang.Nothing {
			continue
		}
		home, kind := n.madeAncestor(), lang.File
		if n.kinds[lang.Directory] {
			kind = lang.Directory
		}
		for _, p := range s.all {
			if home != nil && p.ships[home] == lang.Directory {
				s.ship(p, n, kind)
				s.scripted[n.name] = true
				s.guessed[n.name] = true
			}
		}
	}
}

func (s *software) finish() {
	var unlisted []string
	for _, p := range s.all {
		if p.list == nil && p.declared == nil && !p.inCondition {
			unlisted = append(unlisted, p.name)
		}
		state := s.cells[cellKey{"package", p.name, "state"}]
		if state == nil {
			continue
		}
		for _, needed := range p.withNeeds() {
			if needed != p && needed.matters() {
				s.rule(state, lang.Implies(lang.Has(state), lang.Has(s.installed(needed))), true)
			}
		}
		for _, made := range p.accounts {
			s.rule(state, lang.Implies(lang.Has(state), lang.Has(s.accountState(made.kind, made.name))), true)
		}
		for _, n := range p.paths {
			if n.stays() {
				s.rule(state, lang.Implies(lang.Has(state), lang.Has(s.kind(n))), true)
			}
		}
	}
	slices.Sort(unlisted)
	if len(unlisted) > 0 {
		s.assume("These dependencies have no file list here, and are taken to ship nothing that the catalog uses: " + abridged(unlisted) + ".")
	}
	if len(s.guessed) > 0 {
		s.assume("Install scripts make these paths, which lie in a package's directory and which nothing else makes: " +
			abridged(slices.Sorted(maps.Keys(s.guessed))) + ".")
	}
	s.findConfigurations()
}

// stays is whether a path that exists keeps its kind for the whole run.
func (n *node) stays() bool {
	_, single := n.onlyKind()
	return single && !n.removed
}

func abridged(names []string) string {
	const maxShown = 8
	if len(names) > maxShown {
		return strings.Join(names[:maxShown], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
