package model

import (
	"cmp"

	"repair/verify/internal/lang"
)

func init() { register("Vcsrepo", rankFile, vcsrepoModel) }

func vcsrepoModel(b *builder, r *Resource) *lang.Stmt {
	p := b.at(filePath(r.Resource))
	b.may(p.node, lang.Directory)
	if absent(r) {
		return lang.Correct(lang.Not(b.exists(p)), b.removeTree(p))
	}
	b.assume("A remote repository or archive can be fetched, and does not change between two runs.")
	user := cmp.Or(r.Text("user"), "root")
	by := b.as(user, 0o022)
	marker := b.child(p, "."+cmp.Or(r.Text("provider"), "git"))
	room := lang.Need(b.isEmpty(p), p.name, "is neither empty nor a repository")
	if r.Flag("force", false) {
		room = b.empty(p)
	} else if r.Param("source") == nil {
		room = nil
	}
	clone := lang.Correct(b.exists(marker), b.needAccount("user", user), room, b.makeDirectories(p, by), b.create(marker, lang.Directory, by),
		b.supply(p, by))
	steps := []*lang.Stmt{
		clone, keep(b.cell("other", "the repository "+p.name, "revision", anyValue), b.setting(chosen(r, "source", "revision"))),
	}
	for _, property := range [][2]string{{"owner", "user"}, {"group", "group"}} {
		if given := r.Text(property[0]); given != "" {
			steps = append(steps, lang.Correct(lang.Eq(b.attribute(p.node, property[0]), b.word(given)), b.needAccount(property[1], given),
				b.eachWithin(p, func(q place) *lang.Stmt { return lang.Set(b.attribute(q.node, property[0]), b.word(given)) })))
		}
	}
	return lang.Do(steps...)
}
