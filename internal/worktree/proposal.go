package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"repair/internal/source"
)

const largestPatch = 64 << 20

// Proposal is a change that someone wrote, laid out beside the repo. Close removes all that it made.
type Proposal struct {
	Title string
	// Base is a folder with the code before the change. It may be the repo itself.
	Base string
	// Patch holds a link as its target.
	Patch source.Patch
	// Links is whether the patch makes, changes or removes a symbolic link.
	Links bool
	// Submodules lists those whose commit changes. Both sides get the one that is checked out.
	Submodules []string
	Notes      []string

	scratch string
	// lay fills a new folder with the code after the change.
	lay func(ctx context.Context, dir string) error
}

// Close removes the scratch folders.
func (p *Proposal) Close() { _ = os.RemoveAll(p.scratch) }

// propose runs fill on a proposal that has a scratch folder, and cleans up if that fails.
func propose(title, base string, fill func(*Proposal) error) (*Proposal, error) {
	scratch, err := os.MkdirTemp("", "repair-review-")
	if err != nil {
		return nil, err
	}
	p := &Proposal{Title: title, Base: base, scratch: scratch}
	if err := fill(p); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Patched lays out the code after the change, with the given folder of modules unless that is "".
func (p *Proposal) Patched(ctx context.Context, modules string) (string, error) {
	dir := filepath.Join(p.scratch, "after")
	if err := p.lay(ctx, dir); err != nil {
		return "", err
	}
	return dir, useModules(dir, modules)
}

// UseModules makes Base a copy that has the given folder of modules.
func (p *Proposal) UseModules(modules string) error {
	dir := filepath.Join(p.scratch, "before-modules")
	if err := copyTree(p.Base, dir, nil); err != nil {
		return err
	}
	p.Base = dir
	return useModules(dir, modules)
}

func useModules(dir, modules string) error {
	if modules == "" {
		return nil
	}
	modules, err := filepath.Abs(modules)
	if err != nil {
		return err
	}
	if info, err := os.Stat(modules); err != nil || !info.IsDir() {
		return &source.Diagnostic{Summary: modules + " is not a folder of modules", Remedy: "Make one with: r10k puppetfile install --moduledir FOLDER"}
	}
	link := filepath.Join(dir, "modules")
	return errors.Join(os.RemoveAll(link), os.Symlink(modules, link))
}

// ReadPatch takes whatever `git apply` takes. A patch that the repo has already is compared with the code without it.
func ReadPatch(ctx context.Context, repo, name string, input io.Reader) (*Proposal, error) {
	text, err := io.ReadAll(io.LimitReader(input, largestPatch+1))
	refuse := func(why, remedy string) (*Proposal, error) {
		return nil, &source.Diagnostic{Location: source.Location{File: name}, Summary: why, Remedy: remedy}
	}
	switch {
	case err != nil:
		return refuse("cannot be read: "+err.Error(), "")
	case len(text) > largestPatch:
		return refuse("is larger than 64 MiB", "Review it in parts, or as REV..REV.")
	case len(bytes.TrimSpace(text)) == 0:
		return refuse("is empty", "Make a patch with `git diff`, or give REV..REV.")
	case bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")):
		return refuse("is UTF-16, as PowerShell's > writes it", "Make the patch with: git diff --output=FILE")
	case bytes.HasPrefix(text, []byte("\x1b[")):
		return refuse("holds colour codes", "Make the patch with: git diff --no-color")
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	return propose(name, repo, func(p *Proposal) error {
		var first error
		for _, attempt := range attempts(ctx, repo, string(text)) {
			if err := p.try(ctx, repo, attempt); err == nil || ctx.Err() != nil {
				return err
			} else if first == nil {
				first = err
			}
		}
		return &source.Diagnostic{Location: source.Location{File: name}, Summary: fmt.Sprintf("does not apply to %s\n%v", repo, first),
			Remedy: "Check out the revision that the patch was made for, or give REV..REV."}
	})
}

// attempt is one way to read a patch.
type attempt struct {
	text string
	// strip is the number of folders to drop from each path.
	strip   int
	reverse bool
}

func attempts(ctx context.Context, repo, text string) []attempt {
	strips, texts := []int{1, 0}, []string{text}
	if prefix, _ := git(ctx, repo, "", "rev-parse", "--show-prefix"); prefix != "" && strings.Contains(text, " b/"+prefix) {
		strips = []int{1 + strings.Count(prefix, "/"), 1}
	} else if !strings.Contains(text, " a/") && !strings.Contains(text, " b/") && !strings.Contains(text, ` "b/`) {
		strips = []int{0, 1}
	}
	// Mail and editors turn every line's end into CRLF.
	if strings.Count(text, "\r\n") >= strings.Count(text, "\n")-1 {
		texts = []string{strings.ReplaceAll(text, "\r\n", "\n"), text}
	}
	var all []attempt
	for _, strip := range strips {
		for _, text := range texts {
			all = append(all, attempt{text, strip, false}, attempt{text, strip, true})
		}
	}
	return all
}

// apply runs `git apply` in a folder as if no repository were around it.
func (a attempt) apply(ctx context.Context, dir string, reverse bool, options ...string) (string, error) {
	args := append([]string{"apply", "--whitespace=nowarn", "-p" + strconv.Itoa(a.strip)}, options...)
	if reverse {
		args = append(args, "--reverse")
	}
	return gitWith(ctx, dir, a.text, []string{"GIT_DIR=" + os.DevNull, "GIT_CONFIG_GLOBAL=" + os.DevNull}, args...)
}

func (a attempt) paths(ctx context.Context, dir string) ([]string, error) {
	var paths []string
	for _, reverse := range []bool{false, true} {
		out, err := a.apply(ctx, dir, reverse, "--numstat", "-z")
		if err != nil {
			return nil, err
		}
		for entry := range strings.SplitSeq(out, "\x00") {
			if fields := strings.SplitN(entry, "\t", 3); len(fields) == 3 {
				if !filepath.IsLocal(fields[2]) {
					return nil, fmt.Errorf("%s lies outside the repo", fields[2])
				}
				paths = append(paths, filepath.Clean(fields[2]))
			}
		}
	}
	if len(paths) == 0 {
		return nil, errors.New("it holds no diff")
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// try applies the patch to copies of the files that it names.
func (p *Proposal) try(ctx context.Context, repo string, a attempt) error {
	trial, err := os.MkdirTemp(p.scratch, "trial")
	if err != nil {
		return err
	}
	paths, err := a.paths(ctx, trial)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := copyEntry(repo, trial, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if _, err := a.apply(ctx, trial, a.reverse); err != nil {
		return err
	}
	patchedCopy := func(ctx context.Context, dir string) error {
		if err := copyTree(repo, dir, paths); err != nil {
			return err
		}
		_, err := a.apply(ctx, dir, a.reverse)
		return err
	}
	if !a.reverse {
		p.lay = patchedCopy
		return p.compare(repo, trial, paths)
	}
	p.Base = filepath.Join(p.scratch, "before")
	p.Notes = []string{"The work tree has this patch already, so it is compared with the code without it."}
	p.lay = func(_ context.Context, dir string) error { return copyTree(repo, dir, nil) }
	if err := patchedCopy(ctx, p.Base); err != nil {
		return err
	}
	return p.compare(trial, repo, paths)
}

func (p *Proposal) compare(before, after string, paths []string) error {
	for _, path := range paths {
		old, wasLink, oldErr := readEntry(before, path)
		text, isLink, newErr := readEntry(after, path)
		if err := cmp.Or(oldErr, newErr); err != nil {
			return err
		}
		if !same(old, text) || wasLink != isLink {
			p.Patch, p.Links = append(p.Patch, source.FileChange{Path: path, Old: old, New: text}), p.Links || wasLink || isLink
		}
	}
	return nil
}

// readEntry returns a file's text or a link's target, and nil for anything else.
func readEntry(dir, path string) (text []byte, link bool, err error) {
	info, err := os.Lstat(filepath.Join(dir, path))
	switch {
	case err != nil || info.IsDir():
		return nil, false, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(filepath.Join(dir, path))
		return []byte(target), true, err
	}
	text, err = Read(dir, path)
	return text, false, err
}

func copyEntry(from, to, path string) error {
	info, err := os.Lstat(filepath.Join(from, path))
	if err != nil {
		return err
	}
	text, link, err := readEntry(from, path)
	if !link && !info.Mode().IsRegular() || err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(filepath.Join(to, path)), 0o700); err != nil {
		return err
	}
	if link {
		return os.Symlink(string(text), filepath.Join(to, path))
	}
	return os.WriteFile(filepath.Join(to, path), text, info.Mode().Perm()|0o600)
}

// copyTree copies a repo without its history. Installed modules that hold none of the paths are linked, being most of the bytes.
func copyTree(from, to string, paths []string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		touched := func(p string) bool { return p == path || strings.HasPrefix(p, path+"/") }
		switch {
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir() && filepath.Dir(path) == "modules" && !slices.ContainsFunc(paths, touched):
			return cmp.Or(os.Symlink(filepath.Join(from, path), filepath.Join(to, path)), fs.SkipDir)
		case entry.IsDir():
			return os.Mkdir(filepath.Join(to, path), 0o700)
		case entry.Type()&fs.ModeSymlink != 0 && !slices.Contains(paths, path):
			if target, _ := os.Readlink(filepath.Join(from, path)); !filepath.IsLocal(filepath.Join(filepath.Dir(path), target)) {
				return os.Symlink(filepath.Join(from, path), filepath.Join(to, path))
			}
		}
		return copyEntry(from, to, path)
	})
}
