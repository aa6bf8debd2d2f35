package report

import "io"

// ShardPart is what one shard of a review has found. It holds names of nodes and files, and digests.
type ShardPart struct {
	Format int `json:"part_format"`
	// Patch is the patch's ID, and Code a digest of the unpatched files that were Read.
	Patch string   `json:"patch"`
	Code  string   `json:"code"`
	Read  []string `json:"read"`
	// Outcomes has a digest for each node, which is equal where the review has the same to say.
	Outcomes map[string]string `json:"outcomes"`
}

// WriteJSON prints the part.
func (p *ShardPart) WriteJSON(w io.Writer) error { return writeJSON(w, p) }
