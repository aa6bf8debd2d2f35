package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"repair/internal/testutil/gittest"
	"repair/internal/testutil/puppettest"
)

func proposed(t *testing.T, dir, patch string, installed ...string) *Proposal {
	t.Helper()
	p, err := open(t, dir).ReadPatch(t.Context(), "fix.patch", strings.NewReader(patch+"\n"), installed)
	must(t, err)
	t.Cleanup(p.Close)
	return p
}

func TestGitsOwnDiffIsReadWhateverItsPrefixes(t *testing.T) {
	changes := map[string]struct {
		make func(dir string)
		want []string
	}{
		"a new file": {func(dir string) { put(t, dir, "nodes/é b.yaml", "new\n") }, []string{"nodes/é b.yaml:  > new\n"}},
		"an edit":    {func(dir string) { put(t, dir, "a/x.pp", "two\n") }, []string{"a/x.pp: one\n > two\n"}},
		"a rename":   {func(dir string) { gittest.Run(t, dir, "mv", "a/x.pp", "a/y.pp") }, []string{"a/x.pp: one\n > ", "a/y.pp:  > one\n"}},
	}
	for _, subdir := range []string{".", "control"} {
		top := committed(t, map[string]string{filepath.Join(subdir, "a/x.pp"): "one\n"})
		dir := filepath.Join(top, subdir)
		for name, change := range changes {
			change.make(dir)
			gittest.Run(t, top, "add", "--all")
			diffs := map[string]string{}
			for _, command := range []string{
				"diff", "diff --relative", "-c diff.mnemonicPrefix=true diff", "-c diff.noprefix=true diff", "diff --src-prefix=old/ --dst-prefix=new/",
			} {
				diffs[command] = gittest.Run(t, dir, append(strings.Fields(command), "--cached")...)
			}
			gittest.Run(t, top, "reset", "--quiet", "--hard")
			for command, diff := range diffs {
				if got := describe(proposed(t, dir, diff)); !slices.Equal(got, change.want) {
					t.Errorf("%s in %s, by git %s: got %q", name, subdir, command, got)
				}
			}
		}
	}
}

func TestANewFileThatIsInTheWayIsNotPutElsewhere(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{"data/x.yaml": "mine\n"})
	patch := "diff --git a/data/x.yaml b/data/x.yaml\nnew file mode 100644\n--- /dev/null\n+++ b/data/x.yaml\n@@ -0,0 +1 @@\n+theirs\n"
	_, err := open(t, dir).ReadPatch(t.Context(), "fix.patch", strings.NewReader(patch), nil)
	refused(t, err, "already exists")
}

func TestFilesBesideTheRepoAreNamedAndLeftOut(t *testing.T) {
	top := committed(t, map[string]string{"control/x.pp": "a\n", "other/x.pp": "a\n"})
	put(t, top, "control/x.pp", "b\n")
	put(t, top, "other/x.pp", "c\n")
	diff := gittest.Run(t, top, "diff")
	gittest.Run(t, top, "checkout", "--quiet", ".")
	p := proposed(t, filepath.Join(top, "control"), diff)
	if got := describe(p); !slices.Equal(got, []string{"x.pp: a\n > b\n"}) || len(p.Notes) != 1 ||
		!strings.Contains(p.Notes[0], "other/x.pp") {
		t.Errorf("got %q, with the notes %q", got, p.Notes)
	}
}

func TestGitsOwnDiffOfACRLFCheckoutIsRead(t *testing.T) {
	for attributes, autocrlf := range map[string]string{"*.pp text eol=crlf\n": "false", "": "true"} {
		top := committed(t, map[string]string{".gitattributes": attributes, "control/x.pp": "a\nb\n"})
		dir := filepath.Join(top, "control")
		gittest.Run(t, top, "config", "core.autocrlf", autocrlf)
		put(t, dir, "x.pp", "a\r\nB\r\n")
		diff := gittest.Run(t, top, "-c", "core.fileMode=false", "diff")
		for _, workTree := range []string{"a\r\nB\r\n", "a\r\nb\r\n"} {
			put(t, dir, "x.pp", workTree)
			p := proposed(t, dir, diff)
			after, err := p.Patched()
			must(t, err)
			holds(t, p.Base, "x.pp", "a\r\nb\r\n")
			holds(t, after, "x.pp", "a\r\nB\r\n")
		}
		added := proposed(t, dir, "--- /dev/null\n+++ b/control/new.pp\n@@ -0,0 +1 @@\n+c")
		if got := describe(added); !slices.Equal(got, []string{"new.pp:  > c\r\n"}) {
			t.Errorf("a new file is %q", got)
		}
	}
}

func TestAMovedSubmoduleIsSeen(t *testing.T) {
	dir := committed(t, map[string]string{"x.pp": "a\n"})
	addSubmodule(t, dir, "site/theirs")
	put(t, dir, "site/theirs/manifests/init.pp", "two\n")
	gittest.CommitAll(t, filepath.Join(dir, "site/theirs"))
	for _, edited := range [][]string{nil, {"x.pp: a\n > b\n"}} {
		if edited != nil {
			put(t, dir, "x.pp", "b\n")
		}
		for _, form := range []string{"short", "log", "diff"} {
			p := proposed(t, dir, gittest.Run(t, dir, "diff", "--ignore-submodules=none", "--submodule="+form))
			if !slices.Equal(p.Submodules, []string{"site/theirs"}) || !slices.Equal(describe(p), edited) {
				t.Errorf("as %s: the submodules are %q, and the files %q", form, p.Submodules, describe(p))
			}
		}
	}
	gittest.CommitAll(t, dir)
	p, err := open(t, dir).ReadRange(t.Context(), "HEAD~..HEAD", nil)
	must(t, err)
	defer p.Close()
	if !slices.Equal(p.Submodules, []string{"site/theirs"}) {
		t.Errorf("in a range the submodules are %q", p.Submodules)
	}
}

func TestOtherModulesSpareTheWorkTreeAndTheReposOwn(t *testing.T) {
	dir := committed(t, map[string]string{
		".gitignore": "/vendor/forge/ntp\n", "vendor/forge/own/init.pp": "own\n", "vendor/forge/ntp/init.pp": "installed\n",
	})
	put(t, dir, "Puppetfile", "")
	gittest.CommitAll(t, dir)
	given := puppettest.Repo(t, map[string]string{"ntp/init.pp": "given\n", "own/init.pp": "stale\n"})
	files := tree(t, dir)
	p, err := open(t, dir).ReadRange(t.Context(), "HEAD~..HEAD", []string{"vendor/forge/ntp"})
	must(t, err)
	defer p.Close()
	must(t, p.UseOldModules(StandIn{Directory: given, Moduledir: "vendor/forge", Installed: []string{"vendor/forge/ntp"}}))
	after, err := p.Patched()
	must(t, err)
	holds(t, p.Base, "vendor/forge/ntp/init.pp", "given\n")
	holds(t, p.Base, "vendor/forge/own/init.pp", "own\n")
	holds(t, after, "vendor/forge/ntp/init.pp", "installed\n")
	sameTree(t, dir, files)
}

func TestACopyIsNeverWrittenThroughALink(t *testing.T) {
	outside := puppettest.Repo(t, map[string]string{"forge/ntp/init.pp": "a\n"})
	dir := t.TempDir()
	must(t, os.Symlink(outside, filepath.Join(dir, "vendor")))
	files := tree(t, outside)
	p := proposed(t, dir, "--- a/vendor/forge/ntp/init.pp\n+++ b/vendor/forge/ntp/init.pp\n@@ -1 +1 @@\n-a\n+b")
	must(t, p.UseOldModules(StandIn{Directory: t.TempDir(), Moduledir: "vendor/forge", Installed: []string{"vendor/forge/ntp"}}))
	after, err := p.Patched()
	must(t, err)
	holds(t, after, "vendor/forge/ntp/init.pp", "b\n")
	sameTree(t, outside, files)
}

func TestTheErrorIsThatOfTheReadingWhichFindsTheFile(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{"data/x.yaml": "mine\n"})
	// The same first directory on both sides suggests -p0, which finds no file.
	patch := "--- repo/data/x.yaml\n+++ repo/data/x.yaml\n@@ -1 +1 @@\n-old\n+new\n"
	_, err := open(t, dir).ReadPatch(t.Context(), "fix.patch", strings.NewReader(patch), nil)
	refused(t, err, " data/x.yaml:1")
}
