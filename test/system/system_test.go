//go:build system

package system

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"repair/internal/testutil/gittest"
)

const (
	code = "/etc/puppet/code/environments/production"
	// Puppet would apply a cached catalog as it is.
	apply = "rm -rf /var/cache/puppet/client_data; puppet apply --detailed-exitcodes --catalog_cache_terminus json " + code + "/manifests"
)

// The steps share the machine, which takes minutes to boot. The first installs the program for the others.
func TestSystem(t *testing.T) {
	m := newMachine(t)
	t.Run("rpm and dnf", m.packages)
	t.Run("systemd", m.services)
	t.Run("power cut", m.powerCut)
	t.Run("sandbox", m.sandbox)
}

func (m *machine) packages(t *testing.T) {
	dir := t.TempDir()
	build := func(name, version string, flags ...string) {
		flags = append(flags, "-D", "_rpmdir "+dir, "-D", "_topdir "+t.TempDir(), "-D", "called "+name, "-D", "number "+version)
		expect(t, 0, exec.Command("rpmbuild", append(flags, "-bb", "testdata/package.spec")...))
	}
	build("till", "1.9", "-D", "needs coins")
	build("coins", "1")
	build("scale", "1.9")
	build("scale", "1.10")
	build("abacus", "1")
	expect(t, 0, exec.Command("sh", "-c", `cp ../../dist/repair-*.x86_64.rpm "$0"`, dir))
	m.send(t, dir, "/var/cache/rpms")

	// With dpkg's database out of the way, rpm is the machine's package manager.
	m.run(t, 0, `mv /var/lib/dpkg/status{,.away}
		mkdir -p /etc/rpm /etc/dnf/vars /etc/yum.repos.d
		echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
		echo 1 >/etc/dnf/vars/releasever
		printf '[local]\nname=Local\nbaseurl=file:///var/cache/rpms\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo
		createrepo_c /var/cache/rpms
		dnf -y install repair scale-1.9 abacus
		rpm --verify repair
		repair --version`)
	defer m.run(t, 0, "mv /var/lib/dpkg/status{.away,}")
	m.record(t, "/root/packages.rec", []step{
		{"dnf -qy install till", []string{"package till manager=rpm version=1.9-1"}},
		{"echo 'size 2' >/etc/till.conf", []string{"file /etc/till.conf"}},
		{"dnf -qy upgrade scale", []string{"package scale version=1.10-1"}},
		{"rpm -e abacus", []string{"package abacus removed"}},
	})
}

func (m *machine) services(t *testing.T) {
	repo := filepath.Join(t.TempDir(), "control-repo")
	must(t, os.CopyFS(repo, os.DirFS("testdata/repo")))
	gittest.Init(t, repo)
	m.send(t, repo, code)
	m.send(t, "testdata/units", "/lib/systemd/system")
	m.run(t, 2, "systemctl daemon-reload; "+apply)

	const limits = "/etc/systemd/system/shop.service.d"
	m.record(t, "/root/services.rec", []step{
		{"systemctl enable --now tidy.timer", []string{"service tidy.timer enabled=true running=true"}},
		{"systemctl reload cache", []string{"service cache reloaded"}},
		{": </dev/tcp/127.0.0.1/7000", nil},
		{"systemctl restart gate", []string{"service gate restarted"}},
		{"systemctl stop mq", []string{"service queue running=false"}},
		{"systemctl enable --now worker@two", []string{"service worker@two enabled=true running=true"}},
		{"systemctl mask legacy", []string{"service legacy enabled=mask"}},
		{"mkdir " + limits, []string{"directory " + limits}},
		{`printf '[Service]\nLimitNOFILE=4096\n' >` + limits + "/files.conf", []string{"file " + limits + "/files.conf"}},
		{"systemctl daemon-reload", nil},
		{"sed -i s/2/8/ /etc/shop.conf", []string{"file /etc/shop.conf"}},
		{"systemctl restart shop", []string{"service shop restarted"}},
	})

	recording := filepath.Join(t.TempDir(), "fix.rec")
	must(t, os.WriteFile(recording, []byte(m.run(t, 0, "cat /root/services.rec")), 0o600))
	suggest := []string{"suggest", recording, "--repo", repo}
	if said := expect(t, 0, exec.Command("../../bin/repair", suggest...)); !strings.Contains(said, "other nodes need that once") {
		t.Errorf("no word of daemon-reload in:\n%s", said)
	}
	expect(t, 0, exec.Command("../../bin/repair", append(suggest, "--pick", "1", "--apply")...))
	if patch := gittest.Run(t, repo, "diff"); strings.Contains(patch, "Service['cache']") || strings.Contains(patch, "'gate'") {
		t.Errorf("the patch does more than the operator did:\n%s", patch)
	}
	m.send(t, repo, code)
	m.run(t, 0, apply)

	// The patch also brings a machine that lacks the fix to it, with the reload that it warns of.
	const state = `systemctl is-active tidy.timer queue worker@two || :; systemctl is-enabled tidy.timer worker@two legacy || :
		cat /etc/shop.conf; grep 'open files' /proc/$(systemctl show --value -p MainPID shop)/limits`
	fixed := m.run(t, 0, state)
	m.run(t, 2, `systemctl disable --now tidy.timer worker@two; systemctl unmask legacy; systemctl start queue
		rm -r `+limits+`; echo 'workers 2' >/etc/shop.conf; systemctl daemon-reload; systemctl restart shop; `+apply)
	m.run(t, 0, "systemctl daemon-reload; systemctl restart shop")
	if converged := m.run(t, 0, state); converged != fixed {
		t.Errorf("the fix gave\n%s\nand the patch gives\n%s", fixed, converged)
	}
}

func (m *machine) powerCut(t *testing.T) {
	// Nobody sees who writes between the boot and the recovery, so the timer's work would count as the operator's.
	m.run(t, 0, "systemctl disable --now tidy.timer; systemctl stop tidy")
	m.run(t, 0, "puppet agent --enable; echo before >/etc/motd; sync")
	terminal := m.login(t, "-o /root/cut.rec")
	// The boot starts the service again, and the file is put back as if it had never reached the disk.
	steps := []step{
		{"systemctl stop cache", []string{"service cache running=false"}},
		{"echo 'Back soon' >/etc/motd", []string{"file /etc/motd"}},
	}
	must(t, terminal.Type(steps[0].typed+"\r"+steps[1].typed+"\recho $((6 * 7))th; sleep 1000\r"))
	await(t, terminal, "42th")
	m.cutPower()
	m.boot(t)

	if said := m.run(t, 1, "puppet agent --test 2>&1"); !strings.Contains(said, "administratively disabled") {
		t.Errorf("the agent is not held off: %s", said)
	}
	m.run(t, 0, "echo before >/etc/motd; repair --record --recover --no-picker")
	m.lists(t, "/root/cut.rec", steps)
	if shown := m.run(t, 0, "repair show /root/cut.rec"); !strings.Contains(shown, "+Back soon") {
		t.Errorf("the recording lacks the fix:\n%s", shown)
	}
}

func (m *machine) sandbox(t *testing.T) {
	m.run(t, 0, `[ "$(stat -fc %T /sys/fs/cgroup)" = cgroup2fs ]
		echo kept >/etc/canary
		echo '{"name": "web1.example.com", "values": {"role": "web"}}' >/root/facts.json
		cat >/root/site.pp <<'END'
exec { 'canary': command => '/bin/sh -c "eval rm /etc/canary"', onlyif => '/bin/test -e /etc/canary' }
exec { 'many': command => '/bin/bash -c "for i in {1..600}; do sleep 600 & done; wait"', creates => '/none' }
exec { 'large': command => '/bin/sh -c "eval tail /dev/zero"', creates => '/neither' }
END`)
	verified := m.run(t, 3, "cd /root; repair verify site.pp --facts facts.json --offline --learn --no-fixes --timeout 10m --json")
	for _, want := range []string{"rm -rf /etc/canary", "limit of 512 processes", "MB of memory"} {
		if !strings.Contains(verified, want) {
			t.Errorf("want %q of:\n%s", want, verified)
		}
	}
	m.run(t, 0, `[ -e /etc/canary ]; [ -z "$(find /sys/fs/cgroup -name 'repair-*')" ]`)
}
