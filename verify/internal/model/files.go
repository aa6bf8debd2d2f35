package model

import (
	"path"
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

// creator is who makes a new file, and with which umask.
type creator struct {
	owner, group *lang.Expr
	umask        uint32
	// inheritsNothing is set for a program that goes on to give the file its group and mode.
	inheritsNothing bool
}

func (b *builder) root() creator {
	return creator{owner: b.word("root"), group: b.word("root"), umask: 0o022}
}

func (b *builder) packageManager() creator {
	by := b.root()
	by.inheritsNothing = true
	return by
}

func (b *builder) exists(p place) *lang.Expr { return lang.And(p.via, lang.Has(b.kind(p.node))) }

func (b *builder) is(p place, kind lang.Value) *lang.Expr {
	return lang.And(p.via, b.kindIs(p.node, kind))
}

func (b *builder) isDirectory(p place) *lang.Expr { return b.is(p, lang.Directory) }

// readable is a regular file. A link that the catalog does not manage counts as one.
func (b *builder) readable(p place) *lang.Expr {
	return lang.Or(b.is(p, lang.File), b.is(p, lang.Link))
}

func (b *builder) isEmpty(p place) *lang.Expr {
	empty := lang.True
	for _, child := range b.within(p) {
		empty = lang.And(empty, lang.Not(b.exists(child)))
	}
	return empty
}

func (b *builder) needDirectory(p place) *lang.Stmt {
	if target, inPlace := b.target(p); inPlace != lang.False {
		return lang.Do(lang.Need(inPlace, p.name, "does not exist"), b.needDirectoryItself(target))
	}
	return b.needDirectoryItself(p)
}

func (b *builder) needDirectoryItself(p place) *lang.Stmt {
	b.want(p)
	b.may(p.node, lang.Directory)
	if expects := b.current.Expects; !p.made && p.base == lang.Nothing {
		expects[len(expects)-1].Directory = p.madeAncestor() == nil
	}
	return lang.Do(lang.Need(b.exists(p), p.name, "does not exist"), lang.Need(lang.Not(b.readable(p)), p.name, "is no directory"))
}

func (b *builder) want(p place) {
	b.learn(&p.wanted)
	if !p.made && p.base == lang.Nothing {
		stem, _, _ := strings.Cut(path.Base(p.name), ".")
		b.current.Expects = append(b.current.Expects, Expectation{What: p.name, Stem: stem})
	}
}

func (b *builder) needFile(p place) *lang.Stmt {
	b.want(p)
	return lang.Do(lang.Need(b.exists(p), p.name, "does not exist"), lang.Need(lang.Not(b.isDirectory(p)), p.name, "is a directory"))
}

// needAny fails if all the paths are missing, but only if the catalog makes or removes them. Others are assumed to exist.
func (b *builder) needAny(names []string, what, complaint string) *lang.Stmt {
	made := false
	elsewhere := false
	found := lang.False
	for _, name := range names {
		p := b.at(name)
		if p.base != lang.Nothing && !p.removed {
			return nil
		}
		if p.made || p.removed || p.inCondition {
			made = made || p.made || p.inCondition
			found = lang.Or(found, b.exists(p))
		} else {
			elsewhere = true
		}
	}
	if !made && (elsewhere || len(names) == 0) {
		b.current.Expects = append(b.current.Expects, Expectation{What: what})
		return nil
	}
	return lang.Need(found, what, complaint)
}

// become turns a path, whose parent is a directory and which has no children, into a new and empty thing.
func (b *builder) become(p place, kind lang.Value, by creator) *lang.Stmt {
	content := b.literal("")
	if kind == lang.Directory {
		content = noText
	}
	return lang.Do(b.takeKind(p, kind, by), b.write(p, content))
}

func (b *builder) takeKind(p place, kind lang.Value, by creator) *lang.Stmt {
	b.may(p.node, kind)
	b.learn(&p.made)
	mode := uint32(0o666) &^ by.umask
	switch kind {
	case lang.Directory:
		mode = 0o777 &^ by.umask
	case lang.Link:
		mode = 0o777
	}
	return lang.Do(
		lang.Set(b.kind(p.node), lang.Const(kind)),
		lang.Set(b.attribute(p.node, "owner"), by.owner), lang.Set(b.attribute(p.node, "group"), b.groupOfNew(p, by)),
		b.setMode(p, mode), b.inheritSetGroupID(p, kind, by),
	)
}

func (b *builder) create(p place, kind lang.Value, by creator) *lang.Stmt {
	return lang.Do(b.needDirectoryItself(p.up()), b.become(p, kind, by))
}

func (b *builder) createLink(p place, target string, by creator) *lang.Stmt {
	return lang.Do(b.create(p, lang.Link, by), lang.Set(b.attribute(p.node, "content"), b.linkTarget(target)))
}

// open makes sure of a file to write to, as opening it for writing does.
func (b *builder) open(p place, by creator) *lang.Stmt {
	// A file that is missing has no entries, so none has to be cleared.
	create := lang.Do(b.needDirectoryItself(p.up()), b.takeKind(p, lang.File, by),
		lang.Set(b.attribute(p.node, "content"), b.literal("").rest))
	return lang.Do(lang.Need(lang.Not(b.isDirectory(p)), p.name, "is a directory"), lang.If(lang.Not(b.exists(p)), create))
}

// makeDirectory is one step of `mkdir -p`, for a path whose parent is a directory.
func (b *builder) makeDirectory(n *node, by creator) *lang.Stmt {
	p := place{n, lang.True}
	by.inheritsNothing = by.inheritsNothing && p.up().givesGroup
	made := lang.Do(lang.Need(lang.Not(b.is(p, lang.File)), p.name, "is no directory"),
		lang.If(lang.Not(b.exists(p)), b.become(p, lang.Directory, by)))
	if by != b.root() {
		return made
	}
	return lang.Shared("mkdir", p.name, made)
}

// makeDirectories is `mkdir -p`.
func (b *builder) makeDirectories(p place, by creator) *lang.Stmt {
	var steps []*lang.Stmt
	for n := p.node; n != nil && b.kindIs(n, lang.Directory) != lang.True; n = n.parent {
		steps = append(steps, b.makeDirectory(n, by))
	}
	slices.Reverse(steps)
	return lang.Do(lang.Need(p.via, p.name, "lies behind a link that does not exist"), lang.Do(steps...))
}

// unlink removes a path that has no children.
func (b *builder) unlink(p place) *lang.Stmt {
	b.learn(&p.removed)
	steps := []*lang.Stmt{lang.Set(b.kind(p.node), nothing)}
	for _, attribute := range p.order {
		steps = append(steps, lang.Set(attribute, nothing))
	}
	return lang.Do(steps...)
}

func (b *builder) empty(p place) *lang.Stmt {
	var steps []*lang.Stmt
	for _, child := range b.within(p) {
		steps = append(steps, b.removeTree(child))
	}
	return lang.Do(steps...)
}

func (b *builder) removeTree(p place) *lang.Stmt { return lang.Do(b.empty(p), b.unlink(p)) }

// duplicate makes to, whose parent is a directory, a copy of all of from. With keepOwners it is the first half of a move.
func (b *builder) duplicate(from, to place, by creator, keepOwners bool) *lang.Stmt {
	b.relate(from.node, to.node)
	b.learn(&to.made)
	for kind, possible := range from.kinds {
		if possible {
			b.may(to.node, lang.Value(kind))
		}
	}
	if keepOwners {
		by.owner = b.attribute(from.node, "owner")
		by.group = b.attribute(from.node, "group")
		by.inheritsNothing = true
		if from.givesGroup {
			b.learn(&to.givesGroup)
		}
	}
	steps := []*lang.Stmt{
		lang.Set(b.kind(to.node), b.kind(from.node)),
		lang.Set(b.attribute(to.node, "owner"), by.owner), lang.Set(b.attribute(to.node, "group"), b.groupOfNew(to, by)),
		b.copyMode(from, to), b.write(to, b.textOf(from)),
	}
	if from.kinds[lang.Directory] {
		// What is expected within the copy may come from the original.
		for _, child := range b.within(to) {
			b.may(b.child(from, child.name[len(to.name):]).node, lang.File)
		}
		for _, child := range b.within(from) {
			copied := b.child(to, child.name[len(from.name):])
			steps = append(steps, lang.If(b.exists(child), b.empty(copied), b.duplicate(child, copied, by, keepOwners)))
		}
	}
	return lang.Do(steps...)
}

// eachWithin applies an action to a path and to all below it that exist.
func (b *builder) eachWithin(p place, action func(place) *lang.Stmt) *lang.Stmt {
	steps := []*lang.Stmt{action(p)}
	for _, child := range b.within(p) {
		steps = append(steps, b.eachWithin(child, action))
	}
	return lang.If(b.exists(p), steps...)
}

// supply fills a directory from a source whose listing is not known: it makes what the catalog needs there and nothing else makes.
func (b *builder) supply(dir place, by creator) *lang.Stmt {
	b.assume("An archive or a repository holds the paths that the catalog needs in its directory and that nothing else makes.")
	var steps []*lang.Stmt
	for _, child := range b.within(dir) {
		// Before the first pass is over it is not known what the others make.
		child.supplied = child.supplied || b.pass > 0 && !child.made && child.needed()
		if !child.supplied {
			continue
		}
		if child.kinds[lang.Directory] {
			steps = append(steps, b.makeDirectory(child.node, by), lang.If(b.isDirectory(child), b.supply(child, by)))
		} else {
			steps = append(steps, b.open(child, by), b.write(child, b.withheld("fetched "+child.name, "as it was fetched", true)))
		}
	}
	return lang.Do(steps...)
}

// needed is whether a path that a new machine lacks is wanted, or is the one that stands for the rest.
func (n *node) needed() bool {
	holdsWanted := func(child *node) bool { return child.wanted || len(child.children) > 0 && child.needed() }
	return n.base == lang.Nothing && (n.wanted || strings.HasSuffix(n.name, "/"+OtherFile) || slices.ContainsFunc(n.children, holdsWanted))
}
