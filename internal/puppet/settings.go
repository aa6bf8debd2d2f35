package puppet

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
)

// defaults has the settings that change a compile, by major version. No other setting is taken from a node or a repo.
var defaults = map[int]map[string]string{
	7: {"strict": "warning", "strict_variables": "false"},
	8: {"strict": "error", "strict_variables": "true"},
}

// oldest stands for the releases before it too: their agents get catalogs from servers with its defaults.
const oldest = 7

// Major is the first number of a version, or 0.
func Major(version string) int {
	first, _, _ := strings.Cut(version, ".")
	major, _ := strconv.Atoi(first)
	return major
}

// VersionOf is the Puppet that compiles for a node: its server's if that is known, else its own, else "".
func VersionOf(node catalog.Node) string {
	return cmp.Or(textAt(node.ServerFacts, "serverversion"), textAt(node.Facts, "puppetversion"), textAt(node.Facts, "clientversion"))
}

// CanImitate is whether the local Puppet can be given the settings of the node's.
func CanImitate(local string, node catalog.Node) bool {
	major := Major(VersionOf(node))
	return major == Major(local) || defaults[max(major, oldest)] != nil
}

// SettingsFor returns the settings to compile with: the repo's, else the node's own, else the defaults of its version.
func SettingsFor(code Code, node catalog.Node) map[string]string {
	settings := map[string]string{}
	var usual map[string]string
	if major := Major(VersionOf(node)); major > 0 {
		usual = defaults[max(major, oldest)]
	}
	// An agent's settings say nothing of a server that runs another release.
	own := node.Settings
	if Major(VersionOf(node)) > Major(textAt(node.Facts, "puppetversion")) && textAt(node.Facts, "puppetversion") != "" {
		own = nil
	}
	for name, allowed := range catalog.CompileSettings {
		recorded, _ := own.Get(name)
		if setting := cmp.Or(code.Settings[name], value.Text(recorded), usual[name]); slices.Contains(allowed, setting) {
			settings[name] = setting
		}
	}
	return settings
}
