package model

import (
	"slices"
	"strings"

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
	return b.through(b.at(r.Text("path")), func(p place) *lang.Stmt {
		r.Writes = p.name
		edit := lineEdit{builder: b, r: r, file: p, match: patterns["match"], after: patterns["after"], has: lang.False}
		if r.Param("line") != nil {
			edit.line = b.trackLine(p.node, r.Text("line"), "the line of "+r.Ref())
			// Lines are compared one by one, so a text of several is never found.
			if !strings.Contains(edit.line.key, "\n") {
				edit.has = lang.Has(b.entryCell(p.node, edit.line))
			}
		}
		if absent(r) {
			return lang.Do(b.needFile(p), edit.remove())
		}
		return lang.Do(b.needFile(p), edit.add())
	})
}

type lineEdit struct {
	*builder
	r            *Resource
	file         place
	line         *entry
	has          *lang.Expr
	match, after *pattern
}

func (e lineEdit) needOne(several *lang.Expr, param string) *lang.Stmt {
	return lang.Need(lang.Or(lang.Not(several), lang.Truth(e.r.Flag("multiple", false))), e.file.name, "has more than one line that `"+param+"` finds")
}

func (e lineEdit) add() *lang.Stmt {
	if e.line == nil {
		return lang.Need(lang.False, e.r.Ref(), "has no line")
	}
	appended := e.addLine(e.file.node, e.line)
	if e.match == nil && e.after != nil {
		_, several := e.count(e.file.node, e.matching(e.file.node, e.after))
		return lang.Mend(e.has, e.needOne(several, "after"), appended)
	}
	if e.match == nil {
		return lang.Mend(e.has, appended)
	}
	found, thorough := e.matching(e.file.node, e.match), e.r.Flag("replace_all_matches_not_matching_line", false)
	counted := slices.DeleteFunc(slices.Clone(found), func(line *entry) bool { return thorough && line == e.line })
	some, several := e.count(e.file.node, counted)
	inSync := lang.Or(
		lang.And(lang.Not(some), lang.Or(e.has, lang.Truth(!e.r.Flag("append_on_no_match", true)))),
		lang.And(some, lang.Truth(!thorough), lang.Or(e.has, lang.Truth(!e.r.Flag("replace", true)))),
	)
	if !e.r.Flag("replace", true) {
		return lang.Mend(inSync, lang.If(lang.Not(some), appended))
	}
	// Each line that is found becomes the wanted line.
	replaced := lang.Do(e.dropLines(e.file.node, counted), appended)
	return lang.Mend(inSync, e.needOne(several, "match"), lang.IfElse(several, lang.Do(replaced, appended), replaced))
}

func (e lineEdit) remove() *lang.Stmt {
	if e.match != nil && e.r.Flag("match_for_absence", false) {
		found := e.matching(e.file.node, e.match)
		some, several := e.count(e.file.node, found)
		return lang.Mend(lang.Not(lang.Or(e.has, some)), e.needOne(several, "match"), e.dropLines(e.file.node, found))
	}
	if e.line == nil {
		return nil
	}
	return lang.Mend(lang.Not(e.has), e.dropLines(e.file.node, []*entry{e.line}))
}
