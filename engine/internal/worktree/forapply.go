package worktree

import (
	"bytes"
	"context"
	"strings"

	"repair/internal/source"
)

// ForApply returns a change as git's own diff would have it, which is what `git apply` takes in any directory of the checkout:
// named from the checkout's top, and with the line ends that git stores. A nil Checkout returns it as it is.
func (c *Checkout) ForApply(change source.FileChange) source.FileChange {
	if c == nil || c.gitDir == "" {
		return change
	}
	if c.storesLF(change) {
		change.Old = withLF(change.Old)
		change.New = withLF(change.New)
	}
	change.Path = c.prefix + change.Path
	return change
}

// storesLF is whether git turns a file's CRLF into LF when it reads it.
func (c *Checkout) storesLF(change source.FileChange) bool {
	text := change.Old
	if text == nil {
		text = change.New
	}
	if !bytes.Contains(text, []byte("\r\n")) {
		return false
	}
	ctx := context.Background()
	// Automatic conversion spares a file that was committed with CRLF.
	ends, _ := git(ctx, c.Dir, "", literal([]string{"ls-files", "--eol"}, []string{change.Path})...)
	if strings.HasPrefix(ends, "i/crlf") || strings.HasPrefix(ends, "i/mixed") {
		return false
	}
	owner := c.owner.with("core.safecrlf=false")
	stored, err := owner.git(ctx, c.Dir, string(text), "hash-object", "--stdin", "--path="+change.Path)
	return err == nil && owner.holds(ctx, c.Dir, stored, withLF(text))
}

func withLF(text []byte) []byte {
	if len(text) == 0 {
		return text // An empty file stays apart from a missing one.
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}
