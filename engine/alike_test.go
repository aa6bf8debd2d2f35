package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"repair/internal/testutil/puppettest"
	"repair/internal/value"
)

// largeSite has 24 nodes in two roles. Each has a name, an address, a number and mounts of its own.
func largeSite(t *testing.T, files map[string]string) *Engine {
	e := newEngine(t, files)
	fleet := map[string]string{}
	for i := range 24 {
		host := fmt.Sprintf("n%02d", i)
		facts := factsOf([]string{"web", "db"}[i%2]).With("serial", int64(i)).With("spare", i == 9).With("kind", []string{"a", "A"}[i%2]).
			With("networking", value.Hash{}.With("hostname", host).With("ip", fmt.Sprint("10.0.0.", i))).
			With("mounts", value.Hash{}.With("/srv/"+host, "rw"))
		text, err := json.Marshal(map[string]any{"name": host + ".test", "values": facts})
		must(t, err)
		fleet[host+".test.json"] = string(text)
	}
	e.options.Fleet = puppettest.Repo(t, fleet)
	e.options.Jobs = 2
	return e
}

// compiledBy counts the nodes that a finished review has compiled by themselves.
func compiledBy(s *Session) (count int) {
	for _, n := range s.site.others {
		if n.baseline.Known() != nil {
			count++
		}
	}
	return count
}

func TestNodesThatOnlyPrintTheirOwnValuesAreCompiledOnce(t *testing.T) {
	e := largeSite(t, map[string]string{
		"manifests/site.pp": `node /^n/ {
  include "${facts['kind']}pp"
  app::note { 'a': text => "${facts['networking']['hostname']}: ${serial}" }
}`,
		"site/app/manifests/note.pp": `define app::note (String $text) {
  file { '/etc/note': content => epp('app/note.epp', { 'text' => $text }) }
}`,
		"site/app/templates/note.epp": "<%- | String $text | -%>\n<%= $text %> at <%= $facts['networking']['ip'] %>\n",
		"data/nodes/n03.yaml":         "app::workers: 7\n",
	})
	s := startReview(t, e, ReviewRequest{}, map[string]string{"data/common.yaml": "app::workers: 2\n"})
	c := &finished(t, s).Candidates[0]
	// One stands for each role. n03 has a file, and n09 a flag, of its own.
	if compiled := compiledBy(s); compiled != 4 || len(c.AffectedNodes) != 11 || !c.Verified {
		t.Errorf("compiled %d nodes, and found %v; blocked by %q", compiled, c.AffectedNodes, blocking(c))
	}
}

// Each piece of code gives n07 another setting, in a way of its own.
func TestNoWayToTellANodeApartIsMissed(t *testing.T) {
	const host = "$facts['networking']['hostname']"
	setting := func(condition string) map[string]string {
		return map[string]string{"manifests/site.pp": "include app\nif " + condition + " { file { '/etc/odd': content => lookup('odd') } }\n"}
	}
	ruby := func(code string) map[string]string {
		return setting(`inline_template('<%= ` + code + ` %>') == 'true'`)
	}
	printed := func(code string) map[string]string {
		return map[string]string{
			"manifests/site.pp":          "include app\n$odd = lookup('odd')\nfile { '/etc/odd': content => template('app/odd.erb') }\n",
			"site/app/templates/odd.erb": "<% if " + code + " %><%= @odd %><% end %>\n",
		}
	}
	for name, files := range map[string]map[string]string{
		"a comparison":       setting(host + " == 'n07'"),
		"one turned around":  setting("'n07' == " + host),
		"an interpolation":   setting(`"x${trusted['certname']}" =~ /^xn07/`),
		"a number":           setting("$serial + 1 == 8"),
		"a key":              setting("{ 'n07' => true }[" + host + "]"),
		"a hash's keys":      setting("'/srv/n07' in $facts['mounts']"),
		"a type":             setting("$clientcert =~ Pattern[/7/] and $serial =~ Integer[0, 9]"),
		"a template's text":  ruby(`@networking["hostname"].to_s == "n07"`),
		"Ruby's case":        printed(`(case @serial when Integer then (case @networking['ip'] when /\.7$/ then true end) end)`),
		"Ruby's text":        printed(`"#{@clientcert}".start_with?('n07')`),
		"all facts as JSON":  printed(`@facts.to_json.include?('n07')`),
		"a nested template":  printed(`scope.call_function('inline_epp', ['<' + '%= $serial %' + '>']) == '7'`),
		"the node's name":    printed(`scope.compiler.node.name == 'n07.test'`),
		"Puppet's own trust": printed(`Puppet.lookup(:trusted_information).certname == 'n07.test'`),
		"a node definition": {
			"manifests/site.pp": "node 'n07.test' { file { '/etc/odd': content => lookup('odd') } }\nnode default { include app }\n",
		},
		"a captured group": {
			"manifests/site.pp": "node /^n(..)/ {\n include app\n if $1 == '07' { file { '/etc/odd': content => lookup('odd') } }\n}\n",
		},
		"a file of its own": {"manifests/site.pp": setting("lookup('is_odd', undef, undef, false)")["manifests/site.pp"],
			"data/nodes/n07.yaml": "is_odd: true\n"},
		"interpolated data": {"manifests/site.pp": setting("lookup('own') == 'n07'")["manifests/site.pp"],
			"data/roles/db.yaml": "own: '%{trusted.hostname}'\n", "data/roles/web.yaml": "own: none\n"},
	} {
		t.Run(name, func(t *testing.T) {
			files = maps.Clone(files)
			files["data/common.yaml"] = "app::workers: 1\nodd: old\n"
			_, c := review(t, largeSite(t, files), ReviewRequest{}, map[string]string{"data/common.yaml": "app::workers: 1\nodd: new\n"})
			equal(t, "affected", c.AffectedNodes, "n07.test")
		})
	}
}

func TestAPatchCanTellNodesApart(t *testing.T) {
	template := shop["site/app/templates/app.conf.erb"]
	for name, c := range map[string]struct {
		patch    map[string]string
		affected int
	}{
		"by a new file": {map[string]string{"data/nodes/n07.yaml": "app::workers: 9\n"}, 1},
		"by a new test": {map[string]string{"site/app/templates/app.conf.erb": template + "<% if @serial == 7 %>odd<% end -%>\n"}, 1},
		"by one's name": {map[string]string{
			"site/app/templates/app.conf.erb": strings.Replace(template, "<%= @trusted['certname'] %>", "n07.test", 1),
		}, 23},
	} {
		if _, got := review(t, largeSite(t, nil), ReviewRequest{}, c.patch); len(got.AffectedNodes) != c.affected {
			t.Errorf("%s: it changes %v", name, got.AffectedNodes)
		}
	}
}
