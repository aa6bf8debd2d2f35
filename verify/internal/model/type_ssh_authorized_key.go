package model

import (
	"cmp"
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Ssh_authorized_key", rankEntry, authorizedKeyModel) }

func keyTypeField(fields []string) int {
	return slices.IndexFunc(fields, func(field string) bool {
		return strings.HasPrefix(field, "ssh-") || strings.HasPrefix(field, "ecdsa-") || strings.HasPrefix(field, "sk-")
	})
}

var authorizedKeysFormat = records("key", func(fields []string) string {
	if at := keyTypeField(fields); at >= 0 && at+2 < len(fields) {
		return strings.Join(fields[at+2:], " ")
	}
	return ""
})

func authorizedKeyModel(b *builder, r *Resource) *lang.Stmt {
	user := cmp.Or(r.Text("user"), "root")
	e := recordEntry(authorizedKeysFormat, name(r.Resource))
	line := recordLine(r, strings.Join(r.Texts("options"), ","), keyType(r.Text("type")), cmp.Or(r.Text("key"), "unchanged"), e.key)
	return b.through(b.at(cmp.Or(r.Text("target"), b.home(user)+"/.ssh/authorized_keys")), func(p place) *lang.Stmt {
		dir := p.up()
		var mkdir *lang.Stmt
		if r.Flag("drop_privileges", true) {
			mkdir = lang.If(lang.Not(b.exists(dir)), b.create(dir, lang.Directory, b.as(user, 0o077)))
		}
		// Each write also resets the file's mode.
		prepare := lang.Shared("open the keys of "+user+" in", p.name, b.needAccount("user", user), mkdir, b.open(p, b.as(user, 0o077)),
			b.setMode(p, 0o600))
		return b.keepEntry(p, e, line, prepare)
	})
}
