package synth_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/secret"
	"repair/internal/value"
	"repair/synth"
)

// roundTripSites each use one of Debian's puppet-module-* packages. The parameters of the resource are changed.
var roundTripSites = map[string]struct{ resource, manifest, data string }{
	"chrony": {"Class[Chrony]", "include chrony", "chrony::servers: [0.pool.example.org, 1.pool.example.org]\n"},
	"redis":  {"Class[Redis]", "include redis", "redis::maxmemory: 1gb\nredis::manage_repo: false\n"},
	"rabbitmq": {"Class[Rabbitmq]", "include rabbitmq",
		"rabbitmq::admin_enable: false\nrabbitmq::config_variables: {hipe_compile: false}\n"},
	"zookeeper":      {"Class[Zookeeper]", "include zookeeper", "zookeeper::servers: [192.0.2.1, 192.0.2.2]\n"},
	"dns":            {"Class[Dns]", "include dns", "dns::forwarders: [192.0.2.53]\n"},
	"logrotate":      {"Logrotate::Rule[app]", "logrotate::rule { 'app':\n  path   => '/var/log/app.log',\n  rotate => '5',\n}", ""},
	"xinetd-service": {"Xinetd::Service[x]", "xinetd::service { 'x':\n  port => 99,\n  server => '/bin/x',\n}", ""},
	"xinetd":         {"Class[Xinetd]", "include xinetd", ""},
	"haproxy": {"Haproxy::Listen[web]",
		"include haproxy\nhaproxy::listen { 'web':\n  ipaddress => '192.0.2.10',\n" +
			"  ports     => '80',\n  options   => { 'balance' => 'roundrobin' },\n}", ""},
}

// mutations are other values for a parameter, by its type and its present shape. They know nothing of how the search guesses.
func mutations(o *catalog.Origin) []any {
	// A secret is never written, by design.
	if secret.IsName(o.Name) {
		return nil
	}
	var values []any
	for _, shape := range o.Accepts {
		if word, ok := strings.CutPrefix(shape, "="); ok && word != o.Value {
			return []any{word}
		}
	}
	switch old := o.Value.(type) {
	case bool:
		return []any{!old}
	case int64:
		return []any{old + 7}
	case string:
		if n := strings.IndexAny(old, "0123456789"); n >= 0 {
			return []any{old[:n] + "2" + old[n:]}
		}
		return []any{old + "x"}
	case []any:
		if len(old) > 1 {
			values = append(values, old[1:])
		}
		return append(values, append(slices.Clone(old), "192.0.2.77"))
	case value.Hash:
		return []any{old.With("extra_key", "extra")}
	}
	byType := value.Hash{{Key: "boolean", Value: true}, {Key: "integer", Value: int64(4711)}, {Key: "array", Value: []any{"192.0.2.77"}}}
	for _, choice := range byType {
		if slices.Contains(o.Accepts, choice.Key) {
			return []any{choice.Value}
		}
	}
	return []any{"/srv/other"}
}

// fileChanges are the edits by hand that would give a machine the other catalog, if it differs in the text of files alone.
func (s *site) fileChanges(other *catalog.Catalog) (changes []diffmodel.Change) {
	for _, d := range catalog.Diff(s.baseline, other) {
		if strings.HasPrefix(d.Ref, "Concat_fragment[") || d.New != nil && d.New.Text("ensure") == "absent" {
			continue
		}
		if !slices.Equal(d.Params, []string{"content"}) || d.New.Content.Unknown != "" || d.Old.Content.Unknown != "" {
			return nil
		}
		changes = append(changes, s.alter(d.New.Name, func(state *diffmodel.State) { state.Content = d.New.Content.Bytes }))
	}
	return changes
}

// BenchmarkRoundTrip changes each parameter of a module, takes the files that result as a hot-fix, and counts how often
// the first patch gives the same catalog.
func BenchmarkRoundTrip(b *testing.B) {
	const hierarchy = "version: 5\nhierarchy:\n- {name: Node, path: 'nodes/%{trusted.certname}.yaml'}\n- {name: Common, path: common.yaml}\n"
	for _, name := range slices.Sorted(maps.Keys(roundTripSites)) {
		b.Run(name, func(b *testing.B) {
			spec := roundTripSites[name]
			s := newSite(b, map[string]string{
				"hiera.yaml":        hierarchy,
				"data/common.yaml":  "---\n" + spec.data,
				"manifests/site.pp": spec.manifest + "\n",
			})
			traced, err := s.compile(nil, catalog.Options{Trace: &catalog.Query{Resources: []string{spec.resource}}})
			if err != nil {
				b.Fatal(err)
			}
			tried, found := 0, 0
			for _, o := range traced.Provenance.Declarations[spec.resource].Parameters {
				for _, v := range mutations(o) {
					if counts, miss := s.roundTrip(catalog.Probe{Resource: spec.resource, Name: o.Name, Value: v}); counts {
						tried++
						if miss == "" {
							found++
						} else {
							fmt.Printf("missed: %s %s => %s\n%s", spec.resource, o.Name, value.Text(v), miss)
						}
					}
				}
			}
			b.ReportMetric(float64(tried), "changes")
			b.ReportMetric(float64(found), "found")
		})
	}
}

func (s *site) roundTrip(probe catalog.Probe) (counts bool, miss string) {
	changed, err := s.compile(nil, catalog.Options{Probes: []catalog.Probe{probe}})
	if err != nil {
		return false, ""
	}
	changes := s.fileChanges(changed)
	if changes == nil {
		return false, ""
	}
	result, err := s.search(synth.Problem{Limit: 1}, changes...)
	if err != nil {
		s.Fatal(err)
	}
	counted := func(d catalog.Difference) bool { return !strings.HasPrefix(d.Ref, "Concat_fragment[") }
	if len(result.Candidates) > 0 && !slices.ContainsFunc(catalog.Diff(changed, result.Candidates[0].Catalog), counted) {
		return true, ""
	}
	for _, c := range changes {
		removed, added := diff.Changed(string(c.Before.Content), string(c.After.Content))
		miss += fmt.Sprintf("  %s: %.200q became %.200q\n", c.Name, strings.Join(removed, ""), strings.Join(added, ""))
	}
	return true, miss + describe(result)
}
