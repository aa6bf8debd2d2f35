package trace

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"repair/internal/source"
)

const (
	ledgerDir     = "recordings"
	ledgerVersion = 1
)

// Entry is what a user's state directory knows of one recording.
type Entry struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	// SSH is the host that `repair ssh` fetched it from.
	SSH string `json:"ssh,omitempty"`
	// LeftOut names the changes and lines that the operator left out of the patch that they took.
	LeftOut []string `json:"left_out,omitempty"`
	// Released is set once the agent has been enabled, and Closed once nothing more is to be said of it.
	Released bool `json:"released,omitempty"`
	Closed   bool `json:"closed,omitempty"`
}

// Known is a recording with its entry. Recording is nil, and Fault set, if the file cannot be read any more.
type Known struct {
	Entry
	Recording *Recording
	Fault     error
	// file holds the entry.
	file string
}

func entryFile(stateDir string, r *Recording) string {
	return filepath.Join(stateDir, ledgerDir, r.ID()+".json")
}

func readEntry(file string) (entry Entry, err error) {
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &entry)
	}
	if err == nil && entry.Version > ledgerVersion {
		err = errNewer
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return entry, &source.Diagnostic{Summary: "cannot read " + file + ": " + err.Error(), Remedy: "Upgrade repair, or remove that file."}
	}
	return entry, nil
}

// Look returns a recording's entry. One that has none gets its path alone.
func Look(path string, r *Recording) Known {
	known := Known{Recording: r}
	for _, dir := range slices.DeleteFunc(stateDirs(), func(dir string) bool { return !ours(dir) }) {
		if entry, _ := readEntry(entryFile(dir, r)); entry.Path != "" {
			known.Entry = entry
			known.file = entryFile(dir, r)
			break
		}
	}
	known.Path, _ = filepath.Abs(path)
	return known
}

// ReleaseCommand is the command that enables the agent again, if the recording holds it still.
func (k Known) ReleaseCommand() []string {
	switch here, _ := os.Hostname(); {
	case k.Recording.Hold == "" || k.Released:
		return nil
	case k.SSH == "" && k.Recording.Host == here:
		return []string{"repair", "release"}
	}
	return []string{"repair", "release", cmp.Or(k.SSH, k.Recording.NodeName())}
}

// Save writes the entry.
func (k Known) Save() error {
	if k.file == "" {
		dir, err := usableStateDir(stateDirs())
		if err != nil {
			return err
		}
		k.file = entryFile(dir, k.Recording)
	}
	k.Version = ledgerVersion
	text, err := json.Marshal(k.Entry)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(k.file), 0o700)); err != nil {
		return err
	}
	return renameio.WriteFile(k.file, text, 0o600)
}

// Ledger lists the recordings that this user made, fetched or took a patch for, and has not closed. The oldest comes first.
func Ledger() (all []Known, err error) {
	seen := map[string]bool{}
	add := func(known Known) {
		known.Recording, known.Fault = Open(known.Path)
		if known.Fault == nil && known.file == "" {
			known = Look(known.Path, known.Recording)
		}
		if known.Fault == nil && seen[known.Recording.ID()] || known.Closed {
			return
		}
		if known.Fault == nil {
			seen[known.Recording.ID()] = true
		}
		all = append(all, known)
	}
	for _, dir := range slices.DeleteFunc(stateDirs(), func(dir string) bool { return !ours(dir) }) {
		for _, file := range filesIn(filepath.Join(dir, ledgerDir), ".json") {
			entry, err := readEntry(file)
			if err != nil {
				return nil, err
			}
			if !entry.Closed {
				add(Known{Entry: entry, file: file})
			}
		}
		for _, path := range filesIn(dir, ".rec") {
			if !slices.ContainsFunc(all, func(known Known) bool { return known.Path == path }) {
				add(Known{Entry: Entry{Path: path}})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Known) int {
		if a.Fault != nil || b.Fault != nil {
			return 0
		}
		return a.Recording.Ended.Compare(b.Recording.Ended)
	})
	return all, nil
}

func filesIn(dir, extension string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == extension {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Dismiss closes the entry of a recording, which need not be there any more.
func Dismiss(path string) error {
	recording, fault := Open(path)
	if fault == nil {
		known := Look(path, recording)
		known.Closed = true
		return known.Save()
	}
	all, err := Ledger()
	absolute, _ := filepath.Abs(path)
	at := slices.IndexFunc(all, func(known Known) bool { return known.Path == absolute && known.file != "" })
	if at < 0 {
		return errors.Join(err, fault)
	}
	all[at].Closed = true
	return all[at].Save()
}
