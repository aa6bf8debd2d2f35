package model

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

// commands are those that change something.
var commands = map[string]func(*call) []step{
	"touch": touch, "mkdir": mkdir, "rmdir": rmdir, "rm": rm, "unlink": rm, "cp": cp, "mv": mv, "ln": ln,
	"chmod": chmod, "chown": chown, "chgrp": chown, "cd": cd, "install": install, "useradd": useradd, "groupadd": groupadd, "sed": sed,
}

func (c *call) each(names []string, one func(name string) step) []step {
	c.atLeast(1)
	steps := make([]step, len(names))
	for i, name := range names {
		steps[i] = one(name)
	}
	return steps
}

func (c *call) needExisting(p place) *lang.Stmt {
	c.learn(&p.wanted)
	return lang.Need(c.exists(p), p.name, "does not exist")
}

func cd(c *call) []step {
	c.options("", "")
	if !c.atLeast(1) {
		return nil
	}
	need := c.needDirectory(c.place(c.operands[0]))
	c.cwd = absolute(c.cwd, c.operands[0])
	return []step{{needs: need}}
}

func touch(c *call) []step {
	c.options("am", "")
	return c.each(c.operands, func(name string) step {
		p := c.resolved(name)
		if c.isKnownDirectory(p.name) {
			return step{needs: c.needExisting(p)}
		}
		return step{lang.Do(c.needDirectoryItself(p.up()), lang.IfElse(c.exists(p), c.permitted(p), c.permitted(p.up()))), c.touch(p)}
	})
}

func mkdir(c *call) []step {
	mode, hasMode := c.options("pv", "m")['m']
	return c.each(c.operands, func(name string) step {
		p := c.place(name)
		if c.has("p") {
			p = c.resolved(name)
		}
		c.layout.addDirectory(p.name)
		var withMode *lang.Stmt
		if hasMode {
			withMode = lang.If(lang.Not(c.exists(p)), c.become(p, lang.Directory, c.by), c.changeMode(p, mode))
		}
		if !c.has("p") {
			needs := lang.Do(lang.Need(lang.Not(c.exists(p)), p.name, "exists already"), c.needDirectoryItself(p.up()), c.permitted(p.up()))
			return step{needs, cmp.Or(withMode, c.become(p, lang.Directory, c.by))}
		}
		needs := c.canMakeDirectories(p)
		if hasMode {
			return step{needs, lang.Do(c.makeDirectories(p.up(), c.by), withMode)}
		}
		return step{needs, c.makeDirectories(p, c.by)}
	})
}

func (c *call) canMakeDirectories(p place) *lang.Stmt {
	needs := lang.Need(p.via, p.name, "lies behind a link that does not exist")
	for n := p.node; n != nil; n = n.parent {
		needs = lang.Do(needs, lang.Need(lang.Not(c.kindIs(n, lang.File)), n.name, "is no directory"))
		if at := (place{n, lang.True}); c.user != "root" {
			needs = lang.Do(needs, lang.If(lang.Not(c.exists(at)), c.permitted(at.up())))
		}
	}
	return needs
}

func rmdir(c *call) []step {
	c.options("v", "")
	return c.each(c.operands, func(name string) step {
		p := c.place(name)
		return step{lang.Do(c.needDirectoryItself(p), lang.Need(lang.Not(c.is(p, lang.Link)), p.name, "is no directory"),
			lang.Need(c.isEmpty(p), p.name, "is not empty")), c.unlink(p)}
	})
}

func rm(c *call) []step {
	c.options("frRv", "")
	c.atLeast(1)
	var steps []step
	for _, name := range c.operands {
		glob, isGlob := strings.CutPrefix(name, wildcardMark)
		if !isGlob {
			steps = append(steps, c.remove(c.place(name), c.has("f")))
			continue
		}
		matches, some := c.expand(glob), lang.False
		for _, p := range matches {
			some = lang.Or(some, c.exists(p))
		}
		steps = append(steps, step{needs: lang.Need(lang.Or(some, lang.Truth(c.has("f"))), glob, "matches nothing")})
		for _, p := range matches {
			steps = append(steps, c.remove(p, true))
		}
	}
	return steps
}

// expand lists the paths that a wildcard may find, with one that stands for those which nothing names.
func (c *call) expand(glob string) []place {
	dir, pattern := c.resolved(path.Dir(glob)), path.Base(glob)
	c.learn(&dir.byName)
	c.child(dir, strings.NewReplacer("*", OtherFile, "?", "x").Replace(pattern))
	return slices.DeleteFunc(c.within(dir), func(p place) bool {
		return !matchesAny([]string{pattern}, p.name) || path.Base(p.name)[0] == '.' && pattern[0] != '.'
	})
}

func (c *call) remove(p place, mayBeMissing bool) step {
	needs := lang.If(c.exists(p), c.permitted(p.up()))
	if !mayBeMissing {
		needs = lang.Do(c.needExisting(p), needs)
	}
	if c.has("rR") {
		p.suggested[lang.Directory] = p.suggested[lang.Directory] || !strings.Contains(path.Base(p.name), OtherFile)
		return step{needs, lang.If(c.exists(p), c.removeTree(p))}
	}
	return step{lang.Do(needs, lang.Need(lang.Not(c.isDirectory(p)), p.name, "is a directory")), lang.If(c.exists(p), c.unlink(p))}
}

// isKnownDirectory is whether the base system, the catalog or one of its packages has a directory at a path.
func (b *builder) isKnownDirectory(name string) bool {
	if b.layout.base["directories"][name] || b.layout.directories[name] {
		return true
	}
	return slices.ContainsFunc(b.software.all, func(p *pack) bool { return p.list != nil && slices.Contains(p.list.Directories, name) })
}

// eachInto pairs each source with its destination: the last operand, or a name within it if that is a directory.
func (c *call) eachInto(one func(source string, to place) step) []step {
	if !c.atLeast(2) {
		return nil
	}
	sources := c.operands[:len(c.operands)-1]
	last := c.operands[len(c.operands)-1]
	return c.each(sources, func(source string) step {
		to := c.place(last)
		// A directory that the catalog only uses is one that this command makes.
		whole := c.name != "ln" && c.isKnownDirectory(c.place(source).name) && to.base == lang.Nothing && !c.layout.managed[to.name]
		if len(sources) > 1 || strings.HasSuffix(last, "/") || c.isKnownDirectory(to.name) && !c.has("T") && !whole {
			to = c.place(path.Join(last, path.Base(source)))
		}
		return one(source, to)
	})
}

func cp(c *call) []step {
	c.options("fpavnrRT", "")
	return c.eachInto(func(source string, to place) step {
		from := c.resolved(source)
		if c.has("rRa") && c.isKnownDirectory(from.name) {
			return c.transfer(from, to, c.has("pa"))
		}
		if c.has("rR") && !from.kinds[lang.File] {
			c.refuse("copying what may be a directory that nothing declares is not modelled")
		}
		to = c.resolved(to.name)
		c.relate(from.node, to.node)
		c.current.Writes = to.name
		fresh := lang.Do(c.become(to, lang.File, c.by), c.copyMode(from, to), c.write(to, c.textOf(from)))
		over := c.write(to, c.textOf(from))
		if c.has("pa") {
			owners := lang.Do(lang.Set(c.attribute(to.node, "owner"), c.attribute(from.node, "owner")),
				lang.Set(c.attribute(to.node, "group"), c.attribute(from.node, "group")))
			fresh = lang.Do(fresh, owners)
			over = lang.Do(over, owners, c.copyMode(from, to))
		}
		if c.has("n") {
			over = nil
		}
		return step{
			lang.Do(c.needFile(from), c.canWrite(to), lang.Need(lang.Truth(from.node != to.node), to.name, "is the source itself")),
			lang.IfElse(c.exists(to), over, fresh),
		}
	})
}

const nested = "directories that are copied into each other are not modelled"

// transfer copies a whole tree to a new name.
func (c *call) transfer(from, to place, keepOwners bool) step {
	if isWithin(to.name, from.name) || isWithin(from.name, to.name) {
		c.refuse("a copy or move of a directory into itself is not modelled")
		return step{}
	}
	if c.layout.flat && from.kinds[lang.Directory] {
		c.refuse(nested)
		return step{}
	}
	needs := lang.Do(c.needExisting(from), c.needDirectoryItself(to.up()),
		lang.Need(lang.Not(lang.And(c.isDirectory(from), c.readable(to))), to.name, "is no directory"),
		lang.Need(lang.Not(lang.And(c.readable(from), c.isDirectory(to))), to.name, "is a directory"))
	return step{needs, c.duplicate(from, to, c.by, keepOwners)}
}

func mv(c *call) []step {
	c.options("fvT", "")
	return c.eachInto(func(source string, to place) step {
		from := c.place(source)
		moved := c.transfer(from, to, true)
		if c.problem != nil {
			return step{}
		}
		return step{lang.Do(moved.needs, c.permitted(from.up()), c.permitted(to.up())), lang.Do(moved.effect, c.removeTree(from))}
	})
}

func ln(c *call) []step {
	c.options("sfnvT", "")
	if !c.has("s") {
		c.refuse("hard links are not modelled")
	}
	if c.has("n") && len(c.operands) == 2 && c.place(c.operands[1]).base == lang.Nothing {
		c.flags += "T"
	}
	return c.eachInto(func(target string, link place) step {
		c.layout.addLink(link.name, target)
		room := lang.Need(lang.Not(c.exists(link)), link.name, "exists already")
		if c.has("f") {
			room = lang.Need(lang.Not(c.isDirectory(link)), link.name, "is a directory")
		}
		made := lang.Do(c.become(link, lang.Link, c.by), lang.Set(c.attribute(link.node, "content"), c.linkTarget(target)))
		return step{lang.Do(room, c.needDirectoryItself(link.up()), c.permitted(link.up())), made}
	})
}
