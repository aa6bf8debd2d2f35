package engine

import (
	"maps"
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/testutil/puppettest"
)

// ownType keeps one line in a file that no parameter names. With `unless_exists` it gives way to another file.
var ownType = map[string]string{
	"site/limit/lib/puppet/type/limit.rb": `Puppet::Type.newtype(:limit) do
  newparam(:name)
  newparam(:unless_exists)
  newproperty(:value) do
    def retrieve
      text = File.exist?('/etc/limits') ? File.read('/etc/limits') : ''
      resource[:unless_exists] && !File.exist?(resource[:unless_exists]) ? should : text[/^#{resource[:name]} (.*)/, 1]
    end

    def sync
      others = File.exist?('/etc/limits') ? File.readlines('/etc/limits').grep_v(/^#{resource[:name]} |^#/) : []
      File.write('/etc/limits', ["# written at #{Time.now.to_f}\n", *others, "#{resource[:name]} #{should}\n"].join)
    end
  end
end
`,
	"data/common.yaml": "app::workers: 1\nfiles: '100'\nrelay: a.test\n",
}

func engineWith(t *testing.T, manifest string) *Engine {
	files := map[string]string{"manifests/site.pp": manifest}
	maps.Copy(files, ownType)
	e := newEngine(t, files)
	e.options.Fleet = ""
	e.options.Limit = 1
	return e
}

func TestAskedProviderGivesTheLabelAndADataEdit(t *testing.T) {
	e := engineWith(t, `limit { 'files': value => lookup('files') }
augeas { 'relay': incl => '/etc/main.cf', lens => 'Postfix_Main.lns', changes => "set relayhost '${lookup('relay')}'" }
file { '/etc/other': mode => '0644' }`)
	_, r := suggest(t, e,
		edited("/etc/limits", "# written at 1\nfiles 100\n", "# written at 1\nfiles 900\n"),
		edited("/etc/main.cf", "relayhost = a.test\n", "relayhost = b.test\n"),
		diffmodel.Change{
			Kind: diffmodel.Directory, Name: "/etc/new", Before: &diffmodel.State{Absent: true},
			After: &diffmodel.State{Type: diffmodel.Directory, Mode: 0o755, Owner: "root", Group: "root"},
		})
	var labels []string
	for _, change := range r.Changes {
		labels = append(labels, string(change.Label))
	}
	equal(t, "labels", labels, "will be reverted", "will be reverted", "unmanaged")
	c := r.Ranked()[0]
	if !strings.Contains(c.Patch, "+files: '900'") || !strings.Contains(c.Patch, "+relay: b.test") {
		t.Errorf("got\n%s", c.Patch)
	}
	equal(t, "blocking", blocking(&c))
}

func TestNewLineJoinsTheHashOfItsEditors(t *testing.T) {
	e := engineWith(t, `lookup('limits').each |$name, $value| { limit { $name: value => $value, notify => Exec['index limits'] } }
exec { 'index limits': command => '/bin/true', refreshonly => true }`)
	e.put(t, "data/common.yaml", "limits:\n  files: '100'\n")
	_, r := suggest(t, e, edited("/etc/limits", "files 100\n", "files 100\nprocesses 7\n"), edited("/etc/limits.db", "\x00a", "\x00b"))
	if c := r.Ranked()[0]; !c.Verified || !strings.Contains(c.Patch, "+  processes: '7'") || r.Changes[1].Label != report.Noise {
		t.Errorf("got %+v, blocked by %q:\n%s", r.Changes, blocking(&c), c.Patch)
	}
}

func TestWhatTheSandboxCannotTellIsUnknown(t *testing.T) {
	for manifest, why := range map[string]string{
		`limit { 'files': value => '100', unless_exists => '/etc/switch' }`:            "depending on /etc/switch",
		`exec { '/usr/sbin/rewrite-limits /etc/limits': unless => '/usr/sbin/check' }`: "does not work in the sandbox",
	} {
		_, r := suggest(t, engineWith(t, manifest), edited("/etc/limits", "files 100\n", "files 900\n"))
		if change := r.Changes[0]; change.Label != report.Undecided || !strings.Contains(change.Reason, why) {
			t.Errorf("%s: %s, since %s", manifest, change.Label, change.Reason)
		}
		if ranked := r.Ranked(); len(ranked) > 0 && ranked[0].Verified {
			t.Errorf("%s: verified\n%s", manifest, ranked[0].Patch)
		}
	}
}

func TestAProviderThatFailsInTheSandboxNeedsTheServersWord(t *testing.T) {
	e := engineWith(t, `tool { 'relayhost': value => 'a.test' }`)
	e.put(t, "site/limit/lib/puppet/type/tool.rb", `Puppet::Type.newtype(:tool) do
  newparam(:name)
  newproperty(:value) { define_method(:retrieve) { Puppet::Util::Execution.execute(['no-such-tool', resource[:name]]) } }
end`)
	recording := recordingOf(edited("/etc/main.cf", "relayhost = a.test\n", "relayhost = b.test\n"))
	for _, want := range []string{string(report.Undecided), "unmanaged"} {
		s, err := e.Suggest(t.Context(), saved(t, recording))
		must(t, err)
		t.Cleanup(s.Close)
		if change := finished(t, s).Changes[0]; string(change.Label) != want {
			t.Errorf("with %v ruled out: %s, since %s", recording.UnaffectedTypes, change.Label, change.Reason)
		}
		recording.UnaffectedTypes = []string{"Tool"}
	}
}

func TestValidateCmdIsRunOrTakenFromTheServer(t *testing.T) {
	manifest := func(text, command string) string {
		return "file { '/etc/a.sh': content => \"" + text + "\\n\", validate_cmd => '" + command + "' }\n"
	}
	const missing = "/usr/sbin/not-installed %"
	e := engineWith(t, "")
	e.options.Fleet = puppettest.Repo(t, map[string]string{"one.json": `{"kernel": "Linux"}`})
	for _, c := range [][3]string{
		{"/bin/sh -n %", "echo ok", ""}, {"/bin/sh -n %", "if true", "validates failed"}, {missing, "echo ok", "validates unknown"},
	} {
		e.put(t, "manifests/site.pp", manifest("true", c[0]))
		_, patch := review(t, e, ReviewRequest{}, map[string]string{"manifests/site.pp": manifest(c[1], c[0])})
		if got := strings.Join(blocking(patch), ", "); got != c[2] {
			t.Errorf("%q for %q: got %q, %+v", c[0], c[1], got, patch.Obstacle())
		}
	}
	for accepted, want := range map[bool]string{true: "", false: "validates failed"} {
		change := edited("/etc/a.sh", "true\n", "echo ok\n")
		change.Validated = &diffmodel.Validation{Command: missing, Accepted: accepted}
		_, r := suggest(t, engineWith(t, manifest("true", missing)), change)
		if got := strings.Join(blocking(&r.Candidates[0]), ", "); got != want {
			t.Errorf("accepted on the server: %v, and got %q", accepted, got)
		}
	}
}
