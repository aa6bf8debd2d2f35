package trace

import (
	"encoding/json"

	"repair/internal/value"
	"repair/trace/internal/agent"
)

// PuppetVersion is the release that the node runs, or "".
func (r *Recording) PuppetVersion() string { return agent.PuppetVersion(r.Node.Facts) }

// Server is the name of the node's server, or "".
func (r *Recording) Server() string {
	name, _ := r.Node.ServerFacts.Get("servername")
	return value.Text(name)
}

// DeployedRevision is Revision, or else the code_id that the server gave the catalog, or "".
func (r *Recording) DeployedRevision() string {
	if r.Revision != "" {
		return r.Revision
	}
	var head struct {
		CodeID string `json:"code_id"`
	}
	_ = json.Unmarshal(r.Catalog, &head) // There may be no catalog.
	return head.CodeID
}
