package diffmodel

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
)

var typeOfKind = map[Kind]string{
	Package: "Package", User: "User", Group: "Group", AuthorizedKey: "Ssh_authorized_key",
	Cron: "Cron", Host: "Host", Mount: "Mount", Service: "Service",
}

// index finds the resources of a catalog that govern a thing on the machine.
type index struct {
	files map[string]*catalog.Resource
	// editors are the resources that change part of a file, in manifest order.
	editors map[string][]*catalog.Resource
	byType  map[string][]*catalog.Resource
	named   map[[2]string]*catalog.Resource
	// position is each resource's place in the manifest. It and asked are set by Target.index.
	position map[*catalog.Resource]int
	asked    asked
	// simulated has the paths of the file resources with noop. They change nothing, but keep a purge or a tidy away.
	simulated map[string]bool
	// copying are the file resources whose source is a path on the node.
	copying []*catalog.Resource
}

func newIndex(cat *catalog.Catalog) *index {
	in := &index{
		files: map[string]*catalog.Resource{}, editors: map[string][]*catalog.Resource{},
		byType: map[string][]*catalog.Resource{}, named: map[[2]string]*catalog.Resource{}, simulated: map[string]bool{},
	}
	for _, r := range cat.Resources {
		if r.WritesFile() && r.Flag("noop", false) {
			in.simulated[r.Name] = true
		}
		if !r.Native || r.Flag("noop", false) || r.Type == "Package" && slices.Contains(languageProviders, r.Text("provider")) {
			continue
		}
		if r.Type == "File" && localSourceOf(r) != "" {
			in.copying = append(in.copying, r)
		}
		in.byType[r.Type] = append(in.byType[r.Type], r)
		in.named[[2]string{r.Type, nameOf(r)}] = r
		switch name := conffile.PathOf(r); conffile.ActionOf(r) {
		case conffile.Manages, conffile.Seeds, conffile.Writes:
			in.files[name] = r
		case conffile.Edits:
			in.editors[name] = append(in.editors[name], r)
		case conffile.Ignores:
		}
	}
	return in
}

func nameOf(r *catalog.Resource) string {
	switch r.Type {
	case "Service":
		return strings.TrimSuffix(r.Name, ".service")
	case "Mount":
		return path.Clean(r.Name)
	}
	return r.Name
}

func (in *index) resourceOf(c Change) *catalog.Resource {
	switch c.Kind {
	case File, Directory, Link:
		if editors := slices.Concat(in.editors[c.Name], in.askedEditors(c.Name)); in.files[c.Name] == nil && len(editors) > 0 {
			return editors[0]
		}
		return in.files[c.Name]
	case Reading:
		return in.resourceOfReading(c)
	case Rename:
		return cmp.Or(in.files[c.From], in.files[c.Name])
	}
	typ, attrs := typeOfKind[c.Kind], c.attrs()
	r := in.named[[2]string{typ, c.Name}]
	if c.Kind != Cron && c.Kind != AuthorizedKey {
		return r
	}
	sameUser := func(r *catalog.Resource) bool {
		return cmp.Or(r.Text("user"), r.Text("target"), "root") == attrs["user"]
	}
	if r != nil && sameUser(r) {
		return r
	}
	// Puppet adopts an unnamed job that runs the same command.
	for _, job := range in.byType["Cron"] {
		if c.Kind == Cron && attrs["named"] != "true" && sameUser(job) && job.Text("command") == attrs["command"] {
			return job
		}
	}
	return nil
}

// attrs are those after the change, or before it if the thing is gone.
func (c Change) attrs() map[string]string {
	if c.After.Absent && c.Before != nil {
		return c.Before.Attrs
	}
	return c.After.Attrs
}

func (in *index) writesAllOf(name string) bool {
	return conffile.ActionOf(in.files[name]) == conffile.Writes
}

// deletesHome reports whether a path goes with the home of a user whom the catalog removes.
func (in *index) deletesHome(name string) bool {
	return slices.ContainsFunc(in.byType["User"], func(user *catalog.Resource) bool {
		return user.Text("ensure") == "absent" && user.Flag("managehome", false) && strings.HasPrefix(name+"/", user.Home()+"/")
	})
}
