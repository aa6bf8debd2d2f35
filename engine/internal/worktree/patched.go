package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"repair/internal/source"
)

// CopyPatched returns a new directory within into, with the code in dir and a patch to it. The caller removes it.
// The directories in installed are linked and not copied.
func CopyPatched(dir, into string, patch source.Patch, installed []string) (string, error) {
	dir, err := RealPath(dir)
	if err != nil {
		return "", err
	}
	scratch, err := newScratchIn(into, "patched")
	if err != nil {
		return "", err
	}
	err = copyTree(dir, scratch, installed)
	for _, file := range patch {
		if err == nil {
			err = patchEntry(scratch, file)
		}
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(scratch))
	}
	return scratch, nil
}

func patchEntry(root string, file source.FileChange) error {
	if file.New == nil {
		return removeEntry(root, file.Path)
	}
	subdir, err := makeWritable(root, filepath.Dir(file.Path))
	if err != nil {
		return err
	}
	path, mode := filepath.Join(subdir, filepath.Base(file.Path)), fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode |= info.Mode().Perm()
	}
	// The entry may be a link to the user's own file.
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.WriteFile(path, file.New, mode)
}
