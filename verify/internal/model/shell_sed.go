package model

import (
	"regexp"
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

var deletesLines = regexp.MustCompile(`^/((?:[^/\\]|\\.)+)/ ?d$`)

// sed is modelled only where it edits one file in place: it deletes the lines that match a pattern, or puts plain text for the match.
func sed(c *call) []step {
	if given, ok := c.options("Ei", "e")['e']; ok {
		c.operands = append([]string{given}, c.operands...)
	}
	if !c.has("i") || len(c.operands) != 2 || slices.ContainsFunc(c.args, hasBackupSuffix) {
		c.refuse("this form of sed is not modelled")
		return nil
	}
	expression, replacement, deletes := readSedScript(c.operands[0])
	if !c.has("E") {
		expression = basicSyntax.Replace(expression)
	}
	compiled, ok := c.compilePattern(expression, "a line that the sed of "+c.current.Ref()+" edits")
	if !ok || expression == "" {
		c.refuse("this script of sed is not modelled")
		return nil
	}
	p := c.resolved(c.operands[1])
	c.current.Writes = p.name
	var edits []*lang.Stmt
	for _, line := range c.matching(p.node, compiled) {
		edited := compiled.ReplaceAllLiteralString(line.key, replacement)
		switch {
		case deletes:
			edits = append(edits, c.dropLines(p.node, []*entry{line}))
		case compiled.ReplaceAllLiteralString(edited, replacement) != edited:
			c.refuse("a sed that edits its own result again is not modelled")
		case edited != line.key:
			had := c.entryCell(p.node, line)
			isNew := p.family.byKey[entryKey{lineFormat, edited}] == nil
			result := c.trackLine(p.node, edited, "the line of "+c.current.Ref())
			result.isJoined = result.isJoined || isNew && line.isJoined
			added := c.addLine(p.node, result)
			edits = append(edits, lang.If(c.endsOpenIn(p.node, line), c.setOpenEnd(p.node, edited)))
			edits = append(edits, lang.If(lang.Has(had), added, lang.If(lang.Is(had, lang.Several), added), c.dropLines(p.node, []*entry{line})))
		}
	}
	return []step{{c.needFile(p), lang.Do(edits...)}}
}

func hasBackupSuffix(arg string) bool { return strings.HasPrefix(arg, "-i") && arg != "-i" }

// readSedScript gives no expression for any other script. A substitution has to leave no match behind in its line.
func readSedScript(script string) (expression, replacement string, deletes bool) {
	if found := deletesLines.FindStringSubmatch(script); found != nil {
		return found[1], "", true
	}
	if len(script) < 2 || script[0] != 's' {
		return "", "", false
	}
	parts := strings.Split(script[2:], script[1:2])
	if len(parts) != 3 || strings.ContainsAny(parts[1], "\\&\n") || strings.HasSuffix(parts[0], `\`) {
		return "", "", false
	}
	isAnchored := !strings.Contains(parts[0], "|") && (strings.HasPrefix(parts[0], "^") || strings.HasSuffix(parts[0], "$"))
	if parts[2] != "g" && (parts[2] != "" || !isAnchored) {
		return "", "", false
	}
	return parts[0], parts[1], false
}
