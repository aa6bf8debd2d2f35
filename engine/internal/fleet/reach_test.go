package fleet

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"repair/internal/source"
	"repair/internal/value"
)

var repo = map[string]string{
	"manifests/site.pp":          "include role::web",
	"site/role/manifests/web.pp": "# This class is a role.\nclass role::web { class { 'ntp': } @profile::vhost { 'x': } }",
	"site/profile/manifests/web.pp": "class profile::web { $a = template('profile/web/site.erb') $b = " +
		"\"puppet:///modules/profile/certs/${x}.pem\" }",
	"site/profile/manifests/db.pp": "class profile::db {\n  # as in 'profile/web/site.erb'\n" +
		"  $a = epp(\"${module_name}/db.epp\") $b = '/etc/profile/' }",
	"site/profile/manifests/vhost.pp":       "define profile::vhost { $a = 'puppet:///modules/profile/errors' }",
	"site/profile/manifests/two.pp":         "class profile::two { class inner {} }",
	"site/profile/templates/db.epp":         "<%= epp('profile/part.epp') %>",
	"site/profile/spec/classes/web_spec.rb": "'profile/web/site.erb'",
	"modules/ntp/manifests/init.pp":         "class ntp { $a = template(\"${module_name}/db.epp\") }",
	"data/common.yaml":                      "motd: puppet:///modules/profile/motd\n",
}

const hiera = `{"version": 5, "hierarchy": [
  {"paths": ["nodes/%{trusted.certname}.yaml", "os/%{facts.os.name}/%{::release}.yaml"]},
  {"glob": "teams/%{facts.team}/*.yaml"}, {"mapped_paths": ["facts.apps", "app", "apps/%{app}.yaml"]},
  {"datadir": "./secrets/", "path": "%{facts.team}.eyaml"}, {"path": "common.yaml"}]}`

func codeWith(t *testing.T, more map[string]string) Code {
	t.Helper()
	code := Code{
		Dir: t.TempDir(), Manifest: "manifests", Modules: map[string]string{"role": "site/role", "profile": "site/profile", "ntp": "modules/ntp"},
	}
	files := maps.Clone(repo)
	maps.Copy(files, more)
	for name, text := range files {
		path := filepath.Join(code.Dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	parsed, err := value.FromJSON([]byte(hiera))
	if err != nil {
		t.Fatal(err)
	}
	code.Hiera = parsed.(value.Hash)
	return code
}

func touch(paths ...string) (patch source.Patch) {
	for _, path := range paths {
		patch = append(patch, source.FileChange{Path: path, Old: []byte(repo[path]), New: []byte(repo[path] + "\n")})
	}
	return patch
}

func describe(r Reach) string {
	if r.Everyone {
		return "everyone"
	}
	return strings.Join(append(r.Names, r.Data...), " ")
}

func TestReachOfEachKindOfFile(t *testing.T) {
	code := codeWith(t, nil)
	for paths, want := range map[string]string{
		"site/role/manifests/web.pp":    "role::web",
		"modules/ntp/manifests/init.pp": "ntp",
		"site/profile/manifests/db.pp README.md site/profile/spec/classes/web_spec.rb": "profile::db",
		"site/profile/manifests/vhost.pp":                                              "profile::vhost role::web",
		"site/profile/templates/web/site.erb":                                          "profile::web",
		"site/profile/templates/db.epp":                                                "profile::db",
		"site/profile/files/certs/a.pem":                                               "profile::web",
		"site/profile/files/errors/404.html":                                           "profile::vhost",
		"site/profile/files/unused":                                                    "",
		"data/nodes/a.yaml":                                                            "data/nodes/a.yaml",
		"site/profile/templates/part.epp":                                              "everyone",
		"site/profile/files/motd":                                                      "everyone",
		"site/profile/manifests/two.pp":                                                "everyone",
		"site/profile/manifests/new.pp":                                                "everyone",
		"site/profile/scripts/backup.sh":                                               "everyone",
		"site/profile/functions/f.pp":                                                  "everyone",
		"site/profile/lib/puppet/functions/f.rb":                                       "everyone",
		"modules/ntp/data/common.yaml":                                                 "everyone",
		"site/role/manifests/web.pp manifests/site.pp":                                 "everyone",
		"data/not/in/the/hierarchy.yaml":                                               "everyone",
		"hiera.yaml":                                                                   "everyone",
		"environment.conf":                                                             "everyone",
	} {
		if got := describe(Of(code, touch(strings.Fields(paths)...))); got != want {
			t.Errorf("%s reaches %q, want %q", paths, got, want)
		}
	}
	if deleted := (source.Patch{{Path: "site/role/manifests/web.pp", Old: []byte(repo["site/role/manifests/web.pp"])}}); !Of(code,
		deleted).Everyone {
		t.Error("a deleted class was narrowed")
	}
}

func TestOtherWaysToAFile(t *testing.T) {
	for _, c := range []struct{ file, text, patched, want string }{
		{"data/nodes/b.yaml", "-> a.yaml", "data/nodes/a.yaml", "everyone"},
		{"data/os", "-> nodes", "data/nodes/a.yaml", "everyone"},
		{"site/role/files/loop", "-> .", "data/nodes/a.yaml", "data/nodes/a.yaml"},
		{"site/role/manifests/lb.pp", `class role::lb { $a = loadyaml("${root}/data/nodes/${peer}.yaml") }`, "data/nodes/a.yaml",
			"role::lb data/nodes/a.yaml"},
		{"site/role/lib/puppet/functions/peers.rb", `Dir.glob("#{root}/data/nodes/*.yaml")`, "data/nodes/a.yaml", "everyone"},
		{"site/role/manifests/lb.pp", `class role::lb { $a = template("${which}/db.epp") }`, "site/profile/templates/db.epp",
			"profile::db role::lb"},
		{"site/role/manifests/lb.pp", `class role::lb { $a = "puppet:///modules/${which}/unused" }`, "site/profile/files/unused", "role::lb"},
		{"site/role/manifests/lb.pp", `class role::lb { $a = 'puppet:///modules/profile' }`, "site/profile/files/unused", "role::lb"},
		{"site/role/manifests/lb.pp", `class role::lb { $a = file("${root}/site/profile/files/unused") }`, "site/profile/files/unused",
			"role::lb"},
		{"modules/ntp/manifests/key.pp", `define ntp::key { $a = file("${caller_module_name}/unused") }`, "site/profile/files/unused",
			"ntp::key"},
	} {
		code := codeWith(t, map[string]string{c.file: c.text, "data/nodes/a.yaml": ""})
		if got := describe(Of(code, touch(c.patched))); got != c.want {
			t.Errorf("with %q, %s reaches %q, want %q", c.text, c.patched, got, c.want)
		}
	}
}

func TestWhoseHierarchyHoldsAFile(t *testing.T) {
	code := codeWith(t, nil)
	known := map[string]string{
		"trusted.certname": "a.example.com", "facts.os.name": "Debian", "facts.team": "ops", "app": "a fact of that name",
	}
	for path, want := range map[string]bool{
		"data/common.yaml": true, "data/nodes/a.example.com.yaml": true, "data/nodes/b.example.com.yaml": false,
		"data/os/Debian/12.yaml": true, "data/os/RedHat/9.yaml": false, "data/teams/ops/x.yaml": true, "data/teams/dev/x.yaml": false,
		"data/apps/shop.yaml": true, "secrets/ops.eyaml": true, "secrets/dev.eyaml": false,
	} {
		r := Of(code, touch(path))
		if r.Everyone || r.Reads(func(variable string) string { return known[variable] }) != want || !r.Reads(unknown) {
			t.Errorf("%s: want %v of %+v", path, want, r)
		}
	}
}
