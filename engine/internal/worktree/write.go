// Package worktree reads and writes the user's repo. Of all the program, only write changes a file in it.
package worktree

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"repair/internal/source"
)

// Read returns a file of the repo, or nil if there is none. An empty file is not nil.
func Read(dir, path string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(path)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Resolve returns the file that a path stands for once links are followed, relative to the repo. It need not exist.
func Resolve(dir, path string) (string, error) {
	outside := &source.Diagnostic{Location: source.Location{File: path}, Summary: "lies outside the repo, or in its .git directory",
		Remedy: "repair writes only inside the repo. Make this change by hand."}
	root, err := RealPath(dir)
	if err != nil {
		return "", err
	}
	if !filepath.IsLocal(path) {
		return "", outside
	}
	existing, rest := filepath.Join(root, path), ""
	for _, err := os.Lstat(existing); errors.Is(err, fs.ErrNotExist); _, err = os.Lstat(existing) {
		rest = filepath.Join(filepath.Base(existing), rest)
		existing = filepath.Dir(existing)
	}
	if existing, err = filepath.EvalSymlinks(existing); err != nil {
		return "", fmt.Errorf("cannot follow %s: %w", path, err)
	}
	resolved, err := filepath.Rel(root, filepath.Join(existing, rest))
	if err != nil || !filepath.IsLocal(resolved) || slices.Contains(strings.Split(resolved, "/"), ".git") {
		return "", outside
	}
	return resolved, nil
}

// Changed reports a file that is no longer what was verified.
func Changed(path string) error {
	return &source.Diagnostic{Location: source.Location{File: path}, Summary: "has changed since the patch was verified; nothing was written",
		Remedy: "Search again on the code as it is now: r in the picker, or run the command again."}
}

func same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// pending is one file that is ready to be put in place.
type pending struct {
	source.FileChange
	target string
	// fresh holds the new text, and aside the old file. Both lie beside the target.
	fresh, aside string
	// inPlace is set where a new file could not be given the old one's owner.
	inPlace bool
}

// rename is a seam for tests of a failure half-way.
var rename = os.Rename

// write changes all of a patch's files or none, and returns the directories that it had to make.
// modes gives the permissions of new files that are not to have the default.
func write(dir string, patch source.Patch, modes map[string]fs.FileMode) (made []string, err error) {
	var files []*pending
	defer func() {
		for _, file := range files {
			_ = os.Remove(file.fresh)
			_ = os.Remove(file.aside)
		}
		if err != nil {
			removeEmpty(dir, made)
		}
	}()
	for _, change := range patch {
		resolved, err := Resolve(dir, change.Path)
		if err != nil {
			return made, err
		}
		file := &pending{FileChange: change, target: filepath.Join(dir, resolved)}
		files = append(files, file)
		if change.New != nil {
			if err := makeParents(dir, filepath.Dir(resolved), &made); err != nil {
				return made, unwritable(change.Path, err)
			}
		}
		if err := file.prepare(modes[change.Path]); err != nil {
			return made, unwritable(change.Path, err)
		}
	}
	if err := checkBases(dir, patch); err != nil {
		return made, err
	}
	for i, file := range files {
		if err := file.put(); err != nil {
			for _, done := range files[:i] {
				err = errors.Join(err, done.takeBack())
			}
			return made, unwritable(file.Path, err)
		}
	}
	return made, nil
}

func checkBases(dir string, patch source.Patch) error {
	for _, change := range patch {
		now, err := Read(dir, change.Path)
		if err != nil {
			return err
		}
		if !same(now, change.Old) {
			return Changed(change.Path)
		}
	}
	return nil
}

func unwritable(path string, err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // A joined error keeps all of its parts.
		err = pathErr.Err
	}
	return &source.Diagnostic{Location: source.Location{File: path}, Summary: fmt.Sprintf("cannot be written: %v", err),
		Remedy: "No part of the patch was applied. Save it as a patch file, and apply that as a user who may write to the repo."}
}

func (p *pending) prepare(mode fs.FileMode) error {
	stem := filepath.Join(filepath.Dir(p.target), ".repair-"+rand.Text())
	p.fresh = stem + ".new"
	p.aside = stem + ".old"
	if p.New == nil {
		return nil
	}
	old, err := os.Stat(p.target)
	if errors.Is(err, fs.ErrNotExist) {
		if err := writeSynced(p.fresh, p.New, os.O_CREATE|os.O_EXCL, 0o644); err != nil {
			return err
		}
		inheritOwner(p.fresh)
		if mode != 0 {
			return os.Chmod(p.fresh, mode)
		}
		return nil
	}
	if err != nil {
		return err
	}
	if err := writeSynced(p.fresh, p.New, os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	p.inPlace = chownLike(p.fresh, old) != nil
	if p.inPlace {
		return unix.Access(p.target, unix.W_OK)
	}
	copyAttributes(p.target, p.fresh)
	return os.Chmod(p.fresh, old.Mode())
}

func (p *pending) put() error {
	switch {
	case p.inPlace:
		if err := writeSynced(p.target, p.New, os.O_TRUNC, 0); err != nil {
			return errors.Join(err, p.takeBack())
		}
		return nil
	case p.New == nil:
		return rename(p.target, p.aside)
	case p.Old != nil:
		// Where the file system has no hard links, takeBack writes the old text instead.
		_ = os.Link(p.target, p.aside)
	}
	return rename(p.fresh, p.target)
}

func (p *pending) takeBack() error {
	if p.Old == nil {
		return os.Remove(p.target)
	}
	if os.Rename(p.aside, p.target) == nil {
		return nil
	}
	return writeSynced(p.target, p.Old, os.O_TRUNC, 0)
}

func writeSynced(path string, data []byte, flags int, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

func makeParents(dir, subdir string, made *[]string) error {
	if _, err := os.Stat(filepath.Join(dir, subdir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeParents(dir, filepath.Dir(subdir), made); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(dir, subdir), 0o755); err != nil {
		return err
	}
	*made = append(*made, subdir)
	inheritOwner(filepath.Join(dir, subdir))
	return nil
}

func removeEmpty(dir string, subdirs []string) {
	for _, subdir := range slices.Backward(subdirs) {
		_ = syscall.Rmdir(filepath.Join(dir, subdir))
	}
}

// inheritOwner keeps root from leaving files of its own in someone else's repo.
func inheritOwner(path string) {
	if parent, err := os.Stat(filepath.Dir(path)); err == nil && os.Geteuid() == 0 {
		_ = chownLike(path, parent)
	}
}

func chownLike(path string, model fs.FileInfo) error {
	stat, ok := model.Sys().(*syscall.Stat_t)
	if !ok {
		return errors.ErrUnsupported
	}
	return os.Chown(path, int(stat.Uid), int(stat.Gid))
}

// copyAttributes carries over ACLs and security labels, as far as this user may.
func copyAttributes(from, to string) {
	const maxAttributeBytes = 1 << 16
	names := make([]byte, maxAttributeBytes)
	value := make([]byte, maxAttributeBytes)
	length, err := unix.Listxattr(from, names)
	if err != nil {
		return
	}
	for name := range strings.SplitSeq(string(names[:length]), "\x00") {
		if size, err := unix.Getxattr(from, name, value); err == nil {
			_ = unix.Setxattr(to, name, value[:size], 0)
		}
	}
}
