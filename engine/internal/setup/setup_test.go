package setup

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"repair/engine/report"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/testutil/gittest"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
)

type files = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("want an error with %q, got %v", text, err)
		}
	}
}

// checkout makes a repo for a user who has no settings. A file that starts with #! can be run.
func checkout(t *testing.T, sets ...files) string {
	t.Helper()
	all := files{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	dir := puppettest.Repo(t, all)
	for name, text := range all {
		if strings.HasPrefix(text, "#!") {
			must(t, os.Chmod(filepath.Join(dir, name), 0o755))
		}
	}
	gittest.Init(t, dir)
	userHas(t, "")
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	return dir
}

func userHas(t *testing.T, settings string) {
	t.Setenv("REPAIR_CONFIG", filepath.Join(puppettest.Repo(t, files{"config": settings}), "config"))
}

func initIn(t *testing.T, dir string, ask func(question, usual string) string) (*report.Setup, error) {
	node := puppettest.Node()
	return Init(t.Context(), puppettest.Pool(t), Request{Repo: dir, Recorded: &node, Ask: ask})
}

var needsData = files{
	"manifests/site.pp":     "notify { 'size': message => lookup('size') }\n",
	"hieradata/common.yaml": "size: 3\n",
}

func globalHiera(datadir string) string {
	return "version: 5\ndefaults: {data_hash: yaml_data, datadir: '" + datadir + "'}\nhierarchy: [{name: Common, path: common.yaml}]\n"
}

const serverHiera = "modules/server/files/hiera.yaml"

func TestInitFindsWhatTheServerKnows(t *testing.T) {
	for _, c := range []struct {
		name string
		repo files
		want []string
	}{
		{"an ordinary repo", files{"hiera.yaml": globalHiera("hieradata")}, nil},
		{"an absolute datadir", files{serverHiera: globalHiera("/srv/hiera")},
			[]string{"hiera-config " + serverHiera, "map /srv/hiera = hieradata"}},
		{"a datadir in the environment", files{serverHiera: globalHiera("/srv/%{environment}/hieradata")},
			[]string{"hiera-config " + serverHiera, "map /srv/production/hieradata = hieradata"}},
		{
			"a datadir beside the server's file", files{serverHiera: globalHiera("hieradata")},
			[]string{
				"hiera-config /etc/puppetlabs/puppet/hiera.yaml", "map /etc/puppetlabs/puppet/hiera.yaml = " + serverHiera,
				"map /etc/puppetlabs/puppet/hieradata = hieradata",
			},
		},
		{"a second directory of modules",
			files{"manifests/site.pp": "include web\n", "ours/web/manifests/init.pp": "class web { notify { 'web': } }\n"},
			[]string{"modulepath ours"}},
		{"a file by the server's path", files{"manifests/site.pp": "notify { file('/srv/git/texts/motd'): }\n", "texts/motd": "hi"},
			[]string{"map /srv/git/texts = texts"}},
		{"fact files", files{"hiera.yaml": globalHiera("hieradata"), "facts/a.test.json": `{"os": {"name": "Debian"}}`}, []string{"fleet facts"}},
		{
			"an ENC", files{
				"manifests/site.pp":                "if $tier == 'gold' { notify { 'gold': } }\n",
				"modules/puppet/files/puppet.conf": "[server]\nexternal_nodes = /usr/local/bin/classify\n",
				"modules/puppet/files/classify":    "#!/bin/sh\necho 'parameters: {tier: gold}'\n",
			}, []string{"enc modules/puppet/files/classify"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := checkout(t, needsData, c.repo)
			outcome, err := initIn(t, dir, nil)
			must(t, err)
			kept, err := config.LoadRepo(dir)
			must(t, err)
			if !slices.Equal(kept.Lines(), c.want) || outcome.Resources != 1 {
				t.Errorf("it wrote %q, want %q: %+v", kept.Lines(), c.want, outcome)
			}
			if again, err := initIn(t, dir, nil); err != nil || len(again.Added) > 0 {
				t.Errorf("a second run gave %+v, %v", again, err)
			}
		})
	}
}

func TestInitKeepsTheFileAsItIs(t *testing.T) {
	dir := checkout(t, needsData, files{serverHiera: globalHiera("/srv/hiera"), config.RepoFile: "\ufeff# ours\r\nsetting strict off"})
	_, err := initIn(t, dir, nil)
	must(t, err)
	if text, _ := os.ReadFile(filepath.Join(dir, config.RepoFile)); !strings.HasPrefix(string(text),
		"\ufeff# ours\r\nsetting strict off\r\nhiera-config "+serverHiera+"\r\n") {
		t.Errorf("the file is %q", text)
	}
}

func TestInitAsksForCodeThatOnlyTheServerHas(t *testing.T) {
	dir := checkout(t, files{"environment.conf": "modulepath = modules:/srv/only-there/modules\n", "manifests/site.pp": "include keys\n"})
	_, err := initIn(t, dir, nil)
	refused(t, err, "/srv/only-there/modules, which only the server has", "Puppet says:")
	if status := gittest.Run(t, dir, "status", "--porcelain"); status != "" {
		t.Errorf("a failure left %q", status)
	}
	private := puppettest.Repo(t, files{"keys/manifests/init.pp": "class keys { notify { 'keys': } }\n"})
	outcome, err := initIn(t, dir, func(question, usual string) string {
		if strings.Contains(question, "/srv/only-there/modules") {
			return private
		}
		return usual
	})
	must(t, err)
	if len(outcome.Added) > 0 || !slices.Equal(outcome.Own, []string{"map /srv/only-there/modules = " + private}) {
		t.Errorf("got %+v", outcome)
	}
}

func TestInitFindsThatTheServerIsLaxerThanTheNode(t *testing.T) {
	node := puppettest.Node()
	node.Facts = node.Facts.With("puppetversion", "8.4.0")
	dir := checkout(t, files{"manifests/site.pp": "notify { 'a': message => $never_set }\n"})
	outcome, err := Init(t.Context(), puppettest.Pool(t), Request{Repo: dir, Recorded: &node})
	must(t, err)
	if !slices.Contains(outcome.Added, "setting strict_variables false") {
		t.Errorf("got %+v", outcome)
	}
}

func TestFailedCompileNamesCauseAndRemedy(t *testing.T) {
	for _, c := range []struct {
		repo files
		want string
	}{
		{files{serverHiera: globalHiera("/srv/hiera")}, "the repo has one at " + serverHiera + ". Run `repair init`."},
		{files{"Puppetfile": "%w[clock].each { |name| mod \"acme-#{name}\" }\n", "manifests/site.pp": "include clock\n"},
			"not installed: clock. In the repo, run `r10k puppetfile install`."},
		{files{"manifests/site.pp": "zpool { 'tank': }\n"}, "puppet module install puppetlabs-zfs_core"},
		{files{"manifests/site.pp": "node 'other' {}\n"}, "no node of that name"},
	} {
		code, err := Code(checkout(t, needsData, c.repo), "", config.Server{})
		must(t, err)
		_, err = puppettest.Pool(t).Compile(t.Context(), puppet.Request{Code: code, Node: puppettest.Node()})
		err = Explain(t.Context(), puppettest.Pool(t), code, puppettest.Node(), err)
		refused(t, err, c.want, "\nPuppet says: ")
	}
}

func TestFlagsOverruleTheUserAndTheUserTheRepo(t *testing.T) {
	dir := checkout(t, files{config.RepoFile: "hiera-config repo.yaml\nmap /a = repo\nmap /b = repo\nmap /c = repo\n"})
	userHas(t, "hiera-config user.yaml\nmap /a = user\nmap /b = user\n")
	site, err := Load(dir, config.Site{Server: config.Server{Paths: []config.Mapping{{Server: "/a", Local: "flag"}}}})
	must(t, err)
	if want := []string{"hiera-config user.yaml", "map /a = flag", "map /b = user", "map /c = repo"}; !slices.Equal(site.Lines(), want) {
		t.Errorf("got %q", site.Lines())
	}
}

func TestRepoCannotReachPastItself(t *testing.T) {
	for line, want := range map[string]string{
		"reveal /etc/**":                "a repo may not set reveal",
		"trust-host db.test":            "a repo may not set trust-host",
		"hold-agent no":                 "a repo may not set hold-agent",
		"enc /bin/sh":                   "lies outside the repo",
		"enc out/program":               "lies outside the repo",
		"map /srv/keys = ../keys":       "lies outside the repo",
		"puppetdb client/puppetdb.conf": "takes a URL",
		"setting external_nodes /x":     "setting takes",
	} {
		dir := checkout(t, files{config.RepoFile: "# ours\n" + line + "\n"})
		must(t, os.Symlink(puppettest.Repo(t, files{"program": ""}), filepath.Join(dir, "out")))
		_, err := Load(dir, config.Site{})
		refused(t, err, config.RepoFile+":2", want)
	}
}

func TestRepoSendsCredentialsOnlyWhereTheUserAgrees(t *testing.T) {
	dir := checkout(t, files{config.RepoFile: "puppetdb https://db.test:8081\nserver https://server.test:8140\n"})
	site, err := Load(dir, config.Site{})
	must(t, err)
	_, err = site.ServerToAsk()
	refused(t, err, "trust-host server.test")
	if site.PuppetDB != "" || !strings.Contains(strings.Join(reason.Words(site.Warnings), ""), "trust-host db.test") {
		t.Errorf("got %+v", site)
	}
	userHas(t, "trust-host db.test\ntrust-host server.test\n")
	site, err = Load(dir, config.Site{})
	must(t, err)
	if _, err := site.ServerToAsk(); err != nil || site.PuppetDB == "" || site.Warnings != nil {
		t.Errorf("got %+v, %v", site, err)
	}
}

func TestENCOfTheRepoSeesNothingElse(t *testing.T) {
	outside := filepath.Join(puppettest.Repo(t, files{"key": "mine"}), "key")
	dir := checkout(t, files{config.RepoFile: "enc classify\n", "classify": "#!/bin/sh\ntouch \"$(dirname \"$0\")/written\"\n" +
		"echo \"{environment: trial, parameters: {key: '$(cat " + outside + ")', name: $1}}\"\n"})
	pool, err := puppet.NewPool(puppet.Options{Jobs: 1, Code: puppet.Code{Dir: dir}})
	must(t, err)
	defer pool.Close()
	for _, c := range []struct{ user, key string }{{"", ""}, {"enc " + filepath.Join(dir, "classify"), "mine"}} {
		userHas(t, c.user)
		site, err := Load(dir, config.Site{})
		must(t, err)
		node, err := ENC{Program: site.ENC, Home: site.ENCHome}.apply(t.Context(), pool, puppettest.Node())
		must(t, err)
		_, unwritten := os.Stat(filepath.Join(dir, "written"))
		want := value.Hash{{Key: "key", Value: c.key}, {Key: "name", Value: node.Certname}}
		if !value.Equal(node.Parameters, want) || node.Environment != "trial" || (unwritten != nil) != (c.user == "") {
			t.Errorf("with %q it gave %v in %s, and its write gave %v", c.user, node.Parameters, node.Environment, unwritten)
		}
	}
}
