package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStatusExitsOneWhileAFixIsOpen(t *testing.T) {
	d := newDesk(t)
	text, _ := d.run(1, "", "status fix.rec --repo control-repo")
	d.holds(text, "The code lacks", "will be reverted", "Pick a patch")
	d.run(0, "", "suggest fix.rec --repo control-repo --pick 1 --apply")
	text, _ = d.run(0, "", "status --repo control-repo --json")
	d.holds(text, `"open": false`, "fix.rec")
	d.run(0, "", "status --dismiss fix.rec")
	text, _ = d.run(0, "", "status --json")
	d.holds(text, `"fixes": []`)
}

func TestAPullRequestGoesThroughTheUsersTool(t *testing.T) {
	d := newDesk(t)
	d.write("bin/gh", "#!/bin/sh\n{ printf '%s\\n' \"$@\"; cat; } >\"$HOME/asked\"\necho https://forge.example/pull/7\n")
	d.env[1] = strings.Replace(d.env[1], "=", "="+filepath.Join(d.dir, "bin")+":", 1)
	d.git("init -q --bare ../origin.git")
	d.git("remote add origin ../origin.git")
	text, said := d.run(0, "", "suggest fix.rec --repo control-repo --fleet fleet --ticket <b>@all --pick 1 --commit surge --pull-request")
	d.holds(text+said, "https://forge.example/pull/7")
	d.holds(d.git("ls-remote origin"), "refs/heads/surge")
	asked, err := os.ReadFile(filepath.Join(d.dir, "asked"))
	must(t, err)
	d.holds(string(asked), "pr\ncreate\n--head=surge\n", "--base=production", "```diff", "| keeps the fix |")
	if strings.Contains(string(asked), "<b>@all") && !strings.Contains(string(asked), "`<b>@all`") {
		t.Errorf("the ticket is markup in:\n%s", asked)
	}
}

func TestSARIFPutsAFindingOnItsLine(t *testing.T) {
	d := newDesk(t)
	patch := "--- /dev/null\n+++ b/manifests/loop.pp\n@@ -0,0 +1,2 @@\n+# Two\n+notify { '{a}': before => Notify['b'] } <- notify { 'b': }\n"
	text, _ := d.run(1, patch, "review - --repo control-repo --fleet fleet --format sarif")
	var log struct {
		Version string
		Runs    []struct {
			Results []struct {
				RuleID, Level string
				Message       struct{ Text string }
				Locations     []struct{ PhysicalLocation json.RawMessage }
			}
		}
	}
	must(t, json.Unmarshal([]byte(text), &log))
	first := log.Runs[0].Results[0]
	if log.Version != "2.1.0" || first.RuleID != "cycle" || first.Level != "error" {
		t.Fatal(text)
	}
	d.holds(first.Message.Text, `Notify\[{{a}}\]`)
	d.holds(string(first.Locations[0].PhysicalLocation), `"uri": "manifests/loop.pp"`, `"startLine": 2`)
}

// The machine is its own server: a script in place of ssh hands each command to its shell. `make test-fleet` has a real sshd.
func TestTheLoopOnAMasterlessNode(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Must("rm -rf /var/cache/puppet /var/lib/repair " + liveSite)
	m.Write("/usr/local/bin/ssh", []byte("#!/bin/bash\ncase \" $* \" in ' -G '* | *' -O exit '*) exit ;; esac\nexec sh -c \"${!#}\"\n"), 0o755)
	m.Write("/etc/puppet/puppet.conf", []byte("[main]\ncertname = web1.example.com\n"), 0o644)
	m.Write(liveSite+"/manifests/site.pp", []byte(`file { '/etc/app.conf': content => "workers 4\n" }`+"\n"), 0o644)
	m.Must("puppet apply " + liveSite + "/manifests")
	step := func(status int, script string, wanted ...string) {
		t.Helper()
		result := m.Run(script)
		for _, want := range wanted {
			if said := result.Stdout + result.Stderr; result.Code != status || !strings.Contains(said, want) {
				t.Fatalf("%s: want status %d and %q, got %d:\n%s", script, status, want, result.Code, said)
			}
		}
	}
	step(0, `repair ssh -o /root/fix.rec --ticket "it's \$(touch /ran)" web1 -- sed -i 's/workers 4/workers 8/' /etc/app.conf`,
		"with 1 change", "repair release web1")
	step(0, "[ ! -e /ran ] && [ ! -e /var/tmp/repair-ssh-0 ] && repair show /root/fix.rec", "it's $(touch /ran)")
	step(1, "repair release web1", "stays disabled", "-workers 8", "+workers 4")
	step(0, "repair suggest /root/fix.rec --repo "+liveSite+" --pick 1 --apply && repair release web1", "Enabled the agent")
	step(1, "puppet agent --disable migration; repair release", "migration")
}
