package catalog

import "repair/internal/reason"

// Note is something that a compile would have asked PuppetDB.
type Note struct {
	// Collected is the type of the resources that a collector asked for, or "" for a query.
	Collected string `json:"collected"`
	// FromCache is whether the node's last catalog stood in.
	FromCache bool `json:"from_cache"`
}

// Warnings are the catalog's notes, as reasons.
func (c *Catalog) Warnings() []reason.Reason {
	var warnings []reason.Reason
	for _, note := range c.Notes {
		switch {
		case note.Collected == "":
			warnings = append(warnings, reason.QueryWithoutPuppetDB.With())
		case note.FromCache:
			warnings = append(warnings, reason.ExportsFromCache.With(note.Collected))
		default:
			warnings = append(warnings, reason.ExportsLeftOut.With(note.Collected))
		}
	}
	return warnings
}
