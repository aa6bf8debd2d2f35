package model

import (
	"regexp"
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

// tests are the commands that only look.
var tests = map[string]func(*call) *lang.Expr{
	"true": succeeds, ":": succeeds, "echo": succeeds, "printf": succeeds, "sleep": succeeds,
	"false": func(*call) *lang.Expr { return lang.False },
	"test":  testCommand, "[": testCommand,
	"cmp": compare, "diff": compare,
	"grep": grep, "egrep": grep, "fgrep": grep,
	"ls": listed, "stat": listed,
	"id": lookUpAccount, "getent": lookUpAccount,
}

func succeeds(*call) *lang.Expr { return lang.True }

func testCommand(c *call) *lang.Expr {
	args := c.args
	if c.name == "[" && len(args) > 0 {
		args = args[:len(args)-1]
	}
	return c.testExpression(args)
}

func (c *call) testExpression(args []string) *lang.Expr {
	if at := slices.Index(args, "-o"); at > 0 {
		return lang.Or(c.testExpression(args[:at]), c.testExpression(args[at+1:]))
	}
	if at := slices.Index(args, "-a"); at > 0 {
		return lang.And(c.testExpression(args[:at]), c.testExpression(args[at+1:]))
	}
	if len(args) > 1 && args[0] == "!" {
		return lang.Not(c.testExpression(args[1:]))
	}
	if len(args) == 2 && slices.Contains([]string{"-e", "-f", "-d", "-r", "-w", "-s", "-x", "-L", "-h"}, args[0]) {
		return c.testPath(args[0][1], c.place(args[1]))
	}
	c.refuse("this form of test is not modelled")
	return lang.True
}

func (c *call) testPath(letter byte, p place) *lang.Expr {
	switch letter {
	case 'L', 'h':
		p.suggested[lang.Link] = true
		return c.is(p, lang.Link)
	case 'd':
		p.suggested[lang.Directory] = true
		return c.following(p, c.isDirectory)
	case 'f':
		p.suggested[lang.File] = true
		return c.following(p, c.readable)
	case 's':
		return c.following(p, func(q place) *lang.Expr { return lang.And(c.exists(q), lang.Not(c.hasNoText(q))) })
	case 'x':
		return c.following(p, func(q place) *lang.Expr {
			has := func(bit uint32) *lang.Expr { return lang.Has(c.modeBit(q, bit)) }
			return lang.And(c.exists(q), lang.Or(c.isDirectory(q), has(0o100), has(0o010), has(0o001)))
		})
	}
	return c.following(p, c.exists)
}

func compare(c *call) *lang.Expr {
	c.options("squ", "")
	if len(c.operands) != 2 {
		c.refuse("this form of " + c.name + " is not modelled")
		return lang.True
	}
	x, y := c.resolved(c.operands[0]), c.resolved(c.operands[1])
	if c.isKnownDirectory(x.name) || c.isKnownDirectory(y.name) {
		c.refuse("comparing directories is not modelled")
	}
	c.relate(x.node, y.node)
	return lang.And(c.readable(x), c.readable(y), c.holds(x, c.textOf(y)))
}

var basicSyntax = strings.NewReplacer(
	`\\`, `\\`, `\(`, `(`, `\)`, `)`, `\{`, `{`, `\}`, `}`, `\|`, `|`, `\+`, `+`, `\?`, `?`, `\<`, `\b`, `\>`, `\b`,
	`(`, `\(`, `)`, `\)`, `{`, `\{`, `}`, `\}`, `|`, `\|`, `+`, `\+`, `?`, `\?`,
)

func grep(c *call) *lang.Expr {
	compiled := c.grepPattern(1)
	if compiled == nil {
		return lang.True
	}
	p := c.resolved(c.operands[1])
	if isKernels(p.name) {
		c.refuse("what the kernel shows in " + p.name + " is not modelled")
	}
	some, _ := c.count(p.node, c.matching(p.node, compiled))
	return lang.And(c.readable(p), some)
}

func isKernels(name string) bool { return isWithin(name, "/proc") || isWithin(name, "/sys") }

// grepPattern reads the arguments of a grep of so many files. It is nil if they are refused.
func (c *call) grepPattern(files int) *pattern {
	if given, ok := c.options("qsFxEiwPc", "e")['e']; ok {
		c.operands = append([]string{given}, c.operands...)
	}
	if len(c.operands) != 1+files {
		c.refuse("this form of grep is not modelled")
		return nil
	}
	expression := c.operands[0]
	if c.has("F") || c.name == "fgrep" {
		expression = regexp.QuoteMeta(expression)
	} else if !c.has("EP") && c.name != "egrep" {
		expression = basicSyntax.Replace(expression)
	}
	for _, wrapper := range [][3]string{{"w", `\b(?:`, `)\b`}, {"x", "^(?:", ")$"}, {"i", "(?i:", ")"}} {
		if c.has(wrapper[0]) {
			expression = wrapper[1] + expression + wrapper[2]
		}
	}
	compiled, ok := c.compilePattern(expression, "a line that the grep of "+c.current.Ref()+" finds")
	if !ok {
		c.refuse("the pattern of grep is not understood")
	}
	return compiled
}

func listed(c *call) *lang.Expr {
	found := lang.True
	c.options("dla", "")
	c.atLeast(1)
	for _, name := range c.operands {
		found = lang.And(found, c.exists(c.place(name)))
	}
	return found
}

var getentKinds = map[string]string{"passwd": "user", "group": "group"}

func lookUpAccount(c *call) *lang.Expr {
	kind := "user"
	c.options("u", "")
	if c.name == "getent" && len(c.operands) > 0 {
		kind = getentKinds[c.operands[0]]
		c.operands = c.operands[1:]
	}
	if kind == "" || len(c.operands) != 1 {
		c.refuse("this form of " + c.name + " is not modelled")
		return lang.True
	}
	c.learn(&c.account(kind, c.operands[0]).managed)
	return lang.Has(c.accountState(kind, c.operands[0]))
}
