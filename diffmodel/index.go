package diffmodel

import (
	"cmp"
	"path"
	"slices"
	"strconv"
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
}

func newIndex(cat *catalog.Catalog) *index {
	in := &index{
		files: map[string]*catalog.Resource{}, editors: map[string][]*catalog.Resource{},
		byType: map[string][]*catalog.Resource{}, named: map[[2]string]*catalog.Resource{},
	}
	for _, r := range cat.Resources {
		// A resource that is only simulated changes nothing.
		if !r.Native || r.Flag("noop", false) {
			continue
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
	if r.Type == "Service" {
		return strings.TrimSuffix(r.Name, ".service")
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
	sameUser := func(r *catalog.Resource) bool { return cmp.Or(r.Text("user"), "root") == attrs["user"] }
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

// above returns the nearest managed directory over a path, and the rest of the path.
func (in *index) above(name string) (*catalog.Resource, string) {
	for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
		if r := in.files[dir]; r != nil {
			return r, name[len(dir)+1:]
		}
	}
	return nil, ""
}

// recursion returns the directory whose recursion reaches a path that no resource names, and the file that it copies there.
func (in *index) recursion(name string) (*catalog.Resource, *catalog.Content) {
	r, rest := in.above(name)
	if r == nil {
		return nil, nil
	}
	if limit, err := strconv.Atoi(r.Text("recurselimit")); err == nil && strings.Count(rest, "/") >= limit {
		return nil, nil
	}
	for _, pattern := range r.Texts("ignore") {
		for part := range strings.SplitSeq(rest, "/") {
			if ignored, _ := path.Match(pattern, part); ignored {
				return nil, nil
			}
		}
	}
	var copied *catalog.Content
	if r.Content != nil {
		copied = r.Content.Tree[rest]
		for inside := range r.Content.Tree {
			if strings.HasPrefix(inside, rest+"/") {
				copied = &catalog.Content{Unknown: "a directory"}
			}
		}
	}
	if r.Flag("recurse", false) || r.Text("recurse") == "remote" && copied != nil {
		return r, copied
	}
	return nil, nil
}

// purges reports whether Puppet removes entries of this kind that no resource names.
func (in *index) purges(c Change) bool {
	if user := in.named[[2]string{"User", c.attrs()["user"]}]; c.Kind == AuthorizedKey && user != nil {
		return user.Param("purge_ssh_keys") != nil && user.Text("purge_ssh_keys") != "false"
	}
	r := in.named[[2]string{"Resources", strings.ToLower(typeOfKind[c.Kind])}]
	return r != nil && r.Flag("purge", false)
}

// deletesHome reports whether a path goes with the home of a user whom the catalog removes.
func (in *index) deletesHome(name string) bool {
	return slices.ContainsFunc(in.byType["User"], func(user *catalog.Resource) bool {
		return user.Text("ensure") == "absent" && user.Flag("managehome", false) && strings.HasPrefix(name+"/", user.Home()+"/")
	})
}
