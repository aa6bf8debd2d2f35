package model

import (
	"cmp"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Mailalias", rankEntry, mailaliasModel) }

var aliasesFormat = records("alias", func(fields []string) string { return strings.TrimSuffix(fields[0], ":") }).privately()

func mailaliasModel(b *builder, r *Resource) *lang.Stmt {
	e := recordEntry(aliasesFormat, name(r.Resource))
	e.value = func(line string) string { return strings.ReplaceAll(line, " ", "") }
	recipients := cmp.Or(strings.Join(r.Texts("recipient"), ","), ":include: "+r.Text("file"))
	return b.keepEntryIn(cmp.Or(r.Text("target"), "/etc/aliases"), e, recordLine(r, e.key+":", recipients))
}
