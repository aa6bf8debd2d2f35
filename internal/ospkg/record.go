package ospkg

import (
	"strings"

	"repair/internal/catalog"
)

// Record is what the database of dpkg or rpm says of one package. What the text did not hold is empty.
type Record struct {
	Name, Version, Architecture string
	// State is the last word of dpkg's status, such as "installed" or "config-files".
	State string
	// Hold is dpkg's selection, and Auto is apt's mark for a package that was only pulled in.
	Hold, Auto bool
	// InstallTime is when rpm began the transaction that installed it, in seconds.
	InstallTime int64
	// Depends and Recommends have one entry per requirement, each with its alternatives. For rpm those are capabilities.
	Depends, Recommends [][]string
	Provides            []string
	// Conflicts names what cannot be installed beside it in any version.
	Conflicts []string
	// Files are the conffiles for dpkg, and all files for rpm.
	Files []File
}

// File is a path that a package owns.
type File struct {
	Path, Checksum    string
	Directory, Config bool
	// Unshipped is set where the package does not bring the file: rpm's ghosts and dpkg's obsolete conffiles.
	Unshipped bool
}

func addFiles(p *catalog.Package, files []File) {
	for _, file := range files {
		switch {
		case file.Unshipped:
		case file.Directory:
			p.Directories = append(p.Directories, file.Path)
		default:
			p.Files = append(p.Files, file.Path)
			if file.Config {
				p.Conffiles = append(p.Conffiles, file.Path)
			}
		}
	}
}

// distinct drops the requirements that are empty or repeated.
func distinct(requirements [][]string) [][]string {
	var kept [][]string
	seen := map[string]bool{}
	for _, names := range requirements {
		if key := strings.Join(names, "|"); len(names) > 0 && !seen[key] {
			seen[key] = true
			kept = append(kept, names)
		}
	}
	return kept
}

const maxName = 200

// validName keeps options, patterns and paths out of command lines and file names.
func validName(name string) bool {
	for i, r := range name {
		alphanumeric := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
		if !alphanumeric && (i == 0 || !strings.ContainsRune("+-._", r)) {
			return false
		}
	}
	return name != "" && len(name) <= maxName
}
