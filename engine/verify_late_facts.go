package engine

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"repair/internal/catalog"
	"repair/internal/ospkg"
	"repair/verify"
)

// lateFact is a module's fact that looks at something which the catalog makes.
type lateFact struct {
	name string
	// maker is the reference of the resource that makes it.
	maker string
	// samples are values that the fact may come to have.
	samples [samplesOfAFact]any
}

const samplesOfAFact = 2

var (
	factDefinition = regexp.MustCompile(`Facter\.add\(?\s*[:'"]+(\w+)`)
	// quotedWord is the first word of a string or a command in Ruby.
	quotedWord = regexp.MustCompile("(?:['\"`]|%x.)([\\w./+-]+)")
	// rubyRequire names a library of the agent, which is there before any run.
	rubyRequire     = regexp.MustCompile(`(?m)^\s*require\b.*$`)
	upstreamVersion = regexp.MustCompile(`^(?:\d+:)?(\d[\d.]*\d)`)
)

// lateFacts lists the facts that the code names, and whose source names a package, a program or a file of the catalog.
// Whether the catalog depends on them is for a compile to show.
func (v *verification) lateFacts(ctx context.Context, lists *ospkg.Source) (facts []lateFact, err error) {
	layout, err := v.base.pool.Layout(ctx, v.base.code, v.node.Environment)
	if err != nil {
		return nil, err
	}
	made, err := v.madeByCatalog(ctx, lists)
	if err != nil {
		return nil, err
	}
	codeNames := v.wordsOfCode()
	for _, module := range slices.Sorted(maps.Keys(layout.Modules)) {
		dir := filepath.Join(v.absolute(layout.Modules[module]), "lib", "facter")
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			words := quotedWord.FindAllSubmatch(rubyRequire.ReplaceAll(text, nil), -1)
			at := slices.IndexFunc(words, func(word [][]byte) bool { return made[string(word[1])].maker != "" })
			if at < 0 {
				continue
			}
			for _, defined := range factDefinition.FindAllSubmatch(text, -1) {
				fact := made[string(words[at][1])]
				fact.name = string(defined[1])
				if !slices.ContainsFunc(facts, func(other lateFact) bool { return other.name == fact.name }) && codeNames(fact.name) {
					facts = append(facts, fact)
				}
			}
		}
	}
	return facts, nil
}

// madeByCatalog has a fact without a name for each word by which a fact may look at what the catalog makes.
func (v *verification) madeByCatalog(ctx context.Context, lists *ospkg.Source) (map[string]lateFact, error) {
	made, installs := map[string]lateFact{}, map[string]string{}
	for _, r := range v.catalog.Resources {
		switch ensure := r.Text("ensure"); {
		case ensure == "absent" || ensure == "purged":
		case r.Type == "File" && r.WritesFile():
			made[r.Name] = lateFact{maker: r.Ref(), samples: [...]any{true, "1.0.0"}}
		case r.Type == "Package" && verify.PackageName(r) != "":
			installs[verify.PackageName(r)] = r.Ref()
		}
	}
	names := slices.Sorted(maps.Keys(installs))
	packages, err := lists.Lookup(ctx, names)
	for _, name := range names {
		fact := lateFact{maker: installs[name], samples: [...]any{"99.0.0", true}}
		if packages[name] == nil {
			made[name] = fact
			continue
		}
		if version := upstreamVersion.FindStringSubmatch(packages[name].Version); version != nil {
			fact.samples = [...]any{version[1], true}
		}
		made[name] = fact
		for _, file := range shippedWith(packages, name) {
			made[file] = fact
			if strings.HasSuffix(path.Dir(file), "bin") {
				made[path.Base(file)] = fact
			}
		}
	}
	return made, err
}

// shippedWith lists the files of a package, and of those that it needs which are of its own version.
func shippedWith(packages map[string]*catalog.Package, name string) (files []string) {
	for _, p := range packages {
		if p.Name == name || p.Version != "" && p.Version == packages[name].Version {
			files = append(files, p.Files...)
		}
	}
	return files
}

// wordsOfCode returns whether the code that gave the catalog has a word in it. Code outside the repo is taken to.
func (v *verification) wordsOfCode() func(word string) bool {
	hasOutside := slices.ContainsFunc(v.catalog.Resources, func(r *catalog.Resource) bool { return filepath.IsAbs(r.File) })
	code := sync.OnceValue(func() (all []byte) {
		for _, name := range v.catalog.Read {
			text, _ := os.ReadFile(v.absolute(name))
			all = append(all, text...)
		}
		return all
	})
	return func(word string) bool { return hasOutside || bytes.Contains(code(), []byte(word)) }
}
