package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"repair/cmd/repair/internal/demo"
	"repair/internal/testutil/overlaytest"
	"repair/verify"
)

// newMachine is a throw-away copy of this machine with repair on it, so that not even a sandbox that failed could do harm.
func newMachine(t *testing.T) *overlaytest.Machine {
	m := overlaytest.Start(t)
	m.Install(program(), "repair")
	m.Write("/root/facts.json", []byte(`{"name": "web1.example.com", "values": {"role": "web"}}`), 0o644)
	// Version 2 of control groups has to be mounted, and with the machine's own options, which a mount would reset.
	mounts, _ := os.ReadFile("/proc/mounts")
	for line := range strings.Lines(string(mounts)) {
		if fields := strings.Fields(line); fields[1] == "/sys/fs/cgroup" && fields[2] == "cgroup2" {
			m.Must("mount -t cgroup2 -o " + fields[3] + " cgroup2 /sys/fs/cgroup")
		}
	}
	return m
}

func verifyOn(t *testing.T, m *overlaytest.Machine, manifest, flags string) (report verify.Report) {
	t.Helper()
	m.Write("/root/site/site.pp", []byte(manifest), 0o644)
	result := m.Run("cd /root/site; repair verify site.pp --facts /root/facts.json --offline --json " + flags)
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	return report
}

func summaries(findings []verify.Finding) (text string) {
	for _, f := range findings {
		text += f.Summary + "\n"
		if f.Rehearsal != nil {
			text += f.Rehearsal.Outcome + ": " + f.Rehearsal.Detail + "\n"
		}
	}
	return text
}

func TestLearnedScriptsAndTheirSoundVariants(t *testing.T) {
	m := newMachine(t)
	for name, text := range map[string]string{
		"tune":       "echo 'cache = big' >/etc/tuning",
		"tuned":      `test "$(grep -cx "cache = $1" /etc/tuning)" -gt 0`,
		"install-it": ". /etc/app.conf\nmkdir -p /opt/app\necho \"listen $PORT\" >/opt/app/settings",
	} {
		m.Write("/usr/local/bin/"+name, []byte("#!/bin/sh -e\n"+text+"\n"), 0o755)
	}
	const manifest = `exec { 'tune':
  command => '/usr/local/bin/tune',
  unless  => '/usr/local/bin/tuned large',
}

file { '/etc/app.conf':
  content => "PORT=80\n",
}

exec { 'install':
  command => '/usr/local/bin/install-it',
  creates => '/opt/app/settings',
}
`
	report := verifyOn(t, m, manifest, "--learn --rehearse")
	if report.Deterministic != verify.No || report.Idempotent != verify.No || len(report.Findings) != 2 || len(report.Unknowns) > 0 {
		t.Fatalf("got %+v", report)
	}
	d := desk{T: t}
	d.holds(summaries(report.Findings),
		"Exec[install] fails if it comes before File[/etc/app.conf]", "(by the learned model of Exec[install])\nreproduced: order 1 succeeds",
		"Exec[tune] acts again in the second run", "(by the learned model of Exec[tune])\nreproduced: the second run changes Exec[tune] again")

	m.Write("/root/fix.patch", []byte(report.Findings[0].Fix), 0o644)
	variants := m.Must("cd /root/site; git apply /root/fix.patch; sed 's/tuned large/tuned big/' site.pp")
	report = verifyOn(t, m, variants, "--learn")
	if report.Deterministic != verify.Yes || report.Idempotent != verify.Yes || len(report.Learned) != 2 {
		t.Errorf("of\n%s\ngot %+v", variants, report)
	}
	d.holds(strings.Join(report.Assumptions, "\n"), "Exec[tune] does what it was seen to do in a sandbox")
	m.Must("test ! -e /etc/tuning -a ! -e /etc/app.conf -a ! -e /opt/app")
}

func TestAPackagesScriptsAreLearned(t *testing.T) {
	m := newMachine(t)
	m.Must(`mkdir -p /srv/debs /run/pkg/{DEBIAN,usr/share/tooling}; cd /run/pkg; touch usr/share/tooling/data
		printf 'Package: tooling\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: test\n' >DEBIAN/control
		printf '#!/bin/sh\necho generated >/etc/tooling.conf\n' >DEBIAN/postinst; chmod +x DEBIAN/postinst
dpkg-deb -Znone -b . /srv/debs/tooling.deb
		cd /srv/debs; { cat /run/pkg/DEBIAN/control; echo "Filename: ./tooling.deb"; echo "Size: $(stat -c %s tooling.deb)"
  echo "SHA256: $(sha256sum <tooling.deb | cut -c-64)"; } >Packages
		rm -rf /etc/apt/sources.list.d /var/lib/apt/lists/* /var/lib/dpkg/{info,triggers}/*; : >/var/lib/dpkg/status
		echo 'deb [trusted=yes] file:/srv/debs ./' >/etc/apt/sources.list; apt-get update -qq; dpkg -i tooling.deb`)
	const manifest = "file { '/etc/tooling.conf': content => 'ours' }\npackage { 'tooling': }\n"
	report := verifyOn(t, m, manifest, "--learn --no-fixes")
	(&desk{T: t}).holds(summaries(report.Findings)+strings.Join(report.Assumptions, "\n"),
		"/etc/tooling.conf depends on which comes last (by the learned model of Package[tooling])")
}

func TestDestructiveScriptsEndWithinTheCaps(t *testing.T) {
	m := newMachine(t)
	// Harmless commands come first. Only if the overlay and the caps hold for those do the others run.
	m.Must("echo kept >/etc/canary")
	report := verifyOn(t, m, `
		exec { 'canary': command => '/bin/sh -c "eval rm /etc/canary"', onlyif => '/bin/test -e /etc/canary' }
		exec { 'many': command => '/bin/bash -c "for i in {1..600}; do sleep 60 & done; wait"', creates => '/none' }`, "--learn --no-fixes")
	if len(report.Learned) != 1 || !strings.Contains(report.Learned[0].Script, "rm -rf /etc/canary") ||
		string(m.Read("/etc/canary")) != "kept\n" ||
		!strings.Contains(summaries(report.Unknowns), "it reaches the limit of 512 processes") {
		t.Fatalf("got %+v", report)
	}
	if _, err := os.Stat("/etc/canary"); err == nil {
		t.Fatal("the test's overlay does not hold")
	}

	for name, text := range map[string]string{
		"wipe": "rm -rf /etc", "multiply": "f() { f & f & wait; }; f", "linger": "trap '' TERM HUP; while :; do sleep 1; done",
	} {
		m.Write("/usr/local/bin/"+name, []byte("#!/bin/sh\n"+text+"\n"), 0o755)
	}
	const look = "find /etc -printf '%p %s %C@\n' | sha256sum; ps -eo comm= | grep -cE 'multiply|linger|sleep|bwrap|strace' || :"
	before := m.Must(look)
	report = verifyOn(t, m, "exec { ['/usr/local/bin/wipe', '/usr/local/bin/multiply', '/usr/local/bin/linger']: creates => '/none' }",
		"--learn --no-fixes --timeout 10s")
	if after := m.Must(look); after != before {
		t.Errorf("the machine was %q, and is %q", before, after)
	}
	if len(report.Unknowns) != 3 {
		t.Fatalf("got %+v", report)
	}
	d := desk{T: t}
	d.holds(report.Unknowns[0].Summary, "No model was learned")
	d.holds(report.Unknowns[1].Summary, "it reaches the limit of")
	d.holds(report.Unknowns[2].Summary, "it reaches the limit of 10s of time")
}

func TestWithoutASandboxTheAnalysisGoesOn(t *testing.T) {
	d := newDesk(t)
	d.write("site.pp", "exec { '/usr/local/bin/setup': }")
	d.write("facts.json", `{"name": "web1", "values": {"role": "web"}}`)
	text, _ := d.run(1, "", "verify site.pp --facts facts.json --learn --rehearse --root none")
	d.holds(strings.Join(strings.Fields(text), " "), "has no guard", "No model was learned: the sandbox cannot be set up",
		"Nothing was rehearsed: the sandbox cannot be set up")
}

func TestSuggestRehearsesTheBestPatch(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to mount overlays")
	}
	d := newDesk(t)
	text, _ := d.run(0, "", "suggest "+demo.Recording+" --repo "+demo.Repo+" --limit 1 --jobs 1 --rehearse --json")
	d.holds(text, `"name": "rehearsed"`, `"outcome": "passed"`, `"verified": true`)
	d.repoIsUntouched()
}
