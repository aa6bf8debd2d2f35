package diffmodel

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"repair/internal/catalog"
)

// This file finds the resources that act on things which they do not name: recursive directories, tidy and purges.

// above returns the nearest managed directory over a path, and the rest of the path.
func (in *index) above(name string) (*catalog.Resource, string) {
	for dir := name; len(dir) > 1 && !in.simulated[dir]; {
		dir = path.Dir(dir)
		if r := in.files[dir]; r != nil && dir != "/" {
			return r, name[len(dir)+1:]
		}
	}
	return nil, ""
}

// mayRecurse reports whether a resource has any kind of recursion, also a remote one or one of some depth.
func mayRecurse(r *catalog.Resource) bool {
	return r.Param("recurse") != nil && r.Text("recurse") != "false"
}

// governorOf is the resource of a path, or else the directory whose recursion reaches it.
func (in *index) governorOf(name string) *catalog.Resource {
	if own := in.files[name]; own != nil {
		return own
	}
	recursive, _ := in.recursion(name)
	return recursive
}

// setsAttributesOf is false where no resource reaches a path, or a directory only purges it.
func (in *index) setsAttributesOf(name string) bool {
	return in.governorOf(name) != nil && in.purging(name) == nil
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
			// Here a wildcard does not match a leading dot.
			if matchesGlob(pattern, part) && strings.HasPrefix(part, ".") == strings.HasPrefix(pattern, ".") {
				return nil, nil
			}
		}
	}
	var copied *catalog.Content
	if r.Content != nil {
		copied = r.Content.Tree[rest]
		if slices.Contains(r.Content.Directories, rest) {
			copied = &catalog.Content{Unknown: catalog.DirectorySource}
		}
		for inside := range r.Content.Tree {
			if strings.HasPrefix(inside, rest+"/") {
				copied = &catalog.Content{Unknown: catalog.DirectorySource}
			}
		}
	}
	if r.Flag("recurse", false) || r.Text("recurse") == "remote" && (copied != nil || copiesUnseenTree(r)) {
		return r, copied
	}
	return nil, nil
}

// copiesUnseenTree reports whether it is not known which files a recursive directory gets from its source.
func copiesUnseenTree(r *catalog.Resource) bool {
	return r.Param("source") != nil && (r.Content == nil || r.Content.Tree == nil && r.Content.Unknown != catalog.DirectorySource)
}

func matchesGlob(pattern, name string) bool {
	matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return matches
}

// purging returns the directory that purges a path, or nil. What it generates inherits replace => false, and then stays.
func (in *index) purging(name string) *catalog.Resource {
	r, copied := in.recursion(name)
	if in.files[name] != nil || r == nil || copied != nil || !r.Flag("purge", false) || !r.Flag("replace", true) {
		return nil
	}
	return r
}

// removesAbove reports whether Puppet removes a directory above a path, with all that it holds.
func (in *index) removesAbove(name string) bool {
	for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
		if r := in.files[dir]; r != nil {
			return r.Ensured() == "absent" && r.Flag("force", false) && r.Flag("replace", true)
		}
		if r := in.purging(dir); r != nil && r.Flag("force", false) {
			return true
		}
	}
	return false
}

// tidying returns a tidy that takes a path for its own, age and size aside, or nil.
func (in *index) tidying(name string, isDirectory bool) *catalog.Resource {
	if in.files[name] != nil || in.simulated[name] {
		return nil
	}
	var found *catalog.Resource
	for _, r := range in.byType["Tidy"] {
		top := path.Clean(r.Name)
		if !within(name, top) || isDirectory && !r.Flag("rmdirs", false) {
			continue
		}
		limit, _ := strconv.Atoi(r.Text("recurse"))
		reaches := r.Flag("recurse", false) || r.Text("recurse") == "inf" || strings.Count(name[len(top):], "/") <= limit
		matches := func(pattern string) bool { return matchesGlob(pattern, path.Base(name)) }
		if reaches && (r.Param("matches") == nil || slices.ContainsFunc(r.Texts("matches"), matches)) && (found == nil || tidiesAtOnce(r)) {
			found = r
		}
	}
	return found
}

// tidiesAtOnce reports whether a tidy removes a path whatever its age and size.
func tidiesAtOnce(r *catalog.Resource) bool {
	isZero := func(name string) bool {
		return strings.HasPrefix(r.Text(name), "0") && !strings.ContainsAny(r.Text(name), "123456789")
	}
	return r != nil && (r.Param("age") == nil && r.Param("size") == nil || isZero("age") || isZero("size"))
}

// neverPurged are the users that Puppet spares by name.
var neverPurged = strings.Fields("root nobody bin noaccess daemon sys")

// purgerOf returns the resource that removes an entry if no resource names it, or nil.
func (in *index) purgerOf(c Change) *catalog.Resource {
	if user := in.named[[2]string{"User", c.attrs()["user"]}]; c.Kind == AuthorizedKey && user != nil && purgesKeys(user, c.In) {
		return user
	}
	r := in.named[[2]string{"Resources", strings.ToLower(typeOfKind[c.Kind])}]
	if r == nil || !r.Flag("purge", false) || c.Kind == Service || c.Kind == User && spares(r, c) {
		return nil
	}
	return r
}

func purgesKeys(user *catalog.Resource, file string) bool {
	return slices.ContainsFunc(user.Texts("purge_ssh_keys"), func(given string) bool {
		inHome := strings.TrimPrefix(strings.TrimPrefix(given, "~"), "%h")
		return given == "true" || strings.HasSuffix(file, strings.ReplaceAll(inHome, "%u", user.Name))
	})
}

func spares(purge *catalog.Resource, user Change) bool {
	unless := cmp.Or(purge.Text("unless_system_user"), "true")
	maxSpared, err := strconv.Atoi(unless)
	if err != nil {
		maxSpared = minOrdinaryID - 1
	}
	uid, _ := strconv.Atoi(user.attrs()["uid"])
	listed := slices.Contains(neverPurged, user.Name) || slices.Contains(purge.Texts("unless_uid"), user.attrs()["uid"])
	return unless != "false" && (listed || uid <= maxSpared)
}
