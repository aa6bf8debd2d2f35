package worktree

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"repair/internal/source"
	"repair/internal/testutil/gittest"
)

var raise = source.Patch{{Path: "data/common.yaml", Old: []byte("a: 1\n"), New: []byte("a: 2\n")}}

func TestACommitUnderSudoLeavesNothingOfRoots(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it takes root to act for another user")
	}
	dir := committed(t, map[string]string{"data/common.yaml": "a: 1\n"})
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, exec.Command("chown", "-R", "65534:65534", dir).Run())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	_, err := commit(t.Context(), dir, "fix", "Title\n", raise)
	refused(t, err, "safe.directory")

	t.Setenv("SUDO_UID", "65534")
	noneIsRoots := func() {
		must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Sys().(*syscall.Stat_t).Uid == 0 {
				t.Errorf("%s belongs to root", path)
			}
			return err
		}))
	}
	_, err = commit(t.Context(), dir, "fix", "Title\n", raise)
	must(t, err)
	noneIsRoots()
	_, err = undo(t.Context(), dir)
	must(t, err)
	noneIsRoots()
	holds(t, dir, "data/common.yaml", "a: 1\n")
}

func TestACommitIsSignedAsGitIsSetUpTo(t *testing.T) {
	dir := committed(t, map[string]string{"data/common.yaml": "a: 1\n"})
	tools := t.TempDir()
	gittest.Run(t, dir, "config", "commit.gpgSign", "true")
	gittest.Run(t, dir, "config", "gpg.program", filepath.Join(tools, "sign"))
	files, state := tree(t, dir), gitState(t, dir)

	put(t, tools, "sign", "#!/bin/sh\nexit 2\n")
	_, err := commit(t.Context(), dir, "fix", "Title\n", raise)
	refused(t, err, "failed to sign")
	sameTree(t, dir, files)
	if got := gitState(t, dir); got != state {
		t.Errorf("git says %q, want %q", got, state)
	}

	put(t, tools, "sign", "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho seal\n")
	_, err = commit(t.Context(), dir, "fix", "Title\n", raise)
	must(t, err)
	if made := gittest.Run(t, dir, "cat-file", "commit", "HEAD"); !strings.Contains(made, "gpgsig seal") {
		t.Errorf("the commit is not signed:\n%s", made)
	}
}

func TestAHookThatAltersTheCommitIsReported(t *testing.T) {
	for hook, altered := range map[string]string{
		"echo 'b: 3' >>data/common.yaml; git add data/common.yaml": "data/common.yaml",
		"echo more >extra.pp; git add extra.pp":                    "extra.pp",
	} {
		dir := committed(t, map[string]string{"data/common.yaml": "a: 1\n"})
		put(t, dir, "hooks/pre-commit", "#!/bin/sh\n"+hook+"\n")
		gittest.Run(t, dir, "config", "core.hooksPath", "hooks")
		journal, err := commit(t.Context(), dir, "fix", "Title\n", raise)
		refused(t, err, "a git hook changed "+altered)
		if journal == nil || journal.Commit != gittest.Run(t, dir, "rev-parse", "fix") {
			t.Errorf("the journal is %+v", journal)
		}
	}
}
