package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/readonly"
	"repair/trace/internal/snapshot"
)

const (
	maxValidationTime = 20 * time.Second
	maxOutputLines    = 10
	maxOutputLine     = 1000
	// A shell exits with this status, or a higher one, when it cannot start a program or a signal ends it.
	minShellStatus = 126
)

// Validate runs the validate_cmd of each changed file that has one, and sets Validated where that gave an answer.
func Validate(ctx context.Context, cat *catalog.Catalog, changes []classify.Change) {
	managed := classify.Manages(cat)
	for i := range changes {
		c := &changes[i].Change
		if c.After.Type != diffmodel.File || c.After.Absent || c.After.Withheld != "" {
			continue
		}
		resources := managed.Paths[snapshot.Resolve(c.Name)]
		if at := slices.IndexFunc(resources, hasValidator); at >= 0 {
			c.Validated = validateChange(ctx, resources[at], *c)
		}
	}
}

func hasValidator(r *catalog.Resource) bool {
	command := r.Text("validate_cmd")
	isToken := strings.HasPrefix(command, catalog.SensitivePrefix) || strings.HasPrefix(command, catalog.DeferredPrefix)
	return r.WritesFile() && command != "" && !isToken
}

func validateChange(ctx context.Context, r *catalog.Resource, c diffmodel.Change) *diffmodel.Validation {
	result := runValidator(ctx, r, c.After)
	hasOldContent := c.Before != nil && c.Before.Type == diffmodel.File && !c.Before.Absent && c.Before.Withheld == ""
	if result == nil || result.Accepted || !hasOldContent {
		return result
	}
	// One that refuses the old content too may be failing on the read-only view, without saying so.
	if old := runValidator(ctx, r, c.Before); old == nil || !old.Accepted {
		return nil
	}
	return result
}

// runValidator shows the command a copy beside the file, as Puppet does, so that relative includes are found. It returns nil for no answer.
func runValidator(ctx context.Context, r *catalog.Resource, state *diffmodel.State) *diffmodel.Validation {
	ctx, cancel := context.WithTimeout(ctx, maxValidationTime)
	defer cancel()
	dir, dirErr := filepath.EvalSymlinks(cmp.Or(r.Text("staging_location"), filepath.Dir(r.Name)))
	env, envErr := agent.Variables(ctx)
	if dirErr != nil || envErr != nil || dir == "/" || !filepath.IsAbs(dir) {
		return nil
	}
	copied := filepath.Join(dir, filepath.Base(r.Name)+time.Now().Format("20060102")+"-1-repair")
	command := r.Text("validate_cmd")
	onCopy := strings.ReplaceAll(command, cmp.Or(r.Text("validate_replacement"), "%"), copied)
	var output bytes.Buffer
	err := readonly.Run(ctx, readonly.Command{
		// The command must not become the namespace's first process, which ignores signals.
		Argv: []string{"/bin/sh", "-c", `/bin/sh -c "$1"; exit`, "sh", onCopy},
		Env:  append(env, "LANG=C", "LC_ALL=C"), Stdout: &output, Stderr: &output,
		Files: map[string]readonly.File{copied: {Content: state.Content, Mode: state.Mode, OwnedLike: r.Name}},
	})
	exit, exited := errors.AsType[*exec.ExitError](err)
	// Some validators, such as sshd's, refuse with 255.
	refused := exited && (exit.ExitCode() > 0 && exit.ExitCode() < minShellStatus || exit.ExitCode() == 255)
	neededToWrite := strings.Contains(strings.ToLower(output.String()), "read-only file system")
	if err != nil && (!refused || neededToWrite) {
		return nil
	}
	printed := strings.ReplaceAll(output.String(), copied, r.Name)
	return &diffmodel.Validation{Command: command, Accepted: err == nil, Output: lastLines(printed)}
}

// lastLines keeps whole lines only, since a secret that is cut in two would not be recognised.
func lastLines(output string) string {
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(output), "\n"), func(line string) bool { return len(line) > maxOutputLine })
	return strings.Join(lines[max(0, len(lines)-maxOutputLines):], "\n")
}
