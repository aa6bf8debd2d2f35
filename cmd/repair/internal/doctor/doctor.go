// Package doctor tries each part of an installation, and says how to fix what does not work.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/child"
	"repair/internal/config"
	"repair/internal/provider"
	"repair/internal/puppet"
	"repair/internal/sandbox"
	"repair/internal/smt"
	"repair/internal/source"
	"repair/internal/value"
	"repair/trace"
)

// Options are the command line's.
type Options struct {
	Repo    string
	Timeout time.Duration
}

// Examine runs every check. It writes only to temporary directories.
func Examine(ctx context.Context, o Options) []report.Part {
	var results []report.Part
	for _, check := range []struct {
		name string
		run  func(context.Context) report.Part
	}{
		{"puppet", o.puppet}, {"z3", o.solver}, {"git", git}, {"repo", o.repo},
		{"configuration", configuration}, {"recorder", recorder}, {"shell", shell}, {"inotify", inotify},
		{"confinement", confinement}, {"sandbox", o.sandbox},
	} {
		result := check.run(ctx)
		result.Name = check.name
		result.Summary = report.Mask(result.Summary)
		results = append(results, result)
	}
	return results
}

func fine(format string, args ...any) report.Part {
	return report.Part{Status: report.Fine, Summary: fmt.Sprintf(format, args...)}
}

func failure(status report.Health, err error) report.Part {
	if diagnostic, ok := errors.AsType[*source.Diagnostic](err); ok {
		bare := *diagnostic
		bare.Remedy = ""
		return report.Part{Status: status, Summary: bare.Error(), Remedy: diagnostic.Remedy}
	}
	return report.Part{Status: status, Summary: err.Error()}
}

// inScratch runs a check in a temporary directory.
func inScratch(check func(dir string) report.Part) report.Part {
	dir, err := os.MkdirTemp("", "repair-doctor-")
	if err != nil {
		return report.Part{
			Status: report.Broken, Summary: "cannot make a temporary directory: " + err.Error(),
			Remedy: "Set TMPDIR to a directory with free space.",
		}
	}
	defer os.RemoveAll(dir)
	return check(dir)
}

func (o Options) puppet(ctx context.Context) report.Part {
	pool, err := puppet.NewPool(puppet.Options{Jobs: 1, Timeout: o.Timeout})
	if err != nil {
		return failure(report.Broken, err)
	}
	defer pool.Close()
	version, err := pool.Version(ctx)
	if err == nil {
		err = pool.SelfTest(ctx)
	}
	switch {
	case err != nil:
		return failure(report.Broken, err)
	case !puppet.Tested(version):
		return fine("Puppet %s passes the self-test, though this release was not tested on it", version)
	}
	return fine("Puppet %s passes the self-test", version)
}

func (o Options) solver(ctx context.Context) report.Part {
	z3, err := smt.NewZ3(smt.Options{Jobs: 1, Timeout: o.Timeout})
	if err != nil {
		return failure(report.Broken, err)
	}
	defer z3.Close()
	answer, err := z3.Check(ctx, smt.Query{Script: "(declare-const x Int) (assert (> x 41)) (assert-soft (< x 43))", Values: []string{"x"}})
	if err != nil {
		return failure(report.Broken, err)
	}
	if x, _ := answer.Int("x"); x != 42 {
		return report.Part{
			Status: report.Broken, Summary: "Z3 did not solve a test query", Remedy: "Install Z3 4.8 or later: sudo apt-get install z3",
		}
	}
	return fine("Z3 %s solves a test query", versionOf(ctx, "z3"))
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

// versionOf is "" for a program that does not run.
func versionOf(ctx context.Context, program string) string {
	out, _ := child.Command(ctx, program, "--version").Output()
	return string(versionNumber.Find(out))
}

func git(ctx context.Context) report.Part {
	if version := versionOf(ctx, "git"); version != "" {
		return fine("git %s", version)
	}
	return report.Part{
		Status: report.Limited, Summary: "git was not found; review and commits need it", Remedy: "Install it with: sudo apt-get install git",
	}
}

func (o Options) sandbox(ctx context.Context) report.Part {
	const without = "; without it, what augeas and other types do to a file is unknown"
	version := versionOf(ctx, "bwrap")
	if version == "" {
		return report.Part{
			Status: report.Limited, Summary: "bubblewrap was not found" + without, Remedy: "Install it with: sudo apt-get install bubblewrap",
		}
	}
	ruby, err := puppet.FindRuby()
	if err != nil {
		return report.Part{Status: report.Limited, Summary: "it was not tried, since that takes Puppet", Remedy: "See the check of Puppet."}
	}
	asker := provider.NewAsker(provider.AskOptions{Ruby: ruby, Timeout: o.Timeout})
	defer asker.Close()
	file := &catalog.Resource{Type: "File", Title: "/etc/test", Params: value.Hash{{Key: "content", Value: "test"}}}
	answer := asker.Ask(ctx, catalog.Question{Steps: []catalog.Step{{Resource: file}}})[0]
	if !slices.Contains(answer.Unrecorded, file.Title) || len(answer.Written) == 0 {
		return report.Part{Status: report.Limited, Summary: answer.Trouble() + without, Remedy: sandbox.AllowNamespaces}
	}
	return fine("bubblewrap %s runs providers; --learn and --rehearse also take root", version)
}

func configuration(context.Context) report.Part {
	if _, err := config.Load(); err != nil {
		return failure(report.Broken, err)
	}
	var found []string
	for _, path := range config.Paths() {
		if _, err := os.Stat(path); err == nil {
			found = append(found, path)
		}
	}
	if found == nil {
		return fine("none; the defaults hold")
	}
	return fine("%s", strings.Join(found, ", "))
}

func recorder(ctx context.Context) report.Part {
	return inScratch(func(dir string) report.Part {
		watched := filepath.Join(dir, "watched")
		if err := os.Mkdir(watched, 0o700); err != nil {
			return failure(report.Broken, err)
		}
		result, err := trace.Record(ctx, trace.Options{Command: []string{"/bin/sh", "-c", "echo test >file"}, Dir: watched,
			Watch: []string{watched}, Only: true, StateDir: filepath.Join(dir, "state")})
		switch {
		case err != nil:
			return failure(report.Broken, err)
		case len(result.Recording.Changes) != 1:
			return report.Part{
				Status: report.Broken, Summary: "a test change was not recorded", Remedy: "Set TMPDIR to a directory on a local disk, and try again.",
			}
		case os.Geteuid() != 0:
			return fine("records a test change; a whole server takes root")
		}
		return fine("records a test change")
	})
}

func shell(context.Context) report.Part {
	name := filepath.Base(os.Getenv("SHELL"))
	if name == "bash" || name == "zsh" || name == "fish" {
		return fine("%s tells its commands apart", name)
	}
	return report.Part{
		Status: report.Limited, Summary: fmt.Sprintf("$SHELL is %q, so a recording will not say which command made which change",
			os.Getenv("SHELL")),
		Remedy: "Record with: repair --record -- bash",
	}
}

func inotify(context.Context) report.Part {
	const enough = 8192
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	if watches, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && watches >= enough {
		return fine("up to %d directories can be watched", watches)
	}
	return report.Part{
		Status: report.Limited, Summary: "few directories can be watched, so the recorder will rescan more",
		Remedy: "sudo sysctl fs.inotify.max_user_watches=65536",
	}
}

func confinement(context.Context) report.Part {
	if means := sandbox.FindConfiner().Means(); means != "" {
		return fine("a repo's code is confined by %s", means)
	}
	return report.Part{
		Status: report.Limited, Summary: "there are neither namespaces nor Landlock, so only the code of a trusted repo is run",
		Remedy: "Install bubblewrap: sudo apt-get install bubblewrap. " + sandbox.AllowNamespaces,
	}
}
