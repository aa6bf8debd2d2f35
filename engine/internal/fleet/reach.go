// Package fleet tells, without compiling, which nodes a patch could change. Where it cannot be sure, the answer is everyone.
package fleet

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
)

// Code is a control repo without the patch.
type Code struct {
	Dir string
	// Modules has each module's directory by name, and Manifest is the main manifest. Paths are relative to Dir where they lie inside.
	Modules  map[string]string
	Manifest string
	// Hiera is the content of the environment's hiera.yaml.
	Hiera value.Hash
	// Shared are the files and directories that any node may read under a path of the server's.
	Shared []string
}

// Reach is a bound on the nodes that a patch changes: those that declare one of Names, and those whose hierarchy has one of Data.
type Reach struct {
	Everyone bool
	// Names are classes and defines.
	Names []string
	// Data are Hiera files.
	Data []string

	hierarchy []Level
}

// inert matches, within a repo or a module, what no compile reads.
var inert = regexp.MustCompile(`^(?:(?:spec|tests?|examples|docs?|\.github)/|[^/]*\.md$|\.(?:gitignore|gitlab-ci\.yml|fixtures\.yml|` +
	`rubocop\.yml)$)`)

// Of works out the reach of a patch.
func Of(code Code, patch source.Patch) Reach {
	r, names := Reach{}, map[string]bool{}
	// Puppet reads no older file as an environment's.
	if value.Text(get(code.Hiera, "version")) == "5" {
		r.hierarchy = Hierarchy(code.Hiera)
	}
	var searches []search
	for _, file := range patch {
		module, inside := code.moduleOf(file.Path)
		kind, asset, _ := strings.Cut(inside, "/")
		switch name, isDefine := declared(code, file); {
		case code.isShared(file.Path):
			r.Everyone = true
		case r.holdsData(file.Path):
			r.Data = append(r.Data, file.Path)
			searches = append(searches, dataSearch(r.hierarchy, file.Path))
		case name != "":
			names[name] = true
			if isDefine {
				searches = append(searches, defineSearch(name))
			}
		case module != "" && (kind == "files" || kind == "templates"):
			searches = append(searches, assetSearch(module, code.Modules[module], kind, asset))
		default:
			r.Everyone = r.Everyone || !inert.MatchString(inside)
		}
	}
	r.Everyone = r.Everyone || !scan(code, patch.Paths(), searches, names)
	r.Names = slices.Sorted(maps.Keys(names))
	return r
}

func (c Code) isShared(file string) bool {
	return slices.ContainsFunc(append([]string{c.Manifest}, c.Shared...), func(shared string) bool {
		shared = strings.TrimPrefix(shared, c.Dir+"/")
		return shared == "." || file == shared || strings.HasPrefix(file, shared+"/")
	})
}

// moduleOf returns the module that holds a file, and the path inside it. Outside any module, that is the path in the repo.
func (c Code) moduleOf(file string) (module, inside string) {
	for dir := path.Dir(file); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if name := path.Base(dir); c.Modules[name] == dir {
			return name, file[len(dir)+1:]
		}
	}
	return "", file
}

var (
	definition = regexp.MustCompile(`(?m)(?:^|[{};])\s*(class|define|node)\s+(?:::)?([\w:'"/]+)`)
	comment    = regexp.MustCompile(`(?m)^\s*#.*$`)
)

// definitionIn returns the one class or define that a manifest holds, if it is the one that Puppet expects at that path.
func (c Code) definitionIn(file string, text []byte) (name string, isDefine bool) {
	module, inside := c.moduleOf(file)
	rest, isManifest := strings.CutPrefix(inside, "manifests/")
	rest, isCode := strings.CutSuffix(rest, ".pp")
	name = module
	if rest != "init" {
		name += "::" + strings.ReplaceAll(rest, "/", "::")
	}
	if module == "" || !isManifest || !isCode {
		return "", false
	}
	found := definition.FindAllSubmatch(comment.ReplaceAll(text, nil), 2)
	if len(found) != 1 || string(found[0][2]) != name {
		return "", false
	}
	return name, string(found[0][1]) == "define"
}

// declared is the definition that a file holds with and without the patch.
// A file that comes or goes has none, since any node may test for it with defined().
func declared(code Code, file source.FileChange) (name string, isDefine bool) {
	name, isDefine = code.definitionIn(file.Path, file.Old)
	if after, stillDefine := code.definitionIn(file.Path, file.New); after != name || stillDefine != isDefine {
		return "", false
	}
	return name, isDefine
}
