package model

import (
	"cmp"
	"path"

	"repair/verify/internal/lang"
)

func init() { register("Archive", rankFile, archiveModel) }

func archiveModel(b *builder, r *Resource) *lang.Stmt {
	file := b.at(filePath(r.Resource))
	b.may(file.node, lang.File)
	if absent(r) {
		return lang.Correct(lang.Not(b.readable(file)), b.unlink(file))
	}
	b.assume("A remote repository or archive can be fetched, and does not change between two runs.")
	var source *lang.Stmt
	if local := localSource(r.Text("source")); local != "" {
		source = b.through(b.at(local), b.needFile)
	}
	steps := []*lang.Stmt{
		source, b.makeDirectories(file.up(), b.root()), b.open(file, b.root()),
		b.write(file, b.withheld("source "+r.Text("source"), "as it was fetched", true)),
	}
	done := b.exists(file)
	if r.Flag("extract", false) && path.IsAbs(r.Text("extract_path")) {
		user := cmp.Or(r.Text("user"), "root")
		dir := b.at(r.Text("extract_path"))
		if path.Ext(file.name) == ".zip" {
			steps = append(steps, b.needProgram("/usr/bin/unzip", nil))
		}
		steps = append(steps, b.needAccount("user", user), b.needDirectoryItself(dir), b.supply(dir, b.as(user, 0o022)))
	}
	if creates := r.Text("creates"); path.IsAbs(creates) {
		made := b.at(creates)
		b.learn(&made.wanted)
		done = b.exists(made)
		if r.Flag("extract", false) && r.Flag("cleanup", true) {
			steps = append(steps, b.unlink(file))
		}
	}
	return lang.Correct(done, steps...)
}
