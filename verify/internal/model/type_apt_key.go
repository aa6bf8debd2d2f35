package model

import (
	"cmp"
	"path"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Apt_key", rankRepository, aptKeyModel) }

func aptKeyModel(b *builder, r *Resource) *lang.Stmt {
	b.assume("A package that the distribution has is available whether or not the catalog's repositories and keys are in place.")
	// A short id is the end of the fingerprint.
	id := strings.ToUpper(cmp.Or(r.Text("id"), name(r.Resource)))
	key := b.cell("other", "the apt key "+id[max(0, len(id)-8):], "state", yesOrNo)
	if absent(r) {
		return keep(key, nothing)
	}
	var source *lang.Stmt
	if path.IsAbs(r.Text("source")) {
		source = b.through(b.at(r.Text("source")), b.needFile)
	}
	// Puppet puts a resource off while its provider lacks a command, so only a package that waits for the key comes too late.
	var program *lang.Stmt
	for _, name := range []string{"gnupg", "gnupg2", "gpg"} {
		if supplier := b.byName[[2]string{"Package", name}]; supplier != nil && b.before(r, supplier) {
			program = b.needProgram("/usr/bin/gpg", nil)
		}
	}
	return lang.Correct(lang.Has(key), program, source, lang.Set(key, present))
}
