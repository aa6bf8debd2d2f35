package synth

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
)

// variable matches what a level's path interpolates, with a wildcard on either side if there is one.
var variable = regexp.MustCompile(`([*?\]]?)%\{\s*(?:::)?(?:facts\.)?([\w.]+)\s*\}([*?\[]?)`)

// isOwn is whether no other node can read a level.
func (s *search) isOwn(level *catalog.Level) bool { return level != nil && s.own[level.File] }

// findOwnLevels counts a file as the node's own if every level that leads to it is named after the node.
func (r *round) findOwnLevels() {
	for _, level := range r.levels {
		own, seen := r.own[level.File]
		r.own[level.File] = (own || !seen) && r.namesNode(level) && !r.tree.HasAlias(level.File)
	}
}

// namesNode also looks at the file, since the node's path may be a link to a shared one.
func (r *round) namesNode(level catalog.Level) bool {
	node := r.Puppet.Node()
	var whole, short, domain bool
	for _, found := range variable.FindAllStringSubmatch(level.Pattern, -1) {
		if found[1]+found[3] != "" {
			continue
		}
		switch name := found[2]; name {
		case "trusted.certname", "clientcert":
			whole = whole || strings.Contains(level.File, node.Certname)
		case "networking.fqdn", "fqdn":
			whole = whole || strings.Contains(level.File, factOf(node, name))
		case "trusted.hostname":
			short = short || strings.Contains(level.File, shortName(node.Certname))
		case "networking.hostname", "hostname":
			short = short || strings.Contains(level.File, factOf(node, name))
		case "trusted.domain", "networking.domain", "domain":
			domain = true
		}
	}
	namesake := slices.ContainsFunc(r.Others, func(other string) bool { return shortName(other) == shortName(node.Certname) })
	return whole || short && (domain || !namesake)
}

// factOf returns a text that no path holds if the node lacks the fact.
func factOf(node catalog.Node, name string) string {
	var path value.Path
	for key := range strings.SplitSeq(name, ".") {
		path = append(path, key)
	}
	if fact, _ := value.At(node.Facts, path); value.Text(fact) != "" {
		return value.Text(fact)
	}
	return "\x00"
}

func shortName(certname string) string {
	host, _, _ := strings.Cut(certname, ".")
	return host
}
