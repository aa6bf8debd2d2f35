package session

import (
	"context"
	"encoding/json"

	"repair/internal/catalog"
	"repair/internal/secret"
)

// NodeSource gives the node's identity and facts.
type NodeSource func(context.Context) (catalog.Node, error)

type gatheredNode struct {
	node catalog.Node
	err  error
}

// gather starts fetching the facts, unless the journal had them.
func (s *Session) gather(ctx context.Context, source NodeSource) {
	if source == nil && s.settings.Certname != "" {
		source = s.settings.Node
	}
	if source == nil || s.node != nil || s.gathered != nil {
		return
	}
	gathered := make(chan gatheredNode, 1)
	s.gathered = gathered
	cached := s.rawCatalog
	go func() {
		node, err := source(ctx)
		if err == nil && s.Identified != nil {
			s.Identified(node, cached)
		}
		gathered <- gatheredNode{node, err}
	}()
}

func (s *Session) takeNode(got gatheredNode) {
	s.node, s.gathered = &got.node, nil
	if got.err != nil {
		s.warn("The recording has no facts, so pass --facts when you use it: %s", secret.Mask(got.err.Error()))
	} else if data, err := json.Marshal(got.node); err == nil {
		s.write(record{Node: data})
	}
}

func decodeNode(data []byte) *catalog.Node {
	var node catalog.Node
	if json.Unmarshal(data, &node) != nil {
		return nil
	}
	return &node
}
