package diffmodel

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"repair/internal/puppet"
	"repair/internal/testutil/puppettest"
)

// A parameter that Puppet has and the table lacks is unknown, so only the other way round can be wrong.
func TestModelsNameWhatPuppetHas(t *testing.T) {
	manifest := `notify { 'holdable': message => inline_template('<% t = Puppet::Type.type(:package) -%>
<%= t.providers.select { |name| t.provider(name).feature?(:holdable) }.join(" ") %>') }
`
	for name := range models {
		manifest += fmt.Sprintf(`notify { '%s': message => inline_template('<%% t = Puppet::Type.type(:%s) -%%>
<%%= (t.allattrs + t.providers).join(" ") %%>') }
`, name, strings.ToLower(name))
	}
	dir := puppettest.Repo(t, map[string]string{"manifests/site.pp": manifest, "environment.conf": "modulepath = /usr/share/puppet/modules"})
	compiled, err := puppettest.Pool(t).Compile(t.Context(), puppet.Request{Code: puppet.Code{Dir: dir}, Node: puppettest.Node()})
	if err != nil {
		t.Fatal(err)
	}
	for name, m := range models {
		words := strings.Fields(strings.Join([]string{m.providers, m.covered, m.harmless, harmlessMetaparameters}, " "))
		for _, word := range slices.AppendSeq(words, maps.Keys(m.limited)) {
			onlyInLaterConcat := word == "create_empty_file"
			if !listed(compiled.Resource("Notify["+name+"]").Text("message"), word) && !onlyInLaterConcat {
				t.Errorf("Puppet's %s has no parameter or provider %s", name, word)
			}
		}
	}
	for provider := range strings.FieldsSeq(models["Package"].providers) {
		if holds := listed(compiled.Resource("Notify[holdable]").Text("message"), provider); holds == listed(rpmProviders, provider) {
			t.Errorf("whether %s can hold a package is %t", provider, holds)
		}
	}
}

func TestAliasesFollowLinksAsTheKernelDoes(t *testing.T) {
	links := Links{"/etc/app": "../srv/now/conf/", "/srv/now": "v2", "/srv/v2/self": ".", "/loop": "loop", "/up": "/srv/now/../v2/conf/f"}
	aliases, _ := links.Backlinks().Aliases("/srv/v2/conf/f")
	for _, want := range []string{"/etc/app/f", "/srv/now/conf/f", "/srv/now/self/conf/f", "/up"} {
		if !slices.Contains(aliases, want) {
			t.Errorf("%s is not among %q", want, aliases)
		}
	}
	for _, alias := range aliases {
		if got := links.resolve(alias); got != "/srv/v2/conf/f" {
			t.Errorf("%s leads to %s", alias, got)
		}
	}
}
