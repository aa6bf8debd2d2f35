package model

import "regexp"

var deletesLines = regexp.MustCompile(`^/((?:[^/\\]|\\.)+)/d$`)

// sed is modelled only where it deletes the lines that match a pattern, in place.
func sed(c *call) []step {
	c.options("Ei", "")
	if !c.has("i") || len(c.operands) != 2 || !deletesLines.MatchString(c.operands[0]) || c.args[0] == "-iE" {
		c.refuse(c.unknown())
		return nil
	}
	expression := deletesLines.FindStringSubmatch(c.operands[0])[1]
	if !c.has("E") {
		expression = basicSyntax.Replace(expression)
	}
	compiled, ok := c.compilePattern(expression, "a line that the sed of "+c.current.Ref()+" deletes")
	if !ok {
		c.refuse("the pattern of sed is not understood")
		return nil
	}
	p := c.resolved(c.operands[1])
	c.current.Writes = p.name
	return []step{{c.needFile(p), c.dropLines(p.node, c.matching(p.node, compiled))}}
}
