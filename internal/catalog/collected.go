package catalog

import "repair/internal/value"

// Collected is a resource that another node exported.
type Collected struct {
	Type   string     `json:"type"`
	Title  string     `json:"title"`
	Params value.Hash `json:"parameters"`
	// Container is the class or define that holds the collector.
	Container string `json:"container"`
}

// Export is a resource as another node is going to export it, or one that it is going to export no more.
type Export struct {
	Certname  string     `json:"certname"`
	Type      string     `json:"type"`
	Title     string     `json:"title"`
	Params    value.Hash `json:"parameters"`
	Tags      []string   `json:"tags"`
	Withdrawn bool       `json:"withdrawn"`
}

// IsCollected reports whether the resource came from PuppetDB, which keeps no place in the code for it.
func (r *Resource) IsCollected() bool {
	return r.File == "" && r.Type != "Class" && r.Type != "Stage" && r.Type != "Node"
}

// Collected lists what a server's catalog took from other nodes. The catalog may be nil.
func (c *Catalog) Collected() []Collected {
	if c == nil {
		return nil
	}
	var found []Collected
	for _, r := range c.Resources {
		if r.IsCollected() {
			found = append(found, Collected{Type: r.Type, Title: r.Title, Params: r.Params, Container: r.Container})
		}
	}
	return found
}
