package model

import (
	"cmp"
	"strings"
	"syscall"

	"repair/verify/internal/lang"
)

func (c *call) changeMode(p place, mode string) *lang.Stmt {
	var steps []*lang.Stmt
	for _, kind := range []lang.Value{lang.File, lang.Directory} {
		change, ok := parseMode(mode, kind == lang.Directory)
		if !ok {
			c.refuse("the mode is not understood")
		}
		// GNU chmod clears a directory's set-ID bits only for five digits, or where they are named.
		if isShortNumber := len(mode) < 5 && strings.Trim(mode, "01234567") == ""; isShortNumber && kind == lang.Directory && p.givesGroup {
			change.kept |= (syscall.S_ISUID | syscall.S_ISGID) &^ change.set
		}
		steps = append(steps, lang.If(c.kindIs(p.node, kind), setAll(c.modeCells(p, change))))
	}
	return lang.Do(steps...)
}

// onAttributes applies a change to each operand but the first, and with -R to all below it.
func (c *call) onAttributes(needs *lang.Stmt, change func(place) *lang.Stmt) []step {
	return c.each(c.operands[1:], func(name string) step {
		p := c.resolved(name)
		if c.has("R") {
			p.suggested[lang.Directory] = true
			return step{lang.Do(needs, c.needExisting(p)), c.eachWithin(p, change)}
		}
		return step{lang.Do(needs, c.needExisting(p)), change(p)}
	})
}

func chmod(c *call) []step {
	c.options("Rv", "")
	if !c.atLeast(2) {
		return nil
	}
	return c.onAttributes(nil, func(p place) *lang.Stmt { return c.changeMode(p, c.operands[0]) })
}

func chown(c *call) []step {
	c.options("Rv", "")
	if !c.atLeast(2) {
		return nil
	}
	if c.user != "root" {
		c.refuse(c.name + " by a user other than root is not modelled")
	}
	user, group, both := strings.Cut(c.operands[0], ":")
	if c.name == "chgrp" {
		group = user
		user = ""
	} else if !both && strings.Contains(user, ".") && c.byName[[2]string{"User", user}] == nil {
		c.refuse("chown may take a dot for a colon, which is not modelled")
	}
	return c.onAttributes(lang.Do(c.needAccount("user", user), c.needAccount("group", group)), func(p place) *lang.Stmt {
		var owner, owningGroup *lang.Stmt
		if user != "" {
			owner = lang.Set(c.attribute(p.node, "owner"), c.word(c.accountName("user", user)))
		}
		if group != "" {
			owningGroup = lang.Set(c.attribute(p.node, "group"), c.word(c.accountName("group", group)))
		} else if both {
			owningGroup = lang.Set(c.attribute(p.node, "group"), c.primaryGroup(user))
		}
		return lang.Do(owner, owningGroup, c.dropSetID(p))
	})
}

func (c *call) needNewAccount(kind string) *lang.Stmt {
	return lang.Need(lang.Not(lang.Has(c.accountState(kind, c.operands[0]))), "the "+kind+" "+c.operands[0], "exists already")
}

func useradd(c *call) []step {
	values := c.options("rmM", "gd")
	if !c.atLeast(1) {
		return nil
	}
	home := ""
	if c.has("m") {
		home = cmp.Or(values['d'], "/home/"+c.operands[0])
	}
	return []step{{lang.Do(c.needNewAccount("user"), c.needAccount("group", values['g'])), c.addUser(c.operands[0], values['g'], home)}}
}

func groupadd(c *call) []step {
	c.options("rf", "")
	if !c.atLeast(1) {
		return nil
	}
	if c.has("f") {
		return []step{{effect: c.addAccount("group", c.operands[0])}}
	}
	return []step{{c.needNewAccount("group"), c.addAccount("group", c.operands[0])}}
}

// install makes directories or copies files, and gives them a mode and owners.
func install(c *call) []step {
	values := c.options("dvT", "mog")
	owners := lang.Do(c.needAccount("user", values['o']), c.needAccount("group", values['g']))
	attributes := func(p place) *lang.Stmt {
		steps := []*lang.Stmt{c.changeMode(p, cmp.Or(values['m'], "0755"))}
		for _, property := range [][3]string{{values['o'], "owner", "user"}, {values['g'], "group", "group"}} {
			if property[0] != "" {
				steps = append(steps, lang.Set(c.attribute(p.node, property[1]), c.word(c.accountName(property[2], property[0]))))
			}
		}
		return lang.Do(steps...)
	}
	if c.has("d") {
		return c.each(c.operands, func(name string) step {
			p := c.resolved(name)
			c.layout.addDirectory(p.name)
			return step{lang.Do(owners, c.canMakeDirectories(p)), lang.Do(c.makeDirectories(p, c.by), attributes(p))}
		})
	}
	return c.eachInto(func(source string, to place) step {
		from := c.resolved(source)
		c.relate(from.node, to.node)
		needs := lang.Do(owners, c.needFile(from), c.canWrite(to), lang.Need(lang.Truth(from.node != to.node), to.name, "is the source itself"))
		return step{needs, lang.Do(c.become(to, lang.File, c.by), c.write(to, c.textOf(from)), attributes(to))}
	})
}
