package model

import (
	"slices"
	"strings"

	"repair/internal/conffile"
	"repair/verify/internal/lang"
)

func init() { register("File_line", rankEntry, fileLineModel) }

func fileLineModel(b *builder, r *Resource) *lang.Stmt {
	patterns := map[string]*pattern{}
	for _, param := range []string{"match", "after"} {
		if r.Param(param) == nil {
			continue
		}
		var ok bool
		if patterns[param], ok = b.compilePattern(r.Text(param), "another line that the "+param+" of "+r.Ref()+" finds"); !ok {
			return b.opaque("its pattern uses syntax that only Ruby has", r.Text("path"))
		}
	}
	params := conffile.FileLineOf(r.Resource)
	return b.through(b.at(r.Text("path")), func(p place) *lang.Stmt {
		r.Writes = p.name
		edit := lineEdit{builder: b, params: params, r: r, file: p, match: patterns["match"], after: patterns["after"], has: lang.False}
		if params.HasLine {
			edit.line = b.trackLine(p.node, params.Line, "the line of "+r.Ref())
			// Lines are compared one by one, so a text of several is never found.
			if !strings.Contains(edit.line.key, "\n") {
				edit.has = lang.Has(b.entryCell(p.node, edit.line))
			}
		}
		if params.Absent {
			return lang.Do(b.needFile(p), edit.remove())
		}
		return lang.Do(b.needFile(p), edit.add())
	})
}

// lineEdit is conffile.FileLine.Apply for a file whose text is not known.
type lineEdit struct {
	*builder
	params       conffile.FileLine
	r            *Resource
	file         place
	line         *entry
	has          *lang.Expr
	match, after *pattern
}

func (e lineEdit) needOne(several *lang.Expr, param string) *lang.Stmt {
	allowed := lang.Or(lang.Not(several), lang.Truth(e.params.Multiple))
	return lang.Need(allowed, e.file.name, "has more than one line that `"+param+"` finds")
}

// exists is the provider's exists?, given whether `match` finds a line. Having the line never makes that false.
func (e lineEdit) exists(found *lang.Expr) *lang.Expr {
	given := func(found bool) *lang.Expr {
		return lang.Or(lang.And(e.has, lang.Truth(e.params.Exists(true, found))), lang.Truth(e.params.Exists(false, found)))
	}
	return lang.Or(lang.And(lang.Not(found), given(false)), lang.And(found, given(true)))
}

func (e lineEdit) add() *lang.Stmt {
	if e.line == nil {
		return lang.Need(lang.False, e.r.Ref(), "has no line")
	}
	appended := lang.Do(e.addLine(e.file.node, e.line), e.endLastLine(e.file.node))
	if e.match == nil && e.after != nil {
		_, several := e.count(e.file.node, e.matching(e.file.node, e.after))
		return lang.Correct(e.has, e.needOne(several, "after"), appended)
	}
	if e.match == nil {
		return lang.Correct(e.has, appended)
	}
	found := e.matching(e.file.node, e.match)
	counted := slices.DeleteFunc(slices.Clone(found), func(line *entry) bool { return e.params.ReplaceAll && line == e.line })
	some, several := e.count(e.file.node, counted)
	inSync := e.exists(some)
	if !e.params.Replace {
		return lang.Correct(inSync, lang.If(lang.Not(some), appended))
	}
	// Each line that is found becomes the wanted line.
	replaced := lang.Do(e.dropLines(e.file.node, counted), appended)
	return lang.Correct(inSync, e.needOne(several, "match"), lang.IfElse(several, lang.Do(replaced, appended), replaced))
}

func (e lineEdit) remove() *lang.Stmt {
	if e.params.RemovesMatches() {
		found := e.matching(e.file.node, e.match)
		some, several := e.count(e.file.node, found)
		return lang.Correct(lang.Not(e.exists(some)), e.needOne(several, "match"), e.dropLines(e.file.node, found))
	}
	if e.line == nil {
		return nil
	}
	return lang.Correct(lang.Not(e.has), e.dropLines(e.file.node, []*entry{e.line}))
}
