package model

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"repair/verify/internal/lang"
)

// call is one simple command, with its options taken apart.
type call struct {
	*shell
	// written is the program as the command has it.
	written, name string
	args          []string
	flags         string
	operands      []string
}

var longOptions = map[string]string{
	"--parents": "p", "--force": "f", "--recursive": "R", "--symbolic": "s", "--quiet": "q", "--silent": "q", "--verbose": "v",
	"--fixed-strings": "F", "--line-regexp": "x", "--extended-regexp": "E", "--append": "a", "--archive": "a", "--system": "r",
	"--create-home": "m",
}

// options splits the arguments. A letter of valued takes a value, which is returned; any letter not in plain or valued is refused.
func (c *call) options(plain, valued string) map[rune]string {
	values := map[rune]string{}
	for i := 0; i < len(c.args); i++ {
		arg := c.args[i]
		// To cp, -p is short for another option.
		if long, ok := longOptions[arg]; ok && (long != "p" || c.name != "cp") {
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
				if _, again := values[letter]; again {
					c.refuse("a repeated option of " + c.name + " is not modelled")
				}
				values[letter] = arg[at+2:]
				if values[letter] == "" {
					i++
					values[letter] = c.args[i]
				}
				break
			}
			c.flags += string(letter)
			if !strings.ContainsRune(plain, letter) {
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
	return &call{shell: sh, written: words[0], name: sh.program(words[0]), args: words[1:]}
}

// simple translates one command, which may read the output of feeder.
func (sh *shell) simple(stmt, feeder *syntax.Stmt) action {
	kept := slices.DeleteFunc(slices.Clone(stmt.Redirs), sh.discards)
	if test := sh.comparedReading(stmt); test != nil && feeder == nil && len(kept) == 0 {
		return action{test: test}
	}
	c := sh.callOf(stmt)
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
	case isTool(c.name):
		return c.runTool()
	}
	sh.refuse(c.unknown())
	return action{test: lang.True}
}

// unknown names the program only where that cannot give away an argument.
func (c *call) unknown() string {
	if plainWord(c.name) && !strings.ContainsAny(c.name, " \n") {
		return c.name + " has no model"
	}
	return "the command has no model"
}

func (c *call) fedBy(feeder *call) action {
	if c.name == "grep" && feeder.name == "cat" && len(feeder.args) == 1 {
		c.args = append(c.args, feeder.args...)
		return action{test: grep(c)}
	}
	if read := feeder.reading(); read != nil && slices.Contains([]string{"grep", "egrep", "fgrep"}, c.name) {
		return action{test: c.grepOf(read)}
	}
	if c.name == "debconf-set-selections" && len(c.args) == 0 {
		return action{steps: c.preseed(feeder.printed())}
	}
	if c.name == "cmp" && len(c.args) == 3 && c.args[0] == "-s" && c.args[1] == "-" {
		p := c.resolved(c.args[2])
		return action{test: lang.And(c.readable(p), c.holds(p, c.literal(feeder.printed())))}
	}
	if c.name == "tee" {
		c.options("a", "")
		if len(c.operands) == 1 {
			return action{steps: feeder.writeTo(c.operands[0], c.has("a"))}
		}
	}
	c.refuse("this pipeline is not modelled")
	return action{test: lang.True}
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
	owner := sh.attribute(p.node, "owner")
	group := sh.attribute(p.node, "group")
	return lang.Need(lang.Or(
		lang.Not(lang.Has(owner)), lang.Eq(owner, sh.by.owner), lang.Has(sh.modeBit(p, 0o002)),
		lang.And(lang.Has(sh.modeBit(p, 0o020)), lang.Not(lang.Eq(group, sh.word("root")))),
	), p.name, "is not writable for "+sh.user)
}

func (sh *shell) touch(p place) *lang.Stmt {
	return lang.If(lang.Not(sh.exists(p)), sh.become(p, lang.File, sh.by))
}
