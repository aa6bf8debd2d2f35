package worktree

import (
	"bytes"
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
