package model

import (
	"path"
	"strings"

	"repair/internal/catalog"
	"repair/verify/internal/lang"
)

func init() { register("File", rankFile, fileModel) }

// fileEnsure is what a file resource makes of its path: "file", "present", "directory", "link", "absent", or "" for nothing.
func fileEnsure(r *catalog.Resource) (ensure, target string) {
	ensure = r.Text("ensure")
	target = r.Text("target")
	switch {
	case ensure == "false" || ensure == "absent":
		return "absent", ""
	case r.Type == "Concat_file":
		return "file", ""
	case target != "" && target != "notlink" && (ensure == "" || ensure == "link"):
		return "link", target
	case ensure == "file" || ensure == "directory":
		return ensure, ""
	case (ensure == "" || ensure == "present") && len(r.Texts("source")) > 0 && recurses(r):
		return "directory", ""
	case ensure == "" && (r.Param("content") != nil || len(r.Texts("source")) > 0):
		return "file", ""
	case ensure == "" || ensure == "present":
		return ensure, ""
	}
	return "link", ensure
}

func recurses(r *catalog.Resource) bool {
	return r.Flag("recurse", false) || r.Text("recurse") == "remote" || r.Text("recurse") == "inf"
}

// fileResource is a file resource at work.
type fileResource struct {
	*builder
	r              *Resource
	replace, force bool
	// sourceless is set below a directory that the source lacks.
	sourceless bool
}

func fileModel(b *builder, r *Resource) *lang.Stmt {
	f := fileResource{builder: b, r: r, replace: r.Flag("replace", true), force: r.Flag("force", false)}
	ensure, target := fileEnsure(r.Resource)
	if isBaseLink(filePath(r.Resource)) && ensure != "directory" {
		return nil
	}
	if isWithin(filePath(r.Resource), "/etc/skel") {
		r.Rank = rankGroup
	}
	if missing := missingSource(r); missing != nil && ensure != "absent" {
		return missing
	}
	p := b.at(filePath(r.Resource))
	if r.Text("links") == "follow" && ensure != "link" && ensure != "absent" {
		return b.through(p, func(p place) *lang.Stmt { return f.manage(p, ensure, target) })
	}
	return f.manage(p, ensure, target)
}

// missingSource fails if the compile found that no module has the resource's source.
func missingSource(r *Resource) *lang.Stmt {
	missing := r.Content != nil && r.Content.Unknown == catalog.MissingSource && len(r.Texts("source")) > 0
	return lang.Need(lang.Truth(!missing), "the source "+strings.Join(r.Texts("source"), " or "), "does not exist")
}

func (f fileResource) manage(p place, ensure, target string) *lang.Stmt {
	b, r := f.builder, f.r
	if f.force && ensure != "" && ensure != "present" {
		b.may(p.node, lang.Directory)
	}
	var shape *lang.Stmt
	switch ensure {
	case "absent":
		b.may(p.node, lang.File)
		if !f.force {
			b.assume("A path that is declared absent without force, or purged without force, is no directory unless the " +
				"catalog or the recording shows one.")
		}
		return f.remove(p)
	case "directory":
		shape = f.become(p, lang.Directory, lang.False, b.create(p, lang.Directory, b.root()))
	case "link":
		b.may(p.node, lang.File)
		elsewhere := lang.Not(lang.Eq(b.attribute(p.node, "content"), b.linkTarget(target)))
		shape = f.become(p, lang.Link, elsewhere, b.createLink(p, target, b.root()))
	case "file", "present":
		shape = f.regular(p, ensure)
	default:
		// Attributes alone apply to whatever is there.
		if recurses(r.Resource) {
			b.may(p.node, lang.Directory)
		}
		return lang.If(b.exists(p), f.attributes(p), f.recurse(p, 1))
	}
	return lang.Do(shape, f.attributes(p), f.recurse(p, 1))
}

// remove is ensure => absent. Without force it leaves a directory, and reports a change all the same.
func (f fileResource) remove(p place) *lang.Stmt {
	if !f.replace {
		return nil
	}
	if f.force {
		return lang.Correct(lang.Not(f.exists(p)), f.removeTree(p))
	}
	var removal *lang.Stmt
	if kind, single := p.onlyKind(); kind != lang.Directory || !single {
		removal = lang.If(lang.Not(f.isDirectory(p)), f.unlink(p))
	}
	return lang.Correct(lang.Not(f.exists(p)), removal)
}

// become runs create where the path is missing, or may be replaced and is of another kind or otherwise wrong.
func (f fileResource) become(p place, kind lang.Value, wrong *lang.Expr, create *lang.Stmt) *lang.Stmt {
	if !f.replace {
		return lang.Correct(f.exists(p), create)
	}
	var clearing *lang.Stmt
	if kind != lang.Directory && f.force {
		clearing = f.empty(p)
	} else if kind != lang.Directory {
		clearing = lang.Need(lang.Not(f.isDirectory(p)), p.name, "is a directory, and force is not set")
	}
	f.ensures(f.kind(p.node), kind)
	return lang.Correct(lang.And(f.is(p, kind), lang.Not(wrong)), clearing, create)
}

func (f fileResource) regular(p place, ensure string) *lang.Stmt {
	withContent := func(content *text) *lang.Stmt {
		create := f.create(p, lang.File, f.root())
		var update *lang.Stmt
		if content != nil {
			f.r.Writes = p.name
			write := lang.Do(f.validator(), f.write(p, *content))
			create = lang.Do(create, write)
			if f.replace {
				update = lang.Correct(lang.Or(lang.Not(f.is(p, lang.File)), f.holds(p, *content)), write)
			}
		}
		if ensure == "present" {
			return lang.Do(lang.Correct(f.exists(p), create), update)
		}
		return lang.Do(f.become(p, lang.File, lang.False, create), update)
	}
	sources := f.r.Texts("source")
	if len(sources) == 0 || f.r.Content != nil && f.r.Content.Digest != "" && localSource(sources[0]) == "" {
		return withContent(f.declaredContent())
	}
	// The first source that exists is taken.
	chain := lang.Need(lang.False, strings.Join(sources, " or "), "does not exist, but is the source")
	for i := len(sources) - 1; i >= 0; i-- {
		local := localSource(sources[i])
		if local == "" {
			chain = withContent(f.declaredContent())
			continue
		}
		next := chain
		chain = f.through(f.at(local), func(from place) *lang.Stmt {
			f.relate(p.node, from.node)
			f.learn(&from.wanted)
			content := f.textOf(from)
			return lang.IfElse(f.readable(from), withContent(&content), next)
		})
	}
	return chain
}

func localSource(source string) string {
	source = strings.TrimPrefix(strings.TrimPrefix(source, "file:"), "//")
	if path.IsAbs(source) {
		return source
	}
	return ""
}

func (f fileResource) declaredContent() *text {
	var content text
	switch given, label := f.r.Content, "as "+f.r.Ref()+" has it"; {
	case given != nil && given.Unknown == "":
		content = f.literal(string(given.Bytes))
	case given != nil && given.Digest != "":
		content = f.withheld(given.Digest, label, true)
	case len(f.r.Texts("source")) > 0:
		f.assume("A source on a file server exists and stays the same.")
		content = f.withheld("source "+f.r.Text("source"), label, true)
	case given != nil:
		f.assume("Content that is computed on the node is the same in every run.")
		content = f.withheld(f.r.Ref(), label, true)
	case f.r.Param("content") != nil:
		content = f.literal(f.r.Text("content"))
	default:
		return nil
	}
	return &content
}

// validator needs the program of validate_cmd, whose verdict is taken to be good.
func (f fileResource) validator() *lang.Stmt {
	words := strings.Fields(f.r.Text("validate_cmd"))
	if len(words) == 0 {
		return nil
	}
	f.assume("A validate_cmd accepts the content.")
	return f.needProgram(words[0], nil)
}

// attributes keeps the owner, group and mode of a path that exists. Puppet reads the mode first, and so misses what its chown drops.
func (f fileResource) attributes(p place) *lang.Stmt {
	var steps []*lang.Stmt
	owned := lang.True
	for _, property := range [][2]string{{"owner", "user"}, {"group", "group"}} {
		if given := f.r.Texts(property[0]); len(given) > 0 {
			cell, want := f.attribute(p.node, property[0]), f.word(f.accountName(property[1], given[0]))
			owned = lang.And(owned, lang.Eq(cell, want))
			steps = append(steps, f.needAccount(property[1], given[0]), keep(cell, want))
		}
	}
	owners, drop := lang.Do(steps...), lang.If(lang.Not(owned), f.dropSetID(p))
	mode := f.r.Text("mode")
	if mode == "" {
		return lang.Do(drop, owners)
	}
	var modes []*lang.Stmt
	for _, kind := range []lang.Value{lang.File, lang.Directory} {
		change, ok := modeByPuppet(mode, kind == lang.Directory)
		if !ok {
			return f.opaque("its mode is not understood", p.name)
		}
		cells := f.modeCells(p, change)
		if kind == lang.File && f.ForPatch && drop != nil {
			f.assume("A file that has the set-id mode which the catalog gives it has its owner and group too.")
			drop = nil
		}
		if kind == lang.File {
			modes = append(modes, lang.If(f.kindIs(p.node, kind), lang.IfElse(allEqual(cells), drop, lang.Do(lang.Changed, setAll(cells)))))
		} else {
			modes = append(modes, lang.If(f.kindIs(p.node, kind), lang.Correct(allEqual(cells), setAll(cells))))
		}
	}
	return lang.Do(lang.Do(modes...), owners)
}
