package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"repair/internal/testutil/logtest"

	"repair/internal/testutil/gittest"
	"repair/internal/testutil/puppettest"
)

func put(t *testing.T, dir, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o755))
}

func open(t *testing.T, dir string) *Checkout {
	t.Helper()
	checkout, err := Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(checkout.Close)
	return checkout
}

func gitState(t *testing.T, dir string) string {
	return gittest.Run(t, dir, "status", "--porcelain", "--branch") + gittest.Run(t, dir, "branch", "--verbose")
}

func TestCommitTakesOnlyThePatchAndUndoesWhole(t *testing.T) {
	dir, patch := newRepo(t)
	gittest.Init(t, dir)
	put(t, dir, "other.pp", "staged\n")
	gittest.Run(t, dir, "add", "other.pp")
	files, state := tree(t, dir), gitState(t, dir)

	_, err := commit(t.Context(), dir, "hotfix_a", "Title\n\n# not a comment\n", patch)
	must(t, err)
	want := "Title\n\n# not a comment\n(HEAD -> hotfix_a)\n\ndata/common.yaml\ndata/nodes/web[1].yaml\nold file.pp"
	if got := gittest.Run(t, dir, "show", "--name-only", "--no-renames", "--format=%B(%D)"); got != want {
		t.Errorf("the commit is %q", got)
	}
	if got := gittest.Run(t, dir, "status", "--porcelain"); got != "M  other.pp" {
		t.Errorf("the status is %q", got)
	}

	_, err = undo(t.Context(), dir)
	must(t, err)
	sameTree(t, dir, files)
	if got := gitState(t, dir); got != state {
		t.Errorf("after undo git says %q, want %q", got, state)
	}
}

func TestARefusedCommitLeavesNoTrace(t *testing.T) {
	for _, c := range []struct{ branch, path, text, want string }{
		{"fix", ".git/hooks/pre-commit", "#!/bin/sh\necho lint failed >&2; exit 1\n", "lint failed"},
		{"fix", ".git/hooks/post-checkout", "#!/bin/sh\necho no modules >&2; exit 1\n", "no modules"},
		{"production", "note", "", "exists already"},
		{"two words", "note", "", "does not take"},
		{"fix", ".gitignore", "/data/nodes/\n", "ignored"},
	} {
		dir, patch := newRepo(t)
		gittest.Init(t, dir)
		put(t, dir, c.path, c.text)
		files, state := tree(t, dir), gitState(t, dir)
		_, err := commit(t.Context(), dir, c.branch, "Title\n", patch)
		refused(t, err, c.want)
		sameTree(t, dir, files)
		if got := gitState(t, dir); got != state {
			t.Errorf("%s: git says %q, want %q", c.want, got, state)
		}
	}
}

func TestCommitRefusesUncommittedWorkInItsFiles(t *testing.T) {
	dir, patch := newRepo(t)
	put(t, dir, "data/common.yaml", "a: 0\n")
	gittest.Init(t, dir)
	put(t, dir, "data/common.yaml", "a: 1\n")
	_, err := commit(t.Context(), dir, "fix", "Title\n", patch)
	refused(t, err, "uncommitted changes")
}

func TestUndoLeavesABranchThatMovedOn(t *testing.T) {
	dir, patch := newRepo(t)
	gittest.Init(t, dir)
	_, err := commit(t.Context(), dir, "fix", "Title\n", patch)
	must(t, err)
	put(t, dir, "other.pp", "later\n")
	gittest.CommitAll(t, dir)
	_, err = undo(t.Context(), dir)
	refused(t, err, "git revert")
}

func TestUndoTakesBackACommitOfFormat1(t *testing.T) {
	dir, _ := newRepo(t)
	gittest.Init(t, dir)
	files, state := tree(t, dir), gitState(t, dir)
	gittest.Run(t, dir, "checkout", "--quiet", "-b", "fix")
	put(t, dir, "new/a.pp", "a\n")
	gittest.CommitAll(t, dir)
	path, err := journalPath(dir)
	must(t, err)
	put(t, "/", path, `{"format":1,"title":"t","files":[{"path":"new/a.pp","old":null,"new":"YQo="}],"folders":["new"],
		"branch":"fix","previous":"refs/heads/production","commit":"`+gittest.Run(t, dir, "rev-parse", "HEAD")+`"}`)
	_, err = undo(t.Context(), dir)
	must(t, err)
	sameTree(t, dir, files)
	if got := gitState(t, dir); got != state {
		t.Errorf("git says %q, want %q", got, state)
	}
}

func describe(p *Proposal) []string {
	var changes []string
	for _, c := range p.Patch {
		changes = append(changes, c.Path+": "+string(c.Old)+" > "+string(c.New))
	}
	return changes
}

func TestReadPatchTakesPatchesAsPeopleSaveThem(t *testing.T) {
	const hunk = "@@ -5,2 +5,2 @@\n-b\n+B\n c\n"
	const patch = "diff --git a/d/x y.pp b/d/x y.pp\n--- a/d/x y.pp\t\n+++ b/d/x y.pp\t\n" + hunk
	for name, text := range map[string]string{
		"at another line":  patch,
		"in a mail":        "From: someone\nSubject: [PATCH] Fix\n\nWhy.\n---\n" + patch + "-- \n2.39\n",
		"with CRLF":        strings.ReplaceAll(patch, "\n", "\r\n"),
		"with a BOM":       "\ufeff" + patch,
		"no final newline": strings.TrimSuffix(patch, "\n"),
		"without prefixes": "--- d/x y.pp\t2024-01-01\n+++ d/x y.pp\t2024-01-02\n" + hunk,
	} {
		dir := puppettest.Repo(t, map[string]string{"d/x y.pp": "a\nb\nc\n"})
		before := tree(t, dir)
		p, err := open(t, dir).ReadPatch(t.Context(), name, strings.NewReader(text), nil)
		must(t, err)
		if got := describe(p); !slices.Equal(got, []string{"d/x y.pp: a\nb\nc\n > a\nB\nc\n"}) || p.Base != dir {
			t.Errorf("%s: got %q", name, got)
		}
		p.Close()
		sameTree(t, dir, before)
	}
}

func TestReadPatchRefusesWithTheCause(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{"x.pp": "a\n"})
	for text, want := range map[string]string{
		"\n":            "is empty",
		"hello\n":       "does not apply",
		"\xff\xfed\x00": "UTF-16",
		"--- a/x.pp\n+++ b/x.pp\n@@ -1 +1 @@\n-other\n+b\n":   "x.pp: patch does not apply",
		"--- /dev/null\n+++ b/../out.pp\n@@ -0,0 +1 @@\n+b\n": "outside the repo",
	} {
		_, err := open(t, dir).ReadPatch(t.Context(), "fix.patch", strings.NewReader(text), nil)
		refused(t, err, want)
	}
}

func TestAPatchThatIsAppliedAlreadyIsComparedWithTheCodeWithoutIt(t *testing.T) {
	top := puppettest.Repo(t, map[string]string{"control/x.pp": "a\n", "control/moved.pp": "same\n"})
	dir := filepath.Join(top, "control")
	gittest.Init(t, top)
	put(t, dir, "x.pp", "b\n")
	gittest.Run(t, dir, "mv", "moved.pp", "here.pp")
	p, err := open(t, dir).ReadPatch(t.Context(), "-", strings.NewReader(gittest.Run(t, dir, "diff", "HEAD")), nil)
	must(t, err)
	defer p.Close()
	if got := describe(p); !slices.Equal(got, []string{"here.pp:  > same\n", "moved.pp: same\n > ", "x.pp: a\n > b\n"}) {
		t.Errorf("got %q", got)
	}
	if text, _ := Read(p.Base, "x.pp"); string(text) != "a\n" || len(p.Notes) != 1 {
		t.Errorf("the base has %q, with the notes %q", text, p.Notes)
	}
}

func TestReadRangeLeavesTheWorkTreeAloneAndLendsItsModules(t *testing.T) {
	top := puppettest.Repo(t, map[string]string{
		"control/x.pp": "a\n", "control/.gitignore": "/modules/\n", "control/modules/m/init.pp": "m\n",
	})
	dir := filepath.Join(top, "control")
	gittest.Init(t, top)
	gittest.Run(t, dir, "checkout", "--quiet", "-b", "topic")
	put(t, dir, "x.pp", "b\n")
	gittest.CommitAll(t, dir)
	gittest.Run(t, dir, "checkout", "--quiet", "production")
	put(t, dir, "later.pp", "later\n")
	gittest.CommitAll(t, dir)
	put(t, dir, "x.pp", "uncommitted\n")
	files, state := tree(t, top), gitState(t, dir)

	for revisions, want := range map[string][]string{
		"production...topic": {"x.pp: a\n > b\n"},
		"..topic":            {"later.pp: later\n > ", "x.pp: a\n > b\n"},
	} {
		p, err := open(t, dir).ReadRange(t.Context(), revisions, nil)
		must(t, err)
		after, err := p.Patched()
		must(t, err)
		if got := describe(p); !slices.Equal(got, want) || len(p.Notes) != len(want)-1 {
			t.Errorf("%s: got %q, with the notes %q", revisions, got, p.Notes)
		}
		for _, side := range []string{p.Base, after} {
			if text, _ := Read(side, "modules/m/init.pp"); string(text) != "m\n" {
				t.Errorf("%s: %s lacks the installed module", revisions, side)
			}
		}
		p.Close()
	}
	sameTree(t, top, files)
	if got := gitState(t, dir); got != state {
		t.Errorf("git says %q, want %q", got, state)
	}
	_, err := open(t, dir).ReadRange(t.Context(), "nowhere..HEAD", nil)
	refused(t, err, "no revision nowhere")
}

func TestFind(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{"manifests/site.pp": "", "site/role/manifests/init.pp": ""})
	t.Setenv("REPAIR_REPO", "")
	t.Chdir(filepath.Join(dir, "site/role"))
	if found, manifest, err := Find("", ""); found != "../.." || manifest != "" || err != nil {
		t.Errorf("from inside: %q, %q, %v", found, manifest, err)
	}
	if found, manifest, err := Find("manifests/init.pp", ""); found != "manifests" || manifest != "init.pp" || err != nil {
		t.Errorf("one manifest: %q, %q, %v", found, manifest, err)
	}
	_, _, err := Find("..", "")
	refused(t, err, "not a control repo")

	must(t, os.Symlink(t.TempDir(), filepath.Join(dir, "site/linked")))
	t.Chdir(filepath.Join(dir, "site/linked"))
	if found, _, err := Find("", ""); found != dir || err != nil {
		t.Errorf("from a linked module: %q, %v", found, err)
	}
}

func TestTheLogHasGitsSubcommandAndNoArgument(t *testing.T) {
	log := logtest.Capture(t)
	CommitNamed(t.Context(), t.TempDir(), "hunter42")
	if got := log.String(); !strings.Contains(got, "program=git purpose=rev-parse") || strings.Contains(got, "hunter42") {
		t.Error(got)
	}
}
