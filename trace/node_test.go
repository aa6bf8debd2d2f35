package trace

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"math/big"
	"strings"
	"testing"

	"repair/internal/value"
)

const (
	puppetConf = "/etc/puppet/puppet.conf"
	production = "/etc/puppet/code/environments/production"
	catalogDir = "/var/cache/puppet/client_data/catalog"
	// operatorSession is what must not reach the facts.
	operatorSession = "export PATH=$PATH:/root/bin FACTER_typed=yes LANG=de_DE.UTF-8 RUBYOPT=-rnothing; "
)

// holds checks entries of a hash, each given as key=value. An empty value means that there is no such entry.
func holds(t testing.TB, what string, hash value.Hash, entries ...string) {
	t.Helper()
	for _, entry := range entries {
		key, want, _ := strings.Cut(entry, "=")
		if got, _ := hash.Get(key); value.Text(got) != want {
			t.Errorf("%s has %s=%v, want %q", what, key, got, want)
		}
	}
}

// asServed leaves what a run against a server does.
func (s server) asServed(conf, nodeName string) {
	need(s, "puppet", "puppet")
	s.Write(puppetConf, []byte("[main]\ncertname = web1.example.com\n"+conf), 0o644)
	s.Write(catalogDir+"/"+nodeName+".json",
		[]byte(`{"name": "`+nodeName+`", "environment": "staging", "code_id": "0a1b2c3d", "resources": []}`), 0o640)
	s.Write("/var/cache/puppet/public/last_run_summary.yaml",
		[]byte("application: {run_mode: agent, converged_environment: staging}\n"), 0o640)
}

func certificateWith(t testing.TB, extensions map[string]asn1.ObjectIdentifier) []byte {
	template := &x509.Certificate{SerialNumber: big.NewInt(2), Subject: pkix.Name{CommonName: "web1.example.com"}}
	for text, id := range extensions {
		encoded, err := asn1.MarshalWithParams(text, "utf8")
		must(t, err)
		template.ExtraExtensions = append(template.ExtraExtensions, pkix.Extension{Id: id, Value: encoded})
	}
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func TestNodeOfAServerIsRecordedAsItsAgentSeesIt(t *testing.T) {
	s := newServer(t)
	s.asServed("server = unused.example.com\n[agent]\nserver_list = a.example.com,b.example.com:8140\n"+
		"include_legacy_facts = false\nstrict = error\nstrict_variables = true\nnode_name_fact = asset\n", "rack-7")
	s.Write(stateDir+"/last_run_report.yaml", []byte("--- !ruby/object:Puppet::Transaction::Report\nserver_used: b.example.com:8140\n"), 0o640)
	s.Write("/etc/default/puppet", []byte("# Read by the service.\nexport FACTER_tier=\"gold 1\"\n"), 0o644)
	s.Write("/var/cache/puppet/facts.d/asset.txt", []byte("asset=rack-7\n"), 0o644)
	s.Write("/var/cache/puppet/lib/facter/chatty.rb",
		[]byte(`puts "\n{"; Facter.add(:language) { setcode { "caf\u00e9 #{ENV['LANG']}" } }`), 0o644)
	s.Write("/etc/locale.conf", []byte("LANG=C.UTF-8\n"), 0o644)
	s.Write("/etc/puppet/custom_trusted_oid_mapping.yaml",
		[]byte("oid_mapping:\n  1.3.6.1.4.1.34380.1.2.1: {shortname: team, longname: The team}\n"), 0o644)
	s.Write("/var/lib/puppet/ssl/certs/web1.example.com.pem", certificateWith(t, map[string]asn1.ObjectIdentifier{
		"web": {1, 3, 6, 1, 4, 1, 34380, 1, 1, 13}, "shop": {1, 3, 6, 1, 4, 1, 34380, 1, 2, 1}, "plain": {1, 3, 6, 1, 4, 1, 34380, 1, 2, 2},
	}), 0o644)
	// Code that lies on an agent is not what its server compiles.
	s.Write("/etc/puppet/code/environments/staging/.r10k-deploy.json", []byte(`{"signature": "ffffffff"}`), 0o644)

	s.Must(operatorSession + "recorder -agent-facts -o /run/fix.rec true")
	r := s.recorded()
	version := strings.TrimSpace(s.Must("puppet --version"))
	holds(t, "the facts", r.Node.Facts, "tier=gold 1", "typed=", "language=café C.UTF-8", "osfamily=",
		"puppetversion="+version, "clientversion="+version,
		"clientcert=web1.example.com", "agent_specified_environment=", "path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	holds(t, "the settings", r.Node.Settings, "strict=error", "strict_variables=true", "include_legacy_facts=false", "node_name_value=rack-7")
	holds(t, "the extensions", r.Node.Extensions, "pp_role=web", "team=shop", "1.3.6.1.4.1.34380.1.2.2=plain")
	if legacy, _ := r.Node.Settings.Get("include_legacy_facts"); legacy != false {
		t.Errorf("include_legacy_facts is %#v", legacy)
	}
	got := strings.Join([]string{r.Node.Certname, r.Node.Environment, r.Server(), r.Revision, r.DeployedRevision()}, " ")
	if got != "web1.example.com staging b.example.com  0a1b2c3d" || len(r.Warnings) > 0 {
		t.Errorf("got %q, with the warnings %q", got, r.Warnings)
	}
}

func TestRunningAgentGivesItsVariablesAndOptions(t *testing.T) {
	s := newServer(t)
	s.asServed("[agent]\nnode_name_value = shop\n", "shop")
	s.Write("/etc/puppet/custom_trusted_oid_mapping.yaml", []byte("nonsense: 1\n"), 0o644)
	s.Write("/var/lib/puppet/ssl/certs/web1.example.com.pem", certificateWith(t, nil), 0o644)
	// Neither another user's process nor a run by hand is the service. Each of these only looks like an agent.
	s.Write("/run/idle/puppet", []byte("#!/usr/bin/ruby\nFile.write(ENV['READY'], '')\nsleep\n"), 0o755)
	s.Must(`READY=/run/lock/1 FACTER_from=stranger setpriv --reuid nobody /run/idle/puppet agent &
		READY=/run/lock/2 FACTER_from=operator /run/idle/puppet agent --test &
		chmod 1777 /run/lock; timeout 30 sh -c 'until [ -e /run/lock/1 -a -e /run/lock/2 ]; do sleep 0.1; done'
		env -i PATH=/usr/bin:/sbin:/usr/sbin FACTER_from=service \
			puppet agent --no-daemonize --server localhost --noop --waitforcert 600 --verbose &
		timeout 30 sh -c 'until [ -e /var/lib/puppet/ssl/private_keys ]; do sleep 0.1; done'`)

	s.Must(operatorSession + "recorder -agent-facts -o /run/fix.rec true")
	r := s.recorded()
	holds(t, "the facts", r.Node.Facts, "from=service", "typed=", "clientnoop=true", "path=/usr/bin:/sbin:/usr/sbin")
	holds(t, "the settings", r.Node.Settings, "node_name_value=shop")
	if r.Server() != "localhost" || r.Catalog == nil {
		t.Errorf("the server is %q, and the catalog %s", r.Server(), r.Catalog)
	}
	contains(t, strings.Join(r.Warnings, "\n"), "$trusted['extensions'] will be empty", "custom_trusted_oid_mapping.yaml")
}

func TestSystemdGivesTheUnitsVariables(t *testing.T) {
	s := newServer(t)
	s.asServed("", "web1.example.com")
	s.Write("/etc/site env", []byte("FACTER_both=file\n"), 0o644)
	s.Write("/etc/default/puppet", []byte("FACTER_unread=1\n"), 0o644)
	s.Write("/usr/local/bin/systemctl", []byte(`#!/bin/sh
case "$*" in
show-environment) echo PATH=/usr/sbin:/usr/bin:/sbin ;;
"show puppet.service"*) printf '%s\n' 'Environment=FACTER_both=unit "FACTER_site=far away"' \
	'EnvironmentFiles=/etc/site env (ignore_errors=yes)' LoadState=loaded ;;
esac`), 0o755)
	s.Must("mkdir -p /run/systemd/system; recorder -agent-facts -capture -o /run/fix.rec")
	r := s.recorded()
	holds(t, "the facts", r.Node.Facts, "both=file", "site=far away", "unread=", "path=/usr/sbin:/usr/bin:/sbin")
	holds(t, "the server's facts", r.Node.ServerFacts, "servername=puppet")
}

// The parts share one machine, since converging it takes seconds.
func TestNodeWithoutAServer(t *testing.T) {
	s := newServer(t)
	need(s, "git", "git")
	s.Must("mount -t tmpfs tmpfs /usr/share/puppet/modules") // Their facts take seconds.
	s.Write(puppetConf, []byte("[main]\ncertname = web1.example.com\n[user]\nstrict = off\n[agent]\nstrict = error\n"), 0o644)
	s.Write(production+"/manifests/site.pp", []byte("file { '/etc/backup': source => 'puppet:///scripts/site/backup' }\n"), 0o644)
	s.Write(production+"/modules/site/scripts/backup", []byte("echo old\n"), 0o644)
	s.Write(production+"/modules/site/lib/facter/role.rb",
		[]byte("require 'site_roles'\nFacter.add(:role) { setcode { SITE_ROLE } }\n"), 0o644)
	s.Write(production+"/modules/site/lib/site_roles.rb", []byte("SITE_ROLE = 'shop'\n"), 0o644)
	head := strings.TrimSpace(s.Must(`cd ` + production + `; git init -q; git add -A
		git -c user.name=a -c user.email=a@example.com commit -qm first
		puppet apply --catalog_cache_terminus json manifests >&2; git rev-parse HEAD
		git config core.fsmonitor 'touch /run/ran'; chown -R nobody .`))
	version := strings.TrimSpace(s.Must("puppet --version"))

	for name, script := range map[string]string{
		"recorded":  "recorder -agent-facts -o /run/fix.rec true",
		"captured":  "recorder -agent-facts -capture -o /run/fix.rec",
		"recovered": `recorder -agent-facts sh -c 'kill -9 $PPID' || recorder -agent-facts -recover -o /run/fix.rec`,
	} {
		t.Run(name, func(t *testing.T) {
			s := server{t, s.Machine}
			s.Must("rm -f /run/fix.rec; " + script + "; test ! -e /run/ran")
			r := s.recorded()
			holds(t, "the facts", r.Node.Facts, "role=shop")
			holds(t, "the settings", r.Node.Settings, "strict=off", "node_name_value=")
			if r.Origin != name || r.Revision != head || r.Node.Environment != "production" || r.Node.ServerFacts != nil {
				t.Errorf("it is %s at %q in %q, with the server %v", r.Origin, r.Revision, r.Node.Environment, r.Node.ServerFacts)
			}
		})
	}
	s.Must("echo 'echo new' >/etc/backup; recorder -capture -o /run/fix.rec")
	s.recorded().edits("/etc/backup", "echo old\n", "echo new\n")

	for node, strict := range map[string]string{
		`{"certname": "db1", "facts": {"puppetversion": "` + version + `"}, "parameters": {"db_password": "Zq81-from-the-enc"}}`: "off",
		`{"certname": "db1", "facts": {"puppetversion": "6.0.0"}}`:                                                               "",
	} {
		s.Must("recorder -node '" + node + "' -o /run/fix.rec true")
		r := s.recorded()
		holds(t, node, r.Node.Settings, "strict="+strict)
		if r.Node.Certname != "db1" || len(r.Node.Facts) != 1 || r.Node.Environment != "production" || r.Revision != head {
			t.Errorf("%s became %+v at %q", node, r.Node, r.Revision)
		}
		s.holdsNo("Zq81")
	}
}
