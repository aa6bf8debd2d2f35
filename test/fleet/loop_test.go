//go:build fleet

package fleet

import (
	"syscall"
	"testing"

	"repair/internal/testutil/termtest"
)

// startSSH lets ana log in to web1 through a jump host, and use sudo. The machine has no repair of its own meanwhile.
func startSSH(t *testing.T) {
	run(t, "", 0, `rm -rf ~/.ssh /root/desk; mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519; cat >~/.ssh/config <<END
Host web1
  HostName 127.0.1.2
  ProxyJump gate
Host gate
  HostName 127.0.1.2
Host *
  User ana
  StrictHostKeyChecking accept-new
  LogLevel ERROR
END`)
	sshd := shell("web1", `id ana || useradd --create-home --shell /bin/bash --password '*' ana
		echo 'ana ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ana
		mkdir -p ~ana/.ssh /run/sshd; echo '`+run(t, "", 0, "cat ~/.ssh/id_ed25519.pub")+`' >~ana/.ssh/authorized_keys; ssh-keygen -A
		mount -t tmpfs tmpfs /usr/local/bin; exec /usr/sbin/sshd -D -o ListenAddress=127.0.1.2`)
	sshd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, sshd.Start())
	t.Cleanup(func() {
		must(t, syscall.Kill(-sshd.Process.Pid, syscall.SIGKILL))
		_ = sshd.Wait()
	})
	run(t, "", 0, "for i in {1..60}; do ssh web1 true 2>/dev/null && break; sleep 0.5; done; ssh web1 '! command -v repair'")
}

func loop(t *testing.T) {
	startSSH(t)
	t.Run("from ssh to release", fromSSHToRelease)
	t.Run("dropped connection", droppedConnection)
	t.Run("someone else's lock", otherLock)
}

func atDesk(script string) string {
	return "cd " + checkout + "; export REPAIR_STATE_DIR=/root/desk USER=ana; " + script
}

func overSSH(t *testing.T, flags string) *termtest.Terminal {
	terminal, err := termtest.Start(shell("", atDesk("TERM=xterm LANG=C.UTF-8 exec repair ssh web1 "+flags)), 120, 40, nil)
	must(t, err)
	t.Cleanup(terminal.Close)
	must(t, terminal.Await("(rec)"))
	return terminal
}

func fromSSHToRelease(t *testing.T) {
	terminal := overSSH(t, "--ticket 'INC-7 $(touch /tmp/ran)'"+withDatabase)
	for _, step := range [][2]string{
		{"sed -i 's/workers .*/workers 32/' /etc/shop/app.conf\rexit\r", "verified"},
		{"c", "Commit in control-repo?"},
		{"\r", "Committed"},
		{"q", "repair release web1"},
	} {
		must(t, terminal.Type(step[0]))
		must(t, terminal.Await(step[1]))
	}
	terminal.Wait()
	holds(t, run(t, "", 0, atDesk("git log -1; git checkout -q production")), "INC-7 $(touch /tmp/ran)")
	run(t, "", 0, `ssh web1 '[ ! -e /tmp/ran ] && ! ls -d /var/tmp/repair-ssh-* 2>/dev/null'`)

	holds(t, run(t, "", 1, atDesk("repair status")), "web1.example.com", "INC-7", "/etc/shop/app.conf", "Agents that are held")
	holds(t, run(t, "", 1, atDesk("repair release web1")), "stays disabled", "-workers 32")
	run(t, "", 0, atDesk("git merge -q $(git branch --list 'hotfix*')"))
	holds(t, run(t, "", 0, atDesk("repair status")), "No fix is open", "repair release web1")
	holds(t, run(t, "", 1, atDesk("repair release web1")), "stays disabled")
	deploy(t, "production")
	holds(t, run(t, "", 0, atDesk("repair release web1")), "Enabled the agent")
	holds(t, run(t, "", 0, "ssh web1 'sudo puppet agent --test && cat /etc/shop/app.conf'"), "workers 32")
	holds(t, run(t, "", 0, atDesk("repair status")), "!held")
}

func droppedConnection(t *testing.T) {
	terminal := overSSH(t, "--no-picker")
	must(t, terminal.Type("echo 'allow night' >>/etc/shop/banner\rpkill -KILL -u ana -x 'sshd(-session)?'\r"))
	terminal.Wait()
	holds(t, terminal.Text(), "repair ssh --fetch web1")
	run(t, "", 0, atDesk("repair ssh --fetch --no-picker web1"))
	run(t, "", 0, `ssh web1 '! ls -d /var/tmp/repair-ssh-* 2>/dev/null'`)
	holds(t, run(t, "", 1, atDesk("repair status")), "/etc/shop/banner")
	holds(t, run(t, "", 1, atDesk("repair release web1")), "-allow night")
	run(t, "", 0, atDesk("repair release web1 --leave-out /etc/shop/banner"))
	run(t, "", 2, "ssh web1 sudo puppet agent --test")
}

func otherLock(t *testing.T) {
	run(t, "", 0, "ssh web1 sudo puppet agent --disable migration")
	holds(t, run(t, "", 1, atDesk("repair release web1")), "migration")
	holds(t, run(t, "", 1, "ssh web1 sudo puppet agent --test"), "administratively disabled")
	run(t, "", 0, "ssh web1 sudo puppet agent --enable")
}
