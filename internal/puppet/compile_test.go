package puppet_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
)

var site = map[string]string{
	"environment.conf": "modulepath = site:$basemodulepath\nconfig_version = /bin/false\n",
	"hiera.yaml": `version: 5
defaults: {datadir: data, data_hash: yaml_data}
hierarchy:
  - {name: Node, path: "nodes/%{trusted.certname}.yaml"}
  - {name: Teams, glob: "teams/*.yaml"}
  - {name: Common, path: common.yaml}
`,
	"data/common.yaml":  "queue::depth: 10\nqueue::peers: [a, b]\n",
	"manifests/site.pp": "node /^node\\d/ { include queue }\n",
	"site/queue/manifests/init.pp": `class queue (Integer $depth, Array $peers, Enum['fast', 'safe'] $mode = 'safe') {
  $greeting = "depth ${depth}"
  user { 'queue': ensure => present }
  file { '/etc/queue//': ensure => directory, owner => 'queue' }
  file { '/etc/queue/main': content => template('queue/main.erb'), notify => Service['queue'] }
  file { '/etc/queue/peers': content => epp('queue/peers.epp', { 'peers' => $peers }) }
  file { '/etc/queue/logo': source => 'puppet:///modules/queue/logo' }
  concat { '/etc/queue/rules': }
  concat::fragment { 'last': target => '/etc/queue/rules', order => '90', content => "deny\n" }
  concat::fragment { 'first': target => '/etc/queue/rules', order => '05', content => "allow ${mode}\n" }
  service { 'queue': ensure => running }
}
`,
	"site/queue/templates/main.erb":  "<% @greeting << '!' -%>\n<%= @greeting %> in <%= @mode %> mode\n",
	"site/queue/templates/peers.epp": "<% $peers.each |$peer| { -%>\npeer <%= $peer %>\n<% } -%>\n",
	"site/queue/files/logo":          "\xff\x00logo",
}

func compile(t *testing.T, dir string, request puppet.Request) *catalog.Catalog {
	t.Helper()
	request.Code.Dir = dir
	request.Node = puppettest.Node()
	compiled, err := puppettest.Pool(t).Compile(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func wantContent(t *testing.T, compiled *catalog.Catalog, ref, want string) {
	t.Helper()
	if got := string(compiled.Resource(ref).Content.Bytes); got != want {
		t.Errorf("%s holds %q, want %q", ref, got, want)
	}
}

func TestWarmCompileAgreesWithCold(t *testing.T) {
	dir := puppettest.Repo(t, site)
	for range 4 {
		compile(t, dir, puppet.Request{Overlay: source.Overlay{"data/common.yaml": []byte("queue::depth: 1\nqueue::peers: []\n")}})
		compile(t, dir, puppet.Request{Trace: &catalog.Query{Resources: []string{"File[/etc/queue/main]"}}})
	}
	warm, cold := compile(t, dir, puppet.Request{}), coldCompile(t, dir)
	if len(warm.Resources) != len(cold.Resources) {
		t.Fatalf("%d resources warm, %d cold", len(warm.Resources), len(cold.Resources))
	}
	for i, r := range cold.Resources {
		got := warm.Resources[i]
		if got.Ref() != r.Ref() {
			t.Fatalf("resource %d is %s warm, %s cold", i, got.Ref(), r.Ref())
		}
		for _, param := range r.Params {
			if r.Native && param.Key != "path" && !value.Equal(got.Param(param.Key), param.Value) {
				t.Errorf("%s %s: warm %#v, cold %#v", r.Ref(), param.Key, got.Param(param.Key), param.Value)
			}
		}
	}
}

// coldCompile runs Puppet's own command, with the facts in a file and Facter's cloud facts never asked for.
func coldCompile(t *testing.T, dir string) *catalog.Catalog {
	node, home := puppettest.Node(), t.TempDir()
	facts, _ := json.Marshal(map[string]any{"name": node.Certname, "values": node.Facts.With("clientversion", "7.0.0")})
	store := puppettest.Repo(t, map[string]string{"facts/" + node.Certname + ".json": string(facts)})
	if err := os.Symlink(dir, filepath.Join(home, "production")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "environment.conf"), []byte("modulepath = site:$basemodulepath\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("puppet", "catalog", "compile", "--certname", node.Certname, "--render-as", "json", "--log_level", "err",
		"--environmentpath", home, "--vardir", home+"/var", "--ssldir", home+"/ssl", "--facts_terminus", "json",
		"--server_datadir", store, "--client_datadir", store).Output()
	if err != nil {
		t.Fatalf("puppet catalog compile: %v\n%s", err, out)
	}
	cold, err := catalog.ReadCached(out)
	if err != nil {
		t.Fatal(err)
	}
	return cold
}

func TestContents(t *testing.T) {
	compiled := compile(t, puppettest.Repo(t, site), puppet.Request{})
	wantContent(t, compiled, "File[/etc/queue/main]", "depth 10! in safe mode\n")
	wantContent(t, compiled, "File[/etc/queue/logo]", "\xff\x00logo")
	wantContent(t, compiled, "Concat_file[/etc/queue/rules]", "allow safe\ndeny\n")
	if got := compiled.Resource("Concat_file[/etc/queue/rules]").Content.Fragments; len(got) != 2 || !strings.Contains(got[0], "first") {
		t.Errorf("fragments are %v", got)
	}
	if compiled.Resource("File[/etc/queue]") == nil {
		t.Error("a path is not found by its cleaned name")
	}
	if !compiled.DependsOn("data/nodes/node1.example.com.yaml") || !compiled.DependsOn("data/teams/new.yaml") ||
		compiled.DependsOn("data/nodes/other.yaml") {
		t.Errorf("read %v", compiled.Read)
	}
}

func TestOverlayTakesEffectAndLeavesNothing(t *testing.T) {
	dir := puppettest.Repo(t, site)
	compiled := compile(t, dir, puppet.Request{Overlay: source.Overlay{
		"data/nodes/node1.example.com.yaml": []byte("queue::depth: 77\n"),
		"data/teams/ops.yaml":               []byte("queue::peers: [z]\n"),
		"manifests/more.pp":                 []byte("include queue::extra\n"),
		"site/queue/manifests/extra.pp":     []byte("class queue::extra { file { '/x': source => 'puppet:///modules/queue/new/x' } }\n"),
		"site/queue/files/new/x":            []byte("x"),
	}})
	wantContent(t, compiled, "File[/etc/queue/main]", "depth 77! in safe mode\n")
	wantContent(t, compiled, "File[/etc/queue/peers]", "peer z\n")
	wantContent(t, compiled, "File[/x]", "x")
	for range 2 {
		wantContent(t, compile(t, dir, puppet.Request{}), "File[/etc/queue/peers]", "peer a\npeer b\n")
	}
}

func TestProbes(t *testing.T) {
	compiled := compile(t, puppettest.Repo(t, site), puppet.Request{Probes: []catalog.Probe{
		{Address: catalog.Address{Resource: "Class[Queue]", Name: "mode"}, Value: "fast"},
		{Address: catalog.Address{Key: "queue::depth"}, Value: int64(3)},
	}})
	wantContent(t, compiled, "File[/etc/queue/main]", "depth 3! in fast mode\n")
}

func TestGraphHasAutorequiresAndRefreshes(t *testing.T) {
	compiled := compile(t, puppettest.Repo(t, site), puppet.Request{Graph: true})
	for _, want := range []catalog.Edge{
		{From: "User[queue]", To: "File[/etc/queue//]"},
		{From: "File[/etc/queue//]", To: "Concat_file[/etc/queue/rules]"},
		{From: "File[/etc/queue/main]", To: "Service[queue]", Refresh: true},
		{From: "Service[queue]", To: catalog.End("Class[Queue]"), Refresh: true},
	} {
		if !slices.Contains(compiled.Edges, want) {
			t.Errorf("no edge %+v in %+v", want, compiled.Edges)
		}
	}
}

func TestGraphNamesAResourceByItsTitleInTheCatalog(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"manifests/site.pp": "notify { 'a': } sshkey { 'git': type => 'ssh-rsa', key => 'AAAA', require => Notify['a'] }",
	})
	edges := compile(t, dir, puppet.Request{Graph: true}).Edges
	if !slices.Contains(edges, catalog.Edge{From: "Notify[a]", To: "Sshkey[git]"}) {
		t.Errorf("the edges are %v", edges)
	}
}

func TestGraphIsTakenOverOnlyWhereItFits(t *testing.T) {
	const manifest = "site/queue/manifests/init.pp"
	dir := puppettest.Repo(t, site)
	baseline := compile(t, dir, puppet.Request{Graph: true})
	for _, c := range []struct {
		name, path, old, next string
		kept                  bool
	}{
		{"a value in a template", "data/common.yaml", "10", "20", true},
		{"a notify", manifest, "notify => Service", "before => Service", false},
		{"an owner that is required by itself", manifest, "owner => 'queue'", "owner => 'root'", false},
		{"a define's relationship", manifest, "order => '90',", "order => '90', require => User['queue'],", false},
		{"containment", manifest, "service {", "class inner {} contain queue::inner service {", false},
	} {
		overlay := source.Overlay{c.path: []byte(strings.Replace(site[c.path], c.old, c.next, 1))}
		got := compile(t, dir, puppet.Request{Overlay: overlay, Graph: true, Like: baseline})
		want := compile(t, dir, puppet.Request{Overlay: overlay, Graph: true})
		if kept := got.Shape == baseline.Shape; kept != c.kept || !slices.Equal(got.Edges, want.Edges) {
			t.Errorf("%s: graph kept %v, with edges %v, want %v", c.name, kept, got.Edges, want.Edges)
		}
	}
}

func TestProvenanceLeadsFromTemplateToHiera(t *testing.T) {
	trace := compile(t, puppettest.Repo(t, site), puppet.Request{
		Trace: &catalog.Query{Resources: []string{"File[/etc/queue/peers]"}},
	}).Provenance
	reached := map[catalog.OriginKind]*catalog.Origin{}
	var walk func(*catalog.Origin)
	walk = func(o *catalog.Origin) {
		reached[o.Kind] = o
		for _, input := range o.Inputs {
			walk(input)
		}
	}
	walk(trace.Declarations["File[/etc/queue/peers]"].Parameter("content"))
	if parts := reached[catalog.EPP].Parts; len(parts) < 6 || parts[0].Text != "peer " || parts[4].Origin.Value != "b" {
		t.Errorf("parts are %+v", parts)
	}
	if found := reached[catalog.Lookup]; found.Name != "queue::peers" || !slices.Equal(found.Hits, []string{"data/common.yaml"}) {
		t.Errorf("lookup is %+v", found)
	}
	if mode := trace.Declarations["Class[Queue]"].Parameter("mode"); mode.Given != catalog.ByDefault ||
		!slices.Equal(mode.Type.Words, []string{"fast", "safe"}) {
		t.Errorf("mode is %+v", mode)
	}
	if len(trace.Levels) != 3 || trace.Levels[0].File != "data/nodes/node1.example.com.yaml" {
		t.Errorf("levels are %+v", trace.Levels)
	}
}

func TestSecretsAndServerFeaturesHaveStandIns(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"hiera.yaml":        "version: 5\nhierarchy:\n  - {name: Secret, lookup_key: eyaml_lookup_key, path: common.eyaml}\n",
		"data/common.eyaml": "token: ENC[PKCS7,AAAA]\n",
		"manifests/site.pp": `
file { '/a': content => Sensitive('hunter2') }
file { '/b': content => "token ${lookup('token')}" }
file { '/c': content => Deferred('file', ['/etc/hostname']) }
file { '/d': content => inline_template('<%= scope.environment.manifest %>') }
@@host { 'kept': ip => '192.0.2.1', tag => 'mine' }
@@host { 'given': ip => '192.0.2.2' }
Host <<| tag == 'mine' |>>`,
	})
	compiled := compile(t, dir, puppet.Request{Graph: true, Code: puppet.Code{DeployedAt: "/srv/code"}})
	if text, _ := json.Marshal(compiled); strings.Contains(string(text), "hunter2") {
		t.Error("a sensitive value left Puppet")
	}
	if compiled.Resource("File[/a]").Content.Unknown != "sensitive" || compiled.Resource("File[/c]").Content.Unknown != "deferred" {
		t.Error("content that cannot be known is not marked so")
	}
	if got := compiled.Resource("File[/b]").Text("content"); !strings.HasPrefix(got, "token "+catalog.SensitivePrefix) {
		t.Errorf("eyaml gave %q", got)
	}
	wantContent(t, compiled, "File[/d]", "/srv/code/manifests")
	if compiled.Resource("Host[kept]") == nil || compiled.Resource("Host[given]") != nil || len(compiled.Notes) != 1 ||
		len(compiled.StandIns) != 1 {
		t.Errorf("exported resources are wrong; notes %v", compiled.Notes)
	}
}

func TestFaultsInCodeNameFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nfile { '/a' content => 'x' }": "Syntax error",
		"\nfail('no role')":              "no role",
		"\nfile { 'relative': }":         "fully qualified",
	} {
		_, err := puppettest.Pool(t).Compile(t.Context(), puppet.Request{
			Code: puppet.Code{Dir: puppettest.Repo(t, map[string]string{"a b.pp": text}), Manifest: "a b.pp"}, Node: puppettest.Node(), Graph: true,
		})
		var rejected *puppet.CompileError
		if !errors.As(err, &rejected) || rejected.String() != "a b.pp:2" || !strings.Contains(rejected.Summary, want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestWorkerThatDiesOrHangs(t *testing.T) {
	for ruby, want := range map[string]string{"exit!(3)": "exit status 3", "sleep": "no answer"} {
		t.Run(ruby, func(t *testing.T) {
			t.Parallel()
			options := puppet.Options{Jobs: 1}
			if ruby == "sleep" {
				options.Timeout = 8 * time.Second
			}
			pool, err := puppet.NewPool(options)
			if err != nil {
				t.Fatal(err)
			}
			defer pool.Close()
			dir := puppettest.Repo(t, map[string]string{"manifests/site.pp": "inline_template('<% " + ruby + " %>')"})
			_, err = pool.Compile(t.Context(), puppet.Request{Code: puppet.Code{Dir: dir}, Node: puppettest.Node()})
			if rejected := new(puppet.CompileError); err == nil || errors.As(err, &rejected) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestMissingPuppetNamesTheInstallCommand(t *testing.T) {
	if _, err := os.Stat("/opt/puppetlabs/bin/puppet"); err == nil {
		t.Skip("the vendor's Puppet is found whatever PATH says")
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := puppet.NewPool(puppet.Options{}); err == nil || !strings.Contains(err.Error(), "apt-get install") {
		t.Errorf("got %v", err)
	}
}

func TestReadFacts(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"found.json":   "\ufeff" + `{"name": "a.example.com", "values": {"cpus": 2}, "classes": ["base"]}` + "\r\n",
		"b.json":       `{"cpus": 2, "trusted": {"extensions": {"pp_role": "web"}}}`,
		"cached.yaml":  "--- !ruby/object:Puppet::Node::Facts\nname: c.example.com\nvalues:\n  cpus: 2\ntimestamp: 2026-01-02 03:04:05 Z\n",
		"broken.json":  `{"cpus": `,
		"listing.yaml": "- 1\n",
	})
	read := func(name string) (catalog.Node, error) {
		return puppettest.Pool(t).ReadFacts(t.Context(), filepath.Join(dir, name))
	}
	for name, certname := range map[string]string{"found.json": "a.example.com", "b.json": "b", "cached.yaml": "c.example.com"} {
		node, err := read(name)
		if err != nil || node.Certname != certname || !value.Equal(node.Facts, value.Hash{{Key: "cpus", Value: int64(2)}}) {
			t.Errorf("%s gave %+v, %v", name, node, err)
		}
	}
	for _, name := range []string{"broken.json", "listing.yaml", "absent.json"} {
		if _, err := read(name); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestLocalNodeHasFactsButNoCloudMetadata(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"environment.conf": "modulepath = modules\n", "modules/own/lib/facter/own.rb": "Facter.add(:own) { setcode { 'yes' } }",
	})
	node, err := puppettest.Pool(t).LocalNode(t.Context(), puppet.Code{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	own, _ := node.Facts.Get("own")
	_, hasOS := node.Facts.Get("os")
	_, hasCloud := node.Facts.Get("cloud")
	if node.Certname == "" || own != "yes" || !hasOS || hasCloud {
		t.Errorf("%q has own %v, os %v, cloud %v", node.Certname, own, hasOS, hasCloud)
	}
}
