package puppet_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/testutil/puppettest"
)

func observe(t *testing.T, dir string, overlay source.Overlay) *catalog.Catalog {
	t.Helper()
	request := puppet.Request{Code: puppet.Code{Dir: dir}, Node: puppettest.Node(), Overlay: overlay, Graph: true}
	compiled, err := puppettest.Pool(t).Compile(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	if !compiled.Watched {
		t.Fatal("the compile was not watched: this test needs Linux 5.5 and seccomp")
	}
	return compiled
}

func TestEveryWayToReadIsSeen(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"manifests/site.pp": "notice(template('app/reader.erb'))",
		"modules/app/templates/reader.erb": `<% root = File.expand_path('../files', File.dirname(file))
File.foreach("#{root}/lines") {}
Dir.glob('*', base: "#{root}/keys")
Dir.chdir(root) { IO.sysopen('../files/link'); File.size?('missing') }
system('cat', "#{root}/child", out: File::NULL) %>`,
		"modules/app/files/lines": "", "modules/app/files/keys/a": "", "modules/app/files/child": "", "modules/app/files/target": "",
	})
	if err := os.Symlink("target", filepath.Join(dir, "modules/app/files/link")); err != nil {
		t.Fatal(err)
	}
	compiled := observe(t, dir, nil)
	for _, name := range []string{"lines", "keys", "target", "child"} {
		if !slices.Contains(compiled.Opened, "modules/app/files/"+name) {
			t.Errorf("%s is not among %q", name, compiled.Opened)
		}
	}
	if !slices.Contains(compiled.Tested, "modules/app/files/missing") {
		t.Errorf("the missing file is not among %q", compiled.Tested)
	}
}

func TestUsualPatchesNeedNoCopy(t *testing.T) {
	files := map[string]string{
		"hiera.yaml":        "version: 5\nhierarchy: [{name: n, path: nodes/own.yaml}, {name: c, path: common.yaml}]",
		"data/common.yaml":  "app::a: 1",
		"manifests/site.pp": "include app",
		"modules/app/manifests/init.pp": "class app ($a) { file { '/a': content => template('app/a.erb'); " +
			"'/b': source => 'puppet:///modules/app/b'; '/c': source => 'puppet:///modules/app/c', recurse => true } }",
		"modules/app/templates/a.erb": "a",
		"modules/app/files/b":         "b",
		"modules/app/files/c/d":       "d",
	}
	dir, overlay := puppettest.Repo(t, files), source.Overlay{"data/nodes/own.yaml": []byte("app::a: 2")}
	patch := catalog.Footprint{Entries: []string{"data/nodes", "data/nodes/own.yaml"}, Listings: []string{"data", "modules/app"}}
	for name, text := range files {
		overlay[name] = []byte(text + "\n")
		patch.Entries = append(patch.Entries, name)
	}
	observe(t, dir, nil)
	if compiled := observe(t, dir, overlay); compiled.Meets(patch) || puppettest.Pool(t).MayKeep(puppet.Code{Dir: dir}, patch) {
		t.Errorf("opened %q and tested %q", compiled.Opened, compiled.Tested)
	}
}

// Each word that starts with "on" has to run, and none that starts with "off".
func TestCodeThatNeverRuns(t *testing.T) {
	files := map[string]string{
		"manifests/site.pp": `# ünïcode
if true { notice('on1') } else { notice('off1') notice('off2') }
unless true { notice(@(END)) }
  off3
  | END
case 1 { 1: { notice('on2') } default: { notice('off4') } }
notice(1 ? { 2 => 'off5', default => 'on3' })
[].each |$x| { notice("off6 ${x}") }
[1].each |$x| { notice('on4') }
if false { fail('on5') } elsif true { notice('on6') } else { notice('off7') }
class unused ($p = 'off8') { notice('off9') }
node default { notice('on7', app::f(), template('app/a.erb'), epp('app/a.epp')) }
node 'other' { notice('off10') }
`,
		"modules/app/functions/f.pp":  "function app::f() { if true { 'on1' } else { 'off1' } }",
		"modules/app/templates/a.erb": "ön on1\n<%- if false -%>\noff1 <%= 'off2' %>\n<% else %>on2<% end -%>\n<% [].each do %>off3<% end %>on3",
		"modules/app/templates/a.epp": "ön on1\n<%- if false { -%>\noff1 <%= 'off2' %>\n<% } else { %>on2<% } -%>\n" +
			"<% [].each |$x| { %>off3<% } %>on3",
	}
	dir := puppettest.Repo(t, files)
	compiled := observe(t, dir, nil)
	if traced := compile(t, dir, puppet.Request{Graph: true, KeepTrace: true}); !reflect.DeepEqual(traced.Unrun, compiled.Unrun) {
		t.Errorf("with a trace, %v count as unrun", traced.Unrun)
	}
	for name, text := range files {
		for _, word := range regexp.MustCompile(`\b(?:on|off)\d+`).FindAllStringIndex(text, -1) {
			holds := func(block source.Span) bool { return block.Start <= word[0] && word[0] < block.End }
			if unrun := slices.ContainsFunc(compiled.Unrun[name], holds); unrun != strings.HasPrefix(text[word[0]:], "off") {
				t.Errorf("%s: %s counts as unrun: %v, by %v", name, text[word[0]:word[1]], unrun, compiled.Unrun[name])
			}
		}
	}
}

func TestATypeThatAsksFacterGetsTheNodesFacts(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"manifests/site.pp": "file { '/Plan9': } by_kernel { 'a': }",
		"modules/app/lib/puppet/type/by_kernel.rb": `Puppet::Type.newtype(:by_kernel) do
  newparam(:name)
  autorequire(:file) { "/#{Facter.value(:kernel)}" }
end`,
	})
	node := puppettest.Node()
	node.Facts = node.Facts.With("kernel", "Plan9")
	compiled, err := puppettest.Pool(t).Compile(t.Context(), puppet.Request{Code: puppet.Code{Dir: dir}, Node: node, Graph: true})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(compiled.Edges, catalog.Edge{From: "File[/Plan9]", To: "By_kernel[a]"}) {
		t.Errorf("the edges are %v", compiled.Edges)
	}
}

func TestAllOfFacterIsThereOnceItIsUsed(t *testing.T) {
	for use, want := range map[string]string{
		"Facter::Core::Execution.which('sh') && 'found'":                 "found",
		"Facter::FactLoader.name":                                        "Facter::FactLoader",
		"Facter.add(:own) { setcode { 'mine' } }; Facter.value(:own)":    "mine",
		"::Facter.module_eval('module Util; Resolution.name && 1; end')": "1",
	} {
		dir := puppettest.Repo(t, map[string]string{
			"manifests/site.pp":                     "asking { 'a': } file { '/a': content => template('app/a.erb') }",
			"modules/app/lib/puppet/type/asking.rb": "require 'facter'\nPuppet::Type.newtype(:asking) { newparam(:name) }",
			"modules/app/templates/a.erb":           "<%= " + use + " %>",
		})
		pool, err := puppet.NewPool(puppet.Options{Jobs: 1})
		if err != nil {
			t.Fatal(err)
		}
		compiled, err := pool.Compile(t.Context(), puppet.Request{Code: puppet.Code{Dir: dir}, Node: puppettest.Node()})
		pool.Close()
		if err != nil {
			t.Fatalf("%s: %v", use, err)
		}
		wantContent(t, compiled, "File[/a]", want)
	}
}

func TestACatalogMayVaryOnlyIfItsCodeAskedForTimeOrChance(t *testing.T) {
	for expression, want := range map[string]bool{
		"1 + 1": false, "scope.call_function('fqdn_rand', [9])": false, "Random.new(4).rand": false, "Time.new(2020)": false,
		"Time.now": true, "rand": true, "[1, 2, 3].shuffle": true, "Random.new.rand": true, "`echo`": true,
		"require 'securerandom'; SecureRandom.hex": true, "File.read('/dev/urandom', 1).size": true,
	} {
		dir := puppettest.Repo(t, map[string]string{
			"manifests/site.pp":           "file { '/etc/a': content => template('app/a.erb') }",
			"modules/app/templates/a.erb": "<%= " + expression + " %>",
		})
		if got := observe(t, dir, nil).MayVary; got != want {
			t.Errorf("%s: MayVary is %t", expression, got)
		}
	}
}
