package worktree

import (
	"cmp"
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
	// Branch holds Commit. Both are empty if the patch was only applied, and Commit is until it has been made.
	Branch, Commit string

	// previous is what Branch was made from: a branch, or a commit if none was checked out. parent is its commit.
	previous, parent string
	// unfinished is set while the patch is being written or taken back.
	unfinished bool
	files      []journalFile
	// madeDirs were created for the patch.
	madeDirs []string
}

type journalFile struct {
	source.FileChange
	mode fs.FileMode
}

// Paths lists the files that the patch changed.
func (j *Journal) Paths() []string { return j.patch().Paths() }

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
func (w *Writer) Apply(title string, patch source.Patch) (*Journal, error) {
	return w.journaled(&Journal{Title: title}, patch, func() error { return nil })
}

// journaled applies a patch and runs then. If either fails or is interrupted, the repo and its journal are as they were.
func (w *Writer) journaled(journal *Journal, patch source.Patch, then func() error) (*Journal, error) {
	path, err := journalPath(w.dir)
	if err != nil {
		return nil, err
	}
	earlier, _ := os.ReadFile(path)
	if last, ok := decodeJournal(earlier); ok && last.isHalfApplied(w.dir) {
		return nil, &source.Diagnostic{
			Summary: fmt.Sprintf("the last patch (%s) was cut short, and only a part of it is in the repo; nothing was written", last.Title),
			Remedy:  "Take that back with `repair undo`.",
		}
	} else if ok {
		removeSpares(w.dir, last.Paths())
	}
	if err := checkBases(w.dir, patch); err != nil {
		return nil, err
	}
	journal.plan(w.dir, patch)
	if err := journal.save(path); err != nil {
		return nil, err
	}
	if err = write(w.dir, patch, nil); err == nil {
		err = cmp.Or(then(), w.ctx.Err())
		if err == nil {
			journal.unfinished = false
			err = cmp.Or(journal.save(path), w.ctx.Err())
		}
		if err == nil {
			return journal, nil
		}
		journal.unfinished = true
		if stuck := w.takeBack(journal, path); stuck != nil {
			return nil, errors.Join(err, stuck)
		}
	}
	if earlier == nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return nil, errors.Join(err, renameio.WriteFile(path, earlier, 0o600))
}

// plan notes all that undo has to know of a patch that is about to be written.
func (j *Journal) plan(dir string, patch source.Patch) {
	j.unfinished = true
	j.madeDirs = missingDirs(dir, patch)
	for _, change := range patch {
		file := journalFile{FileChange: change}
		if info, err := os.Stat(filepath.Join(dir, change.Path)); err == nil {
			file.mode = info.Mode()
		}
		j.files = append(j.files, file)
	}
}

func (j *Journal) isHalfApplied(dir string) bool {
	reverse, err := j.reverse(dir)
	return j.unfinished && err == nil && len(reverse) > 0 && len(reverse) < len(j.files)
}

// Undo takes back the last patch that was applied to the repo, with its commit and branch if it had them.
func (w *Writer) Undo() (*Journal, error) {
	path, err := journalPath(w.dir)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &source.Diagnostic{Summary: "there is no applied patch to undo in " + w.dir}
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
	if err := w.takeBack(journal, path); err != nil {
		return nil, err
	}
	return journal, os.Remove(path)
}

// takeBack starts from wherever a write, or an earlier undo, has stopped. It changes nothing unless it can restore everything.
func (w *Writer) takeBack(j *Journal, path string) error {
	if j.Branch != "" {
		if err := w.checkUnmoved(j); err != nil {
			return err
		}
	}
	reverse, err := j.reverse(w.dir)
	if err != nil {
		return err
	}
	j.unfinished = true
	_ = j.save(path) // A full disk must not keep the patch in the repo.
	modes := map[string]fs.FileMode{}
	for _, file := range j.files {
		modes[file.Path] = file.mode
	}
	if err := write(w.dir, reverse, modes); err != nil {
		return err
	}
	removeSpares(w.dir, j.Paths())
	removeEmpty(w.dir, j.madeDirs)
	if j.Branch != "" {
		return w.leaveBranch(j)
	}
	return nil
}

// reverse is the patch that takes back the files which have the new text.
func (j *Journal) reverse(dir string) (reverse source.Patch, err error) {
	for _, file := range j.files {
		now, err := Read(dir, file.Path)
		switch {
		case err != nil:
			return nil, err
		case same(now, file.New):
			reverse = append(reverse, source.FileChange{Path: file.Path, Old: file.New, New: file.Old})
		case !same(now, file.Old):
			return nil, &source.Diagnostic{Location: source.Location{File: file.Path},
				Summary: "has changed since the patch was applied; nothing was undone",
				Remedy:  "Undoing would lose that change. Take the patch back by hand."}
		}
	}
	return reverse, nil
}

func (j *Journal) patch() (patch source.Patch) {
	for _, file := range j.files {
		patch = append(patch, file.FileChange)
	}
	return patch
}
