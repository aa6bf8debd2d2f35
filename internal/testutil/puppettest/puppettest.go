// Package puppettest gives tests real Puppet, and a node and code to compile.
package puppettest

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/value"
)

// The workers end by themselves when the test binary exits and their input closes.
var shared = sync.OnceValues(func() (*puppet.Pool, error) {
	// Otherwise each test's code would take new workers.
	return puppet.NewPool(puppet.Options{Jobs: 2, Grants: config.Grants{Readable: []string{os.TempDir()}}})
})

// Pool returns the test binary's one pool. A missing Puppet fails the test.
func Pool(t testing.TB) *puppet.Pool {
	t.Helper()
	pool, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return pool
}

const facts = `{
  "os": {"name": "Debian", "family": "Debian", "architecture": "amd64", "hardware": "x86_64", "selinux": {"enabled": false},
    "release": {"full": "12.5", "major": "12", "minor": "5"},
    "distro": {"codename": "bookworm", "id": "Debian", "release": {"full": "12.5", "major": "12", "minor": "5"}}},
  "networking": {"fqdn": "node1.example.com", "hostname": "node1", "domain": "example.com", "ip": "192.0.2.10", "interfaces": {}},
  "memory": {"system": {"total": "4.00 GiB", "total_bytes": 4294967296}}, "processors": {"count": 2},
  "kernel": "Linux", "kernelversion": "6.1.0", "kernelrelease": "6.1.0-18-amd64", "is_virtual": false, "virtual": "physical",
  "path": "/usr/sbin:/usr/bin:/sbin:/bin", "service_provider": "systemd", "identity": {"user": "root", "uid": 0},
  "osfamily": "Debian", "operatingsystem": "Debian", "operatingsystemrelease": "12.5", "operatingsystemmajrelease": "12",
  "lsbdistcodename": "bookworm", "architecture": "amd64", "fqdn": "node1.example.com", "hostname": "node1",
  "domain": "example.com", "ipaddress": "192.0.2.10", "memorysize": "4.00 GiB", "processorcount": 2
}`

// Node is node1.example.com, a made-up Debian 12 machine.
func Node() catalog.Node {
	parsed, err := value.FromJSON([]byte(facts))
	if err != nil {
		panic(err)
	}
	return catalog.Node{Certname: "node1.example.com", Environment: "production", Facts: parsed.(value.Hash)}
}

// Repo writes files into a temporary directory and returns it.
func Repo(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
