package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"repair/internal/source"
)

// Journal is the last patch applied to a repo. It is saved before the first file changes,
// so that Undo also reverts an apply that a crash cut short.
type Journal struct {
	Title string
	// Branch holds Commit. Both are empty if the patch was not committed.
	Branch, Commit string

	// previous is what Branch was made from: a branch, or a commit if none was checked out.
	previous string
	files    []journalFile
	// madeDirs were created for the patch.
	madeDirs []string
}

type journalFile struct {
	source.FileChange
	mode fs.FileMode
}

// Paths lists the files that the patch changed.
func (j *Journal) Paths() []string {
	var paths []string
	for _, file := range j.files {
		paths = append(paths, file.Path)
	}
	return paths
}

func journalPath(dir string) (string, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return "", err
	}
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		state = filepath.Join(home, ".local", "state")
	}
	digest := sha256.Sum256([]byte(root))
	return filepath.Join(state, "repair", "undo", fmt.Sprintf("%x.json", digest[:8])), nil
}

func (j *Journal) save(path string) error {
	data, err := j.encode()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = renameio.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return &source.Diagnostic{
			Summary: fmt.Sprintf("cannot save what undo needs: %v", err), Remedy: "Set XDG_STATE_HOME to a directory that you may write to.",
		}
	}
	return nil
}

// Apply writes a patch to the repo: all of it or none, and only if each file is still as the patch found it.
func Apply(dir, title string, patch source.Patch) (*Journal, error) {
	return journaled(dir, title, patch, func(*Journal) error { return nil })
}

// journaled applies a patch and runs then. If either fails, the repo and its journal are as they were.
func journaled(dir, title string, patch source.Patch, then func(*Journal) error) (*Journal, error) {
	path, err := journalPath(dir)
	if err != nil {
		return nil, err
	}
	if err := checkBases(dir, patch); err != nil {
		return nil, err
	}
	journal := &Journal{Title: title}
	for _, change := range patch {
		file := journalFile{FileChange: change}
		if info, err := os.Stat(filepath.Join(dir, change.Path)); err == nil {
			file.mode = info.Mode()
		}
		journal.files = append(journal.files, file)
	}
	earlier, _ := os.ReadFile(path)
	if err := journal.save(path); err != nil {
		return nil, err
	}
	if journal.madeDirs, err = write(dir, patch, nil); err == nil {
		if err = then(journal); err == nil {
			return journal, journal.save(path)
		}
		if stuck := journal.revert(dir); stuck != nil {
			return nil, errors.Join(err, stuck)
		}
	}
	if earlier == nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return nil, errors.Join(err, renameio.WriteFile(path, earlier, 0o600))
}

// Undo takes back the last patch that was applied to the repo, with its commit and branch if it had them.
func Undo(ctx context.Context, dir string) (*Journal, error) {
	path, err := journalPath(dir)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &source.Diagnostic{Summary: "there is no applied patch to undo in " + dir}
	}
	if err != nil {
		return nil, err
	}
	journal, ok := decodeJournal(data)
	if !ok {
		return nil, &source.Diagnostic{
			Location: source.Location{File: path}, Summary: "is damaged, or was written by a newer version of repair",
			Remedy: "Take the patch back with git.",
		}
	}
	if journal.Commit != "" {
		err = journal.uncommit(ctx, dir)
	} else {
		err = journal.revert(dir)
	}
	if err != nil {
		return nil, err
	}
	return journal, os.Remove(path)
}

func (j *Journal) revert(dir string) error {
	var reverse source.Patch
	modes := map[string]fs.FileMode{}
	for _, file := range j.files {
		now, err := Read(dir, file.Path)
		switch {
		case err != nil:
			return err
		case same(now, file.New):
			reverse = append(reverse, source.FileChange{Path: file.Path, Old: file.New, New: file.Old})
			modes[file.Path] = file.mode
		case !same(now, file.Old):
			return &source.Diagnostic{Location: source.Location{File: file.Path},
				Summary: "has changed since the patch was applied; nothing was undone",
				Remedy:  "Undoing would lose that change. Take the patch back by hand."}
		}
	}
	if _, err := write(dir, reverse, modes); err != nil {
		return err
	}
	removeEmpty(dir, j.madeDirs)
	return nil
}
