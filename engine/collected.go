package engine

import (
	"context"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/value"
)

// collectedBy returns what the cached catalog took from other nodes, to stand in for PuppetDB.
// A recording has its secrets redacted, so it leaves out the resources with one if their types refuse the placeholder.
func (e *Engine) collectedBy(
	ctx context.Context, code puppet.Code, recorded catalog.Node, cached *catalog.Catalog,
) (collected []catalog.Collected, warnings []reason.Reason) {
	if e.remote.Database != nil {
		return nil, nil
	}
	recorded.Collected = cached.Collected()
	var whole []catalog.Collected
	var redacted []string
	for _, r := range recorded.Collected {
		if secret.AnyPlaceholder.MatchString(value.Text(r.Params)) {
			redacted = append(redacted, r.Type+"["+r.Title+"]")
		} else {
			whole = append(whole, r)
		}
	}
	if len(redacted) > 0 {
		if _, err := e.pool.Compile(ctx, puppet.Request{Code: code, Node: recorded, Graph: true}); rejected(err) {
			return whole, []reason.Reason{reason.CollectedSecrets.With(redacted)}
		}
	}
	return recorded.Collected, nil
}
