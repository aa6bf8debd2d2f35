package code

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// owners tells the site's own files from those that something else puts in place and would overwrite.
type owners struct {
	dir       string
	installed map[string]bool
	// ignored holds what git ignores. A folder ends in a slash.
	ignored []string
}

var (
	moduleLine  = regexp.MustCompile(`(?m)^\s*mod\s*\(?\s*['"](?:[\w]+[-/])?(\w+)['"]((?:.*,\s*(?:#.*)?\n)*.*)`)
	moduleDir   = regexp.MustCompile(`(?m)^\s*moduledir\s*\(?\s*['"]([^'"]+)`)
	installPath = regexp.MustCompile(`install_path\W+?['"]([^'"]+)`)
	localModule = regexp.MustCompile(`local\W+true`)
	submodule   = regexp.MustCompile(`(?m)^\s*path\s*=\s*(.+?)\s*$`)
)

func newOwners(ctx context.Context, dir string) *owners {
	o := &owners{dir: dir, installed: map[string]bool{}}
	// A Puppetfile is Ruby, but it is read here and never run.
	puppetfile, _ := os.ReadFile(filepath.Join(dir, "Puppetfile"))
	folder := "modules"
	if match := moduleDir.FindSubmatch(puppetfile); match != nil {
		folder = string(match[1])
	}
	for _, match := range moduleLine.FindAllStringSubmatch(string(puppetfile), -1) {
		if own := installPath.FindStringSubmatch(match[2]); own != nil {
			o.installed[path.Join(own[1], match[1])] = true
		} else if !localModule.MatchString(match[2]) {
			o.installed[path.Join(folder, match[1])] = true
		}
	}
	submodules, _ := os.ReadFile(filepath.Join(dir, ".gitmodules"))
	for _, match := range submodule.FindAllStringSubmatch(string(submodules), -1) {
		o.installed[path.Clean(match[1])] = true
	}
	// Outside a git checkout this fails, and nothing is ignored.
	listed, _ := exec.CommandContext(ctx, "git", "-C", dir, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").Output()
	for name := range strings.SplitSeq(string(listed), "\x00") {
		if name != "" && name != "./" {
			o.ignored = append(o.ignored, name)
		}
	}
	return o
}

// foreign reports a file that is not the site's to edit: it lies outside the repo or behind a symbolic link, is installed
// from elsewhere, or is ignored by git.
func (o *owners) foreign(name string) bool {
	if !filepath.IsLocal(name) {
		return true
	}
	for dir := name; dir != "."; dir = path.Dir(dir) {
		if o.installed[dir] {
			return true
		}
		if info, err := os.Lstat(filepath.Join(o.dir, dir)); err == nil && info.Mode()&os.ModeSymlink != 0 {
			return true
		}
	}
	return slices.ContainsFunc(o.ignored, func(ignored string) bool {
		return name == ignored || strings.HasSuffix(ignored, "/") && strings.HasPrefix(name, ignored)
	})
}
