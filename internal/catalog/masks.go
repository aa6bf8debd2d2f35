package catalog

import (
	"regexp"

	"repair/internal/value"
)

// Masks hide from a compile the values in which some nodes differ.
type Masks struct {
	// Paths start with "facts", "trusted" or "parameters". The first is that of the certname.
	Paths []value.Path `json:"paths"`
	// Certnames are those of all the nodes, the compiled one first.
	Certnames []string `json:"certnames"`
}

// MaskUse is what a compile did with the masked values, besides printing them into files.
type MaskUse struct {
	// Used are the indexes of the paths that it looked into.
	Used []int `json:"used"`
	// Places are the Hiera files that it took to be missing, with a Mark for each value in their paths.
	Places []string `json:"places"`
	// Definitions names the node definition of each certname, if the code has any.
	Definitions []string `json:"definitions"`
	// Failed is set where Puppet gave no catalog.
	Failed bool `json:"-"`
}

// Mark stands for a masked value in a text. Its group is the index of the path.
var Mark = regexp.MustCompile(`@@masked-(\d+)@@`)
