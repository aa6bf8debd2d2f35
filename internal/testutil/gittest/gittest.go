// Package gittest gives tests real git repositories.
package gittest

import (
	"os/exec"
	"strings"
	"testing"
)

// Run runs git in dir, and returns its output without the final newline.
func Run(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s(apt-get install git)", strings.Join(args, " "), err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Init makes dir a repository with all its files in one commit on the branch production.
func Init(t testing.TB, dir string) {
	t.Helper()
	Run(t, dir, "init", "--quiet", "--initial-branch=production")
	for name, setting := range map[string]string{
		"user.name": "Test", "user.email": "test@example.com", "commit.gpgsign": "false", "core.hooksPath": ".git/hooks",
	} {
		Run(t, dir, "config", name, setting)
	}
	CommitAll(t, dir)
}

// CommitAll commits every file.
func CommitAll(t testing.TB, dir string) {
	t.Helper()
	Run(t, dir, "add", "--all")
	Run(t, dir, "commit", "--quiet", "--message=Change")
}
