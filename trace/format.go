package trace

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"repair/diffmodel"
)

const (
	formatVersion = 1
	indexMember   = "recording.json"
	catalogMember = "catalog.json"
)

// index is the archive's first member.
type index struct {
	Version int `json:"version"`
	*Recording
	Changes []storedChange `json:"changes"`
}

// storedChange names the members that hold its contents.
type storedChange struct {
	diffmodel.Change
	BeforeBlob string `json:"before_blob,omitempty"`
	AfterBlob  string `json:"after_blob,omitempty"`
}

// Save writes the recording with mode 0600. The file appears whole or not at all.
func (r *Recording) Save(path string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s exists and is not a regular file", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := r.write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func (r *Recording) write(out io.Writer) error {
	var blobs [][]byte
	names := map[string]string{}
	blob := func(state *diffmodel.State) string {
		if state == nil || len(state.Content) == 0 {
			return ""
		}
		if names[string(state.Content)] == "" {
			blobs = append(blobs, state.Content)
			names[string(state.Content)] = blobName(len(blobs))
		}
		return names[string(state.Content)]
	}
	head := *r
	head.Commands = recodeCommands(r.Commands, escapeBytes)
	stored := index{Version: formatVersion, Recording: &head, Changes: []storedChange{}}
	for _, change := range r.Changes {
		stored.Changes = append(stored.Changes, storedChange{recode(change, escapeBytes), blob(change.Before), blob(change.After)})
	}
	text, err := json.MarshalIndent(stored, "", " ")
	if err != nil {
		return err
	}

	zipped := gzip.NewWriter(out)
	archive := tar.NewWriter(zipped)
	add := func(name string, data []byte) {
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data)), ModTime: r.Ended})
		}
		if err == nil {
			_, err = archive.Write(data)
		}
	}
	add(indexMember, text)
	if r.Catalog != nil {
		add(catalogMember, r.Catalog)
	}
	for i, data := range blobs {
		add(blobName(i+1), data)
	}
	if err != nil {
		return err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return zipped.Close()
}

func blobName(n int) string { return fmt.Sprintf("blobs/%d", n) }

// recode copies a change with each text from the machine passed through f.
func recode(c diffmodel.Change, f func(string) string) diffmodel.Change {
	c.Name, c.From, c.In, c.Command, c.Noise = f(c.Name), f(c.From), f(c.In), f(c.Command), f(c.Noise)
	for _, state := range []**diffmodel.State{&c.Before, &c.After} {
		if *state == nil {
			continue
		}
		copied := **state
		copied.Target, copied.Attrs = f(copied.Target), maps.Clone(copied.Attrs)
		for key, text := range copied.Attrs {
			copied.Attrs[key] = f(text)
		}
		*state = &copied
	}
	return c
}

func recodeCommands(commands []Command, f func(string) string) []Command {
	commands = slices.Clone(commands)
	for i := range commands {
		c := &commands[i]
		c.Text, c.Directory, c.Changes = f(c.Text), f(c.Directory), slices.Clone(c.Changes)
		for j, name := range c.Changes {
			c.Changes[j] = f(name)
		}
	}
	return commands
}

// JSON cannot hold bytes that are not UTF-8, and file names can. Such a byte is stored as the private-use character
// byteBase plus its value; so is each byte of a character that lies in that range itself.
const byteBase = 0x10FE00

func standsForByte(r rune) bool { return r >= byteBase && r <= byteBase+0xFF }

func escapeBytes(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if (r == utf8.RuneError && size == 1) || standsForByte(r) {
			r, size = byteBase+rune(text[0]), 1
		}
		out.WriteRune(r)
		text = text[size:]
	}
	return out.String()
}

func unescapeBytes(text string) string {
	var out strings.Builder
	for _, r := range text {
		if standsForByte(r) {
			out.WriteByte(byte(r - byteBase))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
