package order

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/synth/internal/edit/manifest"
)

const maxIncludes = 4

// inclusion is an `include` statement within a class.
type inclusion struct {
	file     string
	word     source.Span
	includer *catalog.Resource
	included []string
}

var includeStatement = regexp.MustCompile(`(?m)(?:^|[{;])[ \t]*(include)[ \t(]+((?:['"]?[\w:]+['"]?[ \t]*,?[ \t]*)+)`)

// containments turn `include` into `contain` where a wrapper class is ordered but does not contain one of the resources.
func (w writer) containments(first, then *catalog.Resource) []Edit {
	statements := w.inclusions()
	early := w.escapes(statements, first, nil)
	late := w.escapes(statements, then, nil)
	chains := slices.Concat(early, late)
	for _, a := range early {
		for _, b := range late {
			chains = append(chains, slices.Concat(a, b))
		}
	}
	var edits []Edit
	for _, chain := range chains[:min(len(chains), maxIncludes)] {
		splices := map[string][]source.Edit{}
		var titles []string
		for _, in := range chain {
			if change := (source.Edit{Span: in.word, Text: "contain"}); !slices.Contains(splices[in.file], change) {
				splices[in.file] = append(splices[in.file], change)
				titles = append(titles, fmt.Sprintf("%s contain %s", strings.ToLower(in.includer.Title), strings.Join(in.included, ", ")))
			}
		}
		e := Edit{Title: "Have " + strings.Join(titles, ", and "), Overlay: source.Overlay{}}
		for file, changes := range splices {
			e.Overlay[file], _ = source.Splice(w.tree.Read(file), changes)
		}
		edits = append(edits, e)
	}
	return edits
}

// escapes lists the chains of statements that lead from a resource out to a class with a relationship.
func (w writer) escapes(statements []inclusion, r *catalog.Resource, chain []inclusion) (chains [][]inclusion) {
	for _, holder := range w.catalog.Ancestry(r) {
		for _, in := range statements {
			if holder.Type != "Class" || len(chain) >= maxIncludes || !slices.Contains(in.included, strings.ToLower(holder.Title)) {
				continue
			}
			longer := append(slices.Clone(chain), in)
			if slices.ContainsFunc(w.catalog.Ancestry(in.includer), w.isOrdered) {
				chains = append(chains, longer)
			}
			if len(chains) < maxIncludes {
				chains = append(chains, w.escapes(statements, in.includer, longer)...)
			}
		}
	}
	return chains
}

func (w writer) isOrdered(class *catalog.Resource) bool {
	return class.Type == "Class" && slices.ContainsFunc(w.catalog.Edges, func(edge catalog.Edge) bool {
		return edge.From == catalog.End(class.Ref()) && !strings.HasPrefix(edge.To, catalog.End("")) ||
			edge.To == catalog.Start(class.Ref()) && !strings.HasPrefix(edge.From, catalog.Start(""))
	})
}

func (w writer) inclusions() []inclusion {
	classes := map[string]*catalog.Resource{}
	for _, r := range w.catalog.Resources {
		if r.Type == "Class" {
			classes[strings.ToLower(r.Title)] = r
		}
	}
	var found []inclusion
	for _, path := range slices.Compact(slices.Sorted(slices.Values(append([]string{w.main}, w.catalog.Read...)))) {
		if !strings.HasSuffix(path, ".pp") {
			continue
		}
		text := w.tree.Read(path)
		for _, at := range includeStatement.FindAllSubmatchIndex(text, -1) {
			file := w.tree.Manifest(path)
			if file == nil {
				break
			}
			in := inclusion{file: path, word: source.Span{Start: at[2], End: at[3]}}
			definition := file.DefinitionAt(at[2])
			for _, name := range strings.FieldsFunc(string(text[at[4]:at[5]]), func(r rune) bool { return strings.ContainsRune("'\", \t", r) }) {
				in.included = append(in.included, strings.TrimPrefix(name, "::"))
			}
			in.includer = classes[definition.Name]
			if definition.Kind == manifest.Class && in.includer != nil {
				found = append(found, in)
			}
		}
	}
	return found
}
