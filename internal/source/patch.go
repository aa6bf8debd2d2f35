package source

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// Overlay is text held in memory in place of files, by slash-separated path relative to the repo.
// A nil entry stands for a deleted file.
type Overlay map[string][]byte

// FileChange is one file of a patch. Old is nil for a new file, and New for a deleted one.
type FileChange struct {
	Path     string
	Old, New []byte
}

// Patch is a set of changed files, sorted by path.
type Patch []FileChange

// NewPatch pairs an overlay with the text that it replaces. read returns nil for a file that does not exist.
func NewPatch(overlay Overlay, read func(path string) []byte) Patch {
	var patch Patch
	for _, path := range slices.Sorted(maps.Keys(overlay)) {
		change := FileChange{Path: path, Old: read(path), New: overlay[path]}
		if !bytes.Equal(change.Old, change.New) || (change.Old == nil) != (change.New == nil) {
			patch = append(patch, change)
		}
	}
	return patch
}

// Overlay returns the patched text of each file.
func (p Patch) Overlay() Overlay {
	overlay := make(Overlay, len(p))
	for _, change := range p {
		overlay[change.Path] = change.New
	}
	return overlay
}

// Paths lists the files that the patch touches.
func (p Patch) Paths() []string {
	paths := make([]string, len(p))
	for i, change := range p {
		paths[i] = change.Path
	}
	return paths
}

// Unified renders the patch as `git apply` takes it at the repo's root.
func (p Patch) Unified() string {
	var out strings.Builder
	for _, change := range p {
		from, to := gitName("a/"+change.Path), gitName("b/"+change.Path)
		fmt.Fprintf(&out, "diff --git %s %s\n", from, to)
		switch {
		case change.Old == nil:
			out.WriteString("new file mode 100644\n")
			from = "/dev/null"
		case change.New == nil:
			out.WriteString("deleted file mode 100644\n")
			to = "/dev/null"
		}
		if hunks := change.hunks(); hunks != "" {
			fmt.Fprintf(&out, "--- %s\n+++ %s\n%s", endName(from), endName(to), hunks)
		}
	}
	return out.String()
}

func (c FileChange) hunks() string {
	// The edits are in order and do not overlap, so this cannot fail.
	unified, _ := udiff.ToUnified("a", "b", string(c.Old), LineEdits(string(c.Old), string(c.New)), udiff.DefaultContextLines)
	lines := strings.SplitN(unified, "\n", 3)
	if len(lines) < 3 {
		return ""
	}
	return lines[2]
}

// gitName quotes a path as git does where it holds a quote, a backslash, a control byte or one that is not UTF-8.
func gitName(path string) string {
	special := func(r rune) bool {
		return r < ' ' || r == '"' || r == '\\' || r == 0x7f || r >= utf8.RuneSelf && !utf8.ValidString(path)
	}
	if !strings.ContainsFunc(path, special) {
		return path
	}
	quoted := []byte{'"'}
	for _, b := range []byte(path) {
		if special(rune(b)) {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + `"`
}

// endName marks the end of a name that holds a space, which patch(1) would otherwise cut there.
func endName(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}
