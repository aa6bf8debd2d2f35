package source

// Step is a template, parameter or Hiera level that a value passes through, on the way from a change to its source.
type Step struct {
	Location
	What string `json:"what"`
}
