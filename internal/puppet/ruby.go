package puppet

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"repair/internal/ruby"
	"repair/internal/source"
)

// vendorPuppet is where the vendor's and OpenVox's packages put Puppet, off the PATH of sudo and cron.
const vendorPuppet = "/opt/puppetlabs/bin/puppet"

// FindRuby returns the interpreter of the Puppet on PATH, which need not be the ruby on PATH.
func FindRuby() (string, error) {
	program, err := exec.LookPath("puppet")
	if err != nil {
		if program, err = exec.LookPath(vendorPuppet); err != nil {
			return "", &source.Diagnostic{
				Summary: "Puppet was not found on PATH",
				Remedy:  "Install it with: sudo apt-get install puppet-agent",
			}
		}
	}
	if ruby, found := ruby.Of(program, exec.LookPath); found {
		return ruby, nil
	}
	return "", &source.Diagnostic{
		Summary: "cannot tell which Ruby runs " + program,
		Remedy:  "Put the directory that holds Puppet's own `puppet` and `ruby` first on PATH.",
	}
}

// rubySettings steer a Ruby to other libraries, as a developer's rbenv or Bundler does.
var rubySettings = []string{"GEM_HOME", "GEM_PATH", "RUBYLIB", "RUBYOPT", "BUNDLE_GEMFILE", "LD_LIBRARY_PATH", "LD_PRELOAD"}

// rubyEnvironment keeps those settings from the Ruby that comes in a package of the vendor or of OpenVox, which is in puppet/bin.
func rubyEnvironment(ruby string) []string {
	if !strings.HasSuffix(ruby, "/puppetlabs/puppet/bin/ruby") {
		return os.Environ()
	}
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(rubySettings, name)
	})
}
