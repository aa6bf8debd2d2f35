package puppet

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Confdirs are where Puppet's packages look for puppet.conf and the global hiera.yaml, for this user.
func Confdirs() []string {
	if os.Geteuid() == 0 {
		return []string{"/etc/puppetlabs/puppet", "/etc/puppet"}
	}
	home := os.Getenv("HOME")
	return []string{home + "/.puppetlabs/etc/puppet", home + "/.puppet/etc"}
}

// codeSetting matches the settings of puppet.conf that say where code and data are.
var codeSetting = regexp.MustCompile(`(?m)^\s*(codedir|environmentpath|basemodulepath|hiera_config)\s*=\s*(.*?)\s*$`)

// configuredPaths lists the absolute paths that the user's puppet.conf gives to some of those settings.
func configuredPaths(settings ...string) (paths []string) {
	for _, confdir := range Confdirs() {
		text, _ := os.ReadFile(confdir + "/puppet.conf")
		for _, found := range codeSetting.FindAllStringSubmatch(string(text), -1) {
			if slices.Contains(settings, found[1]) {
				paths = append(paths, filepath.SplitList(strings.ReplaceAll(found[2], "$confdir", confdir))...)
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// GlobalHieraFiles lists the files that this machine's Puppet may take for the global hiera.yaml.
func GlobalHieraFiles() []string {
	files := configuredPaths("hiera_config")
	for _, confdir := range Confdirs() {
		files = append(files, confdir+"/hiera.yaml")
	}
	return files
}

// ownFiles are those of Ruby, of Puppet and of the modules that are installed for all environments.
func ownFiles(ruby string) []string {
	home := os.Getenv("HOME")
	paths := []string{"/opt/puppetlabs/puppet/modules", home + "/.gem/ruby", home + "/.local/share/gem/ruby", home + "/.puppet/code"}
	resolved, _ := filepath.EvalSymlinks(ruby)
	for _, program := range []string{ruby, resolved} {
		paths = append(paths, program, filepath.Dir(filepath.Dir(program)))
	}
	for _, setting := range rubyEnvironment(ruby) {
		switch name, list, _ := strings.Cut(setting, "="); name {
		case "GEM_HOME", "GEM_PATH", "RUBYLIB", "LD_LIBRARY_PATH":
			paths = append(paths, filepath.SplitList(list)...)
		case "BUNDLE_GEMFILE":
			paths = append(paths, filepath.Dir(list))
		}
	}
	for _, confdir := range Confdirs() {
		paths = append(paths, confdir+"/puppet.conf", confdir+"/code", filepath.Dir(confdir)+"/code")
	}
	paths = slices.Concat(paths, GlobalHieraFiles(), configuredPaths("codedir", "environmentpath", "basemodulepath"))
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) || HoldsHome(path) })
}

// keyDirectories hold Puppet's and eyaml's private keys, and lie beside code and data.
func keyDirectories() []string {
	dirs := []string{"/opt/puppetlabs/puppet/cache", "/var/lib/puppet/ssl"}
	for _, confdir := range Confdirs() {
		dirs = append(dirs, confdir+"/ssl", confdir+"/keys", confdir+"/eyaml")
	}
	return dirs
}
