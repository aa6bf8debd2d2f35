//go:build fleet

package fleet

import (
	"fmt"
	"strings"
	"testing"
)

// Nothing but their origin tells that these are secrets.
const (
	pepper  = "amber-walrus-meadow"
	licence = "LIC-4471-0093"
	unseal  = "quiet-otter-harbour"
)

var noSecret = []string{"!" + pepper, "!" + licence, "!" + unseal}

// enrolVault adds a node whose data is encrypted, and a workstation's user who has neither root nor the private key.
func enrolVault(t *testing.T) {
	script := "cd " + checkout + "; mkdir keys; cp /etc/puppet/eyaml/keys/public_key.pkcs7.pem keys/"
	for _, entry := range [][2]string{{"pepper", pepper}, {"licence", licence}, {"unseal", unseal}} {
		script += fmt.Sprintf(`; echo "profile::vault::%s: $(eyaml encrypt -q -o string -s %s)" >>data/encrypted.eyaml`, entry[0], entry[1])
	}
	run(t, "", 0, script+"; git add -A; git commit -qm 'Add the secrets'; useradd --create-home op")
	deploy(t, "production")
	holds(t, run(t, "vault1", 0, "puppet agent --test || [ $? = 2 ]; cat /etc/vault/*.conf"), pepper, licence, unseal)
	await(t, 1, `catalogs[certname] { certname = "vault1.example.com" }`)
}

// recordOnVault makes a fix, leaves its recording in op's home, and has Puppet revert it.
func recordOnVault(t *testing.T, flags, fix string) {
	run(t, "vault1", 0, "cd /etc/vault; repair --record -o /root/fix.rec "+flags+" -- sh -ec \""+fix+"\"")
	fetchForOp(t)
	run(t, "vault1", 0, "puppet agent --enable; puppet agent --test || [ $? = 2 ]")
}

func fetchForOp(t *testing.T) {
	run(t, "", 0, "mv /run/hosts/vault1/changes/root/fix.rec /home/op/; chown op /home/op/fix.rec")
}

// asOp runs a script in a fresh clone that op owns.
func asOp(script string) string {
	return "rm -rf /home/op/repo; git clone -q " + checkout + " /home/op/repo; chown -R op /home/op/repo; cd /home/op/repo\n" +
		"runuser -u op -- bash -e <<'END'\n" + script + "\nEND"
}

func secrets(t *testing.T) {
	t.Run("plain values beside secrets", plainValues)
	t.Run("copy", copiedSecret)
	t.Run("review on the server", secretsOnTheServer)
	t.Run("damaged value", damagedValue)
	t.Run("rotation", rotation)
}

func plainValues(t *testing.T) {
	recordOnVault(t, "", `sed -i 's/pool 5/pool 9/; s/= 512$/= 2048/; s/retries = 3/retries = 7/; s/lease = 60/lease = 90/' *.conf`)
	holds(t, run(t, "", 0, "zcat /home/op/fix.rec"), noSecret...)
	text := run(t, "", 0, asOp("repair suggest ~/fix.rec --json"))
	holds(t, text, noSecret...)
	holds(t, decoded[suggestions](t, text).Candidates[0].Patch, "9", "2048", "7", "90", "!eyaml")

	const byHand = `sed -i 's/= 5,/= 9,/; s/= 512,/= 2048,/; s/= 3,/= 7,/; s/= 60,/= 90,/' site/profile/manifests/vault.pp`
	reviewed := run(t, "", 0, asOp(byHand+"; git diff >~/hand.patch; git checkout -q .; repair review ~/hand.patch --recording ~/fix.rec"))
	holds(t, reviewed, noSecret...)
	rehearsed := run(t, "", 0, "repair review /home/op/hand.patch --recording /home/op/fix.rec --rehearse --repo "+checkout)
	holds(t, rehearsed, noSecret...)
}

func copiedSecret(t *testing.T) {
	recordOnVault(t, "", "sed s/main/spare/ db.conf >spare.conf")
	holds(t, run(t, "", 0, "zcat /home/op/fix.rec"), noSecret...)
	text := run(t, "", 0, asOp("repair suggest ~/fix.rec --json || [ $? = 1 ]"))
	holds(t, text, noSecret...)
	for _, c := range decoded[suggestions](t, text).Candidates {
		if c.Verified && !strings.Contains(c.Patch, "pepper") {
			t.Errorf("a verified patch lacks the variable:\n%s", c.Patch)
		}
	}
}

func secretsOnTheServer(t *testing.T) {
	branch(t, "pool", "echo 'profile::vault::pool: 6' >data/roles/vault.yaml")
	text := run(t, "", 0, "repair review production..pool --markdown --node vault1.example.com"+withServer+withDatabase)
	holds(t, text, append(noSecret, "+pool 6")...)
}

func damagedValue(t *testing.T) {
	for _, damage := range []string{`1s/.\{20\}]$/]/`, `1s/]$//`} {
		review := "repair review - --node vault1.example.com" + withDatabase
		holds(t, run(t, "", 1, patched("sed -i '"+damage+"' data/encrypted.eyaml", review)), "✗ failed", "data/encrypted.eyaml:1")
	}
}

// rotation has the server decrypt what the workstation has encrypted.
func rotation(t *testing.T) {
	const fresh = "LIC-5582-1104"
	recordOnVault(t, "--reveal /etc/vault/db.conf", "sed -i s/"+licence+"/"+fresh+"/ db.conf")
	holds(t, run(t, "", 1, asOp("repair suggest ~/fix.rec")), "!"+fresh, "yourself: profile::vault::licence in data/encrypted.eyaml. ")
	holds(t, run(t, "", 0, asOp("repair suggest ~/fix.rec --encrypt --pick 1 --apply; git diff")), "!"+fresh, "+profile::vault::licence: ENC[")
	run(t, "", 0, "cd "+checkout+"; cp /home/op/repo/data/encrypted.eyaml data/; git commit -qam 'Renew the licence'")
	deploy(t, "production")
	holds(t, run(t, "vault1", 0, "puppet agent --test || [ $? = 2 ]; cat /etc/vault/db.conf"), "edition "+fresh, pepper)
}
