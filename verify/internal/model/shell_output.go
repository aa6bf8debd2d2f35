package model

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"repair/verify/internal/lang"
)

// printed is the output of a command whose output is a constant.
func (c *call) printed() string {
	switch c.name {
	case ":", "true":
	case "echo":
		args, end := c.args, "\n"
		if len(args) > 0 && args[0] == "-n" {
			args = args[1:]
			end = ""
		}
		if text := strings.Join(args, " "); !strings.Contains(text, `\`) && !strings.HasPrefix(text, "-") {
			return text + end
		}
		c.refuse("shells differ on echo with options or backslashes")
	case "printf":
		if len(c.args) > 0 {
			text, used, err := expand.Format(&expand.Config{}, c.args[0], c.args[1:])
			if err == nil && used >= len(c.args)-1 && len(text) < maxScript {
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
	isUnknownArgument := func(arg string) bool { return !strings.HasPrefix(arg, "+") && arg != "-u" && arg != "-a" }
	if slices.Contains(reporters, c.name) && !slices.ContainsFunc(c.args, isUnknownArgument) {
		return []step{{c.canWrite(p), lang.Do(c.touch(p), c.writeReport(p, appending))}}
	}
	printed := c.printed()
	write := c.write(p, c.literal(printed))
	if appending {
		write = c.appendLines(p, printed)
	}
	return []step{{c.canWrite(p), lang.Do(c.touch(p), write)}}
}

func (c *call) appendLines(p place, printed string) *lang.Stmt {
	var steps []*lang.Stmt
	for line := range strings.Lines(printed) {
		steps = append(steps, c.addLine(p.node, c.trackLine(p.node, strings.TrimSuffix(line, "\n"), "the line of "+c.current.Ref())))
	}
	if printed == "" {
		return nil
	}
	first, _, _ := strings.Cut(printed, "\n")
	steps[0] = c.appendFirstLine(p.node, first, steps[0])
	return lang.Do(lang.Do(steps...), c.setOpenEnd(p.node, printed))
}

// reporters print something that is not known here, and touch no file.
var reporters = []string{"date", "hostname", "uname", "uptime", "whoami"}

func (c *call) writeReport(p place, appending bool) *lang.Stmt {
	c.assume("What date, hostname, uname, uptime or whoami prints does not depend on the order.")
	origin := c.name + " in " + c.current.Ref()
	if !appending {
		return c.write(p, c.withheld(origin, "from "+origin, true))
	}
	var steps []*lang.Stmt
	output := c.withheld(origin, "from "+origin, true).entries(p.family)
	mark := c.track(p.node, &entry{entryKey: entryKey{appendedFormat, origin}, label: "the output of " + origin})
	for _, e := range p.family.entries {
		if cell := c.entryCell(p.node, e); e == mark {
			steps = append(steps, lang.Set(cell, lang.Choose(lang.Has(cell), lang.Const(lang.Several), present)))
		} else if e.format == lineFormat {
			steps = append(steps, lang.If(lang.And(lang.Has(output(e)), lang.Not(lang.Has(cell))), lang.Set(cell, present)))
		}
	}
	return lang.Do(steps...)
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
		c.relate(from.node, to.node)
		if from.node == to.node {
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
		switch {
		case e == mark:
			added = c.attribute(from.node, "content")
			steps = append(steps, lang.Set(had, lang.Choose(lang.Has(had), lang.Const(lang.Several), lang.Choose(lang.Has(added), added, present))))
		case e.format == lineFormat:
			steps = append(steps, lang.If(lang.Has(added), lang.Set(had, lang.Choose(lang.Has(had), lang.Const(lang.Several), added))))
		default:
			steps = append(steps, lang.If(lang.Has(added), lang.Set(had, added)))
		}
	}
	return lang.If(lang.Not(c.hasNoText(from)), steps...)
}
