package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"repair/internal/source"
)

const journalFormat = 1

// Journal is the last patch applied to a repo. It is saved before the first file changes,
// so that Undo also mends an apply that a crash cut short.
type Journal struct {
	Format int           `json:"format"`
	Title  string        `json:"title"`
	Files  []journalFile `json:"files"`
	// Folders were made for the patch.
	Folders []string `json:"folders,omitempty"`
	// Branch holds Commit, and was made from Previous: a branch, or a commit if none was checked out.
	Branch   string `json:"branch,omitempty"`
	Commit   string `json:"commit,omitempty"`
	Previous string `json:"previous,omitempty"`
}

type journalFile struct {
	Path string      `json:"path"`
	Old  []byte      `json:"old"`
	New  []byte      `json:"new"`
	Mode fs.FileMode `json:"mode,omitempty"`
}

// Paths lists the files that the patch changed.
func (j *Journal) Paths() []string {
	var paths []string
	for _, file := range j.Files {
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
	data, err := json.Marshal(j)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = renameio.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return &source.Diagnostic{Summary: fmt.Sprintf("cannot save what undo needs: %v", err), Remedy: "Set XDG_STATE_HOME to a folder that you may write to."}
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
	journal := &Journal{Format: journalFormat, Title: title}
	for _, change := range patch {
		file := journalFile{Path: change.Path, Old: change.Old, New: change.New}
		if info, err := os.Stat(filepath.Join(dir, change.Path)); err == nil {
			file.Mode = info.Mode()
		}
		journal.Files = append(journal.Files, file)
	}
	earlier, _ := os.ReadFile(path)
	if err := journal.save(path); err != nil {
		return nil, err
	}
	if journal.Folders, err = write(dir, patch, nil); err == nil {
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
	var journal Journal
	if err := json.Unmarshal(data, &journal); err != nil || journal.Format != journalFormat {
		return nil, &source.Diagnostic{Location: source.Location{File: path}, Summary: "is damaged, or from a newer repair", Remedy: "Take the patch back with git."}
	}
	if journal.Commit != "" {
		err = journal.uncommit(ctx, dir)
	} else {
		err = journal.revert(dir)
	}
	if err != nil {
		return nil, err
	}
	return &journal, os.Remove(path)
}

func (j *Journal) revert(dir string) error {
	var reverse source.Patch
	modes := map[string]fs.FileMode{}
	for _, file := range j.Files {
		now, err := Read(dir, file.Path)
		switch {
		case err != nil:
			return err
		case same(now, file.New):
			reverse = append(reverse, source.FileChange{Path: file.Path, Old: file.New, New: file.Old})
			modes[file.Path] = file.Mode
		case !same(now, file.Old):
			return &source.Diagnostic{Location: source.Location{File: file.Path}, Summary: "has changed since the patch was applied; nothing was undone",
				Remedy: "Undoing would lose that change. Take the patch back by hand."}
		}
	}
	if _, err := write(dir, reverse, modes); err != nil {
		return err
	}
	removeEmpty(dir, j.Folders)
	return nil
}
