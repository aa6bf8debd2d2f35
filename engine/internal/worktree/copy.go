package worktree

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

func copyEntry(from, to, path string) error {
	info, err := os.Lstat(filepath.Join(from, path))
	if err != nil {
		return err
	}
	text, link, err := readEntry(from, path)
	if !link && !info.Mode().IsRegular() || err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(filepath.Join(to, path)), 0o700); err != nil {
		return err
	}
	if link {
		return os.Symlink(string(text), filepath.Join(to, path))
	}
	return os.WriteFile(filepath.Join(to, path), text, info.Mode().Perm()|0o600)
}

// copyTree copies the code in from, an absolute path, without its history. The directories in linked are not copied but linked.
func copyTree(from, to string, linked []string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		switch {
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir() && slices.Contains(linked, path):
			return cmp.Or(os.Symlink(filepath.Join(from, path), filepath.Join(to, path)), fs.SkipDir)
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, path), 0o700)
		case leadsOutside(from, path):
			return os.Symlink(filepath.Join(from, path), filepath.Join(to, path))
		}
		return copyEntry(from, to, path)
	})
}

// leadsOutside is whether a path is a link whose copy would lead to something else.
func leadsOutside(dir, path string) bool {
	target, err := os.Readlink(filepath.Join(dir, path))
	return err == nil && !filepath.IsAbs(target) && !filepath.IsLocal(filepath.Join(filepath.Dir(path), target))
}

// makeWritable makes a directory of a scratch copy safe to write in, and returns where it is.
// A link on the way that leads out of the copy is replaced by a directory of links, so that the user's own files are never written.
func makeWritable(root, subdir string) (string, error) {
	if subdir == "." {
		return root, nil
	}
	parent, err := makeWritable(root, filepath.Dir(subdir))
	if err != nil {
		return "", err
	}
	path := filepath.Join(parent, filepath.Base(subdir))
	if _, err := os.Readlink(path); err != nil {
		return path, os.MkdirAll(path, 0o700)
	}
	target, _ := filepath.EvalSymlinks(path)
	if within(target, root) {
		return target, nil
	}
	if err := os.Remove(path); err != nil {
		return "", err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(target)
	for _, entry := range entries {
		if err := os.Symlink(filepath.Join(target, entry.Name()), filepath.Join(path, entry.Name())); err != nil {
			return "", err
		}
	}
	return path, nil
}

// replaceEntries makes paths of a scratch copy what they are in from, where they may be missing.
func replaceEntries(from, to string, paths []string) error {
	// Removals come first, since a directory may take the place of a file, or a file that of a directory.
	var staying []string
	for _, path := range paths {
		if info, err := os.Lstat(filepath.Join(from, path)); err == nil && !info.IsDir() {
			staying = append(staying, path)
		} else if err := removeEntry(to, path); err != nil {
			return err
		}
	}
	for _, path := range staying {
		if err := replaceEntry(from, to, path); err != nil {
			return err
		}
	}
	return nil
}

func removeEntry(root, path string) error {
	if !exists(filepath.Join(root, path)) {
		return nil
	}
	subdir, err := makeWritable(root, filepath.Dir(path))
	if err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(subdir, filepath.Base(path))); err != nil {
		return err
	}
	// git keeps no empty directory, and Puppet would take one for a module.
	for subdir != root && os.Remove(subdir) == nil {
		subdir = filepath.Dir(subdir)
	}
	return nil
}

func replaceEntry(from, to, path string) error {
	subdir, err := makeWritable(to, filepath.Dir(path))
	if err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(subdir, filepath.Base(path))); err != nil {
		return err
	}
	return copyEntry(filepath.Join(from, filepath.Dir(path)), subdir, filepath.Base(path))
}

// newScratch makes a temporary directory, and names it without links.
func newScratch(purpose string) (string, error) { return newScratchIn("", purpose) }

func newScratchIn(parent, purpose string) (string, error) {
	dir, err := os.MkdirTemp(parent, "repair-"+purpose+"-")
	if err != nil {
		return "", err
	}
	return RealPath(dir)
}
