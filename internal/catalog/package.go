package catalog

// Package is what a package manager knows of one package.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Files are regular files and links, conffiles included.
	Files       []string `json:"files,omitempty"`
	Directories []string `json:"directories,omitempty"`
	Conffiles   []string `json:"conffiles,omitempty"`
	// Depends has one entry per requirement, each with its alternatives.
	Depends  [][]string `json:"depends,omitempty"`
	Provides []string   `json:"provides,omitempty"`
	// Conflicts names what cannot be installed beside it in any version.
	Conflicts []string `json:"conflicts,omitempty"`
}
