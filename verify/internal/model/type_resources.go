package model

import (
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Resources", rankEntry, resourcesModel) }

func resourcesModel(b *builder, r *Resource) *lang.Stmt {
	if !r.Flag("purge", false) {
		return nil
	}
	switch purged := strings.ToLower(name(r.Resource)); purged {
	case "host":
		return b.purgeEntries("Host", "/etc/hosts", hostsFormat)
	case "mailalias":
		return b.purgeEntries("Mailalias", "/etc/aliases", aliasesFormat)
	case "mount":
		return b.purgeEntries("Mount", "/etc/fstab", fstabFormat)
	case "sshkey":
		return b.purgeEntries("Sshkey", knownHosts, knownHostsFormat)
	case "cron":
		return b.purgeEntries("Cron", b.crontab("root"), crontabFormat)
	case "user", "group":
		b.assume("The accounts that a resources purge removes are none that the catalog uses.")
		return keep(b.cell("other", "an undeclared "+purged, "state", yesOrNo), nothing)
	default:
		return b.opaque("purging every undeclared " + purged + " has no model")
	}
}
