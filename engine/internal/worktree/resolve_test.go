package worktree

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnAbsoluteLinkWithinARepoThatIsNamedRelatively(t *testing.T) {
	repo := t.TempDir()
	must(t, os.Mkdir(filepath.Join(repo, "data"), 0o755))
	must(t, os.Symlink(filepath.Join(repo, "data"), filepath.Join(repo, "hieradata")))
	t.Chdir(filepath.Join(repo, "data"))
	if got, err := Resolve("..", "hieradata/common.yaml"); got != "data/common.yaml" {
		t.Errorf("got %q, %v", got, err)
	}
}
