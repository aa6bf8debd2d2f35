package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"repair/internal/source"
)

// environmentDirs are where Debian's Puppet and Puppet's own packages keep the code.
var environmentDirs = []string{"/etc/puppet/code/environments", "/etc/puppetlabs/code/environments"}

// Find returns the Puppet code to work on: what given or $REPAIR_REPO names, else the control repo around the
// current directory, else this machine's copy of the environment. manifest is set if the code is one file in dir.
func Find(given, environment string) (dir, manifest string, err error) {
	given = cmp.Or(given, os.Getenv("REPAIR_REPO"))
	if given != "" {
		return named(given)
	}
	here, _ := os.Getwd()
	for dir, up := here, "."; here != ""; dir, up = filepath.Dir(dir), filepath.Join(up, "..") {
		if has(dir, "environment.conf") || has(dir, "manifests/site.pp") || has(dir, "Puppetfile") || has(dir, ".repair.conf") {
			if !sameDirectory(dir, up) {
				up = dir // The shell came here through a link, which ".." does not lead back out of.
			}
			return up, "", nil
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	for _, subdir := range environmentDirs {
		if dir := filepath.Join(subdir, cmp.Or(environment, "production")); hasManifests(dir) {
			return dir, "", nil
		}
	}
	return "", "", &source.Diagnostic{Summary: "found no control repo here", Remedy: "Name it with --repo DIR, or run repair inside it."}
}

func named(path string) (dir, manifest string, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", "", &source.Diagnostic{
			Summary: fmt.Sprintf("cannot read the repo %s: %v", path, errors.Unwrap(err)), Remedy: "Check the path.",
		}
	case !info.IsDir() && filepath.Ext(path) == ".pp":
		return filepath.Dir(path), filepath.Base(path), nil
	case !has(path, "environment.conf") && !has(path, "manifests"):
		return "", "", &source.Diagnostic{Summary: path + " is not a control repo: it has neither environment.conf nor manifests/",
			Remedy: "Give --repo the repo's top directory, or one manifest."}
	}
	return filepath.Clean(path), "", nil
}

// RealPath makes a path absolute, and follows its links.
func RealPath(path string) (string, error) {
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = here + "/" + path // Join would take ".." back out of a link.
	}
	return filepath.EvalSymlinks(path)
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func sameDirectory(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// hasManifests tells a deployed environment from the empty one that Puppet's packages make.
func hasManifests(dir string) bool {
	entries, _ := os.ReadDir(filepath.Join(dir, "manifests"))
	return len(entries) > 0
}
