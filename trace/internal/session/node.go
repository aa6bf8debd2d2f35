package session

import (
	"context"
	"encoding/json"

	"repair/internal/catalog"
	"repair/trace/internal/agent"
	"repair/trace/internal/stored"
)

// nodeLookup finds the node's identity and facts in the background, since that takes seconds.
type nodeLookup struct {
	store   *store
	notices *notices
	// pending is set while the lookup runs, and found once it has ended.
	pending  chan agent.Identity
	found    *catalog.Node
	revision string
}

// start does nothing if the lookup has begun already, or the journal had its result.
func (n *nodeLookup) start(ctx context.Context, a *puppetAgent, source agent.NodeSource, identified func(catalog.Node, []byte)) {
	if n.found != nil || n.pending != nil || source == nil && !a.exists() {
		return
	}
	pending := make(chan agent.Identity, 1)
	n.pending = pending
	settings, cached := a.settings, a.rawCatalog
	go func() {
		identity := settings.Identify(ctx, cached, source)
		if !identity.LacksFacts && identified != nil {
			identified(identity.Node, cached)
		}
		pending <- identity
	}()
}

// await gives up on the facts when hurry ends.
func (n *nodeLookup) await(hurry context.Context, settings agent.Settings) catalog.Node {
	if n.pending != nil {
		select {
		case identity := <-n.pending:
			n.take(identity)
		case <-hurry.Done():
			n.take(settings.WithoutFacts(context.Cause(hurry)))
		}
	}
	if n.found == nil {
		return catalog.Node{}
	}
	return *n.found
}

func (n *nodeLookup) take(identity agent.Identity) {
	n.pending = nil
	n.found = &identity.Node
	n.revision = identity.Revision
	n.notices.warn(identity.Warnings...)
	if identity.LacksFacts {
		return // A recovery tries again.
	}
	if data, err := json.Marshal(stored.NodeOf(identity.Node)); err == nil {
		n.store.write(record{Node: data, Revision: identity.Revision})
	}
}

// restore takes a node from the journal. One that cannot be read is looked up again.
func (n *nodeLookup) restore(data []byte, revision string) {
	var node stored.Node
	if json.Unmarshal(data, &node) == nil {
		n.found = new(node.Load())
		n.revision = revision
	}
}
