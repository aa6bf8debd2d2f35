package puppet_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"repair/internal/puppet"
	"repair/internal/testutil/puppettest"
)

func declarationsOf(t *testing.T, files map[string]string) puppet.Declarations {
	t.Helper()
	declared, err := puppettest.Pool(t).Declarations(t.Context(), puppet.Code{Dir: puppettest.Repo(t, files)})
	if err != nil {
		t.Fatal(err)
	}
	return declared
}

func TestPuppetfileIsRunAsRuby(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"Puppetfile": `forge 'https://forge.example.com'
mod 'acme/early', '1.0.0'
directory = 'third' + 'party'
moduledir "./#{directory}/"
%w[ntp ssh].each { |name| mod "acme-#{name}", :latest }
=begin
mod 'retired'
=end
mod 'own', local: true
mod 'data', :git => 'git@example.com:data.git', :install_path => ''
mod 'roles', git: 'git@example.com:roles.git', install_path: File.join(__dir__, 'site')
mod 'shared', git: 'git@example.com:shared.git', install_path: '/nonexistent/modules'
`,
		"thirdparty/ntp/metadata.json": "{}",
		"data/common.yaml":             "",
	})
	got, err := puppettest.Pool(t).Puppetfile(t.Context(), puppet.Code{Dir: dir})
	want := puppet.Puppetfile{Moduledir: "thirdparty", Modules: []puppet.PuppetfileModule{
		{Name: "early", Dir: "modules/early"},
		{Name: "ntp", Dir: "thirdparty/ntp"},
		{Name: "ssh", Dir: "thirdparty/ssh"},
		{Name: "own", Dir: "thirdparty/own", Local: true},
		{Name: "data", Dir: "data"},
		{Name: "roles", Dir: "site/roles"},
		{Name: "shared", Dir: "/nonexistent/modules/shared"},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if missing := got.Missing(dir); !slices.Equal(missing, []string{"early", "ssh", "roles", "shared"}) {
		t.Errorf("missing: %q", missing)
	}
}

func TestNoPuppetfileNeedsNoWorker(t *testing.T) {
	var pool *puppet.Pool
	if got, err := pool.Puppetfile(t.Context(), puppet.Code{Dir: t.TempDir()}); err != nil || !reflect.DeepEqual(got, puppet.Puppetfile{}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAFaultyPuppetfileIsNamedAndLeavesTheWorkerWhole(t *testing.T) {
	pool := puppettest.Pool(t)
	for text, want := range map[string]string{
		"mod 'a'\nmod 'b' '1' 2\n":    "Puppetfile:2: cannot be evaluated",
		"mod 'a'\n\nmodule_dir 'x'\n": "Puppetfile:3: cannot be evaluated",
		"mod 'two words'\n":           "is not a module's name",
		"abort 'set TOKEN'\n":         "set TOKEN",
		"Repair::OPS.clear\nexit!\n":  "ended its process",
	} {
		_, err := pool.Puppetfile(t.Context(), puppet.Code{Dir: puppettest.Repo(t, map[string]string{"Puppetfile": text})})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
		if _, err := pool.Version(t.Context()); err != nil {
			t.Errorf("%q harmed the worker: %v", text, err)
		}
	}
}

func TestPuppetfilesAreComparedByWhatTheyInstall(t *testing.T) {
	before := declarationsOf(t, map[string]string{"Puppetfile": "mod 'acme/a', '1.0'\nmod 'b', :git => 'u', :tag => 'v1'\n"})
	restyled := declarationsOf(t, map[string]string{"Puppetfile": "mod \"b\", tag: 'v1', git: 'u' # ours\nmod 'acme-a', '1.0'\n"})
	if unlike := restyled.Unlike(before); unlike != nil || restyled.ReadsFiles {
		t.Errorf("another style changes %v; it reads files: %v", unlike, restyled.ReadsFiles)
	}
	upgraded := declarationsOf(t, map[string]string{
		"Puppetfile":    "mod 'acme/a', YAML.load_file('versions.yaml')['a']\nmod 'b', :git => 'u', :tag => 'v1'\n",
		"versions.yaml": "a: '2.0'\n",
	})
	if unlike := upgraded.Unlike(before); len(unlike) != 1 || unlike[0].Name != "a" || !upgraded.ReadsFiles {
		t.Errorf("an upgrade changes %v; it reads files: %v", unlike, upgraded.ReadsFiles)
	}
}
