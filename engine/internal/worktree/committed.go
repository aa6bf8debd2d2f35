package worktree

import (
	"context"
	"slices"

	"repair/internal/source"
)

// Edited lists the files in which the work tree differs from the last commit, new ones included.
func (c *Checkout) Edited(ctx context.Context) ([]string, error) {
	changed, err := c.owner.git(ctx, c.Dir, "", "diff", "-z", "--name-only", "--no-renames", "--relative", "HEAD", "--")
	if err != nil {
		return nil, err
	}
	added, err := c.owner.git(ctx, c.Dir, "", "ls-files", "-z", "--others", "--exclude-standard")
	return slices.Concat(records(changed), records(added)), err
}

// OnLastCommit lays a patch out on the last commit, without the work tree's edits. Its files have none.
func (c *Checkout) OnLastCommit(ctx context.Context, title string, patch source.Patch, installed []string) (*Proposal, error) {
	return c.propose(title, installed, func(p *Proposal) error {
		if err := p.layRange(ctx, [2]string{"HEAD", "HEAD"}); err != nil {
			return err
		}
		p.Patch = patch
		for _, file := range patch {
			if err := patchEntry(p.after, file); err != nil {
				return err
			}
		}
		return nil
	})
}
