package propose

import (
	"path"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/words"
)

func references(resources []*catalog.Resource) any {
	var refs []any
	for _, r := range resources {
		if ref := (manifest.Ref{Type: r.Type, Title: r.Title}); !slices.Contains(refs, any(ref)) {
			refs = append(refs, ref)
		}
	}
	switch len(refs) {
	case 0:
		return nil
	case 1:
		return refs[0]
	}
	return refs
}

// related returns the resources of a type that a neighbour names in a relationship, and whether it does so by a default.
func (p *Proposer) related(near *catalog.Resource, relationship, typ string) (found []*catalog.Resource, inherited bool) {
	for _, ref := range near.Texts(relationship) {
		if r := p.catalog.Resource(ref); r != nil && r.Type == typ {
			found = append(found, r)
		}
	}
	o := p.declaration(near).Parameter(relationship)
	return found, o != nil && o.Given == catalog.Inherited
}

// requirements are what Puppet does not autorequire: the package or the account that makes the directory.
func (p *Proposer) requirements(gap diffmodel.Gap, underDefaults bool, near *catalog.Resource) any {
	state := gap.Change.After
	if state.Absent && gap.Change.Before != nil {
		state = gap.Change.Before
	}
	var needed []*catalog.Resource
	if gap.Type == "File" && sharedDepth(pathOf(near), gap.Name) > 1 || gap.Type == near.Type && gap.Type != "File" && gap.Type != "Package" {
		copied, inherited := p.related(near, "require", "Package")
		if inherited && underDefaults {
			return nil
		}
		needed = copied
	}
	parentIsManaged := p.catalog.Resource("File["+path.Dir(gap.Name)+"]") != nil && !state.Shipped
	for _, r := range p.catalog.Resources {
		ships := r.Type == "Package" && (gap.Type == "File" && !parentIsManaged && belongsTo(gap.Name, state, r.Name) ||
			gap.Type == "Service" && words.Mentions(r.Name, gap.Name))
		houses := r.Type == "User" && r.Flag("managehome", false) && strings.HasPrefix(gap.Name, pathOf(r)+"/") && state.Owner != r.Name
		if (ships || houses) && r.Text("ensure") != "absent" {
			needed = append(needed, r)
		}
	}
	return references(needed)
}

// belongsTo also takes a path that is called after the package, as one is that its install script makes.
func belongsTo(name string, state *diffmodel.State, pkg string) bool {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '.' })
	return state.Package == pkg || strings.HasPrefix(state.Package, pkg+"-") || strings.HasPrefix(name, "/etc/") && slices.Contains(parts, pkg)
}

// notifications are the services that the operator restarted for a file, and those that the files beside it refresh.
func (p *Proposer) notifications(gap diffmodel.Gap, underDefaults bool, near *catalog.Resource) any {
	if gap.Type != "File" || gap.Change.After.Type == diffmodel.Directory {
		return nil
	}
	theirs, inherited := p.related(near, "notify", "Service")
	if inherited && underDefaults {
		return nil
	}
	var services []*catalog.Resource
	if own := pathOf(near); own == gap.Name || path.Dir(own) == path.Dir(gap.Name) && sharedDepth(own, gap.Name) > 1 {
		services = theirs
	}
	return references(append(services, Restarted(p.catalog, p.changes, gap.Change)...))
}

// Restarted returns the managed services that the operator restarted or reloaded after changing a file that plainly belongs to them.
func Restarted(cat *catalog.Catalog, changes []diffmodel.Assessment, file diffmodel.Change) []*catalog.Resource {
	var services []*catalog.Resource
	for _, a := range changes {
		service := cat.Resource(a.Resource)
		cameFirst := a.Change.Order != 0 && a.Change.Order < file.Order
		if a.Change.Kind != diffmodel.Service || a.Change.Refreshed == "" || service == nil || cameFirst {
			continue
		}
		own := cat.Resource("File[" + file.Name + "]")
		if words.Mentions(file.Name+" "+file.After.Package, a.Change.Name) || own != nil && own.Container == service.Container && service.Container != "Class[main]" {
			services = append(services, service)
		}
	}
	return services
}
