package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"repair/trace/internal/host"
)

var commitID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// deployedRevision returns the commit of the code that the catalog was compiled from, or "".
func deployedRevision(ctx context.Context, environmentDir string, code origin) string {
	for _, start := range codeDirs(environmentDir, code) {
		for dir := start; mayBeControlRepo(dir); dir = filepath.Dir(dir) {
			if revision, isRoot := revisionAt(ctx, dir); isRoot {
				return revision
			}
		}
	}
	return ""
}

// codeDirs lists where the control repo may lie. `puppet apply` can be given code that is in no environment.
func codeDirs(environmentDir string, code origin) []string {
	resolved, err := filepath.EvalSymlinks(environmentDir)
	hasEnvironment := environmentDir != "" && err == nil
	var dirs []string
	for _, resource := range code.Resources {
		file := resource.File
		if hasEnvironment && (strings.HasPrefix(file, environmentDir+"/") || strings.HasPrefix(file, resolved+"/")) {
			return []string{resolved}
		}
		if filepath.IsAbs(file) {
			// An installed module may be a checkout of its own.
			outsideModules, _, _ := strings.Cut(filepath.Dir(file), "/modules/")
			dirs = append(dirs, outsideModules)
		}
	}
	if len(dirs) == 0 && hasEnvironment {
		return []string{resolved}
	}
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return slices.Compact(dirs)
}

// mayBeControlRepo rules out the repos that keep /etc or someone's home.
func mayBeControlRepo(dir string) bool {
	parent := filepath.Dir(dir)
	return filepath.IsAbs(dir) && dir != "/" && dir != "/etc" && dir != "/root" && parent != "/home"
}

// revisionAt reports whether dir is the top of a deployment or of a checkout, and its commit if that can be told.
func revisionAt(ctx context.Context, dir string) (revision string, isRoot bool) {
	for _, name := range []string{".r10k-deploy.json", ".g10k-deploy.json"} {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		var deploy struct{ Signature string }
		if json.Unmarshal(data, &deploy) == nil && commitID.MatchString(deploy.Signature) {
			return deploy.Signature, true
		}
	}
	gitDir := filepath.Join(dir, ".git")
	if _, err := os.Stat(gitDir); err != nil {
		return "", false
	}
	// This reads refs alone, so no hook, filter or fetch runs. A repo that is named outright may belong to anyone.
	argv := []string{"git", "--git-dir", gitDir, "rev-parse", "--verify", "--quiet", "HEAD"}
	out, err := host.OutputIn(ctx, 10*time.Second, []string{"PATH=" + servicePath}, argv...)
	if head := strings.TrimSpace(out); err == nil && commitID.MatchString(head) {
		return head, true
	}
	return "", true
}
