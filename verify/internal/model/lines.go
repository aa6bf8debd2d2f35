package model

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"repair/internal/conffile"
	"repair/verify/internal/lang"
)

// lineFormat has one entry per line that matters, which counts how often the file has it. Their order is not kept.
var lineFormat = &format{name: "line"}

// pattern is a regular expression over a file's lines.
type pattern struct {
	*regexp.Regexp
	// sample is a line that stands for all matching lines which no resource names.
	sample string
	label  string
	// literal is a part of every match, which rules most lines out quickly.
	literal string
}

// compilePattern reads the part of Ruby's and grep's syntax that Go shares.
func (b *builder) compilePattern(expression, label string) (*pattern, bool) {
	if known := b.patterns[expression]; known != nil {
		return known, true
	}
	compiled, ok := conffile.CompileRuby(expression)
	if !ok {
		return nil, false
	}
	tree, _ := syntax.Parse(compiled.String(), syntax.Perl)
	p := &pattern{Regexp: compiled, sample: example(tree), label: label}
	for _, part := range tree.Sub {
		if tree.Op == syntax.OpConcat && part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && len(part.Rune) > len(p.literal) {
			p.literal = string(part.Rune)
		}
	}
	p.literal = strings.TrimSuffix(p.literal, "\n")
	b.patterns[expression] = p
	for _, variant := range []string{p.sample + "~", p.sample + " ~", p.sample + "0", p.sample + "x"} {
		if p.matches(variant) {
			p.sample = variant
			break
		}
	}
	return p, true
}

func (p *pattern) matches(line string) bool {
	if !strings.Contains(line, p.literal) {
		return false
	}
	at := p.FindStringIndex(line + "\n")
	return at != nil && at[0] <= len(line)
}

// example is a short text that the expression matches.
func example(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			if re.Rune[i+1] >= ' ' {
				return string(max(re.Rune[i], ' '))
			}
		}
		return "\t"
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "~"
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return example(re.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(example(re.Sub[0]), re.Min)
	case syntax.OpConcat:
		var joined strings.Builder
		for _, sub := range re.Sub {
			joined.WriteString(example(sub))
		}
		return joined.String()
	default:
		return ""
	}
}

func (b *builder) trackLine(n *node, line, label string) *entry {
	b.may(n, lang.File)
	return b.track(n, &entry{entryKey: entryKey{lineFormat, line}, label: label, resource: b.current.Ref(), likely: present})
}

func (b *builder) trackPattern(n *node, p *pattern) {
	if !slices.Contains(n.family.patterns, p) {
		n.family.patterns = append(n.family.patterns, p)
		b.dirty = true
		b.trackLine(n, p.sample, p.label)
	}
}

// matching lists the lines of a file that a pattern may find.
func (b *builder) matching(n *node, p *pattern) []*entry {
	b.trackPattern(n, p)
	var found []*entry
	for _, e := range n.family.entries {
		if e.format == lineFormat && p.matches(e.key) {
			found = append(found, e)
		}
	}
	if len(n.family.patterns) > 1 {
		b.assume("Two patterns on one file match the same line only if a resource names it, or one pattern covers the other's shortest match.")
	}
	return found
}

// countLines takes a known text apart. A line that nothing names counts as the sample of a pattern that finds it.
func (f *family) countLines(content string) map[string]lang.Value {
	if !f.hasLines {
		return nil
	}
	counts := map[string]lang.Value{}
	for line := range strings.Lines(content) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if f.byKey[entryKey{lineFormat, line}] == nil {
			line = f.standIn(line)
		}
		counts[line] = min(counts[line]+1, lang.Several)
	}
	return counts
}

func (f *family) standIn(line string) string {
	best := line
	for _, p := range f.patterns {
		if !p.matches(line) {
			continue
		}
		best = p.sample
		if !slices.ContainsFunc(f.patterns, func(q *pattern) bool { return q.matches(line) != q.matches(p.sample) }) {
			break
		}
	}
	return best
}

// count is whether a file has any of the lines, and whether it has more than one.
func (b *builder) count(n *node, lines []*entry) (some, several *lang.Expr) {
	some = lang.False
	several = lang.False
	for _, e := range lines {
		cell := b.entryCell(n, e)
		several = lang.Or(several, lang.Is(cell, lang.Several), lang.And(some, lang.Has(cell)))
		some = lang.Or(some, lang.Has(cell))
	}
	return some, several
}

// addLine appends a line, and with it any entry that the line amounts to.
func (b *builder) addLine(n *node, line *entry) *lang.Stmt {
	cell := b.entryCell(n, line)
	steps := []*lang.Stmt{lang.Set(cell, lang.Choose(lang.Has(cell), lang.Const(lang.Several), present))}
	for _, given := range b.entriesIn(n, line.key) {
		steps = append(steps, lang.Set(given[0], given[1]))
	}
	return lang.Do(steps...)
}

func (b *builder) dropLines(n *node, lines []*entry) *lang.Stmt {
	var steps []*lang.Stmt
	for _, line := range lines {
		cell := b.entryCell(n, line)
		steps = append(steps, lang.If(b.endsOpenIn(n, line), b.setOpenEnd(n, "")))
		for _, given := range b.entriesIn(n, line.key) {
			steps = append(steps, lang.If(lang.And(lang.Has(cell), lang.Eq(given[0], given[1])), lang.Set(given[0], nothing)))
		}
		steps = append(steps, lang.Set(cell, nothing))
	}
	return lang.Do(steps...)
}

// entriesIn pairs the cells of the entries that a line spells out with the values that it gives them.
func (b *builder) entriesIn(n *node, line string) [][2]*lang.Expr {
	var pairs [][2]*lang.Expr
	for _, e := range n.family.entries {
		if e.format == lineFormat || e.entryKey == openEnd {
			continue
		}
		if given := b.valueIn(e.format.parse(e.header+line), e); given != nothing {
			pairs = append(pairs, [2]*lang.Expr{b.entryCell(n, e), given})
		}
	}
	return pairs
}

// overlappingLines shows the rewriting of an entry to the resources that see the same file as lines.
func (b *builder) overlappingLines(p place, e *entry, written string) *lang.Stmt {
	if !p.family.hasLines {
		return nil
	}
	if written != "" {
		b.trackLine(p.node, written, "the line of "+b.current.Ref())
	}
	var steps []*lang.Stmt
	for _, line := range p.family.entries {
		if line.format != lineFormat {
			continue
		}
		if _, spells := e.format.parse(e.header + line.key)[e.key]; spells {
			steps = append(steps, lang.Set(b.entryCell(p.node, line), lang.Flag(lang.Truth(line.key == written))))
		}
	}
	return lang.Do(steps...)
}
