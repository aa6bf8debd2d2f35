package engine

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/testutil/gittest"
	"repair/internal/testutil/puppettest"
)

type files = map[string]string

func with(sets ...files) files {
	all := files{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

// engineOn works on a git repo of nothing but these files, and on the shop's fleet. The text "-> TARGET" makes a link.
func engineOn(t *testing.T, repo files) *Engine {
	t.Helper()
	e := newEngine(t, nil)
	e.options.Repo = puppettest.Repo(t, repo)
	for name, text := range repo {
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			must(t, os.Remove(filepath.Join(e.options.Repo, name)))
			must(t, os.Symlink(target, filepath.Join(e.options.Repo, name)))
		}
	}
	gittest.Init(t, e.options.Repo)
	t.Setenv("REPAIR_CONFIG", os.DevNull)
	must(t, e.configure())
	return e
}

func (e *Engine) compileWith(t *testing.T, edit files) *catalog.Catalog {
	t.Helper()
	code, err := e.code("production")
	must(t, err)
	overlay := source.Overlay{}
	for name, text := range edit {
		overlay[name] = []byte(text)
	}
	compiled, err := e.pool.Compile(t.Context(), puppet.Request{Code: code, Node: recordingOf().Node, Overlay: overlay})
	must(t, err)
	return compiled
}

// hotFixOf asks Puppet what an edit of the repo does to the node's files.
func hotFixOf(t *testing.T, e *Engine, edit files) (changes []diffmodel.Change) {
	t.Helper()
	for _, d := range catalog.Diff(e.compileWith(t, nil), e.compileWith(t, edit)) {
		if d.Old != nil && d.New != nil && d.New.Content != nil && !bytes.Equal(d.Old.Content.Bytes, d.New.Content.Bytes) {
			changes = append(changes, edited(d.New.Name, string(d.Old.Content.Bytes), string(d.New.Content.Bytes)))
		}
	}
	if changes == nil {
		t.Fatal("the edit changes no file")
	}
	return changes
}

// making finds the candidate that is this edit, byte for byte.
func making(t *testing.T, r *report.Report, edit files) *report.Candidate {
	t.Helper()
	i := slices.IndexFunc(r.Candidates, func(c report.Candidate) bool {
		return maps.EqualFunc(c.Files.Overlay(), edit, func(got []byte, want string) bool { return string(got) == want })
	})
	if i < 0 {
		t.Fatalf("no candidate makes %q:\n%s", edit, asJSON(t, r))
	}
	return &r.Candidates[i]
}

var queueModule = files{
	"manifests/site.pp": "include queue\n",
	"modules/queue/manifests/init.pp": `class queue (Integer $depth) {
  file { '/etc/queue.conf': content => "depth ${depth}\n" }
}
`,
}

func hierarchy(defaults string, levels ...string) string {
	return "version: 5\ndefaults: {" + defaults + "}\nhierarchy:\n  - {" + strings.Join(levels, "}\n  - {") + "}\n"
}

const (
	nodeLevel   = `name: Node, path: "nodes/%{trusted.certname}.yaml"`
	commonLevel = `name: Common, path: common.yaml`
)

// backEnd is a site's own lookup_key function, which gets a level's file from a Ruby expression.
func backEnd(file, lookUp string) string {
	return `Puppet::Functions.create_function(:'queue::by_key') do
  def by_key(key, options, context)
    file = ` + file + `
    context.not_found unless File.exist?(file)
    data = YAML.safe_load(File.read(file)) || {}
    ` + lookUp + `
    found.nil? ? context.not_found : found
  end
end
`
}

func TestEveryLayoutOfHieraGivesADataEditAndAnOverride(t *testing.T) {
	const function = "modules/queue/lib/puppet/functions/queue/by_key.rb"
	for _, c := range []struct {
		name           string
		repo           files
		shared, ofNode files
	}{
		{
			"a global file with the server's absolute datadir",
			files{
				".repair.conf":          "hiera-config server/hiera.yaml\nmap /srv/hiera = values\n",
				"server/hiera.yaml":     hierarchy("datadir: /srv/hiera, data_hash: yaml_data", nodeLevel, commonLevel),
				"values/common.yaml":    "---\nqueue::depth: 5\n",
				"values/nodes/.gitkeep": "",
			},
			files{"values/common.yaml": "---\nqueue::depth: 50\n"},
			files{"values/nodes/web1.test.yaml": "---\nqueue::depth: 50\n"},
		},
		{
			"a datadir that is a link",
			files{
				"hiera.yaml": hierarchy("data_hash: yaml_data", nodeLevel, commonLevel), "data": "-> values",
				"values/common.yaml": "---\nqueue::depth: 5\n",
			},
			files{"values/common.yaml": "---\nqueue::depth: 50\n"},
			files{"values/nodes/web1.test.yaml": "---\nqueue::depth: 50\n"},
		},
		{
			"a module's own layer",
			files{
				"hiera.yaml":                     hierarchy("data_hash: yaml_data", nodeLevel),
				"data/nodes/db1.test.yaml":       "---\nqueue::depth: 1\n",
				"modules/queue/hiera.yaml":       hierarchy("data_hash: yaml_data", commonLevel),
				"modules/queue/data/common.yaml": "---\nqueue::depth: 5\n",
			},
			files{"modules/queue/data/common.yaml": "---\nqueue::depth: 50\n"},
			files{"data/nodes/web1.test.yaml": "---\nqueue::depth: 50\n"},
		},
		{
			"a site's back end",
			files{
				"hiera.yaml":       hierarchy("lookup_key: 'queue::by_key'", nodeLevel, commonLevel),
				function:           backEnd("options['path']", "found = data[key]"),
				"data/common.yaml": "---\nqueue::depth: 5\n",
			},
			files{"data/common.yaml": "---\nqueue::depth: 50\n"},
			files{"data/nodes/web1.test.yaml": "---\nqueue::depth: 50\n"},
		},
		{
			"a back end with a file for each class",
			files{
				"hiera.yaml":              hierarchy("data_hash: yaml_data", nodeLevel, "name: Classes, path: classes, lookup_key: 'queue::by_key'"),
				function:                  backEnd(`"#{options['path']}/#{key.split('::').first}.yaml"`, "found = data[key]"),
				"data/classes/queue.yaml": "---\nqueue::depth: 5\n",
			},
			files{"data/classes/queue.yaml": "---\nqueue::depth: 50\n"},
			files{"data/nodes/web1.test.yaml": "---\nqueue::depth: 50\n"},
		},
		{
			"a back end that nests the key",
			files{
				"hiera.yaml":       hierarchy("data_hash: yaml_data", nodeLevel, commonLevel+", lookup_key: 'queue::by_key'"),
				function:           backEnd("options['path']", "found = data.dig(*key.split('::'))"),
				"data/common.yaml": "---\nqueue:\n  depth: 5\n",
			},
			files{"data/common.yaml": "---\nqueue:\n  depth: 50\n"},
			files{"data/nodes/web1.test.yaml": "---\nqueue::depth: 50\n"},
		},
		{
			"a back end that nests the key at every level",
			files{
				"hiera.yaml":                hierarchy("lookup_key: 'queue::by_key'", nodeLevel, commonLevel),
				function:                    backEnd("options['path']", "found = data.dig(*key.split('::'))"),
				"data/common.yaml":          "---\nqueue:\n  depth: 5\n",
				"data/nodes/web1.test.yaml": "---\nqueue:\n  name: main\n",
			},
			files{"data/common.yaml": "---\nqueue:\n  depth: 50\n"},
			files{"data/nodes/web1.test.yaml": "---\nqueue:\n  name: main\n  depth: 50\n"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := engineOn(t, with(queueModule, c.repo))
			_, r := suggest(t, e, hotFixOf(t, e, c.shared)...)
			shared, own := making(t, r, c.shared), making(t, r, c.ofNode)
			equal(t, "the shared edit is held back by", blocking(shared))
			equal(t, "the override is held back by", blocking(own))
			equal(t, "the override also changes", own.AffectedNodes)
			if !slices.Contains(shared.AffectedNodes, "web2.test") || own.Scope != "this node" {
				t.Errorf("the shared edit changes %q, and the override's scope is %q", shared.AffectedNodes, own.Scope)
			}
		})
	}
}

func TestDataThatAFunctionLoadsIsEditedInItsFile(t *testing.T) {
	const (
		yaml, json = "modules/staff/files/staff.yaml", "modules/staff/files/staff.json"
		perLine    = `$staff.map |$name, $person| { "${name} ${person['shell']}\n" }.join`
	)
	before := files{
		yaml: "# Who may log in.\nada:\n  shell: /bin/sh\nbob:\n  shell: /bin/sh # as asked\n",
		json: "{\n  \"ada\": {\"shell\": \"/bin/sh\"},\n  \"bob\": {\"shell\": \"/bin/sh\"}\n}\n",
		"modules/staff/lib/puppet/functions/staff/all.rb": `Puppet::Functions.create_function(:'staff::all') do
  def all
    YAML.safe_load(File.read(File.expand_path('../../../../files/staff.yaml', __dir__)))
  end
end
`,
	}
	newShell := files{yaml: strings.Replace(before[yaml], "/bin/sh #", "/bin/zsh #", 1)}
	for _, c := range []struct {
		name, load, print string
		edit              files
	}{
		{"loadyaml", `loadyaml("${module_directory('staff')}/files/staff.yaml")`, perLine, newShell},
		{"parseyaml of a file", `parseyaml(file('staff/staff.yaml'))`, perLine, newShell},
		{"a site's function", `staff::all()`, perLine, newShell},
		{"printed as JSON", `staff::all()`, `to_json_pretty($staff)`, newShell},
		{"loadjson", `loadjson("${module_directory('staff')}/files/staff.json")`, perLine,
			files{json: strings.Replace(before[json], "sh\"}\n", "zsh\"}\n", 1)}},
		{"one more entry", `staff::all()`, `to_yaml($staff)`, files{yaml: before[yaml] + "eve:\n  shell: /bin/false\n"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := engineOn(t, with(before, files{
				"manifests/site.pp":               "include staff\n",
				"modules/staff/manifests/init.pp": "class staff {\n  $staff = " + c.load + "\n  file { '/etc/staff': content => " + c.print + " }\n}\n",
			}))
			_, r := suggest(t, e, hotFixOf(t, e, c.edit)...)
			if found := making(t, r, c.edit); found.ID != r.Ranked()[0].ID || !found.Verified {
				t.Errorf("the edit of the data is not first and verified:\n%s", asJSON(t, r))
			}
			for _, other := range r.Candidates {
				if slices.Contains(other.Files.Paths(), "modules/staff/manifests/init.pp") {
					t.Errorf("%q cuts the file off from its data", other.Title)
				}
			}
		})
	}
}

func TestLiteralInPlaceOfDataSaysSo(t *testing.T) {
	e := engineOn(t, files{
		"hiera.yaml":        hierarchy("data_hash: yaml_data", commonLevel),
		"data/common.yaml":  "---\nseed: one\n",
		"manifests/site.pp": "$seed = lookup('seed')\nfile { '/etc/id':\n  content => md5($seed),\n}\n",
	})
	_, r := suggest(t, e, edited("/etc/id", string(e.compileWith(t, nil).Resource("File[/etc/id]").Content.Bytes), "fixed"))
	says(t, []string{touching(t, r, "manifests/site.pp").Title}, "hard-coding a value from data/common.yaml")
}

func TestLevelIsTheNodesOwnOnlyIfNoOtherCanReadIt(t *testing.T) {
	const data = "---\nqueue::depth: 5\n"
	for _, c := range []struct {
		name, pattern, file string
		more                files
		namesake, own       bool
	}{
		{"the certname", "%{trusted.certname}", "web1.test", nil, true, true},
		{"a host name that no other has", "%{trusted.hostname}", "web1", nil, false, true},
		{"a host name that another domain has too", "%{trusted.hostname}", "web1", nil, true, false},
		{"a file that another node's links to", "%{trusted.certname}", "web1.test", files{"data/web2.test.yaml": "-> web1.test.yaml"}, false,
			false},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := "data/" + c.file + ".yaml"
			levels := hierarchy("data_hash: yaml_data", `name: Host, path: "`+c.pattern+`.yaml"`, commonLevel)
			e := engineOn(t, with(queueModule, c.more, files{"hiera.yaml": levels, file: data, "data/common.yaml": data}))
			if c.namesake {
				must(t, os.WriteFile(filepath.Join(e.options.Fleet, "web1.other.json"), []byte(`{"role": "web"}`), 0o644))
			}
			edit := files{file: "---\nqueue::depth: 50\n"}
			_, r := suggest(t, e, hotFixOf(t, e, edit)...)
			if found := making(t, r, edit); (found.Scope == "this node") != c.own || (len(found.AffectedNodes) == 0) != c.own {
				t.Errorf("the scope is %q, and it also changes %q", found.Scope, found.AffectedNodes)
			}
		})
	}
}
