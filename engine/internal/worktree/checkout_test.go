package worktree

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"repair/internal/source"
	"repair/internal/testutil/gittest"
	"repair/internal/testutil/puppettest"
)

func committed(t *testing.T, files map[string]string) string {
	t.Helper()
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	dir := puppettest.Repo(t, files)
	gittest.Init(t, dir)
	return dir
}

// addSubmodule commits a clone at path as a submodule whose changes git is told to ignore.
func addSubmodule(t *testing.T, dir, path string) {
	t.Helper()
	origin := committed(t, map[string]string{"manifests/init.pp": "one\n"})
	gittest.Run(t, dir, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", origin, path)
	gittest.Run(t, dir, "config", "--file", ".gitmodules", "submodule."+path+".ignore", "all")
	gittest.CommitAll(t, dir)
	gittest.Run(t, filepath.Join(dir, path), "config", "user.name", "Test")
	gittest.Run(t, filepath.Join(dir, path), "config", "user.email", "test@example.com")
}

func gitApply(t *testing.T, dir, patch string, options ...string) {
	t.Helper()
	apply := exec.Command("git", append([]string{"apply"}, options...)...)
	apply.Dir = dir
	apply.Stdin = strings.NewReader(patch)
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("git apply: %v\n%s", err, out)
	}
}

func holds(t *testing.T, dir, path, want string) {
	t.Helper()
	if text, err := Read(dir, path); err != nil || string(text) != want {
		t.Errorf("%s holds %q (%v), want %q", path, text, err, want)
	}
}

func TestReadOnlyIsWhatSomethingElsePutsInPlace(t *testing.T) {
	dir := committed(t, map[string]string{
		".gitignore": "*.local.yaml\n/build/\n", "site/a.pp": "", "data/common.yaml": "", "store/ntp/init.pp": "", "store/ntpd/init.pp": "",
	})
	put(t, dir, "data/forced.local.yaml", "")
	gittest.Run(t, dir, "add", "--force", "data/forced.local.yaml")
	addSubmodule(t, dir, "site/with space")
	must(t, os.Symlink("store", filepath.Join(dir, "vendor")))
	put(t, dir, "site/cloned/init.pp", "")
	gittest.Init(t, filepath.Join(dir, "site/cloned"))

	readOnly := open(t, dir).ReadOnly(t.Context(), []string{"vendor/ntp", "/elsewhere/ssh"})
	for path, want := range map[string]bool{
		"site/a.pp": false, "data/nodes/new.yaml": false, "data/forced.local.yaml": false, "store/ntpd/init.pp": false,
		"vendor/ntp/init.pp": true, "store/ntp/init.pp": true, "site/with space/manifests/init.pp": true, "site/cloned/init.pp": true,
		"data/new.local.yaml": true, "build/new.pp": true, "../outside.pp": true,
	} {
		if readOnly(path) != want {
			t.Errorf("%s: read-only is %v", path, !want)
		}
	}
}

func TestSubmodulesAreKnownInAnExport(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{".gitmodules": "[submodule \"a\"]\n\tpath = \"site/a\" # theirs\n"})
	if readOnly := open(t, dir).ReadOnly(t.Context(), nil); !readOnly("site/a/init.pp") || readOnly("site/b/init.pp") {
		t.Error("the submodule, and only that, should be read-only")
	}
}

func TestCodeThatAnOuterCheckoutIgnoresWholeIsEditable(t *testing.T) {
	top := committed(t, map[string]string{".gitignore": "/puppet/\n", "puppet/code/manifests/site.pp": ""})
	if open(t, filepath.Join(top, "puppet/code")).ReadOnly(t.Context(), nil)("manifests/site.pp") {
		t.Error("it is read-only")
	}
}

func TestACheckoutThatGitRefusesIsNotTakenForNone(t *testing.T) {
	dir := committed(t, map[string]string{"manifests/site.pp": ""})
	put(t, dir, ".git/index", "damaged")
	_, err := Open(t.Context(), dir)
	refused(t, err, "git refuses")

	t.Setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	_, err = Open(t.Context(), filepath.Join(dir, "manifests"))
	refused(t, err, "safe.directory")
	refused(t, err, "as the checkout's owner")
}

func TestASparseCheckoutIsReadWhole(t *testing.T) {
	for name, set := range map[string][]string{
		"by directory": {"--cone", "control/manifests"},
		"sparse index": {"--cone", "--sparse-index", "control/manifests"},
		"by pattern":   {"--no-cone", "/control/manifests/"},
	} {
		t.Run(name, func(t *testing.T) {
			top := committed(t, map[string]string{
				".gitattributes": "*.yaml text eol=crlf\n", "control/manifests/site.pp": "old\n", "control/data/a b/x.yaml": "a: 1\n", "other/x": "",
			})
			dir := filepath.Join(top, "control")
			put(t, dir, "data/a b/x.yaml", "a: 2\n")
			gittest.CommitAll(t, top)
			gittest.Run(t, top, append([]string{"sparse-checkout", "set"}, set...)...)
			put(t, dir, "manifests/site.pp", "uncommitted\n")
			files := tree(t, top)

			checkout := open(t, dir)
			holds(t, checkout.Whole, "manifests/site.pp", "uncommitted\n")
			holds(t, checkout.Whole, "data/a b/x.yaml", "a: 2\r\n")
			proposal, err := checkout.ReadRange(t.Context(), "HEAD~..HEAD", nil)
			must(t, err)
			defer proposal.Close()
			if got := describe(proposal); !slices.Equal(got, []string{"data/a b/x.yaml: a: 1\n > a: 2\n"}) {
				t.Errorf("the range is %q", got)
			}
			sameTree(t, top, files)

			must(t, checkout.RefuseLeftOut(t.Context(), []string{"manifests/site.pp", "data/new.yaml"}))
			_, err = commit(t.Context(), dir, "fix", "Title\n", source.Patch{{Path: "data/new.yaml", New: []byte("b: 1\n")}})
			must(t, err)
			if got := gittest.Run(t, top, "show", "--name-status", "--format="); got != "A\tcontrol/data/new.yaml" {
				t.Errorf("the commit of a new file is %q", got)
			}
			_, err = undo(t.Context(), dir)
			must(t, err)
			sameTree(t, top, files)
			if got := gittest.Run(t, top, "status", "--porcelain"); got != " M control/manifests/site.pp" {
				t.Errorf("after undo git says %q", got)
			}

			err = checkout.RefuseLeftOut(t.Context(), []string{"data/a b/x.yaml"})
			refused(t, err, "sparse-checkout add")
			_, command, _ := strings.Cut(err.Error(), "again: ")
			must(t, exec.Command("sh", "-c", command).Run())
			must(t, open(t, dir).RefuseLeftOut(t.Context(), []string{"data/a b/x.yaml"}))
		})
	}
}

func TestAPatchIsWrittenAsGitApplyTakesIt(t *testing.T) {
	for name, c := range map[string]struct{ attributes, autocrlf, stored string }{
		"eol=crlf":            {"*.pp text eol=crlf\n", "false", "a\nb\n"},
		"autocrlf":            {"", "true", "a\nb\n"},
		"committed with CRLF": {"", "true", "a\r\nb\r\n"},
		"no conversion":       {"", "false", "a\r\nb\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			top := committed(t, map[string]string{".gitattributes": c.attributes, "manifests/site.pp": c.stored})
			dir := filepath.Join(top, "manifests")
			gittest.Run(t, top, "config", "core.autocrlf", c.autocrlf)
			must(t, os.Remove(filepath.Join(dir, "site.pp")))
			gittest.Run(t, top, "checkout", "--quiet", ".")

			change := source.FileChange{Path: "site.pp", Old: []byte("a\r\nb\r\n"), New: []byte("a\r\nB\r\n")}
			patch := source.Patch{open(t, dir).ForApply(change)}.Unified()
			gitApply(t, top, patch, "--cached", "--check")
			gitApply(t, dir, patch)
			holds(t, dir, "site.pp", "a\r\nB\r\n")

			gittest.Run(t, top, "checkout", "--quiet", ".")
			gittest.Run(t, top, "config", "core.safecrlf", "true")
			_, err := commit(t.Context(), dir, "fix", "Title\n", source.Patch{{Path: "new.pp", New: []byte("c\n")}, change})
			must(t, err)
		})
	}
}
