package setup

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"repair/engine/internal/worktree"
	"repair/internal/puppet"
)

// repo answers questions about a checkout from its files alone.
type repo struct {
	ctx  context.Context //nolint:containedctx // it lives within one call
	pool *puppet.Pool
	code puppet.Code
	// files are those that git holds, or all if there is no git.
	files []string
}

func openRepo(ctx context.Context, pool *puppet.Pool, code puppet.Code) *repo {
	r := &repo{ctx: ctx, pool: pool, code: code}
	if code.Manifest != "" {
		return r
	}
	r.files = worktree.Tracked(ctx, code.Checkout)
	if len(r.files) > 0 {
		return r
	}
	_ = fs.WalkDir(os.DirFS(code.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			r.files = append(r.files, name)
		}
		return nil
	})
	return r
}

func (r *repo) has(name string) bool {
	_, err := os.Stat(filepath.Join(r.code.Dir, name))
	return err == nil
}

// read returns nil for a file that is missing, or too large to be configuration.
func (r *repo) read(name string) []byte {
	const largest = 256 << 10
	name = filepath.Join(r.code.Dir, name)
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil
	}
	text, _ := os.ReadFile(name)
	return text
}

// forTests matches what no server uses.
var forTests = regexp.MustCompile(`(?:^|/)(?:spec|tests?|examples?|fixtures|vagrant)/`)

func (r *repo) missingModules() []string {
	puppetfile, _ := r.pool.Puppetfile(r.ctx, r.code)
	return puppetfile.Missing(r.code.Dir)
}

// unusedModuleDirectories lists the directories of modules that the module path lacks. An environment.conf is taken to know best,
// but for where the Puppetfile installs.
func (r *repo) unusedModuleDirectories() []string {
	var directories []string
	if puppetfile, _ := r.pool.Puppetfile(r.ctx, r.code); len(puppetfile.Modules) > 0 && r.has(puppetfile.Moduledir) {
		directories = append(directories, puppetfile.Moduledir)
	}
	if !r.has("environment.conf") {
		for _, name := range r.files {
			if parts := strings.Split(name, "/"); len(parts) > 3 && parts[2] == "manifests" && parts[0] != "environments" &&
				!forTests.MatchString(name) {
				directories = append(directories, parts[0])
			}
		}
	}
	used, err := r.pool.ModulePath(r.ctx, r.code, noNode)
	root, _ := worktree.RealPath(r.code.Dir)
	slices.Sort(directories)
	return slices.DeleteFunc(slices.Compact(directories), func(directory string) bool {
		return err != nil || slices.Contains(used, filepath.Join(root, directory))
	})
}

var externalNodes = regexp.MustCompile(`(?m)external_nodes['"]?\s*=>?\s*['"]?(/[\w./-]+)`)

// encFile finds the program that the repo's own set-up of its server names as the ENC, or returns "".
func (r *repo) encFile() string {
	for _, name := range r.files {
		if !strings.Contains(name, "puppet") || forTests.MatchString(name) {
			continue
		}
		text := r.read(name)
		if !bytes.Contains(text, []byte("external_nodes")) {
			continue
		}
		for _, found := range externalNodes.FindAllSubmatch(text, -1) {
			if i := slices.IndexFunc(r.files, func(file string) bool { return path.Base(file) == path.Base(string(found[1])) }); i >= 0 {
				return r.files[i]
			}
		}
	}
	return ""
}

// fleetDirectory finds a directory of fact files, or returns "".
func (r *repo) fleetDirectory() string {
	for _, name := range r.files {
		directory := path.Dir(name)
		inModule := strings.Count(directory, "/") > 1
		if inModule || !slices.Contains([]string{"facts", "fleet"}, path.Base(directory)) {
			continue
		}
		node, err := r.pool.ReadFacts(r.ctx, filepath.Join(r.code.Dir, name))
		if _, hasSystem := node.Facts.Get("os"); err == nil && hasSystem {
			return directory
		}
	}
	return ""
}
