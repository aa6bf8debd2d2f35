package code

import (
	"os"
	"path"
	"path/filepath"
	"sync"
)

// owners tells the site's own files from those that something else puts in place and would overwrite.
type owners struct {
	dir string
	// readOnly may be nil.
	readOnly func(path string) bool
	// answers has those of isReadOnly, by path.
	answers sync.Map
}

// isReadOnly reports a file that no patch may edit: it lies outside the repo or behind a symbolic link, or the caller says so.
func (o *owners) isReadOnly(name string) bool {
	answer, known := o.answers.Load(name)
	if !known {
		answer = !filepath.IsLocal(name) || o.behindLink(name) || o.readOnly != nil && o.readOnly(name)
		o.answers.Store(name, answer)
	}
	return answer == true
}

func (o *owners) behindLink(name string) bool {
	for dir := name; dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(o.dir, dir)); err == nil && info.Mode()&os.ModeSymlink != 0 {
			return true
		}
	}
	return false
}
