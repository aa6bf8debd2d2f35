package model

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"repair/verify/internal/lang"
)

// call is one simple command, with its options taken apart.
type call struct {
	*shell
	name     string
	args     []string
	flags    string
	operands []string
}

var longOptions = map[string]string{
	"--parents": "p", "--force": "f", "--recursive": "R", "--symbolic": "s", "--quiet": "q", "--silent": "q", "--verbose": "v",
	"--fixed-strings": "F", "--line-regexp": "x", "--extended-regexp": "E", "--append": "a", "--archive": "a", "--system": "r", "--create-home": "m",
}

// options splits the arguments. A letter of valued takes a value, which is returned; any letter not in plain or valued is refused.
func (c *call) options(plain, valued string) map[rune]string {
	values := map[rune]string{}
	for i := 0; i < len(c.args); i++ {
		arg := c.args[i]
		if long, ok := longOptions[arg]; ok {
			arg = "-" + long
		}
		if arg == "--" {
			c.operands = append(c.operands, c.args[i+1:]...)
			break
		}
		if len(arg) < 2 || arg[0] != '-' {
			c.operands = append(c.operands, arg)
			continue
		}
		for at, letter := range arg[1:] {
			if strings.ContainsRune(valued, letter) && (at+2 < len(arg) || i+1 < len(c.args)) {
				if values[letter] = arg[at+2:]; values[letter] == "" {
					i++
					values[letter] = c.args[i]
				}
				break
			}
			if c.flags += string(letter); !strings.ContainsRune(plain, letter) {
				c.refuse("an option of " + c.name + " is not modelled")
			}
		}
	}
	return values
}

func (c *call) has(letters string) bool { return strings.ContainsAny(c.flags, letters) }

// atLeast refuses a command with fewer operands.
func (c *call) atLeast(n int) bool {
	if len(c.operands) < n {
		c.refuse(c.name + " lacks an operand")
	}
	return len(c.operands) >= n
}

func (sh *shell) callOf(stmt *syntax.Stmt) *call {
	expr, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok && stmt.Cmd != nil || stmt.Background {
		sh.refuse("this pipeline is not modelled")
	}
	words := sh.words(expr)
	return &call{shell: sh, name: sh.program(words[0]), args: words[1:]}
}

// simple translates one command, which may read the output of feeder.
func (sh *shell) simple(stmt, feeder *syntax.Stmt) action {
	c := sh.callOf(stmt)
	kept := slices.DeleteFunc(slices.Clone(stmt.Redirs), sh.discards)
	switch {
	case feeder != nil && len(kept) == 0:
		return c.fedBy(sh.callOf(feeder))
	case feeder == nil && len(kept) == 1 && kept[0].N == nil && (kept[0].Op == syntax.RdrOut || kept[0].Op == syntax.AppOut):
		return action{steps: c.writeTo(sh.unquote(kept[0].Word), kept[0].Op == syntax.AppOut)}
	case len(kept) > 0:
		sh.refuse("this redirection is not modelled")
	case tests[c.name] != nil:
		return action{test: tests[c.name](c)}
	case commands[c.name] != nil:
		return action{steps: commands[c.name](c)}
	}
	sh.refuse(c.unknown())
	return action{test: lang.True}
}

// unknown names the program only where that cannot give away an argument.
func (c *call) unknown() string {
	if plainWord(c.name) && !strings.ContainsAny(c.name, " \n") {
		return c.name + " is not a simple file operation"
	}
	return "the command is not a simple file operation"
}

func (c *call) fedBy(feeder *call) action {
	if c.name == "grep" && feeder.name == "cat" && len(feeder.args) == 1 {
		c.args = append(c.args, feeder.args...)
		return action{test: grep(c)}
	}
	if c.name == "tee" {
		if c.options("a", ""); len(c.operands) == 1 {
			return action{steps: feeder.writeTo(c.operands[0], c.has("a"))}
		}
	}
	c.refuse("this pipeline is not modelled")
	return action{test: lang.True}
}

// printed is the output of a command whose output is a constant.
func (c *call) printed() string {
	switch c.name {
	case ":", "true":
	case "echo":
		args, end := c.args, "\n"
		if len(args) > 0 && args[0] == "-n" {
			args, end = args[1:], ""
		}
		if text := strings.Join(args, " "); !strings.Contains(text, `\`) && !strings.HasPrefix(text, "-") {
			return text + end
		}
		c.refuse("shells differ on echo with options or backslashes")
	case "printf":
		if len(c.args) > 0 {
			if text, used, err := expand.Format(&expand.Config{}, c.args[0], c.args[1:]); err == nil && used >= len(c.args)-1 && len(text) < maxScript {
				return text
			}
		}
		c.refuse("this printf is not modelled")
	default:
		c.refuse(c.unknown())
	}
	return ""
}

// writeTo redirects the command's output to a file.
func (c *call) writeTo(name string, appending bool) []step {
	p := c.resolved(name)
	c.current.Writes = p.name
	if c.name == "cat" {
		return c.concatenate(p, appending)
	}
	printed := c.printed()
	write := c.write(p, c.literal(printed))
	if appending {
		write = nil
		for line := range strings.Lines(printed) {
			write = lang.Do(write, c.addLine(p.node, c.trackLine(p.node, strings.TrimSuffix(line, "\n"), "the line of "+c.current.Ref())))
		}
	}
	return []step{{c.canWrite(p), lang.Do(c.touch(p), write)}}
}

// appendedFormat has one entry for each file that is appended to another, which holds what that file did.
var appendedFormat = &format{name: "appended", parse: func(string) map[string]string { return nil }}

// concatenate is cat with its output in a file. The shell has opened that before cat finds a source missing.
func (c *call) concatenate(to place, appending bool) []step {
	c.options("", "")
	opened := c.touch(to)
	if !appending {
		opened = lang.Do(opened, c.write(to, c.literal("")))
	}
	steps := []step{{c.canWrite(to), opened}}
	for i, name := range c.operands {
		from := c.resolved(name)
		if c.relate(from.node, to.node); from.node == to.node {
			c.refuse("cat of a file into itself is not modelled")
		}
		effect := c.write(to, c.textOf(from))
		if appending || i > 0 {
			effect = c.appendText(from, to)
		}
		steps = append(steps, step{c.needFile(from), lang.If(c.readable(to), effect)})
	}
	c.atLeast(1)
	return steps
}

func (c *call) appendText(from, to place) *lang.Stmt {
	mark := c.track(to.node, &entry{entryKey: entryKey{appendedFormat, from.name}, label: "the text of " + from.name})
	var steps []*lang.Stmt
	for _, e := range to.family.entries {
		had, added := c.entryCell(to.node, e), c.entryCell(from.node, e)
		if e == mark {
			added = c.attribute(from.node, "content")
			steps = append(steps, lang.Set(had, lang.Choose(lang.Has(had), lang.Const(lang.Several), lang.Choose(lang.Has(added), added, present))))
		} else if e.format == lineFormat {
			steps = append(steps, lang.If(lang.Has(added), lang.Set(had, lang.Choose(lang.Has(had), lang.Const(lang.Several), added))))
		} else {
			steps = append(steps, lang.If(lang.Has(added), lang.Set(had, added)))
		}
	}
	return lang.If(lang.Not(c.holds(from, c.literal(""))), steps...)
}

// resolved is a path whose last component is followed too, if the catalog makes it a link.
func (sh *shell) resolved(name string) place {
	p := sh.place(name)
	target, inPlace := sh.target(p)
	if inPlace == lang.False {
		return p
	}
	return place{target.node, lang.And(inPlace, target.via)}
}

func (sh *shell) canWrite(p place) *lang.Stmt {
	return lang.Do(lang.Need(lang.Not(sh.isDirectory(p)), p.name, "is a directory"), sh.needDirectoryItself(p.up()),
		lang.IfElse(sh.exists(p), sh.permitted(p), sh.permitted(p.up())))
}

// permitted fails where the command's user may not write to something that the catalog makes.
// Any group but root's is taken to be one of the user's.
func (sh *shell) permitted(p place) *lang.Stmt {
	if sh.user == "root" || !p.made || p.shipped {
		return nil
	}
	owner, group := sh.attribute(p.node, "owner"), sh.attribute(p.node, "group")
	return lang.Need(lang.Or(
		lang.Not(lang.Has(owner)), lang.Eq(owner, sh.by.owner), lang.Has(sh.modeBit(p, 0o002)),
		lang.And(lang.Has(sh.modeBit(p, 0o020)), lang.Not(lang.Eq(group, sh.word("root")))),
	), p.name, "is not writable for "+sh.user)
}

func (sh *shell) touch(p place) *lang.Stmt {
	return lang.If(lang.Not(sh.exists(p)), sh.become(p, lang.File, sh.by))
}
