package synth

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/propose"
)

// withNotify adds a second plan where the best one needs a notify in a manifest that it does not edit: itself, with that notify.
func (r *round) withNotify(ctx context.Context, plans []*plan, limit int) ([]*plan, error) {
	if len(plans) == 0 || limit < 2 {
		return plans, nil
	}
	wider := *plans[0]
	_, err := r.refreshServices(ctx, &wider, true)
	if len(wider.tree.Overlay) > len(plans[0].tree.Overlay) {
		wider.why = "it is the first patch, and has Puppet restart what you restarted"
		plans = slices.Insert(plans[:min(len(plans), limit-1)], 1, &wider)
	}
	return plans, err
}

// refreshServices adds the notify that a restart typed after an edit calls for. Unless widen is set, it does so only
// where the plan edits that manifest anyway, and gives advice for the rest.
func (r *round) refreshServices(ctx context.Context, p *plan, widen bool) (advice []reason.Reason, err error) {
	var added []*option
	var needed []reason.Reason
	for _, a := range r.Assessments {
		file := p.catalog.Resource("File[" + a.Change.Name + "]")
		if file == nil || file.Content == nil || !slices.Contains(p.changes, a.Change.String()) {
			continue
		}
		if isUnloadedDropIn(p.catalog, file, a.Change) {
			advice = append(advice, reason.DropInNotLoaded.With(file.Name).At(file.Location))
		}
		for _, service := range propose.Restarted(p.catalog, r.Assessments, a.Change) {
			if p.catalog.RefreshGraph().Leads(file.Ref(), service.Ref()) {
				continue
			}
			warning := reason.RestartNotNotified.With(service.Name, file.Ref()).At(file.Location)
			if o := notification(p.tree, file, service); o != nil && (p.tree.Overlay[file.File] == nil) == widen {
				added = append(added, o)
				needed = append(needed, warning)
			} else {
				advice = append(advice, warning)
			}
		}
	}
	tree, err := write(p.tree, opsOf(added...))
	if len(added) == 0 || err != nil {
		return append(advice, needed...), nil //nolint:nilerr // an edit that cannot be written is left as advice
	}
	t, err := r.try(ctx, tree, catalog.Options{Graph: true})
	if err != nil || t.catalog == nil || !r.captures(t.catalog, p.changes) {
		return append(advice, needed...), err
	}
	p.options = slices.Concat(p.options, added)
	p.tree = tree
	p.catalog = t.catalog
	return advice, nil
}

var dropIn = regexp.MustCompile(`/systemd/system/[^/]+\.d/[^/]+\.conf$`)

// isUnloadedDropIn finds a new drop-in that triggers no reload. Puppet reloads only if systemd asks for it, and that overlooks
// a directory which it has not seen yet.
func isUnloadedDropIn(cat *catalog.Catalog, file *catalog.Resource, c diffmodel.Change) bool {
	reloads := func(r *catalog.Resource) bool {
		return r.Type == "Exec" && strings.Contains(r.Name, "daemon-reload") && cat.RefreshGraph().Leads(file.Ref(), r.Ref())
	}
	return dropIn.MatchString(file.Name) && c.Before != nil && c.Before.Absent && !slices.ContainsFunc(cat.Resources, reloads)
}

func notification(tree *code.Tree, file, service *catalog.Resource) *option {
	if tree.Manifest(file.File) == nil {
		return nil
	}
	body := tree.Manifest(file.File).BodyOnLine(file.Line, file.Type, file.Title)
	if body == nil {
		return nil
	}
	// An attribute of its own would take the place of a notify that a default gives.
	if _, written := body.Attribute("notify"); !written && file.Param("notify") != nil {
		return nil
	}
	ref := manifest.Ref{Type: service.Type, Title: service.Title}
	op := code.OnManifest(file.File, func(e *manifest.Editor) { e.ExtendAttribute(body, "notify", ref) }, "notify", body.Span.Start, ref)
	return &option{Option: propose.Option{Ops: []code.Op{op}, Does: []string{"Have " + file.Ref() + " notify " + service.Ref()}}}
}
