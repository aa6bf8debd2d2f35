// Package ospkg finds out which files and dependencies a distribution's packages have.
package ospkg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"repair/internal/catalog"
	"repair/internal/child"
)

// Installed is a machine's package database as it was when ReadInstalled ran.
type Installed struct {
	// Packages has each installed package by name, without its files.
	Packages map[string]catalog.Package

	listFiles func(ctx context.Context, p *catalog.Package) error
}

// ReadInstalled reads the database of dpkg, or else of rpm, under root ("/" for this machine).
func ReadInstalled(ctx context.Context, root string) (*Installed, error) {
	installed, err := readDpkg(root)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(installed.Packages) == 0 {
		return readRPM(ctx, root)
	}
	return installed, err
}

// Describe returns the named packages with their files, sorted by name. It leaves out those that are not installed.
func (i *Installed) Describe(ctx context.Context, names []string) ([]catalog.Package, error) {
	var found []catalog.Package
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if p, ok := i.Packages[name]; ok {
			if err := i.listFiles(ctx, &p); err != nil {
				return nil, fmt.Errorf("listing the files of %s: %w", name, err)
			}
			found = append(found, p)
		}
	}
	return found, nil
}

// WithDependencies returns the names that are installed, and the installed packages that they need, sorted.
// A package often leaves its directories and its service to a dependency, so the analysis wants these too.
func (i *Installed) WithDependencies(names []string) []string {
	needed := map[string]bool{}
	var visit func(alternatives []string)
	visit = func(alternatives []string) {
		at := slices.IndexFunc(alternatives, func(name string) bool { return i.provider(name) != "" })
		if at < 0 || needed[i.provider(alternatives[at])] {
			return
		}
		name := i.provider(alternatives[at])
		needed[name] = true
		for _, requirement := range i.Packages[name].Depends {
			visit(requirement)
		}
	}
	for _, name := range names {
		visit([]string{name})
	}
	return slices.Sorted(maps.Keys(needed))
}

// provider is the installed package that has or provides a name, or "".
func (i *Installed) provider(name string) string {
	if _, ok := i.Packages[name]; ok {
		return name
	}
	first := ""
	for candidate, p := range i.Packages {
		if slices.Contains(p.Provides, name) && (first == "" || candidate < first) {
			first = candidate
		}
	}
	return first
}

// aptRemark is a warning or a notice, which would crowd the cause of a failure out of its message.
var aptRemark = regexp.MustCompile(`(?m)^[WN]: .*\n`)

// output runs a package tool in dir and returns what it prints, also if it fails.
func output(ctx context.Context, dir string, argv ...string) (string, error) {
	cmd := child.Command(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	cmd.WaitDelay = time.Second
	// A script's children end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %.300s", argv[0], err, strings.TrimSpace(aptRemark.ReplaceAllString(stderr.String(), "")))
	}
	return string(out), err
}
