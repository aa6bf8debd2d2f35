package trace

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// The daemon's state is in /dev, where no snapshot looks. Each getter also tries to write, and the last two types must not be read.
const liveTypes = `
%i[account setting].zip(%w[/dev/accounts /etc/settings]) do |name, dir|
  Puppet::Type.newtype(name) do
    ensurable
    newparam(:name)
    newproperty(:roles, array_matching: :all)
    newproperty(:pin)
  end.provide(:words) do
    define_singleton_method(:instances) { Dir.children(dir).map { |child| new(name: child) } }
    define_method(:words) do
      File.write('/etc/written', '') rescue nil
      File.read("#{dir}/#{resource[:name]}").split
    end
    define_method(:exists?) { File.exist?("#{dir}/#{resource[:name]}") }
    define_method(:pin) { words.first }
    define_method(:roles) { words.drop(1) }
    %i[create destroy].each { |action| define_method(action) {} }
  end
end
%i[crashing guarded].each do |name|
  Puppet::Type.newtype(name) do
    newparam(:name)
    newparam(:unless) if name == :guarded
    newproperty(:state) { define_method(:retrieve) { exit! } }
  end
end
`

const liveResources = `[
	{"type": "Account", "title": "app", "parameters": {"roles": ["read"], "pin": "1111"}, "sensitive_parameters": ["pin"]},
	{"type": "Account", "title": "old", "parameters": {"ensure": "present"}},
	{"type": "Setting", "title": "a", "parameters": {"pin": "1"}},
	{"type": "Crashing", "title": "a", "parameters": {"state": "1"}},
	{"type": "Guarded", "title": "a", "parameters": {"state": "1"}},
	{"type": "Exec", "title": "/bin/true", "parameters": {"unless": "/bin/true"}}
]`

func (s server) withCatalog(resources string) {
	s.asServed("", "web1.example.com")
	s.Write(catalogDir+"/web1.example.com.json", []byte(`{"name": "web1.example.com", "resources": `+resources+`}`), 0o640)
}

func TestProvidersReadWhatIsInNoFile(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.withCatalog(liveResources)
	s.Write("/var/cache/puppet/lib/live_types.rb", []byte(liveTypes), 0o644)
	s.Write("/usr/local/bin/account", []byte("#!/usr/bin/perl\nopen F, '>/dev/accounts/' . shift; print F \"@ARGV\";\n"), 0o755)
	s.Write("/usr/local/bin/sysctl", []byte("#!/bin/sh\n"), 0o755)
	s.Must(`mkdir -p /var/cache/puppet/lib/puppet/type /dev/accounts /etc/settings
		for type in account setting crashing guarded; do echo "require 'live_types'" >/var/cache/puppet/lib/puppet/type/$type.rb; done
		account app 1111 read; account old 2; echo 1 >/etc/settings/a; echo 1 >/etc/settings/b`)
	r := s.record(`account app 73519 read write; account new 3 read; rm /dev/accounts/old
		echo 2 >/etc/settings/a; rm /etc/settings/b; echo 3 >/etc/settings/c
		sysctl -w a.kept=1 a.lost=2; echo 'a.kept = 1' >/etc/sysctl.d/fix.conf; sysctl --system`)

	r.lists("resource Account[app]", "resource Account[new]", "resource Account[old]", "command sysctl a.lost=2",
		"file /etc/settings/a", "file /etc/settings/b", "file /etc/settings/c", "file /etc/sysctl.d/fix.conf")
	r.has("resource Account[app]", `roles=["read","write"]`, "roles (cannot be set)=")
	r.has("resource Account[new]", "ensure=present", "name (cannot be set)=")
	if !r.change("resource Account[old]").After.Absent {
		t.Error("the removed account is still there")
	}
	if len(r.Warnings) != 1 {
		t.Errorf("warnings: %q", r.Warnings)
	}
	contains(t, fmt.Sprint(r.Warnings), "type Crashing were not read (its provider crashed)")
	changes, err := json.Marshal(r.Changes)
	must(t, err)
	if strings.Contains(string(changes), "73519") || r.change("resource Account[app]").After.Attrs["pin"] == "" {
		t.Errorf("the changed pin has to be listed, without its value: %s", changes)
	}
	s.Must("test ! -e /etc/written")
	if fmt.Sprint(r.UnaffectedTypes) != "[Account]" {
		t.Errorf("only Account was read whole and keeps its state in no changed file; the recording has %v", r.UnaffectedTypes)
	}
}

func TestValidateCmdRunsOnACopy(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	validators := map[string]string{
		"accepts": `grep -q new % && test -f $(dirname %)/refuses && test % != /etc/app/accepts`,
		"refuses": `! grep new %`,
		"missing": `/usr/sbin/no-such-validator %`,
		"writes":  `touch /etc/app/written %`,
		"broken":  `touch /etc/app/written % 2>/dev/null`,
	}
	var resources []any
	for name, command := range validators {
		s.Write("/etc/app/"+name, []byte("old\n"), 0o644)
		resources = append(resources, map[string]any{
			"type": "File", "title": "/etc/app/" + name, "parameters": map[string]string{"content": "old\n", "validate_cmd": command},
		})
	}
	encoded, err := json.Marshal(resources)
	must(t, err)
	s.withCatalog(string(encoded))
	r := s.record(`for file in /etc/app/*; do echo 'new password = Zq81-hunter2' >$file; done`)

	if v := r.change("file /etc/app/accepts").Validated; v == nil || !v.Accepted || v.Command != validators["accepts"] {
		t.Errorf("accepts: %+v", v)
	}
	redacted := "new password = " + placeholderStart
	if v := r.change("file /etc/app/refuses").Validated; v == nil || v.Accepted || !strings.HasPrefix(v.Output, redacted) {
		t.Errorf("refuses: %+v", v)
	}
	for _, name := range []string{"missing", "writes", "broken"} {
		if v := r.change("file /etc/app/" + name).Validated; v != nil {
			t.Errorf("%s: %+v", name, v)
		}
	}
	if left := s.Must("ls /etc/app"); len(strings.Fields(left)) != len(validators) {
		t.Errorf("the directory holds:\n%s", left)
	}
}
