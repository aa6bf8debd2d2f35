package model

import (
	"cmp"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Host", rankEntry, hostModel) }

var hostsFormat = records("host", func(fields []string) string { return fields[1] }).privately()

func hostModel(b *builder, r *Resource) *lang.Stmt {
	e := recordEntry(hostsFormat, name(r.Resource))
	if r.Param("host_aliases") == nil {
		e.value = func(line string) string { return strings.Fields(line)[0] }
	}
	line := recordLine(r, append([]string{cmp.Or(r.Text("ip"), "0.0.0.0"), e.key}, r.Texts("host_aliases")...)...)
	return b.keepEntryIn(cmp.Or(r.Text("target"), "/etc/hosts"), e, line)
}
