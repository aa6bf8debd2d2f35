package model

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"repair/internal/catalog"
	"repair/verify/internal/lang"
)

// recurse handles what lies within p, at a depth counted from 1. A path that another file resource manages is skipped with all below it.
func (f fileResource) recurse(p place, depth int) *lang.Stmt {
	ensure, _ := fileEnsure(f.r.Resource)
	if !recurses(f.r.Resource) || ensure == "file" || ensure == "link" {
		return nil
	}
	if limit, err := strconv.Atoi(f.r.Text("recurselimit")); err == nil && depth > limit {
		return nil
	}
	if len(f.r.Texts("source")) > 0 && !f.sourceless {
		return f.mirror(p, depth)
	}
	var steps []*lang.Stmt
	for _, child := range f.unmanaged(p) {
		steps = append(steps, f.local(child, depth))
	}
	return lang.Do(steps...)
}

func (f fileResource) unmanaged(p place) []place {
	ignored := f.r.Texts("ignore")
	if len(ignored) > 0 {
		f.learn(&p.byName)
	}
	return slices.DeleteFunc(f.within(p), func(child place) bool { return f.layout.managed[child.name] || matchesAny(ignored, child.name) })
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, path.Base(name))
		return matched
	})
}

// local treats a child that the source, if there is one, lacks.
func (f fileResource) local(child place, depth int) *lang.Stmt {
	switch {
	case f.r.Text("recurse") == "remote":
		return nil
	case f.r.Flag("purge", false) && f.force:
		return f.remove(child)
	case f.r.Flag("purge", false):
		if child.kinds[lang.File] {
			f.assume("A path that is declared absent without force, or purged without force, is no directory unless the " +
				"catalog or the recording shows one.")
		}
		return lang.Do(f.remove(child), f.recurse(child, depth+1))
	}
	return lang.If(f.exists(child), f.attributes(child), f.recurse(child, depth+1))
}

// mirror copies a directory. Which names the source holds is known where it is local or in a module.
func (f fileResource) mirror(p place, depth int) *lang.Stmt {
	top := canonical(filePath(f.r.Resource))
	source := f.r.Texts("source")[0]
	var steps []*lang.Stmt
	var from place
	switch local := localSource(source); {
	case local != "" && f.layout.flat:
		return f.opaque(nested, p.name, local)
	case local != "":
		from = f.at(local + p.name[min(len(top), len(p.name)):])
		if depth == 1 {
			steps = append(steps, f.needDirectory(from))
		}
		for _, original := range f.within(from) {
			for kind, possible := range original.kinds {
				if possible && !isWithin(p.name, from.name) {
					f.may(f.child(p, path.Base(original.name)).node, lang.Value(kind))
				}
			}
		}
	case f.tree() != nil:
		f.sampleTree(p, p.name[min(len(top), len(p.name)):])
	default:
		f.assume("A source on a file server exists and stays the same.")
	}
	for _, child := range f.unmanaged(p) {
		var inSource *lang.Expr
		var content text
		if relative := child.name[min(len(top), len(child.name)):]; from.node == nil && f.tree() != nil {
			inSource, content = f.treeChild(child, relative)
		} else if from.node == nil {
			inSource, content = f.remoteChild(source, relative)
		} else {
			original := f.child(from, path.Base(child.name))
			f.relate(child.node, original.node)
			inSource = f.exists(original)
			content = f.textOf(original)
		}
		if inSource == lang.False {
			steps = append(steps, f.unsourced(child, depth))
			continue
		}
		var copied *lang.Stmt
		if child.kinds[lang.Directory] {
			copied = lang.Do(lang.Correct(f.exists(child), f.create(child, lang.Directory, f.root())),
				lang.If(f.isDirectory(child), f.recurse(child, depth+1)))
		} else {
			inSync := lang.And(f.exists(child), lang.Or(lang.Truth(!f.replace), f.holds(child, content)))
			copied = lang.Correct(inSync, f.open(child, f.root()), f.write(child, content))
		}
		steps = append(steps, lang.IfElse(inSource, lang.Do(copied, f.attributes(child)), f.unsourced(child, depth)))
	}
	return lang.Do(steps...)
}

// unsourced treats a child that the source lacks, and all below it, as a resource without a source would.
func (f fileResource) unsourced(child place, depth int) *lang.Stmt {
	f.sourceless = true
	return f.local(child, depth)
}

func (f fileResource) tree() map[string]*catalog.Content {
	if f.r.Content == nil {
		return nil
	}
	return f.r.Content.Tree
}

// sampleTree adds the first name in a directory of the source, to stand for those that nothing else names.
func (f fileResource) sampleTree(p place, relative string) {
	prefix, first := strings.TrimPrefix(relative+"/", "/"), ""
	for name := range f.tree() {
		rest, ok := strings.CutPrefix(name, prefix)
		rest, _, _ = strings.Cut(rest, "/")
		if ok && (first == "" || rest < first) && !f.layout.managed[p.name+"/"+rest] {
			first = rest
		}
	}
	if first != "" {
		f.child(p, first)
	}
}

func (f fileResource) treeChild(child place, relative string) (*lang.Expr, text) {
	relative = strings.TrimPrefix(relative, "/")
	if file := f.tree()[relative]; file != nil {
		f.may(child.node, lang.File)
		if file.Unknown != "" {
			return lang.True, f.withheld(file.Digest, "as "+f.r.Ref()+" has it", true)
		}
		return lang.True, f.literal(string(file.Bytes))
	}
	for name := range f.tree() {
		if isWithin(name, relative) {
			f.may(child.node, lang.Directory)
			return lang.True, noText
		}
	}
	return lang.False, noText
}

func (f fileResource) remoteChild(source, relative string) (*lang.Expr, text) {
	held := f.cell("other", "the source of "+f.r.Ref(), "the file "+relative, yesOrNo)
	cell := f.World.Of(held)
	cell.Guess = true
	cell.Other = lang.Present
	return lang.Has(held), f.withheld("source "+source+relative, "as "+f.r.Ref()+" has it", true)
}

// isWithin is whether name is dir or lies below it.
func isWithin(name, dir string) bool {
	return name == dir || dir == "/" || len(name) > len(dir) && name[:len(dir)] == dir && name[len(dir)] == '/'
}
