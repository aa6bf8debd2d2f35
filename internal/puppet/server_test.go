package puppet_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
)

func compileFor(t *testing.T, node catalog.Node, files map[string]string) *catalog.Catalog {
	t.Helper()
	compiled, err := puppettest.Pool(t).Compile(t.Context(),
		puppet.Request{Code: puppet.Code{Dir: puppettest.Repo(t, files)}, Node: node, Graph: true})
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func hash(pairs ...any) (h value.Hash) {
	for pair := range slices.Chunk(pairs, 2) {
		h = h.With(pair[0].(string), pair[1])
	}
	return h
}

func TestEnvironmentConf(t *testing.T) {
	for name, conf := range map[string]string{
		"directories":       "modulepath = site-modules/a:modules:$basemodulepath\nmanifest = nodes\n",
		"dots and a slash":  "modulepath = ./site-modules/a/:./modules\nmanifest = ./nodes/all.pp\n",
		"glob":              "modulepath = site-modules/*\nmanifest = nodes\n",
		"settings":          "modulepath = site-modules/a:$codedir/shared:$basemodulepath\nmanifest = nodes\n",
		"CRLF and comments": "# ours\r\nmodulepath=site-modules/a\r\nmanifest = nodes\r\nenvironment_timeout = unlimited",
		"quotes":            "modulepath = 'site-modules/a'\nmanifest = \"nodes\"\n",
		"config_version": "modulepath = site-modules/a\nmanifest = nodes\n" +
			"config_version = 'scripts/version.sh $environmentpath $environment'\n",
		"settings not known": "modulepath = site-modules/a\nmanifest = nodes\nparser = future\n",
	} {
		t.Run(name, func(t *testing.T) {
			compiled := compileFor(t, puppettest.Node(), map[string]string{
				"environment.conf":                      conf,
				"manifests/site.pp":                     "fail('the default manifest')",
				"nodes/all.pp":                          "include motd",
				"modules/motd/manifests/init.pp":        "class motd { fail('the later directory') }",
				"site-modules/a/motd/manifests/init.pp": "class motd { file { '/m': content => $environment } }",
			})
			wantContent(t, compiled, "File[/m]", "production")
			if !compiled.DependsOn("environment.conf") {
				t.Error("environment.conf was read out of sight")
			}
		})
	}
}

func TestFaultyEnvironmentConfIsTheCodesFault(t *testing.T) {
	for conf, want := range map[string]string{
		"modulepath = $nowhere/modules\n": "nowhere", "modulepath\n": "environment.conf", "\ufeffmodulepath = site\n": "environment.conf",
	} {
		dir := puppettest.Repo(t, map[string]string{"environment.conf": conf, "manifests/site.pp": ""})
		_, err := puppettest.Pool(t).Compile(t.Context(), puppet.Request{Code: puppet.Code{Dir: dir}, Node: puppettest.Node()})
		if fault := new(puppet.CompileError); !errors.As(err, &fault) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", conf, err)
		}
	}
}

func TestNodeDefinitions(t *testing.T) {
	files := map[string]string{"manifests/site.pp": `
node 'web1.example.com' { file { '/m': content => 'by name' } }
node /^web(\d+)\./ { file { '/m': content => "by pattern $1" } }
node default { file { '/m': content => 'default' } }`}
	for certname, want := range map[string]string{
		"web1.example.com": "by name", "web27.example.com": "by pattern 27", "db.example.com": "default",
	} {
		node := puppettest.Node()
		node.Certname = certname
		wantContent(t, compileFor(t, node, files), "File[/m]", want)
	}
}

func TestWhatOnlyAServerKnows(t *testing.T) {
	node, err := puppettest.Pool(t).ReadFacts(t.Context(), puppettest.Repo(t, map[string]string{"n.yaml": `
name: db2.ams.example.com
environment: staging
values: {kernel: Linux}
trusted: {extensions: {pp_role: db}, external: {cmdb: {rack: 7}}}
server_facts: {servername: master.example.com}
classes: {db: {port: 5433}}
parameters: {tier: gold}`})+"/n.yaml")
	if err != nil {
		t.Fatal(err)
	}
	compiled := compileFor(t, node, map[string]string{
		"hiera.yaml":        "version: 5\nhierarchy: [{name: Role, path: '%{trusted.extensions.pp_role}.yaml'}]\n",
		"data/db.yaml":      "db::engine: pg\n",
		"manifests/site.pp": "",
		"modules/db/manifests/init.pp": `class db ($port, $engine) { file { '/m': content => [
  $port, $engine, $::tier, $trusted['hostname'], $trusted['domain'], $trusted['authenticated'], $trusted['external']['cmdb']['rack'],
  $::servername, $server_facts['environment'], $facts['clientcert']].join(' ') } }`,
	})
	wantContent(t, compiled, "File[/m]", "5433 pg gold db2 ams.example.com remote 7 master.example.com staging db2.ams.example.com")
}

func TestDeferredValuesAreNeverRun(t *testing.T) {
	compiled := compileFor(t, puppettest.Node(), map[string]string{"manifests/site.pp": `
$later = Deferred('fail', ['it ran'])
define wrapped (Variant[String, Deferred] $text) { file { $title: content => $text } }
wrapped { '/a': text => $later }
file { '/b': content => Sensitive($later) }
file { '/c': content => Deferred('inline_epp', ['<%= $x %>', { 'x' => $later }]) }
file { '/d': ensure => file, mode => $later, owner => $later }
exec { 'e': command => $later, environment => [$later], refreshonly => true }
service { 'f': ensure => $later }
user { 'g': password => $later, groups => ['adm', $later] }`})
	for _, ref := range []string{"File[/a]", "File[/b]", "File[/c]"} {
		if content := compiled.Resource(ref).Content; content.Unknown == "" || content.Bytes != nil {
			t.Errorf("%s has the content %+v", ref, content)
		}
	}
	if got := compiled.Resource("Service[f]").Text("ensure"); !strings.HasPrefix(got, catalog.DeferredPrefix) {
		t.Errorf("ensure is %q", got)
	}
}

func TestEncryptedDataWithoutTheKey(t *testing.T) {
	files := map[string]string{
		"hiera.yaml": `version: 5
hierarchy:
  - name: All
    lookup_key: eyaml_lookup_key
    paths: [missing.eyaml, empty.eyaml, common.eyaml]
    options: {pkcs7_private_key: /nowhere/private.pem, pkcs7_public_key: /nowhere/public.pem}
`,
		"data/empty.eyaml": "---\n",
		"data/common.eyaml": `lookup_options: {app::password: {convert_to: Sensitive}}
app::password: ENC[PKCS7,QUFB]
app::folded: >
  ENC[PKCS7,QU
  FB]
app::nested: {user: app, keys: ['ENC[PKCS7,QkJC]']}
app::url: "db://app:%{lookup('app::folded')}@%{trusted.hostname}"
`,
		"manifests/site.pp": `class app (Sensitive[String] $password, String $folded, Hash $nested, String $url) {
  file { '/password': content => $password }
  file { '/same': content => String($password.unwrap == $folded and $folded != $nested['keys'][0]) }
  file { '/url': content => $url }
}
include app`,
	}
	compiled := compileFor(t, puppettest.Node(), files)
	wantContent(t, compiled, "File[/same]", "true")
	url := compiled.Resource("File[/url]").Text("content")
	if !strings.HasPrefix(url, "db://app:"+catalog.SensitivePrefix) || !strings.HasSuffix(url, "@node1") ||
		compiled.Resource("File[/password]").Content.Unknown == "" {
		t.Errorf("the URL is %q", url)
	}
	if !compiled.StoodInFor(catalog.ForEncrypted, "app::password in data/common.eyaml") {
		t.Errorf("the stand-ins are %v", compiled.StandIns)
	}
}

func TestRubysOwnReadsSeeThePatch(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"a.yaml": "k: disk", "b": "disk", "c": "disk", "manifests/site.pp": `file { '/m': content => inline_template('<%
root = File.dirname(scope.environment.manifest) %><%= YAML.load_file("#{root}/a.yaml")["k"] %> <%= File.read("#{root}/b") %> <%=
IO.readlines("#{root}/c", chomp: true).join %> <%= File.exist?("#{root}/d") %>') }`,
	})
	plain := compile(t, dir, puppet.Request{})
	wantContent(t, plain, "File[/m]", "disk disk disk false")
	patch := source.Overlay{"a.yaml": []byte("k: 1"), "b": []byte("2"), "c": []byte("3\n4\n"), "d": []byte("")}
	wantContent(t, compile(t, dir, puppet.Request{Overlay: patch}), "File[/m]", "1 2 34 true")
	for path := range patch {
		if !plain.DependsOn(path) {
			t.Errorf("%s was read out of sight", path)
		}
	}
}

var balancer = map[string]string{"manifests/site.pp": `
define member ($port) { file { "/members/${title}": content => "${port}" } }
class pool {
  Member <<| tag == 'Web' and port != 81 |>>
  File <<| tag == 'keys' |>> { mode => '0600' }
  File <<| tag == 'notes' |>> { mode => '0644' }
}
if $settings::storeconfigs { include pool }
@@file { '/own': content => 'own', tag => 'keys' }
file { '/peers': content => puppetdb_query('nodes[certname] {}').map |$row| { $row['certname'] }.join(' ') }`}

func TestCollectorsTakeFromTheLastCatalog(t *testing.T) {
	node := puppettest.Node()
	node.Collected = []catalog.Collected{
		{Type: "Member", Title: "web1", Params: hash("port", int64(80)), Container: "Class[Pool]"},
		{Type: "File", Title: "/note", Params: hash("content", "hello", "tag", "notes"), Container: "Class[Pool]"},
		{Type: "File", Title: "/stray", Params: hash("content", "x"), Container: "Class[Gone]"},
	}
	compiled := compileFor(t, node, balancer)
	wantContent(t, compiled, "File[/members/web1]", "80")
	wantContent(t, compiled, "File[/peers]", "")
	if note := compiled.Resource("File[/note]"); note.Text("mode") != "0644" || !note.IsCollected() ||
		compiled.Resource("File[/own]").IsCollected() {
		t.Errorf("collected %+v", note)
	}
	if compiled.Resource("File[/stray]") != nil || len(compiled.Exported) != 1 ||
		!slices.Equal(compiled.Collects, []string{"File", "Member"}) {
		t.Errorf("exports %v, collects %v", compiled.Exported, compiled.Collects)
	}
	if notes := strings.Join(reason.Words(compiled.Warnings()), "\n"); !strings.Contains(notes, "last catalog") ||
		!strings.Contains(notes, "puppetdb_query") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestCollectorsAndQueriesAskTheDatabase(t *testing.T) {
	var failure error
	database := func(_ context.Context, query json.RawMessage) (json.RawMessage, error) {
		switch text := string(query); {
		case text == `"nodes[certname] {}"`:
			return json.RawMessage("[{\"certname\": \"a\"},\n{\"certname\": \"b\"}]"), failure
		case strings.Contains(text,
			`["=","type","Member"],["=","exported",true],["and",["=","tag","web"],["not",["=",["parameter","port"],81]]]`):
			return json.RawMessage(`[{"certname": "a", "type": "Member", "title": "a", "parameters": {"port": 8080}},
				{"certname": "node1.example.com", "type": "Member", "title": "stale", "parameters": {"port": 1}}]`), nil
		}
		return json.RawMessage("[]"), nil
	}
	pool, err := puppet.NewPool(puppet.Options{Jobs: 1, Database: database})
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	request := puppet.Request{Code: puppet.Code{Dir: puppettest.Repo(t, balancer)}, Node: puppettest.Node()}
	compiled, err := pool.Compile(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	wantContent(t, compiled, "File[/members/a]", "8080")
	wantContent(t, compiled, "File[/peers]", "a b")
	if compiled.Resource("Member[stale]") != nil || len(compiled.Notes) != 0 {
		t.Errorf("the node collected its own old export, or has the notes %v", compiled.Notes)
	}
	for blamesCode, cause := range map[bool]error{
		true: &puppet.CompileError{Diagnostic: source.Diagnostic{Summary: "bad PQL"}}, false: errors.New("it is down"),
	} {
		failure = cause
		_, err := pool.Compile(t.Context(), request)
		if fault := new(puppet.CompileError); err == nil || errors.As(err, &fault) != blamesCode ||
			!strings.Contains(err.Error(), cause.Error()) {
			t.Errorf("%v gave %v", cause, err)
		}
	}
}

func TestAValueOfAPrivateLevelLeavesAsAToken(t *testing.T) {
	compiled := compileFor(t, puppettest.Node(), map[string]string{
		"hiera.yaml":            "version: 5\nhierarchy: [{name: a, path: private/all.yaml}, {name: b, path: common.yaml}]\n",
		"data/private/all.yaml": "seasoning: amber-walrus-meadow\n",
		"data/common.yaml":      "flavour: quiet-otter-harbour\n",
		"manifests/site.pp":     `exec { 'mix': command => "/bin/mix ${lookup('flavour')} ${lookup('seasoning')}" }`,
	})
	command := compiled.Resource("Exec[mix]").Text("command")
	if !strings.HasPrefix(command, "/bin/mix quiet-otter-harbour "+catalog.SensitivePrefix) {
		t.Errorf("the command is %q", command)
	}
}
