package diffmodel_test

import (
	"maps"
	"strings"
	"testing"

	. "repair/diffmodel" //nolint:revive,staticcheck // the table reads better without the prefix
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/internal/testutil/puppettest"
)

func compiler(t *testing.T) func(manifest string) *catalog.Catalog {
	code := puppet.Code{Dir: puppettest.Repo(t, map[string]string{"site.pp": ""}), Manifest: "site.pp"}
	return func(manifest string) *catalog.Catalog {
		request := puppet.Request{Code: code, Node: puppettest.Node(), Overlay: source.Overlay{"site.pp": []byte(manifest)}}
		compiled, err := puppettest.Pool(t).Compile(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		return compiled
	}
}

var gone = &State{Absent: true}

func text(content string) *State {
	return &State{Type: File, Mode: 0o644, Owner: "root", Group: "root", Content: []byte(content)}
}

func directory() *State { return &State{Type: Directory, Mode: 0o755, Owner: "root", Group: "root"} }

func edited(before, after string) Change {
	return Change{Kind: File, Name: "/a/f", Before: text(before), After: text(after)}
}

func fields(kind Kind, name string, before, changed map[string]string) Change {
	after := maps.Clone(before)
	maps.Copy(after, changed)
	return Change{Kind: kind, Name: name, Before: &State{Attrs: before}, After: &State{Attrs: after}}
}

// Each patch is the manifest with old replaced by the key. Its verdict is a word for the first thing that is wrong.
func TestVerdictsOnPatches(t *testing.T) {
	type attrs = map[string]string
	type patches = map[string]string
	private := text("x")
	private.Mode = 0o600
	oldPassword := "password = " + secret.Placeholder(1) + "\n"
	setuid := text("x")
	setuid.Mode = 0o4644
	ana := attrs{"uid": "2001", "gid": "ana", "groups": "adm,ops", "home": "/home/ana", "shell": "/bin/sh"}
	for name, c := range map[string]struct {
		manifest, old string
		change        Change
		label         Label
		patches       patches
	}{
		"content": {
			`file { '/a/f': content => "# A note\nn 1\n" } file { '/b': content => 'b' }`, `n 1\n" }`,
			edited("# A note\nn 1\n", "# A note\n# why\nn 2\n"), Reverted,
			patches{
				`# why\nn 2\n" }`:             "exact",
				`n 2\n" }`:                    "equivalent",
				`n 3\n" }`:                    "reverts",
				`n 2\n", mode => '0600' }`:    "reverts",
				`n 2\n" } package { 'vim': }`: "side effect",
				`n 2\n", replace => false }`:  "does not reach",
			},
		},
		"mode that is not managed": {
			`file { '/a/f': content => 'x' }`, `'x'`,
			Change{Kind: File, Name: "/a/f", Before: text("x"), After: private}, Unmanaged,
			patches{
				`'x', mode => '600'`:  "exact",
				`'x', mode => 'go-r'`: "exact",
				`'x', mode => 'o-r'`:  "does not reach",
				`'y', mode => '0600'`: "reverts",
			},
		},
		"removed file": {
			`file { '/a/f': content => 'x' }`, `file { '/a/f': content => 'x' }`,
			Change{Kind: File, Name: "/a/f", Before: text("x"), After: gone}, Reverted,
			patches{
				`file { '/a/f': ensure => absent }`: "exact",
				``:                                  "does not reach",
				`file { '/a/f': ensure => absent, noop => true }`: "does not reach",
			},
		},
		"removed directory": {
			`file { '/a': ensure => directory }`, `directory`,
			Change{Kind: Directory, Name: "/a", Before: directory(), After: gone}, Reverted,
			patches{
				`absent, force => true`: "exact",
				`absent`:                "does not reach",
			},
		},
		"new file in a purged directory": {
			`file { '/a': ensure => directory, recurse => true, purge => true }`, `true }`,
			Change{Kind: File, Name: "/a/f", Before: gone, After: text("x")}, Reverted,
			patches{
				`true } file { '/a/f': content => 'x' }`: "exact",
				`false }`:                                "does not reach",
			},
		},
		"line of a package's file": {
			`package { 'p': }`, `}`,
			edited("a 1\nb 1\n", "a 2\nb 1\n"), Unmanaged,
			patches{
				`} file_line { 'l': path => '/a/f', line => 'a 2', match => '^a ' }`: "exact",
				`} file_line { 'l': path => '/a/f', line => 'a 2' }`:                 "does not reach",
				`} file_line { 'l': path => '/a/f', line => 'a 2', match => ' 1$' }`: "does not reach",
			},
		},
		"leaving a group": {
			`user { 'ana': groups => ['adm', 'ops'] }`, `['adm', 'ops']`,
			fields(User, "ana", ana, attrs{"groups": "ops"}), Reverted,
			patches{
				`['ops'], membership => inclusive`: "exact",
				`['ops']`:                          "does not reach",
				`['ops'], membership => inclusive, shell => '/bin/zsh'`: "reverts",
			},
		},
		"user who has a key": {
			`user { 'ana': ensure => present } ssh_authorized_key { 'k': user => 'ana', type => 'ssh-rsa', key => 'AAAA' }`,
			`present } ssh_authorized_key { 'k':`,
			Change{Kind: User, Name: "ana", Before: &State{Attrs: ana}, After: gone}, Reverted,
			patches{
				`absent } ssh_authorized_key { 'k':`: "does not reach",
			},
		},
		"downgrade": {
			`package { 'p': ensure => latest }`, `latest`,
			fields(Package, "p", attrs{"version": "2.10"}, attrs{"version": "2.9"}), Reverted,
			patches{
				`'2.9'`:     "exact",
				`installed`: "does not reach",
			},
		},
		"stopped service": {
			`service { 's': ensure => true }`, `true`,
			fields(Service, "s", attrs{"running": "true"}, attrs{"running": "false"}), Reverted,
			patches{
				`stopped`: "exact",
				`false`:   "exact",
				`undef`:   "does not reach",
			},
		},
		"changed secret": {
			`file { '/a/f': content => "password = old\n" }`, `old`,
			edited(oldPassword, "password = "+secret.Placeholder(2)+"\n"), Reverted,
			patches{
				secret.Placeholder(2): "reverts",
			},
		},
		"edit beside a secret": {
			`file { '/a/f': content => "password = old\nn 1\n" }`, `n 1`,
			edited(oldPassword+"n 1\n", oldPassword+"n 2\n"), Reverted,
			patches{
				`n 2`: "exact",
			},
		},
		"symbolic mode on a setuid file": {
			`file { '/a/f': content => 'x' }`, `'x'`,
			Change{Kind: File, Name: "/a/f", Before: setuid, After: private}, Unmanaged,
			patches{
				`'x', mode => 'u=rw,go='`:   "does not reach",
				`'x', mode => 'u=rw-s,go='`: "exact",
				`'x', mode => 'u=rwX'`:      "reverts",
			},
		},
		"new file that is only seeded": {
			`file { '/a/f': content => 'x', replace => false }`, `'x'`,
			Change{Kind: File, Name: "/a/f", Before: gone, After: text("y")}, Unmanaged,
			patches{
				`'y'`: "exact",
				`'z'`: "does not reach",
			},
		},
		"line in a file whose mode changed": {
			`file { '/a/f': mode => '0644' }`, `'0644' }`,
			Change{Kind: File, Name: "/a/f", Before: text("x"), After: private}, Reverted,
			patches{
				`'0600' }`: "exact",
				`'0600' } file_line { 'l': path => '/a//f', line => 'y' }`: "side effect",
			},
		},
		"already agreed": {
			`file { '/a/f': content => 'new' }`, ``,
			edited("old", "new"), Agreed, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			compile := compiler(t)
			baseline := Baseline{Catalog: compile(c.manifest)}
			assessments := Compare([]Change{c.change}, baseline)
			if assessments[0].Label != c.label {
				t.Errorf("the change is %q, want %q", assessments[0].Label, c.label)
			}
			for replacement, want := range c.patches {
				agreement := NewTarget(assessments, baseline).Check(compile(strings.Replace(c.manifest, c.old, replacement, 1)))
				if got := verdict(agreement); got != want {
					t.Errorf("%s: %s, want %s: %+v", replacement, got, want, agreement)
				}
			}
		})
	}
}

func verdict(a Agreement) string {
	switch outcome := a.Outcomes[0]; {
	case !outcome.Agrees:
		return "reverts"
	case !outcome.Reaches:
		return "does not reach"
	case len(a.SideEffects) > 0:
		return "side effect"
	case outcome.Equivalent != nil:
		return "equivalent"
	}
	return "exact"
}
