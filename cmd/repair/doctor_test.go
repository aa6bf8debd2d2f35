package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"repair/internal/testutil/gittest"
	"repair/internal/testutil/puppettest"
)

func TestDoctorFindsASoundInstallationSound(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.commitFile("control-repo/Puppetfile", "mod 'puppetlabs-ntp', '9.0.0'\nmod 'proxy', local: true\n")
	stdout, _ := d.run(0, "", "doctor --repo control-repo")
	d.holds(stdout, "✓ puppet", "✓ z3", "✓ recorder", "lacks modules of its Puppetfile: ntp\n", "r10k puppetfile install")
}

func TestDoctorSaysHowToFix(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.only("git")
	d.write(".config/repair/config", "wacth /srv\n")
	stdout, _ := d.run(1, "", "doctor --json")
	var result struct {
		Checks []struct{ Name, Status, Remedy string }
	}
	must(t, json.Unmarshal([]byte(stdout), &result))
	var broken []string
	for _, check := range result.Checks {
		if check.Status == "failed" && check.Remedy != "" {
			broken = append(broken, check.Name)
		}
	}
	if got := strings.Join(broken, " "); got != "puppet z3 configuration" {
		t.Error(stdout)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	if stdout, _ := d.run(0, "", "--version"); stdout != "repair "+release {
		t.Errorf("the version is %q", stdout)
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		script, _ := d.run(0, "", "completion "+shell)
		d.write("completion", script)
		if out, err := exec.Command(shell, "-n", d.dir+"/completion").CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", shell, err, out)
		}
	}
	fish := exec.Command("fish", "--no-config", "-c",
		"source completion; complete -C 'repair su'; complete -C 'repair demo v'; complete -C 'repair review --mark'")
	fish.Dir = d.dir
	fish.Env = d.env
	offered, err := fish.Output()
	must(t, err)
	d.holds(string(offered), "suggest", "vimrc", "--markdown")
}

func TestDoctorNamesASparseCheckoutAndAFaultyPuppetfile(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	repo := puppettest.Repo(t, map[string]string{"manifests/site.pp": "", "data/common.yaml": ""})
	gittest.Init(t, repo)
	gittest.Run(t, repo, "sparse-checkout", "set", "manifests")
	stdout, _ := d.run(0, "", "doctor --json --repo "+repo)
	d.holds(stdout, "is a sparse checkout", "data/common.yaml", "git sparse-checkout add")

	must(t, os.WriteFile(filepath.Join(repo, "Puppetfile"), []byte("mod 'ntp', version\n"), 0o644))
	stdout, _ = d.run(1, "", "doctor --json --repo "+repo)
	d.holds(stdout, "Puppetfile:1: cannot be evaluated")
}
