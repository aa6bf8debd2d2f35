// Package order proposes the edits that put one resource before another.
package order

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
)

// Edit is one way to declare an order.
type Edit struct {
	Title   string
	Overlay source.Overlay
}

// writer works out the edits for one state of the code.
type writer struct {
	tree    *code.Tree
	catalog *catalog.Catalog
	// main is the manifest, where the code is a single one.
	main string
}

// Edits lists ways to put first before the first of waiting, those in the code's own style first.
// Each is tried for all of waiting before it is tried for that one alone.
func Edits(tree *code.Tree, compiled *catalog.Catalog, main string, first *catalog.Resource, waiting []*catalog.Resource) []Edit {
	w := writer{tree, compiled, main}
	then := waiting[0]
	edits := w.containments(first, then)
	groups := [][]*catalog.Resource{waiting}
	if len(waiting) > 1 {
		groups = append(groups, waiting[:1])
	}
	for _, targets := range groups {
		ways := []Edit{w.requirement(first, targets), w.arrow(first, targets)}
		if w.prefersArrows(then) {
			slices.Reverse(ways)
		}
		edits = append(edits, ways...)
	}
	edits = append(edits, w.precedence(first, then))
	return slices.DeleteFunc(edits, func(e Edit) bool { return len(e.Overlay) == 0 })
}

// declaration finds where a resource is written, or else the instance of a define or the class that holds it.
func (w writer) declaration(r *catalog.Resource) (*catalog.Resource, *manifest.Body) {
	for _, r := range w.catalog.Ancestry(r) {
		if file := w.tree.Manifest(r.File); file != nil {
			if body := file.BodyOnLine(r.Line, r.Type, r.Title); body != nil {
				return r, body
			}
		}
	}
	return nil, nil
}

// nameable is the resource as the repo's code should name it: itself, or the class or define of a read-only module that holds it.
func (w writer) nameable(r, other *catalog.Resource) *catalog.Resource {
	holder, _ := w.declaration(r)
	if holder == nil {
		holder = w.catalog.Resource(r.Container)
		if holder == nil || holder.Type != "Class" || strings.EqualFold(holder.Title, "main") {
			return r
		}
	}
	if slices.Contains(w.catalog.Ancestry(other), holder) {
		return r
	}
	return holder
}

func reference(r *catalog.Resource) manifest.Ref {
	if r.Type == "Class" {
		return manifest.Ref{Type: r.Type, Title: strings.ToLower(r.Title)}
	}
	return manifest.Ref{Type: r.Type, Title: r.Title}
}

// changes collects the edits to several files.
type changes map[string]*manifest.Editor

func (w writer) editor(c changes, path string) *manifest.Editor {
	if c[path] == nil {
		c[path] = w.tree.Manifest(path).Edit()
	}
	return c[path]
}

func (c changes) finish(title string) Edit {
	e := Edit{Title: title, Overlay: source.Overlay{}}
	for path, editor := range c {
		text, err := editor.Bytes()
		if err != nil {
			return Edit{}
		}
		e.Overlay[path] = text
	}
	return e
}

func some(resources []*catalog.Resource) string {
	if len(resources) == 1 {
		return resources[0].Ref()
	}
	return fmt.Sprintf("%s and %d more", resources[0].Ref(), len(resources)-1)
}

func (w writer) requirement(first *catalog.Resource, targets []*catalog.Resource) Edit {
	c, needed := changes{}, w.nameable(first, targets[0])
	for _, then := range targets {
		holder, body := w.declaration(then)
		if body == nil {
			return Edit{}
		}
		w.editor(c, holder.File).ExtendAttribute(body, "require", reference(needed))
	}
	return c.finish(fmt.Sprintf("Have %s require %s", some(targets), needed.Ref()))
}

func (w writer) precedence(first, then *catalog.Resource) Edit {
	holder, body := w.declaration(first)
	if body == nil {
		return Edit{}
	}
	c, later := changes{}, w.nameable(then, first)
	w.editor(c, holder.File).ExtendAttribute(body, "before", reference(later))
	return c.finish(fmt.Sprintf("Put %s before %s", holder.Ref(), later.Ref()))
}

// arrow writes a chain after the outermost declaration of the later resource, which is evaluated once and only if that exists.
func (w writer) arrow(first *catalog.Resource, targets []*catalog.Resource) Edit {
	c, needed := changes{}, w.nameable(first, targets[0])
	for _, then := range targets {
		chain := reference(needed).String() + " -> " + reference(w.nameable(then, first)).String()
		holder, body := w.declaration(then)
		for _, outer := range w.catalog.Ancestry(holder) {
			if body != nil && body.Definition != nil && body.Definition.Kind == manifest.Define {
				holder, body = w.declaration(outer)
			}
		}
		switch top := w.tree.Manifest(w.main); {
		case body != nil && !body.InLambda:
			w.editor(c, holder.File).StatementAfter(body, chain)
		case body != nil && body.Definition != nil:
			w.editor(c, holder.File).StatementIn(body.Definition, chain)
		case top != nil:
			w.editor(c, w.main).StatementIn(top.Definitions()[0], chain)
		default:
			return Edit{}
		}
	}
	return c.finish(fmt.Sprintf("Chain %s before %s", needed.Ref(), some(targets)))
}

var (
	arrows         = regexp.MustCompile(`(?m)(^|[\]}>])\s*[-~]>`)
	metaparameters = regexp.MustCompile(`\b(require|before|notify|subscribe)\s*=>`)
)

func (w writer) prefersArrows(r *catalog.Resource) bool {
	holder, _ := w.declaration(r)
	if holder == nil {
		return true
	}
	text := w.tree.Read(holder.File)
	return len(arrows.FindAll(text, -1)) > len(metaparameters.FindAll(text, -1))
}
