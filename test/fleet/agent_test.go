//go:build fleet

package fleet

import (
	"testing"

	"repair/internal/testutil/termtest"
)

// runUnderWay makes a fix while the daemon's run has begun, and leaves before that run applies anything.
func runUnderWay(t *testing.T) {
	terminal, err := termtest.Start(shell("vault1", `touch /run/hold; puppet agent --runinterval 1h
		until [ -e /run/paused ]; do sleep 0.2; done
		{ until [ -e /run/left ]; do sleep 0.2; done; sleep 5; rm /run/hold; } &
		SHELL=/bin/bash TERM=xterm repair --record -o fix.rec
		echo "The machine has $(grep pool /etc/vault/db.conf)."`), 200, 50, nil)
	must(t, err)
	defer terminal.Close()
	must(t, terminal.Await("(rec)"))
	must(t, terminal.Type("sed -i 's/pool 5/pool 12/' /etc/vault/db.conf\rtouch /run/left; exit\r"))
	must(t, terminal.Await("The machine has"))
	terminal.Wait()
	holds(t, terminal.Text(), "waiting for the run", "with 1 change", "The machine has pool 5.")
	fetchForOp(t)
	holds(t, run(t, "", 0, asOp("repair suggest ~/fix.rec --pick 1")), "12")
	run(t, "vault1", 0, "puppet agent --enable")
}

// staticCatalog is captured after the fact: only the catalog's checksums tell what the server would send.
func staticCatalog(t *testing.T) {
	said := run(t, "vault1", 0, "echo 'allow vpn' >>/etc/vault/rules/web; echo 'allow lab' >/etc/vault/rules/lab; repair capture -o fix.rec")
	holds(t, said, "file /etc/vault/rules/web", "file /etc/vault/rules/lab", "!its files come from a source")
	fetchForOp(t)
	holds(t, run(t, "", 0, asOp("repair suggest ~/fix.rec --pick 1")), "+allow vpn", "+allow lab")
	run(t, "vault1", 2, "puppet agent --test")
}
