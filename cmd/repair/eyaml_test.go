package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// Nothing but their origin tells that the two values are secrets, and one has to fit a pattern.
func TestEncryptedValuesAreCopiedRehearsedAndRenewedUnseen(t *testing.T) {
	t.Parallel()
	const pepper, licence, renewed = "amber-walrus-meadow", "LIC-4471-0093", "LIC-5582-1104"
	m, d := newMachine(t), desk{T: t}
	site := secretSite{files: map[string]string{"/etc/facter/facts.d/closed.yaml": "role: web\n"}}
	site.manifest.WriteString(`class app (String $pepper = lookup('value0'), Pattern[/^LIC-/] $licence = lookup('value1')) {
  file { '/etc/app.conf':
    content => "site main\nseasoning ${pepper}\nedition ${licence}\nworkers ${lookup('workers0')}\n",
  }
  file { '/etc/lease.conf':
    content => Deferred('inline_epp', ["token = <%= \$token %>\nlease = ${lookup('workers1')}\n", {
      'token' => Deferred('strip', [$pepper]),
    }]),
  }
}
include app
`)
	site.encrypted = map[string]string{"value0": pepper, "value1": licence}
	site.converge(m)
	m.Must(`mount -t tmpfs tmpfs /opt; cp /usr/local/bin/repair /opt; mount -t tmpfs tmpfs /usr/local; cp /etc/{app,lease}.conf /run/
		cd ` + liveSite + `; mkdir keys
		openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=eyaml -keyout /run/private.pem -out keys/public_key.pkcs7.pem
		git add -A; git commit -qm key`)
	lacksSecrets := func(text string) {
		if found := regexp.MustCompile(`.{0,80}(?:` + pepper + `|4471-|-1104)`).FindString(text); found != "" {
			t.Errorf("a secret got out: %s", found)
		}
	}
	suggest := func(recordFlags, fix, flags string) string {
		m.Write("/run/fix.sh", []byte(fix), 0o644)
		m.Must("cd /etc; rm -f /root/fix.rec spare.conf; cp /run/{app,lease}.conf .")
		m.Must("cd /etc; /opt/repair --record --facts /root/facts.json -o /root/fix.rec " + recordFlags + " -- sh /run/fix.sh")
		if recordFlags == "" {
			// The server cannot tell that a new value in a file that all may read is a secret.
			lacksSecrets(strings.ReplaceAll(m.Must("zcat /root/fix.rec"), renewed, ""))
		}
		result := m.Run("cd " + liveSite + "; /opt/repair suggest /root/fix.rec --limit 1" + flags)
		lacksSecrets(result.Stdout + result.Stderr)
		return fmt.Sprintf("status %d\n%s%s", result.Code, result.Stdout, result.Stderr)
	}

	d.holds(suggest("", "sed -i s/400/800/ app.conf lease.conf", " --rehearse --json"), "status 0", "workers0: 800", `"outcome": "passed"`)
	d.holds(suggest("", "sed s/main/spare/ app.conf >spare.conf", ""), "status 1", "0 of 1 change captured")

	const renew = "sed -i s/" + licence + "/" + renewed + "/ app.conf"
	d.holds(strings.Join(strings.Fields(suggest("", renew, "")), " "), "status 1", "yourself: value1 in data/keys.yaml. ")
	d.holds(suggest("--reveal /etc/app.conf", renew, " --encrypt --pick 1 --apply"), "status 0")
	block := regexp.MustCompile(`value1: ENC\[PKCS7,(.*)\]`).FindSubmatch(m.Read(liveSite + "/data/keys.yaml"))
	if got := m.Must(fmt.Sprintf("base64 -d <<<%s | openssl smime -decrypt -inform DER -inkey /run/private.pem", block[1])); got != renewed {
		t.Errorf("the new value is %q", got)
	}
}
