package main

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"repair/internal/testutil/gittest"
)

const (
	suggestSurge = "suggest fix.rec --repo control-repo --fleet fleet --jobs 1"
	proxyConf    = "control-repo/site/proxy/templates/proxy.conf.erb"
)

func TestSuggestGivesOneReportWhateverTheJobs(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	one, stderr := d.run(0, "", suggestSurge+" --json")
	if many, _ := d.run(0, "", suggestSurge+" --json --jobs 8 --no-cache"); many != one || stderr != "" {
		t.Errorf("with one job:\n%s%s\nwith eight:\n%s", one, stderr, many)
	}
	d.repoIsUntouched()
	var result struct {
		Format     int
		Candidates []struct {
			Patch    string
			Verified bool
			Affected []string `json:"affected_nodes"`
		}
		Unexplained []any
	}
	must(t, json.Unmarshal([]byte(one), &result))
	if best := result.Candidates[0]; result.Format != 1 || !best.Verified || best.Affected == nil || result.Unexplained == nil {
		t.Error(one)
	}
	for _, c := range result.Candidates {
		d.write("candidate.patch", c.Patch)
		d.git("apply --check ../candidate.patch")
	}
}

func TestPickApplyAndUndo(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	stdout, stderr := d.run(0, "", suggestSurge+" --pick 1 --apply --patch fix.patch")
	d.holds(stdout+"|"+stderr, "|Wrote ", "Applied: ", "Undo: repair undo --repo control-repo")
	d.git("apply --check --reverse ../fix.patch")
	stdout, _ = d.run(0, "", "undo --repo control-repo")
	d.holds(stdout, "data/nodes/web1.yaml")
	d.repoIsUntouched()
}

// only leaves the program with a PATH that has nothing but these.
func (d *desk) only(programs ...string) {
	directory := d.TempDir()
	for _, name := range programs {
		path, err := exec.LookPath(name)
		must(d, err)
		must(d, os.Symlink(path, filepath.Join(directory, name)))
	}
	d.env = append(d.env, "PATH="+directory)
}

func (d *desk) commitFile(path, text string) {
	d.write(path, text)
	gittest.CommitAll(d.T, d.repo)
}

func (d *desk) solver(script string) {
	d.write("bin/z3", "#!/bin/sh\n"+script+"\n")
	d.env = append(d.env, "PATH="+filepath.Join(d.dir, "bin")+":"+os.Getenv("PATH"))
	// Only a solver can tell whether the order of these matters.
	d.commitFile("control-repo/manifests/race.pp", "file { '/srv/a': content => 'x' }\nfile { '/srv/b': source => '/srv/a' }\n")
}

func TestErrorsAreClearAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setUp      func(*desk)
		args, want string
	}{
		"no Puppet":            {setUp: func(d *desk) { d.only("z3") }, want: "apt-get install puppet"},
		"no Z3":                {setUp: func(d *desk) { d.only("puppet", "ruby") }, want: "apt-get install z3"},
		"a damaged recording":  {setUp: func(d *desk) { must(d, os.Truncate(filepath.Join(d.dir, "fix.rec"), 200)) }, want: "fix.rec"},
		"no repo":              {args: "suggest fix.rec --repo fleet", want: "not a control repo"},
		"a mistyped command":   {args: "sugest", want: "Did you mean `repair suggest`?"},
		"nothing picked":       {args: suggestSurge + " --apply", want: "--pick N"},
		"no recording yet":     {args: "suggest", want: "repair --record"},
		"a name with controls": {args: "suggest \x1b[2J.rec", want: `\x1b[2J.rec`},
		"code that is broken": {setUp: func(d *desk) { d.commitFile("control-repo/manifests/site.pp", "\ninclude nowhere\n") },
			want: "manifests/site.pp:2"},
		"a worker that dies": {setUp: func(d *desk) { d.commitFile(proxyConf, "<% exit! 9 %>") }, want: "exit status 9"},
		"a worker that hangs": {setUp: func(d *desk) { d.commitFile(proxyConf, "<% sleep %>") }, args: suggestSurge + " --timeout 3s",
			want: "no answer within 3s"},
		"a solver that dies":  {setUp: func(d *desk) { d.solver("echo out of memory >&2; exit 3") }, want: "out of memory"},
		"a solver that hangs": {setUp: func(d *desk) { d.solver("sleep 1000") }, want: "z3 hangs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			if c.args == "" {
				c.args = suggestSurge
			}
			if c.setUp != nil {
				c.setUp(d)
			}
			stdout, stderr := d.run(2, "", c.args)
			d.holds(stdout+"|"+stderr, "|repair: ", c.want)
			d.repoIsUntouched()
		})
	}
}

func TestASignalEndsTheWorkers(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	// The repo's code can write nowhere, so it tells by its process's title that it runs.
	title := "compiling " + rand.Text()
	d.commitFile(proxyConf, "<% $0 = '"+title+"'; sleep %>")
	var stderr strings.Builder
	cmd := d.command(strings.Fields(suggestSurge)...)
	cmd.Stderr = &stderr
	must(t, cmd.Start())
	for start := time.Now(); !isRunning(title); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			t.Fatal("the template never ran")
		}
	}
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 2 || stderr.String() != "repair: interrupted\n" {
		t.Errorf("%v: %s", err, &stderr)
	}
	d.noProcessIsLeft()
	if isRunning(title) {
		t.Error("the template still runs")
	}
}

func isRunning(title string) bool {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	return slices.ContainsFunc(commands, func(path string) bool {
		command, _ := os.ReadFile(path)
		return strings.HasPrefix(string(command), title)
	})
}
