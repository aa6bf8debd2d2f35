package fleet

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
)

// Level is one path or glob of a hierarchy, with its interpolations still in it.
type Level struct {
	Datadir, Path string
	glob          bool
}

var interpolation = regexp.MustCompile(`%\{\s*([^}]*?)\s*\}`)

func get(v any, key string) any {
	hash, _ := v.(value.Hash)
	found, _ := hash.Get(key)
	return found
}

// Hierarchy lists the levels of a hiera.yaml of version 5 or 3.
func Hierarchy(config value.Hash) (levels []Level) {
	if value.Text(get(config, "version")) != "5" {
		return hierarchyOf3(config)
	}
	entries, _ := get(config, "hierarchy").([]any)
	for _, entry := range entries {
		datadir := path.Clean(cmp.Or(value.Text(get(entry, "datadir")), value.Text(get(get(config, "defaults"), "datadir")), "data"))
		for _, key := range []string{"path", "paths", "glob", "globs"} {
			for _, pattern := range value.Texts(get(entry, key)) {
				levels = append(levels, Level{Datadir: datadir, Path: pattern, glob: strings.HasPrefix(key, "glob")})
			}
		}
		if mapped := value.Texts(get(entry, "mapped_paths")); len(mapped) == 3 {
			levels = append(levels, Level{Datadir: datadir, Path: interpolation.ReplaceAllString(mapped[2], "%{}")})
		}
	}
	return levels
}

func hierarchyOf3(config value.Hash) (levels []Level) {
	for _, backend := range value.Texts(get(config, "backends")) {
		datadir := cmp.Or(value.Text(get(get(config, backend), "datadir")), "/etc/puppetlabs/code/environments/%{::environment}/hieradata")
		extension := cmp.Or(value.Text(get(get(config, backend), "extension")), backend)
		for _, pattern := range value.Texts(get(config, "hierarchy")) {
			levels = append(levels, Level{Datadir: path.Clean(datadir), Path: pattern + "." + extension})
		}
	}
	return levels
}

// MayName is whether some node's level could be this file of its datadir. A site's own back end may read below or beside a path.
func (l Level) MayName(file string) bool {
	l.Datadir = "."
	if path.Ext(l.Path) == "" && !strings.Contains(l.Path, "%{") {
		return strings.HasPrefix(file, l.Path+"/") || strings.HasPrefix(file, l.Path+".")
	}
	return l.admits(file, unknown)
}

// Lookup gives the value of a variable of the hierarchy for one node, or "" if that is not known.
type Lookup func(variable string) string

var (
	globSyntax = regexp.MustCompile(`\*\*/|[*?]|\[.*\]|\{.*\}`)
	// unsettled matches the slashes beside an unknown part, which vanish from a path if that part is empty.
	unsettled = regexp.MustCompile(`/*\x00[\x00/]*`)
)

// admits is whether the level could name the file. What is not known stands for anything.
func (l Level) admits(file string, lookup Lookup) bool {
	const anything = "\x00"
	filled := path.Clean(interpolation.ReplaceAllStringFunc(l.Datadir+"/"+l.Path, func(written string) string {
		return cmp.Or(lookup(interpolation.FindStringSubmatch(written)[1]), anything)
	}))
	if l.glob {
		filled = globSyntax.ReplaceAllString(filled, anything)
	}
	// An absolute path may lead back into the repo.
	if path.IsAbs(filled) || strings.HasPrefix(filled, "../") {
		filled = anything + path.Base(filled)
	}
	fixed := unsettled.Split(filled, -1)
	if len(fixed) == 1 {
		return file == filled
	}
	rest, ok := strings.CutPrefix(file, fixed[0])
	for _, part := range fixed[1 : len(fixed)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, fixed[len(fixed)-1])
}

func unknown(string) string { return "" }

// DataOfOthers is whether a file is data of an environment's hierarchy, and of no level that this node could have.
func DataOfOthers(config value.Hash, file string, node catalog.Node) bool {
	// Puppet reads no older file as an environment's.
	if value.Text(get(config, "version")) != "5" || !slices.Contains([]string{".yaml", ".yml", ".eyaml", ".json"}, path.Ext(file)) {
		return false
	}
	levels := Hierarchy(config)
	isData := func(l Level) bool { return strings.HasPrefix(file, l.Datadir+"/") && l.admits(file, unknown) }
	isOwn := func(l Level) bool { return l.admits(file, lookupFor(node)) }
	return slices.ContainsFunc(levels, isData) && !slices.ContainsFunc(levels, isOwn)
}

// lookupFor knows only $facts and $trusted. Code or a classifier could set any other variable.
func lookupFor(node catalog.Node) Lookup {
	return func(variable string) string {
		variable = strings.TrimPrefix(variable, "::")
		if variable == "clientcert" || variable == "facts.clientcert" {
			return node.Certname
		}
		var found any = value.Hash{{Key: "facts", Value: node.Facts}, {Key: "trusted", Value: node.Trusted()}}
		for key := range strings.SplitSeq(variable, ".") {
			found = get(found, key)
		}
		switch found.(type) {
		case string, int64, bool:
			return value.Text(found)
		}
		return ""
	}
}
