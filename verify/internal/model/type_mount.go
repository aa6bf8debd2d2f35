package model

import (
	"cmp"
	"path"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Mount", rankFile, mountModel) }

var fstabFormat = records("mount", func(fields []string) string { return fields[1] }).privately()

func mountModel(b *builder, r *Resource) *lang.Stmt {
	point := strings.ReplaceAll(path.Clean(name(r.Resource)), " ", `\040`)
	ensure := r.Text("ensure")
	e := recordEntry(fstabFormat, point)
	line := recordLine(r, cmp.Or(r.Text("device"), "none"), point, r.Text("fstype"), cmp.Or(r.Text("options"), "defaults"),
		cmp.Or(r.Text("dump"), "0"), cmp.Or(r.Text("pass"), "0"))
	listed := b.keepEntryIn(cmp.Or(r.Text("target"), "/etc/fstab"), e, line)
	mounted := b.cell("other", "the file system on "+point, "mounted", yesOrNo)
	if ensure != "mounted" && ensure != "unmounted" && ensure != "absent" {
		return listed
	}
	// What was written to the directory is out of sight once something is mounted on it, and the other way round.
	var need, hide *lang.Stmt
	if path.IsAbs(point) {
		p := b.at(name(r.Resource))
		need = b.needDirectory(p)
		if p.base == lang.Nothing {
			b.assume("A file system that is newly mounted is empty, and its top has the owner and mode of the mount point.")
			hide = b.empty(p)
		}
	}
	if ensure == "mounted" {
		return lang.Do(listed, lang.Correct(lang.Has(mounted), need, lang.Set(mounted, present), hide))
	}
	return lang.Do(lang.Correct(lang.Not(lang.Has(mounted)), lang.Set(mounted, nothing), hide), listed)
}
