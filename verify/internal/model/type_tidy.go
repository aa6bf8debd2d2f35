package model

import (
	"math"
	"strconv"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Tidy", rankCommand, tidyModel) }

func tidyModel(b *builder, r *Resource) *lang.Stmt {
	depth, err := strconv.Atoi(r.Text("recurse"))
	if err != nil && (r.Flag("recurse", false) || r.Text("recurse") == "inf") {
		depth = math.MaxInt
	}
	p := b.at(filePath(r.Resource))
	if depth > 0 {
		b.may(p.node, lang.Directory)
	}
	return b.tidy(r, p, depth)
}

// tidy removes files that were there as the run began: Puppet draws up the list before it applies anything.
func (b *builder) tidy(r *Resource, p place, depth int) *lang.Stmt {
	var steps []*lang.Stmt
	globs := r.Texts("matches")
	if depth > 0 && p.kinds[lang.Directory] {
		if len(globs) > 0 {
			b.learn(&p.byName)
		}
		for _, child := range b.within(p) {
			steps = append(steps, b.tidy(r, child, depth-1))
		}
	}
	unnamed := strings.HasSuffix(p.name, "/"+OtherFile)
	always := func(param string) bool { return strings.Trim(r.Text(param), "0smhdwbk") == "" }
	if !always("age") || !always("size") {
		b.assume("A file that the catalog makes is too new and too small for a tidy with an age or a size.")
		if p.made {
			return lang.Do(steps...)
		}
	}
	if b.layout.managed[p.name] || !p.kinds[lang.File] || len(globs) > 0 && !unnamed && !matchesAny(globs, p.name) {
		return lang.Do(steps...)
	}
	listed := b.runCell("is there as the run begins", p.name, lang.Flag(b.readable(p)))
	return lang.Do(lang.Do(steps...), lang.Correct(lang.Not(lang.And(lang.Has(listed), b.readable(p))), b.unlink(p)))
}
