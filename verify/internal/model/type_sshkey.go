package model

import (
	"cmp"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Sshkey", rankEntry, sshkeyModel) }

const knownHosts = "/etc/ssh/ssh_known_hosts"

var knownHostsFormat = records("host key", func(fields []string) string {
	host, _, _ := strings.Cut(fields[0], ",")
	return host + "@" + fields[1]
})

func sshkeyModel(b *builder, r *Resource) *lang.Stmt {
	host, titled, _ := strings.Cut(cmp.Or(r.Text("name"), r.Title), "@")
	kind := keyType(cmp.Or(r.Text("type"), titled))
	hosts := strings.Join(append([]string{host}, r.Texts("host_aliases")...), ",")
	return b.keepEntryIn(cmp.Or(r.Text("target"), knownHosts), recordEntry(knownHostsFormat, host+"@"+kind),
		recordLine(r, hosts, kind, r.Text("key")))
}

// keyTypes spells out Puppet's short names.
var keyTypes = map[string]string{"": "ssh-rsa", "rsa": "ssh-rsa", "dsa": "ssh-dss", "ed25519": "ssh-ed25519"}

func keyType(given string) string { return cmp.Or(keyTypes[given], given) }
