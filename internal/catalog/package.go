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
	// Made is nil where its install scripts have not been read.
	Made *Made `json:"made,omitempty"`
	// Programs has the text of the small shell scripts that it ships as commands, by path.
	Programs map[string]string `json:"programs,omitempty"`
}

// Made is what a package's install scripts make on a new machine.
type Made struct {
	Users       []string `json:"users,omitempty"`
	Groups      []string `json:"groups,omitempty"`
	Directories []string `json:"directories,omitempty"`
	Files       []string `json:"files,omitempty"`
	// Lasting are those of the files that a purge leaves, since the script of the removal names neither them nor a directory above.
	Lasting []string `json:"lasting,omitempty"`
}
