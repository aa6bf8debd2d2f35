package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"repair/internal/child"
	"repair/internal/source"
)

// PullRequest asks to merge a branch into the one that it was made from.
type PullRequest struct{ Branch, Base, Title, Description string }

// Open pushes the branch, and opens the request with the user's gh or glab. It returns what that printed last: the address.
func (p PullRequest) Open(ctx context.Context, c *Checkout) (string, error) {
	remote, _ := c.owner.git(ctx, c.Dir, "", "config", "--get", "branch."+p.Base+".remote") // Without one it is origin.
	remote = cmp.Or(strings.TrimPrefix(remote, "."), "origin")
	address, err := c.owner.git(ctx, c.Dir, "", "remote", "get-url", "--", remote)
	if err != nil {
		return "", &source.Diagnostic{Summary: "the checkout has no remote named " + remote, Remedy: "Add it with `git remote add`."}
	}
	program := toolFor(address)
	if program == "" {
		return "", &source.Diagnostic{
			Summary: "neither gh nor glab is on PATH, so nothing was pushed", Remedy: "Install one and log in with it, or push the branch yourself.",
		}
	}
	if _, err := c.owner.git(ctx, c.Dir, "", "push", "--set-upstream", "--", remote, "refs/heads/"+p.Branch); err != nil {
		return "", err
	}
	args := []string{"pr", "create", "--head=" + p.Branch, "--title=" + p.Title, "--body-file=-"}
	base := "--base="
	if program == "glab" {
		args = []string{"mr", "create", "--yes", "--source-branch=" + p.Branch, "--title=" + p.Title, "--description=" + p.Description}
		base = "--target-branch="
	}
	if p.Base != "" {
		args = append(args, base+p.Base)
	}
	cmd := child.Command(ctx, program, args...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stdin, cmd.Stderr = c.Dir, strings.NewReader(p.Description), &complaints
	cmd.Env = append(os.Environ(), c.owner.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.owner.user}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s is pushed, but %s failed: %s", p.Branch, program, cmp.Or(strings.TrimSpace(complaints.String()), err.Error()))
	}
	printed := strings.TrimSpace(string(out))
	return strings.TrimSpace(printed[strings.LastIndex(printed, "\n")+1:]), nil
}

// toolFor takes the one that the remote's address speaks for, if both are installed.
func toolFor(address string) string {
	tools := []string{"gh", "glab"}
	if strings.Contains(strings.ToLower(address), "gitlab") {
		tools = []string{"glab", "gh"}
	}
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err == nil {
			return tool
		}
	}
	return ""
}

// Base is the branch that the commit's was made from, or "" if none was checked out.
func (j *Journal) Base() string {
	if j.previous == j.parent {
		return ""
	}
	return strings.TrimPrefix(j.previous, "refs/heads/")
}

// Subdirectory leads from the top of the git checkout to the code. It ends in a slash, unless it is empty.
func (c *Checkout) Subdirectory() string { return c.prefix }
