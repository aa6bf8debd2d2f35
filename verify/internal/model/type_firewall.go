package model

import (
	"strings"

	"repair/internal/value"
	"repair/verify/internal/lang"
)

func init() {
	register("Firewall", rankEntry, firewallModel)
	register("Firewallchain", rankEntry, firewallModel)
}

// firewallModel keeps one entry of the kernel's tables. The provider sorts rules by their titles, whatever their order.
func firewallModel(b *builder, r *Resource) *lang.Stmt {
	b.assume("A firewall rule or chain reads back as it was declared, and cuts off nothing that the run needs.")
	entry := b.cell("other", "the "+strings.ToLower(r.Type)+" "+name(r.Resource), "settings", anyValue)
	if absent(r) {
		return keep(entry, nothing)
	}
	return keep(entry, b.setting(value.Text(r.Params)+r.Ref()))
}
