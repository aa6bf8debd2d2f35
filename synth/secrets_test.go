package synth_test

import (
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/synth"
)

const password = "Zx8kqLm2Pw9R"

func TestANewDeclarationCopiesNoSecret(t *testing.T) {
	s := newSite(t, map[string]string{
		"hiera.yaml":        "version: 5\nhierarchy:\n- {name: Common, path: common.yaml}\n",
		"data/common.yaml":  "proxy: 'http://deploy:" + password + "@proxy.example.com'\nother: '" + password + "'\n",
		"manifests/site.pp": "include app\n",
		"modules/app/manifests/init.pp": `class app {
  ensure_packages(['curl', 'jq'], { 'install_options' => [lookup('proxy')] })
  concat { '/etc/peers': }
  app::peer { 'alpha':
    options => { 'port' => '7001', 'password' => lookup('other') },
  }
}
`,
		"modules/app/manifests/peer.pp": `define app::peer ($options) {
  concat::fragment { $title:
    target  => '/etc/peers',
    content => "peer ${title} on port ${options['port']}\n",
  }
}
`,
	})
	for _, change := range []diffmodel.Change{
		entry(diffmodel.Package, "jq", attrs{"version": "1.6"}, nil),
		s.sed("/etc/peers", "", "peer beta on port 7002\n"),
	} {
		result, err := s.search(synth.Problem{}, change)
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(result); len(result.Candidates) == 0 || strings.Contains(got, password) {
			t.Errorf("%s gives\n%s", change, got)
		}
	}
}
