package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"repair/internal/ospkg"
)

func emptyDesk(t *testing.T) *desk {
	d := &desk{T: t, dir: t.TempDir(), mark: "REPAIR_TEST=" + t.Name() + scratch}
	d.env = []string{d.mark, "PATH=" + os.Getenv("PATH"), "HOME=" + d.dir, "LANG=C.UTF-8"}
	return d
}

func TestVerifyOffersAFixThatFixesTheManifest(t *testing.T) {
	d := emptyDesk(t)
	d.write("site.pp", "file { '/srv/copy': source => '/srv/original' }\nfile { '/srv/original': content => 'x' }\n")
	d.write("facts.json", `{"kernel": "Linux"}`)
	out, _ := d.run(1, "", "verify site.pp --facts facts.json --node web1 --json --smt queries")
	var result struct {
		Node, Deterministic string
		Findings            []struct{ Kind, Fix string }
	}
	must(t, json.Unmarshal([]byte(out), &result))
	if result.Node != "web1" || result.Deterministic != "no" || len(result.Findings) == 0 {
		t.Fatal(out)
	}
	queries, _ := filepath.Glob(filepath.Join(d.dir, "queries", "*.smt2"))
	if len(queries) == 0 {
		t.Fatal("--smt kept no query")
	}
	if answer, _ := exec.Command("z3", queries[0]).Output(); !strings.Contains(string(answer), "sat\n") {
		t.Errorf("z3 says %q of a kept query", answer)
	}
	apply := exec.Command("git", "apply")
	apply.Dir = d.dir
	apply.Stdin = strings.NewReader(result.Findings[0].Fix)
	must(t, apply.Run())
	out, _ = d.run(0, "", "verify site.pp --facts facts.json")
	d.holds(out, "proved    deterministic", "proved    idempotent")
}

const cachedCatalog = `{"name": "db1", "resources": [
  {"type": "Yumrepo", "title": "extra", "parameters": {"baseurl": "https://example.com/a"}},
  {"type": "File", "title": "/etc/yum.repos.d/extra.repo", "file": "/code/site.pp", "line": 7,
    "parameters": {"content": "[extra]\nbaseurl=https://example.com/b\n", "before": "Yumrepo[extra]", "mode": "0600"}},
  {"type": "Apt_key", "title": "key", "parameters": {"id": "0123456789ABCDEF", "source": "/srv/key.asc"}},
  {"type": "File", "title": "/srv/key.asc", "parameters": {"content": "key"}}]}`

func TestVerifyACachedCatalogWithoutRuby(t *testing.T) {
	d := emptyDesk(t)
	z3, err := exec.LookPath("z3")
	must(t, err)
	must(t, os.Symlink(z3, filepath.Join(d.dir, "z3")))
	d.env = append(d.env, "PATH="+d.dir)
	d.write("db1.json", cachedCatalog)
	d.write("after", "\ufeff# What has to hold.\r\n\r\n/etc/yum.repos.d/extra.repo has mode 0600\r\n/srv/key.asc has owner root")
	out, _ := d.run(1, "", "verify --catalog db1.json --assert @after")
	d.holds(out, "Apt_key[key] fails if it comes before File[/srv/key.asc]", "because Yumrepo[extra] changes", "/code/site.pp:7",
		`"/srv/key.asc has owner root" is false`)
	if strings.Contains(out, `0600" is false`) {
		t.Error(out)
	}
	out, _ = d.run(1, "", "verify --catalog db1.json --dot")
	d.holds(out, "digraph findings {", "no order")
}

func TestVerifyTakesClassesFromAnENC(t *testing.T) {
	d := emptyDesk(t)
	d.write("repo/environment.conf", "modulepath = modules\n")
	d.write("repo/manifests/site.pp", "class web { exec { '/bin/true': } }\n")
	d.write("facts.json", `{"kernel": "Linux"}`)
	d.write("enc", "#!/bin/sh\necho 'classes: [web]'\n")
	out, _ := d.run(1, "", "verify --repo repo --facts facts.json --node web1 --enc ./enc")
	d.holds(out, "Exec[/bin/true]")
}

func TestVerifyExitsZeroOnlyForAProof(t *testing.T) {
	d := emptyDesk(t)
	const file = `{"type": "File", "title": "/srv/a", "parameters": {"content": "a"}}`
	for status, resources := range map[int]string{
		0: file,
		1: file + `, {"type": "File", "title": "/srv/a/b", "parameters": {"content": "b"}}`,
		3: `{"type": "Exec", "title": "/bin/do-it", "parameters": {"onlyif": "/bin/ask"}}`,
	} {
		d.write("db1.json", `{"name": "db1", "resources": [`+resources+`]}`)
		d.run(status, "", "verify --catalog db1.json")
	}
}

func TestVerifyRefusesBadInput(t *testing.T) {
	d := emptyDesk(t)
	d.write("db1.json", cachedCatalog)
	d.write("none.json", `{"name": "db1", "resources": []}`)
	d.write("odd", "/srv exists\n/srv is purple\n")
	d.write("both", "/srv/a exists\n/srv/a does not exist\n")
	for args, message := range map[string]string{
		"missing.pp":                        "cannot read missing.pp",
		"db1.json":                          "--catalog",
		"a.pp b.pp":                         "one manifest",
		"--catalog odd":                     "not a Puppet catalog",
		"--catalog none.json":               "is empty",
		"--catalog db1.json --assume @odd":  "odd:2: cannot read the condition",
		"--catalog db1.json --assume @gone": "cannot read the conditions in gone",
		"--catalog db1.json --assume @both": "contradict",
	} {
		_, complaint := d.run(2, "", "verify "+args)
		d.holds(complaint, message)
	}
}

func TestPackageListsTravel(t *testing.T) {
	if ospkg.DistributionOf(nil).Family != "Debian" {
		t.Skip("needs a machine of the Debian family")
	}
	online, offline := emptyDesk(t), emptyDesk(t)
	online.run(0, "", "packages fetch dpkg")
	online.run(0, "", "packages export "+filepath.Join(offline.dir, "lists.gz"))
	offline.run(2, "", "packages export empty.gz")
	offline.run(0, "", "packages import lists.gz")
	if lists, _ := filepath.Glob(filepath.Join(offline.dir, ".cache/repair/packages/*/libc6.json")); len(lists) != 1 {
		t.Errorf("the import left %v", lists)
	}
}
