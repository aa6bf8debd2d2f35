package engine

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/ospkg"
	"repair/internal/testutil/golden"
	"repair/internal/testutil/puppettest"
)

var webd = catalog.Package{
	Name: "webd", Directories: []string{"/etc/webd", "/etc/webd/conf.d"},
	Files: []string{"/etc/webd/webd.conf", "/etc/init.d/webd"}, Conffiles: []string{"/etc/webd/webd.conf"},
}

func verified(t *testing.T, e *Engine, code string) *report.Verification {
	t.Helper()
	e.options.Repo = code
	result, err := e.Verify(t.Context(), VerifyRequest{Lists: ospkg.Options{Recorded: []catalog.Package{webd}, Offline: true}})
	must(t, err)
	return result
}

func newVerifyingEngine(t *testing.T) *Engine {
	e := newEngine(t, nil)
	facts, err := json.Marshal(map[string]any{"name": puppettest.Node().Certname, "values": puppettest.Node().Facts})
	must(t, err)
	e.options.Facts = filepath.Join(puppettest.Repo(t, map[string]string{"facts.json": string(facts)}), "facts.json")
	return e
}

// TestFixes applies each case's fixes in turn with git, until none is offered, and compares what they add and remove.
func TestFixes(t *testing.T) {
	cases, err := txtar.ParseFile("testdata/fixes.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files, names := map[string]string{}, []string{}
	for _, file := range cases.Files {
		name, _, _ := strings.Cut(file.Name, "/")
		files[file.Name] = strings.ReplaceAll(string(file.Data), "<CR>", "\r")
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	root, e := puppettest.Repo(t, files), newVerifyingEngine(t)
	var out strings.Builder
	for _, name := range names {
		dir := filepath.Join(root, name)
		code := dir
		if files[name+"/site.pp"] != "" {
			code = filepath.Join(dir, "site.pp")
		}
		out.WriteString("== " + name + "\n")
		for range 4 {
			findings := verified(t, e, code).Findings
			at := slices.IndexFunc(findings, func(f report.Fault) bool { return f.Fix != "" })
			if at < 0 {
				for _, f := range findings {
					out.WriteString("left: " + f.Remedy + "\n")
				}
				break
			}
			apply := exec.CommandContext(t.Context(), "git", "apply")
			apply.Dir = dir
			apply.Stdin = strings.NewReader(findings[at].Fix)
			if said, err := apply.CombinedOutput(); err != nil {
				t.Fatalf("%s: %s\n%s", name, said, findings[at].Fix)
			}
			out.WriteString(findings[at].FixTitle + "\n")
			for line := range strings.Lines(findings[at].Fix) {
				if strings.ContainsAny(line[:1], "+-") && !strings.HasPrefix(line, "--- ") {
					out.WriteString(strings.ReplaceAll(line, "\r", "<CR>"))
				}
			}
		}
	}
	golden.Equal(t, "testdata/fixes.txt", out.String())
}

func TestTextAndGraph(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"site.pp": `package { 'webd': }
file { "/etc/webd/conf.d/a \"b\"\u001b": content => 'x' }
file { '/etc/motd': content => "one\n" }
file_line { 'two': path => '/etc/motd', line => 'two' }
exec { '/usr/bin/login --password=hunter2secret': refreshonly => true, subscribe => Package["webd"] }
`,
		"cycle.pp": "file { '/a': }\n-> file { '/b': before => File['/a'] }\n",
	})
	var out bytes.Buffer
	e := newVerifyingEngine(t)
	for _, manifest := range []string{"site.pp", "cycle.pp"} {
		result := verified(t, e, filepath.Join(dir, manifest))
		theme := render.Theme{ASCII: true}
		var asJSON bytes.Buffer
		for _, err := range []error{theme.Print(&out, theme.Verification(result)), render.Dot(&out, result), result.WriteJSON(&asJSON)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if all := out.String() + asJSON.String(); strings.Contains(all, "hunter2secret") || strings.Contains(all, "\x1b") {
			t.Errorf("a secret or a control byte got out:\n%s", all)
		}
	}
	golden.Equal(t, "testdata/forms.txt", out.String())
}

// idempotenceOf verifies a directory's site.pp with its facts.json. It lists that verdict, and the kind of each finding and warning.
func idempotenceOf(t *testing.T, dir string) (*report.Verification, []string) {
	t.Helper()
	e := newEngine(t, nil)
	e.options.Facts = dir + "/facts.json"
	result := verified(t, e, dir+"/site.pp")
	got := []string{string(result.Idempotent)}
	for _, f := range slices.Concat(result.Findings, result.Warnings) {
		got = append(got, f.Kind)
	}
	return result, got
}

func TestWhatOnlyTheNextCompileShows(t *testing.T) {
	const fact = "Facter.add(:webd_version) { setcode { Facter::Core::Execution.execute('webd -v') } }\n"
	const file = "package { 'webd': } -> file { '/etc/webd/conf.d/a': content => "
	for content, want := range map[string][]string{
		`"${Timestamp(0)}"`:                       {"yes"},
		`"${Timestamp()}"`:                        {"no", "idempotence"},
		`"${facts['uptime_seconds']}"`:            {"no", "idempotence"},
		`"${facts['webd_version']}"`:              {"unknown", "late-fact"},
		`"${facts['webd_version'] == 'nothing'}"`: {"yes"},
	} {
		dir := puppettest.Repo(t, map[string]string{
			"site.pp": file + content + " }\n", "modules/webd/lib/facter/webd_version.rb": fact,
			"facts.json": `{"name": "web1", "values": {"uptime_seconds": 7}}`,
		})
		result, got := idempotenceOf(t, dir)
		equal(t, content, got, want...)
		if (result.Proved == 2) != (len(want) == 1) {
			t.Errorf("%s: %d resources are proved", content, result.Proved)
		}
	}
}

func TestLateFactsThatMatterOnlyTogether(t *testing.T) {
	const facts = "Facter.add(:webd_a) { setcode 'webd -a' }\nFacter.add(:webd_b) { setcode 'webd -b' }\n"
	for name, c := range map[string]struct{ content, values string }{
		"both are needed":            {`$facts['webd_a'] and $facts['webd_b']`, `"kernel": "Linux"`},
		"one makes up for the other": {`$facts['webd_a'] or $facts['webd_b']`, `"webd_a": "1"`},
	} {
		dir := puppettest.Repo(t, map[string]string{
			"site.pp":                         "package { 'webd': } -> file { '/etc/webd/conf.d/a': content => String(" + c.content + ") }\n",
			"modules/webd/lib/facter/webd.rb": facts, "facts.json": `{"name": "web1", "values": {` + c.values + `}}`,
		})
		_, got := idempotenceOf(t, dir)
		equal(t, name, got, "unknown", "late-fact")
	}
}

func TestAProviderGivesItsTypeAFootprint(t *testing.T) {
	files := map[string]string{
		"modules/shop/lib/puppet/type/shop_config.rb": `Puppet::Type.newtype(:shop_config) do
  ensurable
  newparam(:name, namevar: true)
  newproperty(:value)
end`,
		"modules/shop/lib/puppet/provider/shop_config/ini.rb": `Puppet::Type.type(:shop_config).provide(:ini,
    parent: Puppet::Type.type(:ini_setting).provider(:ruby)) do
  def self.file_path() '/etc/webd/webd.conf' end
  def section() 'main' end
  def setting() resource[:name] end
  def separator() '=' end
end`,
	}
	const setting = "shop_config { 'port': ensure => present, value => "
	for manifest, want := range map[string]string{
		"package { 'webd': } -> " + setting + "'80' }":                      "yes yes",
		"package { 'webd': } " + setting + "'80' }":                         "no yes",
		"package { 'webd': } -> " + setting + `"8\n0" }`:                    "yes no",
		setting + "'80' } -> file { '/etc/webd/webd.conf': content => '' }": "yes no",
	} {
		files["site.pp"] = manifest + "\n"
		result := verified(t, newVerifyingEngine(t), puppettest.Repo(t, files)+"/site.pp")
		if got := string(result.Deterministic + " " + result.Idempotent); got != want {
			t.Errorf("%s: got %s, want %s\n%+v", manifest, got, want, result.Unknowns)
		}
	}
}

func TestAPatchIsProvedBesideWhatIsOpen(t *testing.T) {
	const site = "exec { '/bin/frob /srv/a': creates => '/srv/done' }\nfile { '/srv/a': content => 'a' }\nfile { '/srv/b': content => 'b' }\n"
	for changed, want := range map[string]report.Verdict{"'a'": report.Unknown, "'b'": report.Proved} {
		e := newEngine(t, map[string]string{"manifests/site.pp": site})
		_, c := review(t, e, ReviewRequest{}, map[string]string{"manifests/site.pp": strings.Replace(site, changed, "'new'", 1)})
		for _, name := range []report.CheckName{report.Deterministic, report.Idempotent} {
			check := c.Checks[slices.IndexFunc(c.Checks, func(check report.Check) bool { return check.Name == name })]
			if check.Verdict != want || check.Blocks() {
				t.Errorf("with another %s: %+v", changed, check)
			}
		}
	}
}
