package puppet_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"repair/internal/puppet"
	"repair/internal/testutil/puppettest"
)

func TestSelfTestPasses(t *testing.T) {
	if err := puppettest.Pool(t).SelfTest(t.Context()); err != nil {
		t.Fatal(err)
	}
}

// vendorLayout puts first on PATH a Puppet laid out as the vendor's packages are.
// Its own Ruby runs the prelude, and then this machine's Puppet.
func vendorLayout(t *testing.T, prelude string) {
	t.Helper()
	ruby, err := exec.LookPath("ruby")
	if err != nil {
		t.Fatal(err)
	}
	opt := puppettest.Repo(t, map[string]string{
		"puppetlabs/puppet/prelude.rb": prelude, "puppetlabs/bin/.keep": "", "puppetlabs/puppet/bin/.keep": "",
		"puppetlabs/puppet/broken/puppet.rb": `require "a_lost_gem"`,
	})
	wrapped := fmt.Sprintf(`exec %s -r%s/puppetlabs/puppet/prelude.rb "$@"`, ruby, opt)
	for name, script := range map[string]string{"wrapper.sh": "exit 1", "ruby": wrapped} {
		if err := os.WriteFile(filepath.Join(opt, "puppetlabs/puppet/bin", name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../puppet/bin/wrapper.sh", opt+"/puppetlabs/bin/puppet"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", opt+"/puppetlabs/bin:"+os.Getenv("PATH"))
	t.Setenv("RUBYOPT", "-rthe_developers_bundle")
}

func TestOtherVersionsInTheVendorsLayout(t *testing.T) {
	as := func(version string) string {
		return "GC.disable; require 'puppet'; Puppet.version = '" + version + "'\n"
	}
	for _, c := range []struct{ name, prelude, want string }{
		{"untested but sound", as("8.99.0"), ""},
		{"too old", as("6.28.0"), "Puppet 6.28.0 is not supported: it is older than Puppet 7"},
		{"a method is gone", as("9.0.0") + "Puppet::Pops::Lookup::HieraConfig.undef_method(:expand_globs)",
			"Puppet 9.0.0 is not supported: it lacks Puppet::Pops::Lookup::HieraConfig#expand_globs"},
		{"a method has changed", as("9.0.0") + "class Puppet::Pops::Lookup::HieraConfig; def expand_globs(a, b, c, d); end; end",
			"expand_globs takes other arguments"},
		{"a hook is passed by", as("9.1.0") + "class Pathname; def exist?() !!File.stat(to_s) rescue false end end",
			"Puppet 9.1.0 is not supported: in the self-test, a patch held in memory had no effect"},
		{"no Puppet in that Ruby", "$LOAD_PATH.unshift(__dir__ + '/broken')",
			"cannot load Puppet: cannot load such file -- a_lost_gem"},
	} {
		t.Run(c.name, func(t *testing.T) {
			vendorLayout(t, c.prelude)
			pool, err := puppet.NewPool(puppet.Options{Jobs: 1})
			if err != nil {
				t.Fatal(err)
			}
			defer pool.Close()
			dir := puppettest.Repo(t, map[string]string{"manifests/site.pp": "file { '/m': content => $serverversion }"})
			compiled, err := pool.Compile(t.Context(), puppet.Request{Code: puppet.Code{Dir: dir}, Node: puppettest.Node()})
			if c.want == "" && err == nil {
				wantContent(t, compiled, "File[/m]", "8.99.0")
			} else if c.want == "" || err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
