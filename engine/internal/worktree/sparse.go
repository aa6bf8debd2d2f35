package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"repair/internal/source"
)

// LeftOut lists the files that git holds and keeps out of the work tree, as in a sparse checkout.
func (c *Checkout) LeftOut() []string { return c.leftOut }

// complete makes Whole a copy of the work tree that also has the left-out files, as git's index has them.
func (c *Checkout) complete(ctx context.Context) (err error) {
	if len(c.leftOut) == 0 {
		return nil
	}
	if c.scratch, err = newScratch("whole"); err != nil {
		return err
	}
	top := filepath.Join(c.scratch, "top")
	c.Whole = filepath.Join(top, c.prefix)
	if err = copyTree(c.Dir, c.Whole, nil); err == nil {
		err = c.checkOutLeftOut(ctx, top)
	}
	if err != nil {
		return &source.Diagnostic{
			Summary: fmt.Sprintf("cannot read the files that the sparse checkout %s leaves out: %v", c.Dir, err),
			Remedy:  "Check them out with: git -C " + shellWord(c.top) + " sparse-checkout disable",
		}
	}
	return nil
}

func (c *Checkout) checkOutLeftOut(ctx context.Context, top string) error {
	// The attributes of the directories above say how the files are checked out.
	patterns := literal(nil, append(attributeFiles(filepath.Clean(c.prefix)), "./"+c.prefix))[1:]
	entries, err := listIndex(ctx, c.top, patterns...)
	if err != nil {
		return err
	}
	var index, wanted strings.Builder
	for _, entry := range entries {
		fmt.Fprintf(&index, "%s %s\t%s\x00", entry.mode, entry.object, entry.path)
	}
	for _, path := range c.leftOut {
		wanted.WriteString(c.prefix + path + "\x00")
	}
	scratch := c.inScratch(top)
	if _, err := scratch.git(ctx, top, index.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	_, err = scratch.git(ctx, top, wanted.String(), "checkout-index", "-z", "--stdin")
	return err
}

// RefuseLeftOut fails if one of the paths is left out of the work tree, with the command that checks it out.
func (c *Checkout) RefuseLeftOut(ctx context.Context, paths []string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !slices.Contains(c.leftOut, path) })
	if len(paths) == 0 {
		return nil
	}
	return &source.Diagnostic{
		Location: source.Location{File: paths[0]},
		Summary:  "is left out of this sparse checkout; nothing was written",
		Remedy:   "Check it out, and apply the patch again: " + c.commandToCheckOut(ctx, paths),
	}
}

func (c *Checkout) commandToCheckOut(ctx context.Context, paths []string) string {
	isSet := func(name string) bool {
		value, _ := git(ctx, c.Dir, "", "config", "--bool", name)
		return value == "true"
	}
	sparse := isSet("core.sparseCheckout")
	byDirectory := isSet("core.sparseCheckoutCone")
	var words []string
	for _, path := range paths {
		path = c.prefix + path
		switch {
		case sparse && byDirectory:
			path = filepath.Dir(path)
		case sparse:
			path = "/" + escapeGlob(path)
		}
		words = append(words, shellWord(path))
	}
	command := "sparse-checkout add"
	if !sparse {
		command = "restore --ignore-skip-worktree-bits --"
	}
	return fmt.Sprintf("git -C %s %s %s", shellWord(c.top), command, strings.Join(slices.Compact(words), " "))
}

func shellWord(text string) string {
	if quoted, err := syntax.Quote(text, syntax.LangBash); err == nil {
		return quoted
	}
	return text
}
