// Package worktree reads and writes the user's repo. Of all the program, only write changes a file in it.
package worktree

import (
	"bytes"
	"crypto/sha256"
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
	// spare lies beside the target. It holds the new text until that is put in place, and the old file from then on.
	spare string
	// inPlace is set where a new file could not be given the old one's owner.
	inPlace bool
}

// spareOf is the same name in every run, so that undo finds what a killed write has left.
func spareOf(target string) string {
	digest := sha256.Sum256([]byte(filepath.Base(target)))
	return filepath.Join(filepath.Dir(target), fmt.Sprintf(".repair-%x.tmp", digest[:8]))
}

// rename is a seam for tests of a failure half-way.
var rename = func(from, to string, flags uint) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flags)
}

// write changes all of a patch's files or none. modes gives the permissions of new files that are not to have the default.
func write(dir string, patch source.Patch, modes map[string]fs.FileMode) (err error) {
	var files []*pending
	made := missingDirs(dir, patch)
	defer func() {
		removeSpares(dir, patch.Paths())
		if err != nil {
			removeEmpty(dir, made)
		}
	}()
	for _, subdir := range made {
		if err := os.Mkdir(filepath.Join(dir, subdir), 0o755); err != nil {
			return unwritable(subdir, err)
		}
		inheritOwner(filepath.Join(dir, subdir))
	}
	for _, change := range patch {
		resolved, err := Resolve(dir, change.Path)
		if err != nil {
			return err
		}
		target := filepath.Join(dir, resolved)
		file := &pending{FileChange: change, target: target, spare: spareOf(target)}
		files = append(files, file)
		if err := file.prepare(modes[change.Path]); err != nil {
			return unwritable(change.Path, err)
		}
	}
	if err := checkBases(dir, patch); err != nil {
		return err
	}
	for i, file := range files {
		if err := file.put(); err != nil {
			for _, done := range files[:i] {
				err = errors.Join(err, done.takeBack())
			}
			return err
		}
	}
	return nil
}

// missingDirs lists the directories that have to be made for a patch, each after its parent.
func missingDirs(dir string, patch source.Patch) (missing []string) {
	for _, change := range patch {
		resolved, err := Resolve(dir, change.Path)
		if err != nil || change.New == nil {
			continue
		}
		for parent := filepath.Dir(resolved); !exists(filepath.Join(dir, parent)); parent = filepath.Dir(parent) {
			missing = append(missing, parent)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

func removeSpares(dir string, paths []string) {
	for _, path := range paths {
		if resolved, err := Resolve(dir, path); err == nil {
			_ = os.Remove(spareOf(filepath.Join(dir, resolved)))
		}
	}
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
	_ = os.Remove(p.spare)
	if p.New == nil {
		return nil
	}
	old, err := os.Stat(p.target)
	if errors.Is(err, fs.ErrNotExist) {
		if err := writeSynced(p.spare, p.New, os.O_CREATE|os.O_EXCL, 0o644); err != nil {
			return err
		}
		inheritOwner(p.spare)
		if mode != 0 {
			return os.Chmod(p.spare, mode)
		}
		return nil
	}
	if err != nil {
		return err
	}
	if err := writeSynced(p.spare, p.New, os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	p.inPlace = chownLike(p.spare, old) != nil
	if p.inPlace {
		return unix.Access(p.target, unix.W_OK)
	}
	copyAttributes(p.target, p.spare)
	return os.Chmod(p.spare, old.Mode())
}

// put looks at the file that it has displaced, since an editor may have saved it after the last check.
func (p *pending) put() (err error) {
	switch {
	case p.inPlace:
		if err = writeSynced(p.target, p.New, os.O_TRUNC, 0); err != nil {
			err = errors.Join(err, p.takeBack())
		}
	case p.New == nil:
		err = rename(p.target, p.spare, 0)
	case p.Old == nil:
		err = rename(p.spare, p.target, unix.RENAME_NOREPLACE)
	default:
		err = rename(p.spare, p.target, unix.RENAME_EXCHANGE)
	}
	if errors.Is(err, unix.EINVAL) { // NFS takes no flags.
		err = rename(p.spare, p.target, 0)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return Changed(p.Path)
	case err != nil:
		return unwritable(p.Path, err)
	}
	if displaced, err := os.ReadFile(p.spare); err == nil && !p.inPlace && !same(displaced, p.Old) {
		return errors.Join(Changed(p.Path), p.takeBack())
	}
	return nil
}

func (p *pending) takeBack() error {
	if p.Old == nil {
		return os.Remove(p.target)
	}
	if !p.inPlace && os.Rename(p.spare, p.target) == nil {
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
