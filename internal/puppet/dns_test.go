package puppet_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/testutil/puppettest"
)

// nameServer knows no name, and returns its port.
func nameServer(t *testing.T) int {
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	go func() {
		const isAnswer, noSuchName = 0x80, 3
		message := make([]byte, 512)
		for {
			size, client, err := socket.ReadFromUDP(message)
			if err != nil {
				return
			}
			message[2] |= isAnswer
			message[3] = noSuchName
			_, _ = socket.WriteToUDP(message[:size], client)
		}
	}()
	return socket.LocalAddr().(*net.UDPAddr).Port
}

func TestHostThatOnlyTheSiteKnowsGetsAnAddress(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"modules/site/lib/puppet/functions/site/address.rb": fmt.Sprintf(`require 'resolv'
Puppet::Functions.create_function(:'site::address') do
  def address(name, kind)
    Resolv::DNS.open(nameserver_port: [['127.0.0.1', %d]]) { |dns|
  dns.getresource(name, Resolv::DNS::Resource::IN.const_get(kind)).address.to_s }
  end
end
`, nameServer(t)),
		"manifests/site.pp": `notify { 'A': message => site::address('db.site.test', ` +
			`'A') } notify { 'AAAA': message => site::address('db.site.test', 'AAAA') }`,
	})
	compiled, err := puppettest.Pool(t).Compile(t.Context(), puppet.Request{Code: puppet.Code{Dir: dir}, Node: puppettest.Node()})
	if err != nil {
		t.Fatal(err)
	}
	for kind, reserved := range map[string]string{"A": "198.18.", "AAAA": "2001:db8:"} {
		if address := compiled.Resource("Notify[" + kind + "]").Text("message"); !strings.HasPrefix(strings.ToLower(address), reserved) {
			t.Errorf("%s is %q", kind, address)
		}
	}
	if !compiled.StoodInFor(catalog.ForHost, "db.site.test") || !compiled.Steered() {
		t.Errorf("the stand-ins are %v", compiled.StandIns)
	}
}
