package model

import (
	"cmp"
	"path"
	"repair/internal/catalog"
	"repair/verify/internal/lang"
	"slices"
	"strings"
)

// findConfigurations connects each running service with the resources that write the files in /etc of the package that ships it.
func (s *software) findConfigurations() {
	type reader struct {
		*pack
		service *Resource
	}
	readers := map[*node][]reader{}
	for _, p := range s.all {
		for _, service := range s.servicesOf(p) {
			for _, n := range p.paths {
				own := n.parent != nil && (n.parent.name == "/etc" || n.parent.name == "/etc/default" || n.parent.name == "/etc/sysconfig")
				if own && runs(service) && (p.ships[n] == lang.File || resembles(path.Base(n.name), p.name, name(service.Resource))) {
					readers[n] = append(readers[n], reader{p, service})
				}
			}
		}
	}
	for _, r := range s.Catalog.Resources {
		file := s.nodes[r.Writes]
		for n := file; n != nil && r.Type != "Sshkey"; n = n.parent {
			for _, reader := range readers[n] {
				if reader.reads(file) {
					r.Configures = append(r.Configures, reader.service)
				}
			}
		}
	}
}

// reads is whether a file below a package's own path is its configuration.
// One that another package ships is not. Nor is one in a directory that the site made up, as for users' keys.
func (p *pack) reads(file *node) bool {
	if file.shipped {
		return p.ships[file] != lang.Nothing
	}
	return p.ships[file.parent] != lang.Nothing || strings.HasSuffix(file.parent.name, ".d")
}

// resembles tells a package's own directory from one, such as /etc/ufw, into which it only drops a file.
func resembles(directory string, names ...string) bool {
	stem := strings.TrimSuffix(directory, ".d")
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, stem) || strings.Contains(stem, name) })
}

// workingTrees are where services keep what they write.
var workingTrees = []string{"/var/log", "/var/lib", "/var/cache", "/var/spool", "/run"}

// findChurn marks each recursive file resource that would correct what a running service writes.
func (b *builder) findChurn() {
	for _, r := range b.Catalog.Resources {
		if r.Type != "File" || !r.Flag("recurse", false) || absent(r) {
			continue
		}
		dir := canonical(filePath(r.Resource))
		for _, service := range b.Catalog.Resources {
			if service.Type != "Service" || !runs(service) {
				continue
			}
			writes, users := b.software.worksIn(service, dir)
			isOtherOwner := r.Param("owner") != nil && !slices.Contains(users, r.Text("owner"))
			if writes && (r.Param("mode") != nil || r.Flag("purge", false) || isOtherOwner) {
				r.Churns = service
				break
			}
		}
	}
}

// worksIn is whether a service writes in a directory, by its package or else by its name. users are those that it may run as.
func (s *software) worksIn(service *Resource, dir string) (writes bool, users []string) {
	tree := slices.IndexFunc(workingTrees, func(tree string) bool { return isWithin(dir, tree) && dir != tree })
	unit := strings.TrimSuffix(name(service.Resource), ".service")
	users = []string{unit}
	if tree < 0 {
		return false, users
	}
	top, _, _ := strings.Cut(dir[len(workingTrees[tree])+1:], "/")
	writes = len(top) > 2 && resembles(top, unit)
	for _, p := range s.all {
		if !slices.Contains(s.servicesOf(p), service) {
			continue
		}
		for _, needed := range p.withNeeds() {
			list := cmp.Or(needed.list, &catalog.Package{})
			made := cmp.Or(list.Made, &catalog.Made{})
			users = append(users, made.Users...)
			isOwn := needed == p || len(made.Users) > 0
			writes = writes || isOwn && slices.Contains(slices.Concat(list.Directories, made.Directories), path.Join(workingTrees[tree], top))
		}
	}
	return writes, users
}
