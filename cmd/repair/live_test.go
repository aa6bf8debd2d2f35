package main

import (
	"encoding/json"
	"strings"
	"testing"

	"repair/internal/testutil/overlaytest"
)

const liveSite = "/etc/puppet/code/environments/production"

var liveSiteFiles = map[string]string{
	"modules/net/lib/puppet/type/kernel_setting.rb": `Puppet::Type.newtype(:kernel_setting) do
  newparam(:name)
  newproperty(:value) do
    def retrieve; Puppet::Util::Execution.execute(['sysctl', '-n', resource[:name]]).strip; end
    def sync; Puppet::Util::Execution.execute(['sysctl', '-w', "#{resource[:name]}=#{should}"]); end
  end
end`,
	"modules/net/lib/puppet/type/blackhole.rb": `Puppet::Type.newtype(:blackhole) do
  ensurable
  newparam(:name)
end`,
	"modules/net/lib/puppet/provider/blackhole/ip.rb": `Puppet::Type.type(:blackhole).provide(:ip) do
  commands ip: 'ip'
  def self.instances; ip(%w[route show table all type blackhole]).lines.map { |line| new(name: line.split[1]) }; end
  def exists?; self.class.instances.any? { |route| route.name == resource[:name] }; end
  def create; ip('route', 'add', 'blackhole', resource[:name]); end
  def destroy; ip('route', 'del', 'blackhole', resource[:name]); end
end`,
	"manifests/site.pp": `class tuning (Integer $ttl) {
  kernel_setting { 'net.ipv4.ip_default_ttl':
    value => $ttl,
  }
  blackhole { '192.0.2.1':
    ensure => present,
  }
}
include tuning
`,
	"hiera.yaml":       "version: 5\nhierarchy: [{name: common, path: common.yaml}]\n",
	"data/common.yaml": "tuning::ttl: 70\n",
}

const liveCatalog = `{"name": "web1.example.com", "environment": "production", "resources": [
	{"type": "Kernel_setting", "title": "net.ipv4.ip_default_ttl", "parameters": {"value": 70}},
	{"type": "Blackhole", "title": "192.0.2.1", "parameters": {"ensure": "present"}}]}`

func TestKernelSettingEndsAsAVerifiedPatch(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	// Only the keys of the machine's own network namespace are made writable.
	m.Must("rm -rf /var/cache/puppet " + liveSite + "; mount -o bind /proc/sys/net /proc/sys/net; mount -o remount,bind,rw /proc/sys/net")
	m.Write("/etc/puppet/puppet.conf", []byte("[main]\ncertname = web1.example.com\n"), 0o644)
	for name, text := range liveSiteFiles {
		m.Write(liveSite+"/"+name, []byte(text), 0o644)
	}
	m.Write("/var/cache/puppet/client_data/catalog/web1.example.com.json", []byte(liveCatalog), 0o640)
	m.Must(`cd ` + liveSite + `; git init -q; git add -A; git -c user.name=Op -c user.email=op@example.com commit -qm init
		mount -t tmpfs tmpfs /opt; cp /usr/local/bin/repair /opt; mount -t tmpfs tmpfs /usr/local
		sysctl -w net.ipv4.ip_default_ttl=70; ip route add blackhole 192.0.2.1
		echo 'sysctl -w net.ipv4.ip_default_ttl=99; ip route add blackhole 192.0.2.2' >/run/fix.sh
		/opt/repair --record --facts /root/facts.json -o /root/fix.rec -- sh /run/fix.sh`)
	suggest := func(flags string) (patch string, verified bool, result overlaytest.Result) {
		result = m.Run("/opt/repair suggest /root/fix.rec --json --repo " + liveSite + flags)
		var suggested struct {
			Candidates []struct {
				Patch    string
				Verified bool
			}
			Unexplained []any
		}
		err := json.Unmarshal([]byte(result.Stdout), &suggested)
		if err != nil || len(suggested.Candidates) == 0 || len(suggested.Unexplained) > 0 {
			t.Fatalf("%v: %+v", err, result)
		}
		return suggested.Candidates[0].Patch, suggested.Candidates[0].Verified, result
	}

	patch, verified, result := suggest(" --leave-out 'resource Blackhole[192.0.2.2]'")
	if !verified || result.Code != 0 || !strings.Contains(patch, "+tuning::ttl: 99\n") {
		t.Errorf("the setting: %+v", result)
	}
	// A new resource of a type that has no model cannot be proved to settle, so it is only offered.
	if patch, _, result = suggest(""); !strings.Contains(patch, "+  blackhole { '192.0.2.2':") {
		t.Errorf("the route: %+v", result)
	}
}
