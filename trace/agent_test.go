package trace

import (
	"strings"
	"testing"
)

const (
	site = `
file { ['/usr/share/app', '/etc/app']: ensure => directory }
file { '/usr/share/app/app.conf': content => "workers = 2\n", mode => '0644' }
file { '/etc/app/purged': ensure => directory, recurse => true, purge => true }
file { '/etc/app/uplink': content => Sensitive("to: north Zq81-sensitive\n") }
file { '/etc/app/db.ini': content => "pool = 5\npassword = Zq81-in-catalog\n" }
file { '/etc/app/current': ensure => link, target => '/srv/1' }
file { ['/etc/app/out.log', '/etc/app/err.log']: ensure => file, mode => '0640' }
file { '/etc/app/shared.conf': ensure => file, mode => '0644' }
-> file_line { 'level': path => '/etc/app/shared.conf', line => 'level = 1', match => '^level' }
file { '/etc/app/tree': ensure => directory, recurse => true, mode => '0644' }
file { '/etc/shadow': mode => '0640' }
host { 'ledger': ip => '192.0.2.7', target => '/etc/app/hosts' }
user { 'shop': ensure => present, shell => '/bin/sh' }
exec { 'true': path => '/bin', refreshonly => true }
`
	stateDir = "/var/cache/puppet/state"
	lock     = stateDir + "/agent_disabled.lock"
)

// The parts share one machine, since converging it takes seconds.
func TestWithAnAgent(t *testing.T) {
	s := newServer(t).withAgent(site)
	s.Must("tar -cf /run/converged.tar -C / etc/app usr/share/app")
	for name, part := range map[string]func(server){
		"it is held and released": holdsTheAgent, "its revert is not kept": survivesARevert, "secrets": keepsSecrets, "capture": capturesDrift,
		"managed logs": setsManagedLogsAside, "a fix that is made again": keepsAFixThatIsMadeAgain,
		"capture of parts": capturesPartsOfFiles, "an ignored table": dropsAnIgnoredTable, "a run during a command": survivesAnApply,
		"a run at the end": awaitsARun,
	} {
		s.Must("rm -rf /etc/app /usr/share/app /etc/repair " + lock + "; tar -xf /run/converged.tar -C /")
		t.Run(name, func(t *testing.T) { part(server{t, s.Machine}) })
	}
}

func holdsTheAgent(s server) {
	session := func(line string) string {
		o := sitAt(s, s.Command("recorder", "-o", "/run/fix.rec"))
		o.enter(line)
		o.leave()
		return o.Text()
	}
	contains(s, session("cat "+lock), "is recording a hot-fix", "the Puppet agent is released")
	s.Must("test ! -e " + lock)

	contains(s, session("touch /etc/app/new"), "STILL HELD OFF", "`puppet apply`, which no lock stops")
	refusal := s.Run("puppet agent --test --server localhost --waitforcert 0").Stdout
	contains(s, refusal, "administratively disabled", "is recording a hot-fix")

	s.Must(`echo '{"disabled_message":"migration"}' >` + lock)
	contains(s, session("true"), "a lock that this recording did not set")
	contains(s, string(s.Read(lock)), "migration")
}

func setsManagedLogsAside(s server) {
	s.Must("recorder -o /run/fix.rec sh -c 'echo started >>/etc/app/out.log; chmod 644 /etc/app/err.log'")
	r := s.recorded()
	r.lists("file /etc/app/err.log")
	r.setsAside("file /etc/app/out.log", "it is a log")
}

func survivesARevert(s server) {
	o := sitAt(s, s.Command("recorder", "-o", "/run/fix.rec"))
	o.enter("echo 'workers = 8' | sh -c 'cat >$(echo /usr/share/app)/app.conf'", "touch /etc/app/purged/new")
	// Without a server there is no agent run, so this is a run under the agent's lock.
	s.Must("echo $$ >" + stateDir + "/agent_catalog_run.lock; puppet apply /run/site.pp; rm " + stateDir + "/agent_catalog_run.lock")
	o.enter("cat /usr/share/app/app.conf")
	o.leave()
	contains(s, o.Text(), "workers = 2", "The recording keeps your version")
	r := s.recorded()
	r.lists("file /usr/share/app/app.conf", "file /etc/app/purged/new")
	r.edits("/usr/share/app/app.conf", "workers = 2\n", "workers = 8\n")
}

func survivesAnApply(s server) {
	s.Must(`(until [ -e /run/edited ]; do sleep 0.1; done; puppet apply /run/site.pp; rm /run/edited) &
		recorder -o /run/fix.rec -- sh -c 'test -e ` + lock + ` && sed -i s/2/8/ /usr/share/app/app.conf; touch /run/edited
			while [ -e /run/edited ]; do sleep 0.1; done'
		grep -q 2 /usr/share/app/app.conf`)
	s.recorded().edits("/usr/share/app/app.conf", "workers = 2\n", "workers = 8\n")
}

func awaitsARun(s server) {
	said := s.Must(`sed "1i exec { '/bin/sh -c \"until [ -e /run/edited ]; do sleep 0.1; done; sleep 2\"': }" /run/site.pp >/run/slow.pp
		puppet apply /run/slow.pp >/dev/null & sleep 0.5
		recorder -o /run/fix.rec -- sh -c 'sed -i s/2/8/ /usr/share/app/app.conf; touch /etc/app/own /run/edited' 2>&1
		rm /run/edited; grep -q 2 /usr/share/app/app.conf`)
	contains(s, said, "waiting for the run", "The recording keeps your version")
	s.recorded().lists("file /usr/share/app/app.conf", "file /etc/app/own")
}

func keepsAFixThatIsMadeAgain(s server) {
	const fix = "sed -i s/2/8/ /usr/share/app/app.conf; rm /etc/app/current; touch /etc/app/purged/new; usermod -s /bin/bash shop"
	defer s.Must("usermod -s /bin/sh shop")
	s.Must(fix)
	o := sitAt(s, s.Command("recorder", "-o", "/run/fix.rec"))
	o.enter("puppet apply /run/site.pp", fix)
	o.leave()
	r := s.recorded()
	r.lists("file /usr/share/app/app.conf", "link /etc/app/current", "file /etc/app/purged/new", "user shop")
	r.edits("/usr/share/app/app.conf", "workers = 2\n", "workers = 8\n")
}

func dropsAnIgnoredTable(s server) {
	s.Write("/etc/repair/config", []byte("ignore /etc/hosts\n"), 0o644)
	s.Must("echo '192.0.2.1 untouched' >>/etc/hosts")
	s.record("echo '192.0.2.2 db' >>/etc/hosts").lists()
	s.holdsNo("untouched")
}

func keepsSecrets(s server) {
	s.Write("/etc/repair/config", []byte("reveal /etc/app/demo.ini\nwithhold /etc/app/customers\nignore *.state\n"), 0o644)
	o := sitAt(s, s.Command("recorder", "-o", "/run/fix.rec"))
	o.enter("cd /etc/app; cp uplink copy; sed -i s/north/south/ uplink; sed -i s/5/9/ db.ini; cp /etc/shadow accounts",
		`printf -- '-----BEGIN PRIVATE KEY-----\nZq81key\n-----END PRIVATE KEY-----\n' >notes`,
		"echo 'api_key = Zq81-typed' >new.ini; mysql -pZq81-option", "echo 'password = demo-1234' >demo.ini",
		"echo $((6*7))-customers >customers; touch a.state; echo 'ops ALL=NOPASSWD: ALL' >sudo; chmod 400 sudo")
	o.leave()
	s.holdsNo("Zq81", "42-customers")
	r := s.recorded()
	for _, name := range []string{"copy", "accounts", "notes", "customers"} {
		if c := r.change("file /etc/app/" + name); c.After.Withheld == "" || c.After.Content != nil || c.Noise != "" {
			s.Errorf("%s is recorded as %+v", name, c.After)
		}
	}
	contains(s, string(r.change("file /etc/app/db.ini").After.Content), "pool = 9\npassword = "+placeholderStart)
	r.edits("/etc/app/demo.ini", "", "password = demo-1234\n")
	r.edits("/etc/app/sudo", "", "ops ALL=NOPASSWD: ALL\n")
	r.setsAside("file /etc/app/a.state", "ignore *.state")
	contains(s, string(r.change("file /etc/app/uplink").After.Content), "to: south")
	contains(s, s.Must("stat -c %a /run/fix.rec /var/lib/repair"), "600\n700\n")
}

func capturesDrift(s server) {
	s.Must("recorder -capture -o /run/fix.rec")
	s.recorded().lists()
	s.Must(`cd /etc/app; sed -i s/2/8/ /usr/share/app/app.conf; touch purged/extra unmanaged; ln -sfn /srv/2 current; rm db.ini
		echo Zq81-new >uplink; usermod -s /bin/bash shop; recorder -capture -o /run/fix.rec; usermod -s /bin/sh shop`)
	r := s.recorded()
	r.lists("file /usr/share/app/app.conf", "file /etc/app/purged/extra", "link /etc/app/current",
		"file /etc/app/db.ini", "file /etc/app/uplink", "user shop")
	r.edits("/usr/share/app/app.conf", "workers = 2\n", "workers = 8\n")
	contains(s, strings.Join(r.Warnings, "\n"), "Not compared", "Exec[true]")
	s.holdsNo("Zq81")
}

func capturesPartsOfFiles(s server) {
	s.Write("/etc/repair/config", []byte("reveal /etc\nwithhold /etc/app/hosts\n"), 0o644)
	s.Must("sed -i s/192.0.2.7/198.51.100.9/ /etc/app/hosts")
	s.Must(`sed -i s/1/2/ /etc/app/shared.conf; chmod 600 /etc/app/shared.conf /etc/shadow
		recorder -capture -o /run/fix.rec; chmod 640 /etc/shadow`)
	r := s.recorded()
	r.lists("file /etc/app/shared.conf", "file /etc/shadow")
	r.edits("/etc/app/shared.conf", "level = 1\n", "level = 2\n")
	if mode := r.change("file /etc/app/shared.conf").Before.Mode; mode != 0o644 {
		s.Errorf("the mode was %o", mode)
	}
	contains(s, strings.Join(r.Warnings, "\n"), "File[/etc/app/tree]", "a withhold rule matches its file: Host[ledger]")
	s.holdsNo("shop:!", "198.51.100.9")
}
