package provider

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"repair/internal/catalog"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
)

// tryType runs the Ruby in its parameter `code` when Puppet asks whether it exists.
const tryType = `Puppet::Type.newtype(:try) do
  newparam(:name)
  newparam(:code)
  ensurable { defaultvalues; defaultto :present }
end
Puppet::Type.type(:try).provide(:ruby) { def exists?; eval(resource[:code]); true; end }
`

func newAsker(t testing.TB, timeout time.Duration) *Asker {
	modules := map[string]string{"try": puppettest.Repo(t, map[string]string{"puppet/type/try.rb": tryType})}
	for _, name := range []string{"stdlib", "inifile"} {
		modules[name] = "/usr/share/puppet/modules/" + name + "/lib"
	}
	a := NewAsker(AskOptions{Ruby: puppettest.Pool(t).Ruby(), Modules: modules, Facts: puppettest.Node().Facts, Timeout: timeout})
	t.Cleanup(a.Close)
	return a
}

func step(kind, title string, parameters ...string) catalog.Step {
	r := &catalog.Resource{Type: kind, Title: title, Name: title, Native: true}
	for pair := range slices.Chunk(parameters, 2) {
		r.Params = r.Params.With(pair[0], pair[1])
	}
	return catalog.Step{Resource: r}
}

func holding(path, text string) map[string]catalog.Path {
	return map[string]catalog.Path{path: {Kind: "file", Mode: 0o644, Bytes: []byte(text)}}
}

func TestProvidersTellWhatTheyFindAndLeave(t *testing.T) {
	a := newAsker(t, 0)
	for _, c := range []struct {
		step                        catalog.Step
		path, agreeing, other, left string
		found                       value.Hash
	}{
		{step("Mailalias", "root", "recipient", "ann"), "/etc/aliases", "root: ann\n", "root: bob\n", "root: ann\n",
			value.Hash{{Key: "recipient", Value: []any{"bob"}}}},
		{step("Augeas", "relay", "incl", "/etc/postfix/main.cf", "lens", "Postfix_Main.lns", "changes", "set relayhost a"),
			"/etc/postfix/main.cf", "relayhost = a\n", "relayhost = b\n", "relayhost = a\n", nil},
		{step("Ssh_authorized_key", "k", "user", "bob", "type", "ssh-rsa", "key", "AAAA", "target", "/usr/local/etc/keys"),
			"/usr/local/etc/keys", "ssh-rsa AAAA k\n", "", "ssh-rsa AAAA k\n", value.Hash{{Key: "ensure", Value: "absent"}}},
	} {
		for text, outOfSync := range map[string]bool{c.agreeing: false, c.other: true} {
			got := a.Ask(t.Context(), catalog.Question{Steps: []catalog.Step{c.step}, Paths: holding(c.path, text)})[0]
			if got.Trouble() != "" || got.OutOfSync != outOfSync || !slices.Contains(got.Looked, c.path) || got.Unrecorded != nil {
				t.Errorf("%s on %q: %+v", c.step.Resource.Ref(), text, got)
			}
			left := string(got.Written[c.path].Bytes)
			if outOfSync && (len(got.Written) != 1 || !strings.HasSuffix(left, c.left) || c.found != nil && !value.Equal(got.Found, c.found)) {
				t.Errorf("%s found %v, and left %q in %d paths", c.step.Resource.Ref(), got.Found, left, len(got.Written))
			}
		}
	}
}

func TestProviderIsConfinedAndItsFaultsEndInTime(t *testing.T) {
	a := newAsker(t, 3*time.Second)
	outside := filepath.Join(t.TempDir(), "mine")
	if err := os.WriteFile(outside, []byte("private"), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("REPAIR_TEST_PRIVATE", "private")
	try := func(code string) catalog.Step { return step("Try", "it", "code", code) }
	answers := a.Ask(t.Context(), catalog.Question{Steps: []catalog.Step{
		try("File.read('" + outside + "')"),
		try("File.write('/.repair/modules/try/lib/new', '')"),
		try("ENV.fetch('REPAIR_TEST_PRIVATE')"),
		try("exit!"),
		try("sleep"),
		try("File.write('/etc/left', Facter.value('networking.fqdn'))"),
		try("raise 'it was left' if File.exist?('/etc/left')"),
	}})
	for i, trouble := range []string{"No such file", "Read-only", "key not found", "crashed", "no answer within 3s", "", ""} {
		if got := answers[i].Trouble(); !strings.Contains(got, trouble) || trouble == "" && got != "" {
			t.Errorf("step %d: want %q, got %q", i, trouble, got)
		}
	}
	if !slices.Contains(answers[0].Unrecorded, outside) || string(answers[5].Written["/etc/left"].Bytes) != puppettest.Node().Certname {
		t.Errorf("got %+v and %+v", answers[0], answers[5])
	}
}

func TestWithoutASandboxTheAnswerSaysSo(t *testing.T) {
	a := newAsker(t, 0)
	bin := puppettest.Repo(t, map[string]string{"bwrap": "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n"})
	if err := os.Chmod(bin+"/bwrap", 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	got := a.Ask(t.Context(), catalog.Question{Steps: []catalog.Step{step("Try", "it", "code", "1")}})[0]
	if !strings.Contains(got.Unasked, "No permissions") || !strings.Contains(got.Unasked, "repair doctor") {
		t.Errorf("got %+v", got)
	}
}
