package engine

import (
	"context"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/report"
	"repair/internal/value"
)

// collectedBy returns what the cached catalog took from other nodes, to stand in for PuppetDB.
// A recording has its secrets redacted, so it leaves out the resources with one if their types refuse the placeholder.
func (e *Engine) collectedBy(ctx context.Context, code puppet.Code, recorded catalog.Node, cached *catalog.Catalog) (collected []catalog.Collected, warnings []string) {
	if e.database != nil {
		return nil, nil
	}
	recorded.Collected = cached.Collected()
	var whole []catalog.Collected
	var redacted []string
	for _, r := range recorded.Collected {
		if strings.Contains(value.Text(r.Params), "<redacted") {
			redacted = append(redacted, r.Type+"["+r.Title+"]")
		} else {
			whole = append(whole, r)
		}
	}
	if len(redacted) > 0 {
		if _, err := e.pool.Compile(ctx, puppet.Request{Code: code, Node: recorded, Graph: true}); rejected(err) {
			return whole, []string{"These collected resources hold secrets and were left out, so what they manage looks unmanaged: " + report.Few(redacted) + ". Give --puppetdb."}
		}
	}
	return recorded.Collected, nil
}

// doubtsOf keeps any patch from being verified where the hot-fix changes something that the server built from PuppetDB, and this compile could not.
func (e *Engine) doubtsOf(changes []diffmodel.Change, recorded catalog.Node, cached, baseline *catalog.Catalog) []report.Check {
	if cached == nil || e.database != nil {
		return nil
	}
	queried := slices.ContainsFunc(baseline.Notes, func(note string) bool { return strings.HasPrefix(note, "puppetdb_query") })
	if !queried && len(recorded.Collected) == len(cached.Collected()) {
		return nil
	}
	var doubtful []string
	differences := catalog.Diff(cached, baseline)
	for _, a := range diffmodel.Compare(changes, cached) {
		if a.NeedsCode() && slices.ContainsFunc(differences, func(d catalog.Difference) bool {
			return d.Ref == a.Resource && (d.New == nil || slices.ContainsFunc(d.Params, func(name string) bool { return reallyDiffers(d.Old, d.New, name) }))
		}) {
			doubtful = withText(doubtful, a.Resource)
		}
	}
	if len(doubtful) == 0 {
		return nil
	}
	return []report.Check{{Name: report.PuppetDB, Verdict: report.Unknown, Summary: Mask("without PuppetDB, " + report.Few(doubtful) + " is not what the server compiles"),
		Details: []string{"Give --puppetdb."}}}
}
