package session

import (
	"context"
	"encoding/json"

	"repair/internal/catalog"
	"repair/trace/internal/agent"
)

// gather starts fetching the facts, unless the journal had them.
func (s *Session) gather(ctx context.Context, source agent.NodeSource) {
	if s.node != nil || s.gathered != nil || source == nil && s.settings.Certname == "" {
		return
	}
	gathered := make(chan agent.Identity, 1)
	s.gathered = gathered
	settings, cached := s.settings, s.rawCatalog
	go func() {
		identity := settings.Identify(ctx, cached, source)
		if !identity.LacksFacts && s.Identified != nil {
			s.Identified(identity.Node, cached)
		}
		gathered <- identity
	}()
}

func (s *Session) awaitNode(hurry context.Context) catalog.Node {
	if s.gathered != nil {
		select {
		case identity := <-s.gathered:
			s.takeNode(identity)
		case <-hurry.Done():
			s.takeNode(s.settings.WithoutFacts(context.Cause(hurry)))
		}
	}
	if s.node == nil {
		return catalog.Node{}
	}
	return *s.node
}

func (s *Session) takeNode(identity agent.Identity) {
	s.gathered = nil
	s.node, s.revision = &identity.Node, identity.Revision
	for _, warning := range identity.Warnings {
		s.warn("%s", warning)
	}
	if identity.LacksFacts {
		return // A recovery tries again.
	}
	if data, err := json.Marshal(identity.Node); err == nil {
		s.write(record{Node: data, Revision: identity.Revision})
	}
}

func decodeNode(data []byte) *catalog.Node {
	var node catalog.Node
	if json.Unmarshal(data, &node) != nil {
		return nil
	}
	return &node
}
