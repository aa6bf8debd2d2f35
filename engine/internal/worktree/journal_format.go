package worktree

import (
	"encoding/json"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/source"
)

// journalV1 is the journal on disk. Its fields are the format: another shape needs another struct and number, and this one stays readable.
type journalV1 struct {
	Format   int             `json:"format"`
	Title    string          `json:"title"`
	Files    []journalFileV1 `json:"files"`
	MadeDirs []string        `json:"folders,omitempty"`
	Branch   string          `json:"branch,omitempty"`
	Commit   string          `json:"commit,omitempty"`
	Previous string          `json:"previous,omitempty"`
	// Parent is missing from the journals of the first release, which all name their Commit.
	Parent     string `json:"parent,omitempty"`
	Unfinished bool   `json:"unfinished,omitempty"`
}

// journalFileV1 has null for a file that does not exist, and "" for an empty one.
type journalFileV1 struct {
	Path string `json:"path"`
	Old  []byte `json:"old"`
	New  []byte `json:"new"`
	// Mode has the bits of Go's fs.FileMode.
	Mode uint32 `json:"mode,omitempty"`
}

func (j *Journal) encode() ([]byte, error) {
	stored := journalV1{
		Format: 1, Title: j.Title, MadeDirs: j.madeDirs, Branch: j.Branch, Commit: j.Commit, Previous: j.previous, Parent: j.parent,
		Unfinished: j.unfinished,
	}
	for _, file := range j.files {
		stored.Files = append(stored.Files, journalFileV1{Path: file.Path, Old: file.Old, New: file.New, Mode: uint32(file.mode)})
	}
	return json.Marshal(stored)
}

// decodeJournal refuses a journal that is damaged, is of another format, or would have Undo reach outside the repo.
func decodeJournal(data []byte) (*Journal, bool) {
	var stored journalV1
	if json.Unmarshal(data, &stored) != nil || stored.Format != 1 {
		return nil, false
	}
	j := &Journal{
		Title: stored.Title, Branch: stored.Branch, Commit: stored.Commit, previous: stored.Previous, parent: stored.Parent,
		madeDirs: stored.MadeDirs, unfinished: stored.Unfinished,
	}
	for _, file := range stored.Files {
		j.files = append(j.files, journalFile{source.FileChange{Path: file.Path, Old: file.Old, New: file.New}, fs.FileMode(file.Mode)})
	}
	isOutside := func(path string) bool { return !filepath.IsLocal(path) }
	isOption := func(ref string) bool { return strings.HasPrefix(ref, "-") }
	refs := []string{j.Branch, j.Commit, j.previous, j.parent}
	if slices.ContainsFunc(slices.Concat(j.Paths(), j.madeDirs), isOutside) || slices.ContainsFunc(refs, isOption) {
		return nil, false
	}
	return j, true
}
