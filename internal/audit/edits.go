package audit

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/manifest"
	"repair/internal/source"
	"repair/verify"
)

// edit is one way of writing an order down.
type edit struct {
	title   string
	overlay source.Overlay
}

// writer works out the edits for one draft.
type writer struct {
	*fixer
	*draft
	open func(path string) *manifest.File
}

// edits lists ways to bring about an ordering, those in the code's own style first.
// Each first tries to cover all that wait for the same resource.
func (x *fixer) edits(ctx context.Context, from *draft, ordering verify.Ordering) []edit {
	w := writer{x, from, func(path string) *manifest.File { return x.parse(ctx, from.overlay, path) }}
	first, then := from.catalog.Resource(ordering.First), from.catalog.Resource(ordering.Then)
	if first == nil || then == nil {
		return nil
	}
	waiting := []*catalog.Resource{then}
	for _, f := range from.report.Findings {
		if len(f.Orderings) > 0 && f.Orderings[0].First == ordering.First {
			if other := from.catalog.Resource(f.Orderings[0].Then); other != nil && !slices.Contains(waiting, other) {
				waiting = append(waiting, other)
			}
		}
	}
	edits := w.containments(first, then)
	for _, targets := range [][]*catalog.Resource{waiting, {then}}[max(0, 2-len(waiting)):] {
		ways := []edit{w.requirement(first, targets), w.arrow(first, targets)}
		if w.prefersArrows(then) {
			slices.Reverse(ways)
		}
		edits = append(edits, ways...)
	}
	edits = append(edits, w.precedence(first, then))
	return slices.DeleteFunc(edits, func(e edit) bool { return len(e.overlay) == 0 })
}

// parse returns nil for a file that is not the repo's own, such as one that the Puppetfile installs.
func (x *fixer) parse(ctx context.Context, overlay source.Overlay, path string) *manifest.File {
	if x.readOnly(path) {
		return nil
	}
	text := x.read(overlay, path)
	file, known := x.parsed[string(text)]
	if !known && text != nil {
		if file, _ = x.pool.Manifest(ctx, text); x.parsed == nil {
			x.parsed = map[string]*manifest.File{}
		}
		x.parsed[string(text)] = file
	}
	return file
}

// declaration finds where a resource is written, or else the instance of a define or the class that holds it.
func (w writer) declaration(r *catalog.Resource) (*catalog.Resource, *manifest.Body) {
	for _, r := range w.ancestry(r) {
		if file := w.open(r.File); file != nil {
			if body := file.BodyOnLine(r.Line, r.Type, r.Title); body != nil {
				return r, body
			}
		}
	}
	return nil, nil
}

// nameable is the resource as the repo's code should name it: itself, or the part of another's module that holds it.
func (w writer) nameable(r, other *catalog.Resource) *catalog.Resource {
	holder, _ := w.declaration(r)
	if holder == nil {
		if holder = w.catalog.Resource(r.Container); holder == nil || holder.Type != "Class" || strings.EqualFold(holder.Title, "main") {
			return r
		}
	}
	if slices.Contains(w.ancestry(other), holder) {
		return r
	}
	return holder
}

// ancestry is a resource and all that contain it, innermost first.
func (w writer) ancestry(r *catalog.Resource) []*catalog.Resource {
	var chain []*catalog.Resource
	for ; r != nil && r.Type != "Stage" && !slices.Contains(chain, r); r = w.catalog.Resource(r.Container) {
		chain = append(chain, r)
	}
	return chain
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
		c[path] = w.open(path).Edit()
	}
	return c[path]
}

func (c changes) finish(title string) edit {
	e := edit{title: title, overlay: source.Overlay{}}
	for path, editor := range c {
		text, err := editor.Bytes()
		if err != nil {
			return edit{}
		}
		e.overlay[path] = text
	}
	return e
}

func some(resources []*catalog.Resource) string {
	if len(resources) == 1 {
		return resources[0].Ref()
	}
	return fmt.Sprintf("%s and %d more", resources[0].Ref(), len(resources)-1)
}

func (w writer) requirement(first *catalog.Resource, targets []*catalog.Resource) edit {
	c, needed := changes{}, w.nameable(first, targets[0])
	for _, then := range targets {
		holder, body := w.declaration(then)
		if body == nil {
			return edit{}
		}
		w.editor(c, holder.File).ExtendAttribute(body, "require", reference(needed))
	}
	return c.finish(fmt.Sprintf("Have %s require %s", some(targets), needed.Ref()))
}

func (w writer) precedence(first, then *catalog.Resource) edit {
	holder, body := w.declaration(first)
	if body == nil {
		return edit{}
	}
	c, later := changes{}, w.nameable(then, first)
	w.editor(c, holder.File).ExtendAttribute(body, "before", reference(later))
	return c.finish(fmt.Sprintf("Put %s before %s", holder.Ref(), later.Ref()))
}

// arrow writes a chain after the outermost declaration of the later resource, which is evaluated once and only if that exists.
func (w writer) arrow(first *catalog.Resource, targets []*catalog.Resource) edit {
	c, needed := changes{}, w.nameable(first, targets[0])
	for _, then := range targets {
		code := reference(needed).String() + " -> " + reference(w.nameable(then, first)).String()
		holder, body := w.declaration(then)
		for _, outer := range w.ancestry(holder) {
			if body != nil && body.Definition != nil && body.Definition.Kind == manifest.Define {
				holder, body = w.declaration(outer)
			}
		}
		switch top := w.open(w.code.Manifest); {
		case body != nil && !body.InLambda:
			w.editor(c, holder.File).StatementAfter(body, code)
		case body != nil && body.Definition != nil:
			w.editor(c, holder.File).StatementIn(body.Definition, code)
		case top != nil:
			w.editor(c, w.code.Manifest).StatementIn(top.Definitions()[0], code)
		default:
			return edit{}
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
	text := w.read(w.overlay, holder.File)
	return len(arrows.FindAll(text, -1)) > len(metaparameters.FindAll(text, -1))
}
