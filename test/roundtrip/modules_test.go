//go:build modules

package roundtrip_test

import (
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/secret"
	"repair/internal/value"
)

var (
	modulePath = flag.String("modules", "", "the directory that scripts/debian-modules prints")
	keptOut    = flag.Bool("kept-out", false, "take the third of the modules that is not used in development")
	perClass   = flag.Int("edits", 12, "the most edits to try of one class")
	onlyKey    = flag.String("key", "", "edit only the keys that hold this text")
	seed       = flag.Uint64("seed", 1, "which edits to try")
)

// uses has, by the class whose parameters are edited, the classes before it and the data that it needs.
var uses = map[string]struct{ before, data string }{
	"apache":              {},
	"apache::mod::ssl":    {before: "apache"},
	"apache::mod::status": {before: "apache"},
	"apt": {data: "apt::proxy: {host: proxy.example.com, port: 3128}\n" +
		"apt::pins: {a: {packages: a, version: '1', priority: 9}}"},
	"chrony":                    {data: "chrony::servers: [0.pool.example.org, 1.pool.example.org]"},
	"collectd":                  {},
	"collectd::plugin::df":      {before: "collectd", data: "collectd::plugin::df::mountpoints: [/, /srv]"},
	"collectd::plugin::ping":    {before: "collectd", data: "collectd::plugin::ping::hosts: [a.example.com, b.example.com]"},
	"corosync":                  {data: "corosync::enable_secauth: false\ncorosync::unicast_addresses: [192.0.2.1, 192.0.2.2]"},
	"dns":                       {data: "dns::forwarders: [192.0.2.53]\ndns::acls: {office: [192.0.2.0/24]}"},
	"etcd":                      {},
	"filebeat":                  {data: "filebeat::manage_repo: false\nfilebeat::outputs: {logstash: {hosts: ['log1:5044']}}"},
	"haproxy":                   {data: "haproxy::merge_options: true\nhaproxy::global_options: {maxconn: '2000'}"},
	"horizon":                   {data: "horizon::secret_key: made-up"},
	"mcollective":               {data: "mcollective::middleware_hosts: [mq1.example.com]"},
	"memcached":                 {},
	"mongodb::server":           {},
	"monit":                     {data: "monit::mailserver: mail.example.com\nmonit::alert_emails: [ops@example.com]"},
	"mysql::server":             {data: "mysql::server::override_options: {mysqld: {max_connections: 200}}"},
	"ntp":                       {data: "ntp::servers: [0.pool.example.org, 1.pool.example.org]"},
	"postgresql::server":        {before: "postgresql::globals", data: "postgresql::globals::version: '15'"},
	"quagga":                    {},
	"rabbitmq":                  {data: "rabbitmq::admin_enable: false\nrabbitmq::config_variables: {hipe_compile: false}"},
	"redis":                     {data: "redis::maxmemory: 1gb\nredis::manage_repo: false"},
	"rsync::server":             {data: "rsync::server::use_xinetd: false\nrsync::server::modules: {pub: {path: /srv/pub}}"},
	"ssh::client":               {data: "ssh::client::storeconfigs_enabled: false\nssh::client::options: {Host a: {User: b}}"},
	"ssh::server":               {data: "ssh::server::storeconfigs_enabled: false\nssh::server::options: {X11Forwarding: 'no'}"},
	"sssd":                      {},
	"tftp":                      {},
	"xinetd":                    {},
	"zookeeper":                 {data: "zookeeper::servers: [192.0.2.1, 192.0.2.2]"},
	"collectd::plugin::network": {before: "collectd", data: "collectd::plugin::network::servers: {a.example.com: {port: 25826}}"},
}

// isKeptOut picks a third of the modules by their names alone.
func isKeptOut(class string) bool {
	module, _, _ := strings.Cut(class, "::")
	digest := fnv.New32a()
	_, _ = digest.Write([]byte(module))
	return digest.Sum32()%3 == 0
}

// mutations are other values for a parameter, by its type and by what it holds. They know nothing of how the search works.
func mutations(old any, t *catalog.Type) (values []any) {
	takes := func(sample string) bool { return t == nil || slices.Contains(t.Takes, sample) }
	if t != nil {
		if i := slices.IndexFunc(t.Words, func(word string) bool { return word != old }); i >= 0 {
			return []any{t.Words[i]}
		}
	}
	switch old := old.(type) {
	case bool:
		return []any{!old}
	case int64:
		return []any{old + 7}
	case string:
		if n := strings.IndexAny(old, "123456789"); n >= 0 {
			return []any{old[:n] + string('1'+(old[n]-'0')%9) + old[n+1:]}
		}
		return []any{old + "other"}
	case []any:
		if len(old) == 0 {
			return []any{[]any{"192.0.2.77"}}
		}
		return []any{append(slices.Clone(old), unlike(old[len(old)-1])), old[1:]}
	case value.Hash:
		if len(old) == 0 {
			return []any{value.Hash{{Key: "extra_key", Value: "extra"}}}
		}
		last := old[len(old)-1]
		return []any{old.With(value.Text(unlike(last.Key)), unlike(last.Value)), old.With(last.Key, unlike(last.Value)), old[:len(old)-1]}
	}
	for _, sample := range samples {
		if takes(sample.Key) {
			return []any{sample.Value}
		}
	}
	return nil
}

var samples = value.Hash{
	{Key: "word", Value: "another"}, {Key: "path", Value: "/srv/other"}, {Key: "number", Value: int64(47)}, {Key: "flag", Value: true},
	{Key: "list", Value: []any{"192.0.2.77", "192.0.2.78"}}, {Key: "address", Value: "192.0.2.77"},
	{Key: "hash", Value: value.Hash{{Key: "extra_key", Value: "extra"}}},
}

// unlike changes each leaf of a value.
func unlike(v any) any {
	for path, leaf := range value.Walk(v) {
		if _, isFlag := leaf.(bool); value.IsScalar(leaf) && leaf != nil && !isFlag {
			v = value.Set(v, path, mutations(leaf, nil)[0])
		}
	}
	return v
}

// TestDebianModules edits parameters of Debian's Puppet modules in Hiera, and counts how often that edit is the first patch.
func TestDebianModules(t *testing.T) {
	const floorInPercent = 90
	pool, err := puppet.NewPool(puppet.Options{Jobs: 2, Grants: config.Grants{Readable: []string{os.TempDir(), *modulePath}}})
	if err != nil {
		t.Fatal(err)
	}
	var mutex sync.Mutex
	var total score
	t.Cleanup(func() {
		fmt.Printf("%d of %d edits are the first patch; %d more give the same catalog by other data\n", total.same, total.tried, total.alike)
		if 100*total.same < floorInPercent*total.tried || total.tried == 0 {
			t.Errorf("that is under %d%%", floorInPercent)
		}
	})
	for _, class := range slices.Sorted(maps.Keys(uses)) {
		if isKeptOut(class) != *keptOut {
			continue
		}
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			own := roundTrips(t, pool, class)
			mutex.Lock()
			defer mutex.Unlock()
			fmt.Printf("%-28s %d of %d\n%s", class, own.same, own.tried, own.misses)
			total = score{tried: total.tried + own.tried, same: total.same + own.same, alike: total.alike + own.alike}
		})
	}
}

type score struct {
	tried, same, alike int
	misses             string
}

func roundTrips(t *testing.T, pool *puppet.Pool, class string) (result score) {
	use := uses[class]
	s, err := newSite(t, pool, map[string]string{
		"environment.conf":  "modulepath = " + *modulePath + "\n",
		"hiera.yaml":        hierarchy,
		"data/common.yaml":  "---\n" + use.data + "\n",
		"manifests/site.pp": "include " + strings.TrimPrefix(use.before+", "+class, ", ") + "\n",
	})
	if err != nil {
		t.Skipf("it does not compile here: %v", err)
	}
	ref := s.baseline.Resources[slices.IndexFunc(s.baseline.Resources, func(r *catalog.Resource) bool {
		return strings.EqualFold(r.Ref(), "Class["+class+"]")
	})].Ref()
	traced, err := s.puppet.Compile(t.Context(), nil, catalog.Options{Trace: &catalog.Query{Resources: []string{ref}, Samples: samples}})
	if err != nil {
		t.Fatal(err)
	}
	var edits value.Hash
	for _, o := range traced.Provenance.Declarations[ref].Parameters {
		for _, v := range mutations(o.Value, o.Type) {
			// A secret is never written, by design.
			if o.Settable && !secret.IsName(o.Name) && strings.Contains(class+"::"+o.Name, *onlyKey) {
				edits = append(edits, value.Entry{Key: class + "::" + o.Name, Value: v})
			}
		}
	}
	rand.New(rand.NewPCG(*seed, 0)).Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
	for _, edit := range edits[:min(len(edits), 4**perClass)] {
		intended, err := s.edited(map[string]string{"data/role.yaml": edit.Key + ": " + asJSON(edit.Value) + "\n"})
		if err != nil || result.tried == *perClass || s.hotfix(intended) == nil {
			continue
		}
		hotfix := s.hotfix(intended)
		patch := s.firstPatch(hotfix)
		result.tried++
		switch {
		case patch != nil && hasSameData(patch.Catalog, intended, ref):
			result.same++
			continue
		case patch != nil && len(differences(patch.Catalog, intended)) == 0 && patch.Scope.String() != "source":
			result.alike++
		}
		result.misses += fmt.Sprintf("  missed %s: %.200s\n%s\n", edit.Key, asJSON(edit.Value), describeMiss(hotfix, patch))
	}
	return result
}
