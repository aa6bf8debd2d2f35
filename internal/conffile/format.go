package conffile

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// shellFiles are the files that a shell reads, though they have no #! line. A pattern without a slash is for the base name.
var shellFiles = strings.Fields(`*.sh *.bash /etc/default/* /etc/sysconfig/* /etc/sysconfig/network-scripts/ifcfg-* /etc/conf.d/*
	/etc/profile envvars .profile .bash_profile .bash_aliases .bashrc bashrc bash.bashrc`)

// programFiles hold code for which there is no parser here. Any line of it may be part of a string.
var programFiles = strings.Fields("*.py *.rb *.pl *.php *.lua *.js *.csh *.zsh *.mk Makefile")

var shellShebang = regexp.MustCompile(`\A#!.*\b(ba|da|k)?sh\b`)

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		whole, _ := path.Match(pattern, name)
		base, _ := path.Match(pattern, path.Base(name))
		return whole || base
	})
}

// parserFor chooses the one parser that reads all versions of a file.
func parserFor(lenses Lenses, name, before, fixed, rendered string) parser {
	hasShebang := strings.HasPrefix(fixed, "#!")
	switch {
	case matchesAny([]string{"*.yaml", "*.yml"}, name):
		return parseYAML
	case path.Ext(name) == ".json":
		return parseJSON
	case shellShebang.MatchString(fixed), !hasShebang && matchesAny(shellFiles, name):
		return parseShell
	case hasShebang, matchesAny(programFiles, name):
		return func(string) (document, bool) { return document{}, false }
	}
	if lenses != nil {
		parse := lensParser(lenses, name)
		_, readsBefore := parse(before)
		_, readsFixed := parse(fixed)
		if readsBefore && readsFixed {
			return parse
		}
	}
	// A new file has no managed text but the one that Puppet is going to write.
	return lineSyntaxOf(cmp.Or(before, rendered), fixed).parse
}
