package puppet_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/testutil/puppettest"
)

const privateLevel = `version: 5
hierarchy:
  - {name: Private, datadir: /srv/only-there, path: private.yaml}
  - {name: Encrypted, lookup_key: eyaml_lookup_key, path: common.eyaml}
`

// lacking compiles a manifest in a repo that lacks a level, and has an encrypted value.
func lacking(t *testing.T, manifest string, variant catalog.Variant) *catalog.Catalog {
	t.Helper()
	dir := puppettest.Repo(t, map[string]string{
		"hiera.yaml": privateLevel, "data/common.eyaml": "app::pin: ENC[PKCS7,AAAA]\n", "manifests/site.pp": manifest,
	})
	compiled, err := puppettest.Pool(t).Compile(t.Context(),
		puppet.Request{Code: puppet.Code{Dir: dir}, Node: puppettest.Node(), Graph: true, Variant: variant})
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func standsIn(compiled *catalog.Catalog, kind catalog.StandInKind, name string) bool {
	return slices.ContainsFunc(compiled.StandIns, func(s catalog.StandIn) bool { return s.Kind == kind && strings.HasPrefix(s.Name, name) })
}

// Puppet itself checks each stand-in against the parameter's type.
func TestStandInFitsItsType(t *testing.T) {
	for _, declared := range []string{
		"String", "String[4, 8]", "Integer[1, 9]", "Float", "Boolean", "Enum[a, b]", "Sensitive[String[1]]", `Pattern[/\A\h{32}\z/]`,
		`Pattern[/\A(?:ldap|https):\/\/\w+\z/]`, "Array[Integer, 2]", "Hash[String, Array[String], 1]", "Tuple[Integer, String]",
		"Struct[{user => String, port => Integer, Optional[note] => String}]", "Variant[Integer[5, 5], Boolean]", "Stdlib::Absolutepath",
		"Stdlib::Port",
	} {
		for _, variant := range []catalog.Variant{"", catalog.OtherValues, catalog.Contrary} {
			t.Run(strings.Trim(declared[:min(len(declared), 7)], "[")+" "+string(variant), func(t *testing.T) {
				compiled := lacking(t, "class app ("+declared+" $given) {}\ninclude app\n$other = lookup('other', "+declared+")", variant)
				if !standsIn(compiled, catalog.ForKey, "app::given") || !standsIn(compiled, catalog.ForKey, "other") {
					t.Errorf("the stand-ins are %v", compiled.StandIns)
				}
			})
		}
	}
}

func TestWhatOnlyTheServerHasIsStoodInFor(t *testing.T) {
	for _, c := range []struct {
		name, manifest string
		kind           catalog.StandInKind
		of             string
	}{
		{"an encrypted value of a set form", `class app (Pattern[/\A\d{6}\z/] $pin) {} include app`, catalog.ForEncrypted,
			"app::pin in data/common.eyaml"},
		{"a hash with no declared type", `lookup('users').each |$name, $user| { notify { $name: } }`, catalog.ForKey, "users"},
		{"a file", `notify { 'a': message => file('/srv/only-there/key') }`, catalog.ForFile, "/srv/only-there/key"},
		{"a data file", `$all = loadyaml('/srv/only-there/users.yaml') $n = $all.size`, catalog.ForFile, "/srv/only-there/users.yaml"},
		{"a test of a stand-in", `$mode = lookup('mode', String) unless $mode == 'live' { fail('no such mode') }`, catalog.ForCheck,
			"no such mode"},
		{"a resource that private data declares",
			`create_resources('notify', lookup('notes', Hash)) notify { 'a': require => Notify['private'] }`, catalog.ForResource,
			"Notify[private]"},
		{"the end of an arrow", `create_resources('notify', lookup('notes', Hash)) Notify['private'] -> notify { 'a': }`, catalog.ForResource,
			"Notify[private]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if compiled := lacking(t, c.manifest, ""); !standsIn(compiled, c.kind, c.of) {
				t.Errorf("the stand-ins are %v", compiled.StandIns)
			}
		})
	}
}

func TestKeyWithADefaultGetsNoStandIn(t *testing.T) {
	compiled := lacking(t, `class app ($size = 1) { notify { 'a': message => lookup('other', undef, undef, 'usual') } } include app`, "")
	if len(compiled.StandIns) > 0 || !slices.Equal(compiled.AbsentLevels, []string{"/srv/only-there"}) {
		t.Errorf("it lacks %+v", compiled.Lacking)
	}
}

func TestMissingResourceIsAnErrorWhereNoStandInCanHideIt(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"hiera.yaml": privateLevel, "manifests/site.pp": `notify { 'a': message => lookup('text', String), require => Notify['typo'] }`,
	})
	_, err := puppettest.Pool(t).Compile(t.Context(), puppet.Request{Code: puppet.Code{Dir: dir}, Node: puppettest.Node()})
	if err == nil || !regexp.MustCompile(`Could not find resource 'Notify\[typo\]'`).MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}
