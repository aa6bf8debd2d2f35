package model

import (
	"path"
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Package", rankPackage, packageModel) }

func removesPackage(r *Resource) bool { return absent(r) || r.Text("ensure") == "purged" }

func packageModel(b *builder, r *Resource) *lang.Stmt {
	s, system := b.software, PackageName(r.Resource)
	if system == "" {
		r.Unlisted = name(r.Resource)
		r.MayBeVirtual = true
		return keep(b.cell("package", r.Text("provider")+":"+r.Unlisted, "state", yesOrNo), lang.Flag(lang.Truth(!removesPackage(r))))
	}
	if s.given(system) {
		return nil
	}
	p := s.pack(system)
	if p.list == nil {
		r.Unlisted = system
		r.Confined = removesPackage(r)
		r.MayBeVirtual = !r.Confined && !slices.Contains(b.Lacked, system)
	}
	if b.Script != nil && b.Script(r.Resource) != "" {
		b.assume("What a package ships belongs to root, with mode 0755 or 0644.")
	} else {
		b.assume("Of packages' install scripts, only the accounts and paths that they make are modelled. Recommended packages are not. " +
			"What a package ships belongs to root, with mode 0755 or 0644.")
	}
	state := s.installed(p)
	if removesPackage(r) {
		return lang.Correct(lang.Not(lang.Has(state)), s.remove(p, r.Text("ensure") == "purged"))
	}
	var evictions, unpacking []*lang.Stmt
	needs := []*lang.Stmt{b.needRepository(r, system)}
	for _, param := range []string{"source", "responsefile"} {
		if file := r.Text(param); path.IsAbs(file) {
			needs = append(needs, b.through(b.at(file), b.needFile))
		}
	}
	for _, needed := range p.withNeeds() {
		if !needed.matters() {
			continue
		}
		for _, rival := range needed.rivals {
			evictions = append(evictions, s.remove(rival, false))
		}
		for _, c := range needed.choices {
			evictions = append(evictions, lang.If(lang.Not(lang.Or(lang.Has(s.installed(needed)), lang.Has(s.installed(c.declared)))),
				s.fallBack(c)))
		}
		unpacking = append(unpacking, s.unpack(needed, r.Text("configfiles") == "replace"))
		b.ensures(s.installed(needed), lang.Present)
		for _, made := range needed.accounts {
			b.ensures(b.accountState(made.kind, made.name), lang.Present)
		}
		for _, n := range needed.paths {
			if n.stays() {
				b.ensures(b.kind(n), needed.ships[n])
			}
		}
	}
	return lang.Correct(lang.Has(state), lang.Do(needs...), lang.Do(evictions...), lang.Do(unpacking...), b.installScripts(r))
}

func (s *software) installed(p *pack) *lang.Expr {
	if s.given(p.name) {
		return present
	}
	return s.cell("package", p.name, "state", yesOrNo)
}

func (s *software) fallBack(c choice) *lang.Stmt {
	s.learn(&c.fallback.inCondition)
	var steps []*lang.Stmt
	for _, needed := range c.fallback.withNeeds() {
		if needed.matters() {
			steps = append(steps, s.unpack(needed, false))
		}
	}
	return lang.Do(steps...)
}

// unpack installs one package, without what it needs.
func (s *software) unpack(p *pack, replaceConffiles bool) *lang.Stmt {
	if done, ok := p.unpacked[replaceConffiles]; ok {
		return done
	}
	state := s.installed(p)
	steps := []*lang.Stmt{lang.Set(state, present)}
	for _, n := range p.paths {
		var step *lang.Stmt
		if p.ships[n] == lang.Directory {
			step = s.makeDirectory(n, s.packageManager())
		} else {
			step = s.unpackFile(p, place{n, lang.True}, replaceConffiles)
		}
		// What is unpacked through a link to a directory is not followed.
		if s.outermostLink(n.name) != "" {
			step = lang.If(s.kindIs(n.parent, lang.Directory), step)
		}
		steps = append(steps, step)
	}
	for _, made := range p.accounts {
		steps = append(steps, lang.Shared("add the "+made.kind, made.name, s.addAccount(made.kind, made.name)))
	}
	if !s.RedHat {
		for _, service := range s.servicesOf(p) {
			s.assume("Installing a Debian package starts and enables its services.")
			steps = append(steps, s.setService(service, present))
		}
	}
	action := "install"
	if replaceConffiles {
		action = "install, replacing conffiles,"
	}
	if p.unpacked == nil {
		p.unpacked = map[bool]*lang.Stmt{}
	}
	p.unpacked[replaceConffiles] = lang.Shared(action, p.name, lang.If(lang.Not(lang.Has(state)), steps...))
	return p.unpacked[replaceConffiles]
}

func (p *pack) isConffile(n *node) bool { return slices.Contains(p.list.Conffiles, n.name) }

func (s *software) unpackFile(p *pack, file place, replaceConffiles bool) *lang.Stmt {
	content := s.withheld("shipped "+file.name, "as the package ships it", false)
	put := func(at place) *lang.Stmt {
		written := lang.Do(s.become(at, lang.File, s.packageManager()), s.write(at, content))
		if dir := path.Base(path.Dir(file.name)); strings.HasSuffix(dir, "bin") || dir == "init.d" || dir == "games" {
			written = lang.Do(written, s.setMode(at, 0o755))
		}
		return lang.Do(lang.Need(lang.Not(s.isDirectory(at)), at.name, "is a directory"), written)
	}
	if s.scripted[file.name] {
		return lang.If(lang.Not(s.exists(file)), put(file))
	}
	if !p.isConffile(file.node) {
		return put(file)
	}
	// A conffile that is there already stays, and the package's version is left beside it.
	suffix := ".dpkg-dist"
	if replaceConffiles {
		suffix = ".dpkg-old"
	} else if s.RedHat {
		suffix = ".rpmnew"
	}
	beside := place{s.node(file.name + suffix), lang.True}
	kept := s.become(beside, lang.File, s.packageManager())
	if replaceConffiles {
		kept = lang.Do(kept, put(file))
	}
	return lang.IfElse(s.exists(file), lang.If(lang.Not(s.holds(file, content)), kept), put(file))
}

// remove takes out a package and all that need it.
func (s *software) remove(p *pack, purge bool) *lang.Stmt {
	var steps []*lang.Stmt
	for _, dependent := range s.all {
		if !dependent.matters() || !slices.Contains(dependent.withNeeds(), p) {
			continue
		}
		state := s.installed(dependent)
		removal := []*lang.Stmt{lang.Set(state, nothing)}
		for _, n := range dependent.paths {
			file := place{n, lang.True}
			isLasting := s.scripted[n.name] && dependent.list.Made != nil && slices.Contains(dependent.list.Made.Lasting, n.name)
			if dependent.ships[n] == lang.File && !isLasting && (purge || !dependent.isConffile(n) && !s.scripted[n.name]) {
				removal = append(removal, lang.If(lang.Not(s.isDirectory(file)), s.unlink(file)))
			}
		}
		for _, n := range slices.Backward(dependent.paths) {
			if dir := (place{n, lang.True}); s.goesWith(dependent, n, purge) {
				removal = append(removal, lang.If(lang.And(s.isDirectory(dir), s.isEmpty(dir)), s.unlink(dir)))
			}
		}
		for _, service := range s.servicesOf(dependent) {
			removal = append(removal, s.setService(service, nothing))
		}
		steps = append(steps, lang.If(lang.Has(state), removal...))
	}
	return lang.Do(steps...)
}

// goesWith is whether a directory is removed with a package if that leaves it empty.
func (s *software) goesWith(p *pack, dir *node, purge bool) bool {
	return p.ships[dir] == lang.Directory && dir.base == lang.Nothing && !slices.Contains(unitDirectories, dir.name) &&
		!slices.ContainsFunc(s.all, func(other *pack) bool { return other != p && other.ships[dir] != lang.Nothing }) &&
		(purge || !slices.ContainsFunc(p.list.Conffiles, func(name string) bool { return isWithin(name, dir.name) }))
}

// servicesOf lists the catalog's services whose unit or init script a package ships.
func (s *software) servicesOf(p *pack) []*Resource {
	var services []*Resource
	for _, n := range p.paths {
		if n.parent == nil || !slices.Contains(unitDirectories, n.parent.name) {
			continue
		}
		unit := path.Base(n.name)
		for _, name := range []string{unit, strings.TrimSuffix(unit, ".service")} {
			if service := s.builder.byName[[2]string{"Service", name}]; service != nil && !slices.Contains(services, service) {
				services = append(services, service)
			}
		}
	}
	return services
}
