package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDeployedRevision(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	head := strings.Repeat("c", 40)
	for name, text := range map[string]string{
		"r10k/.r10k-deploy.json":           `{"signature": "aaaaaaaa"}`,
		"r10k/modules/m/.r10k-deploy.json": `{"signature": "99999999"}`,
		"g10k/.g10k-deploy.json":           `{"signature": "bbbbbbbb"}`,
		"odd/.r10k-deploy.json":            `{"signature": "--no commit"}`,
		"git/.git/HEAD":                    "ref: refs/heads/main\n",
		"git/.git/packed-refs":             head + " refs/heads/main\n",
		"git/.git/refs/.keep":              "",
		"git/.git/objects/.keep":           "",
		"git/environments/test/.keep":      "",
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ name, environment, file, want string }{
		{"r10k", "r10k", "r10k/manifests/site.pp", "aaaaaaaa"},
		{"g10k, with no catalog", "g10k", "", "bbbbbbbb"},
		{"an environment inside a checkout", "git/environments/test", "", head},
		{"code outside the environment", "r10k", "git/manifests/site.pp", head},
		{"a module's own revision", "none", "r10k/modules/m/manifests/init.pp", "aaaaaaaa"},
		{"a signature that is no commit", "odd", "", ""},
		{"no code", "none", "", ""},
	} {
		var code origin
		if c.file != "" {
			code = originOf([]byte(`{"resources": [{}, {"file": "` + filepath.Join(root, c.file) + `"}]}`))
		}
		if got := deployedRevision(t.Context(), filepath.Join(root, c.environment), code); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestReposOfEtcAndOfHomesAreNoControlRepos(t *testing.T) {
	for dir, want := range map[string]bool{
		"/": false, "/etc": false, "/root": false, "/home/ann": false, "/etc/puppet": true, "/home/ann/site": true,
	} {
		if mayBeControlRepo(dir) != want {
			t.Errorf("%s: want %v", dir, want)
		}
	}
}
