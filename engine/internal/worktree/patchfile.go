package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"repair/internal/source"
)

const maxPatchBytes = 64 << 20

// ReadPatch takes whatever `git apply` takes. A patch that the repo has already is compared with the code without it.
// installed lists the directories that the work tree's Puppetfile fills.
func (c *Checkout) ReadPatch(ctx context.Context, name string, input io.Reader, installed []string) (*Proposal, error) {
	text, err := io.ReadAll(io.LimitReader(input, maxPatchBytes+1))
	refuse := func(why, remedy string) (*Proposal, error) {
		return nil, &source.Diagnostic{Location: source.Location{File: name}, Summary: why, Remedy: remedy}
	}
	switch {
	case err != nil:
		return refuse("cannot be read: "+err.Error(), "")
	case len(text) > maxPatchBytes:
		return refuse(fmt.Sprintf("is larger than %d MiB", maxPatchBytes>>20), "Review it in parts, or as REV..REV.")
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
	return c.propose(name, installed, func(p *Proposal) error {
		files, submodules := withoutSubmodules(string(text))
		p.Submodules = submodules
		if len(submodules) > 0 && !holdsDiff(files) {
			p.lay = p.copyOfWorkTree
			return nil
		}
		var closest *misfit
		for _, attempt := range c.attempts(files) {
			err := p.try(ctx, attempt)
			if err == nil || ctx.Err() != nil {
				return err
			}
			failure, ok := errors.AsType[*misfit](err)
			if !ok {
				failure = &misfit{error: err}
			}
			if closest == nil || failure.filesFound > closest.filesFound {
				closest = failure
			}
		}
		return &source.Diagnostic{Location: source.Location{File: name}, Summary: fmt.Sprintf("does not apply to %s\n%v", c.Dir, closest),
			Remedy: "Check out the revision that the patch was made for, or give REV..REV."}
	})
}

// misfit is why one reading of a patch does not apply. Of several, the one that finds the most files tells best what is wrong.
type misfit struct {
	error
	filesFound int
}

// attempt is one way to read a patch.
type attempt struct {
	text string
	// strip is the number of directories to drop from each path.
	strip int
	// fromTop is whether the paths then start at the top of the git checkout, where the repo is a directory in it.
	fromTop bool
	// guessed is whether the patch's headers suggest another reading. A new file applies wherever it is put,
	// so a guess counts only if it meets a file that is there.
	guessed bool
	// converted is whether git is to convert the files as in the checkout: line ends, encodings and filters.
	converted bool
	reverse   bool
}

// attempts lists the ways to read a patch, the likeliest first.
func (c *Checkout) attempts(text string) []attempt {
	strip, path := prefixDepth(text, func(subdir string) bool { return has(c.Whole, subdir) || c.top != "" && has(c.top, subdir) })
	fromTop := c.prefix != "" && (strings.HasPrefix(path, c.prefix) || strings.Contains(text, "/"+c.prefix) && !has(c.Whole, path))
	places := []attempt{{strip: strip, fromTop: fromTop}}
	if c.prefix != "" {
		places = append(places, attempt{strip: strip, fromTop: !fromTop, guessed: true})
	}
	for _, other := range []int{1, 0, 2} {
		if other != strip {
			places = append(places, attempt{strip: other, guessed: true})
		}
	}
	texts := []string{text}
	// Mail and editors turn every line's end into CRLF.
	if strings.Count(text, "\r\n") >= strings.Count(text, "\n")-1 {
		texts = []string{strings.ReplaceAll(text, "\r\n", "\n"), text}
	}
	conversions := []bool{false}
	if c.gitDir != "" {
		conversions = append(conversions, true)
	}
	var all []attempt
	for _, a := range places {
		for _, a.converted = range conversions {
			for _, a.text = range texts {
				for _, a.reverse = range []bool{false, true} {
					all = append(all, a)
				}
			}
		}
	}
	return all
}

// apply runs `git apply` in a directory that stands for the top of the checkout.
func (c *Checkout) apply(ctx context.Context, a attempt, top string, options ...string) (string, error) {
	args := append([]string{"apply", "--whitespace=nowarn", "-p" + strconv.Itoa(a.strip)}, options...)
	if a.reverse {
		args = append(args, "--reverse")
	}
	if c.prefix != "" && !a.fromTop {
		args = append(args, "--directory="+c.prefix)
	}
	run := runner{env: []string{"GIT_DIR=" + os.DevNull, "GIT_CONFIG_GLOBAL=" + os.DevNull}}
	if a.converted {
		run = c.inScratch(top)
	}
	return run.git(ctx, top, a.text, args...)
}

// pathsOf lists the files that a patch names: those of the repo, and those elsewhere in the git checkout.
func (c *Checkout) pathsOf(ctx context.Context, a attempt, top string) (inside, outside []string, err error) {
	// A renamed file is listed by its new name only.
	for _, a.reverse = range []bool{false, true} {
		out, err := c.apply(ctx, a, top, "--numstat", "-z")
		if err != nil {
			return nil, nil, err
		}
		for _, record := range records(out) {
			fields := strings.SplitN(record, "\t", 3)
			path, isInside := strings.CutPrefix(fields[len(fields)-1], c.prefix)
			switch {
			case !filepath.IsLocal(path):
				return nil, nil, fmt.Errorf("%s lies outside the repo", path)
			case isInside:
				inside = append(inside, filepath.Clean(path))
			default:
				outside = append(outside, path)
			}
		}
	}
	if len(inside) == 0 {
		return nil, nil, errors.New("it holds no diff of a file in the repo")
	}
	slices.Sort(inside)
	slices.Sort(outside)
	return slices.Compact(inside), slices.Compact(outside), nil
}

// try applies the patch to copies of the files that it names.
func (p *Proposal) try(ctx context.Context, a attempt) error {
	c := p.checkout
	top, err := os.MkdirTemp(p.scratch, "trial")
	if err != nil {
		return err
	}
	paths, outside, err := c.pathsOf(ctx, a, top)
	if err != nil {
		return err
	}
	found := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !exists(filepath.Join(c.Whole, path)) })
	if len(found) == 0 {
		if a.guessed {
			return errors.New("it names no file of the repo")
		}
		a.converted = c.gitDir != "" // New files are to be as git would check them out.
	}
	if err := c.fillTrial(top, paths); err != nil {
		return err
	}
	if _, err := c.apply(ctx, a, top, "--include="+escapeGlob(c.prefix)+"*"); err != nil {
		return &misfit{err, len(found)}
	}
	if len(outside) > 0 {
		p.Notes = append(p.Notes, "The patch also changes files outside the repo, which were not reviewed: "+strings.Join(outside, ", "))
	}
	trial := filepath.Join(top, c.prefix)
	copyWithTrial := func(dir string) error {
		if err := p.copyOfWorkTree(dir); err != nil {
			return err
		}
		return replaceEntries(trial, dir, paths)
	}
	if !a.reverse {
		p.lay = copyWithTrial
		return p.compare(c.Whole, trial, paths)
	}
	p.Base = filepath.Join(p.scratch, "before")
	p.Notes = append(p.Notes, "The work tree has this patch already, so it is compared with the code without it.")
	p.lay = p.copyOfWorkTree
	if err := copyWithTrial(p.Base); err != nil {
		return err
	}
	return p.compare(trial, c.Whole, paths)
}

// fillTrial copies files of the repo, and the attributes that git reads for them, to their places below top.
func (c *Checkout) fillTrial(top string, paths []string) error {
	wanted := slices.Clone(paths)
	for _, path := range paths {
		wanted = append(wanted, attributeFiles(path)...)
	}
	for _, path := range wanted {
		if err := copyIfThere(c.Whole, filepath.Join(top, c.prefix), path); err != nil {
			return err
		}
	}
	if c.prefix == "" {
		return nil
	}
	for _, path := range attributeFiles(filepath.Clean(c.prefix)) {
		if err := copyIfThere(c.top, top, path); err != nil {
			return err
		}
	}
	return nil
}

// attributeFiles lists where the attributes of a path may be set.
func attributeFiles(path string) []string {
	var files []string
	for path != "." {
		path = filepath.Dir(path)
		files = append(files, filepath.Join(path, ".gitattributes"))
	}
	return files
}

func copyIfThere(from, to, path string) error {
	if !exists(filepath.Join(from, path)) {
		return nil
	}
	return copyEntry(from, to, path)
}

// copyOfWorkTree links the installed modules, which are most of the bytes.
func (p *Proposal) copyOfWorkTree(dir string) error {
	return copyTree(p.checkout.Whole, dir, p.installed)
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace
