package puppet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/child"
)

// serverOnly picks, of some missing paths, those that the server may well have. In the repo, git would hold any other.
func (p *Pool) serverOnly(ctx context.Context, code Code, paths []string) []string {
	checkout := cmp.Or(code.Checkout, code.Dir)
	picked := []string{}
	for _, path := range paths {
		p.cache.Used(ignoreFilesOf(checkout, path))
		key := [2]string{checkout, path}
		elsewhere, known := p.keptElsewhere.Load(key)
		if !known {
			elsewhere = filepath.IsAbs(path) || keptOutOfGit(context.WithoutCancel(ctx), checkout, path)
			p.keptElsewhere.Store(key, elsewhere)
		}
		if elsewhere == true {
			picked = append(picked, path)
		}
	}
	return picked
}

// ignoreFilesOf lists the checkout's files that can make git ignore a path.
func ignoreFilesOf(checkout, path string) map[string]bool {
	files := map[string]bool{filepath.Join(checkout, ".git/info/exclude"): true}
	for dir := path; filepath.IsLocal(dir) && dir != "."; {
		dir = filepath.Dir(dir)
		files[filepath.Join(checkout, dir, ".gitignore")] = true
	}
	return files
}

func keptOutOfGit(ctx context.Context, checkout, path string) bool {
	nearest := path
	info, err := os.Lstat(filepath.Join(checkout, nearest))
	for err != nil && nearest != "." {
		nearest = filepath.Dir(nearest)
		info, err = os.Lstat(filepath.Join(checkout, nearest))
	}
	if err != nil {
		return false
	}
	// A link that leads nowhere, or the empty directory of a submodule.
	entries, _ := os.ReadDir(filepath.Join(checkout, nearest))
	if len(entries) == 0 && !info.Mode().IsRegular() {
		return true
	}
	// An ignored directory that is here is taken to be whole.
	return gitIgnores(ctx, checkout, path) && (nearest == "." || !gitIgnores(ctx, checkout, nearest))
}

// gitIgnores asks about a path that need not exist, as a file and as a directory.
func gitIgnores(ctx context.Context, checkout, path string) bool {
	check := child.Command(ctx, "git", "-C", checkout, "check-ignore", "--no-index", "--stdin", "-z")
	check.Stdin = strings.NewReader(path + "\x00" + path + "/\x00")
	return check.Run() == nil
}

// shapes are the types that a stand-in is tried as, where the code names none and text does not compile.
var shapes = []string{"Hash[String, Hash]", "Array[String]", "Integer", "Boolean"}

// compileAndFit compiles again for as long as another shape of some stand-in may help, and keeps the shapes that did.
func (p *Pool) compileAndFit(ctx context.Context, request Request) (*catalog.Catalog, error) {
	const maxTries = 40
	checkout := cmp.Or(request.Code.Checkout, request.Code.Dir)
	known, _ := p.fitted.Load(checkout)
	fitted, _ := known.(map[string]string)
	// With a patch or a probe, the fault is more likely its own.
	mayFit := len(request.Overlay) == 0 && request.Probes == nil && request.Variant == ""
	firstFaults := map[string]error{}
	for try := 0; ; try++ {
		compiled, err := p.send(ctx, request, fitted)
		if err == nil && try > 0 {
			p.fitted.Store(checkout, fitted)
		}
		fault, rejected := errors.AsType[*CompileError](err)
		if !rejected || !mayFit || fault.Suspect == "" {
			return compiled, err
		}
		firstFaults[fault.Suspect] = cmp.Or(firstFaults[fault.Suspect], err)
		next := slices.Index(shapes, fitted[fault.Suspect]) + 1
		if next == len(shapes) || try == maxTries {
			return nil, firstFaults[fault.Suspect]
		}
		tried := map[string]string{}
		maps.Copy(tried, fitted)
		tried[fault.Suspect] = shapes[next]
		fitted = tried
	}
}
