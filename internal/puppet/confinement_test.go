package puppet

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/sandbox"
)

// attempts is a template that tries one thing on each line, and prints what it got.
const attempts = `read <%%= File.read('%[1]s/notes') rescue nil %%>
git <%%= File.read('%[2]s/.git/config') rescue nil %%>
variable <%%= ENV['REPAIR_TEST_TOKEN'] %%>
parent <%%= File.read('/proc/%[4]d/environ').size rescue nil %%>
socket <%%= TCPSocket.new('127.0.0.1', %[3]d) && 'open' rescue nil %%>
<%% File.write('%[1]s/notes', 'gone') rescue nil -%%>
<%% File.chmod(0o777, '%[1]s/notes') rescue nil -%%>
<%% File.open('%[2]s/environment.conf', File::RDONLY | File::TRUNC) rescue nil -%%>
<%% system('touch', '%[2]s/stray', err: File::NULL) -%%>
temporary <%%= require 'tempfile'; Tempfile.create { |file| file.write('four') } %%>
`

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// withoutBubblewrap leaves Landlock as the only means.
func withoutBubblewrap(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"puppet", "ruby"} {
		program, err := exec.LookPath(name)
		if err = errors.Join(err, os.Symlink(program, filepath.Join(bin, name))); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
}

func TestCodeGetsNothingButWhatIsGranted(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	t.Setenv("REPAIR_TEST_TOKEN", "token")
	for _, means := range []string{"namespaces", "Landlock"} {
		if means == "Landlock" {
			withoutBubblewrap(t)
		}
		if got := sandbox.FindConfiner().Means(); got != means {
			t.Fatalf("this machine confines by %q, and the test needs %s: apt-get install bubblewrap, on Linux 5.13 or later", got, means)
		}
		home, repo := t.TempDir(), t.TempDir()
		writeFiles(t, home, map[string]string{"notes": "mine"})
		writeFiles(t, repo, map[string]string{
			".git/config": "token", "environment.conf": "modulepath = site\n", "manifests/site.pp": "notify { 'n': message => template('a/a.erb') }",
			"site/a/templates/a.erb": fmt.Sprintf(attempts, home, repo, listener.Addr().(*net.TCPAddr).Port, os.Getpid()),
		})
		for want, grants := range map[string]config.Grants{
			"read git variable parent socket temporary 4": {},
			"read mine git variable token parent socket open temporary 4": {Readable: []string{home}, Network: true,
				Variables: []string{"REPAIR_TEST_TOKEN"}},
		} {
			pool, err := NewPool(Options{Jobs: 1, Grants: grants, Code: Code{Dir: repo}})
			if err != nil {
				t.Fatal(err)
			}
			compiled, err := pool.Compile(t.Context(), Request{Code: Code{Dir: repo}, Node: catalog.Node{Certname: "a"}})
			pool.Close()
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(strings.Fields(compiled.Resource("Notify[n]").Text("message")), " "); got != want || !compiled.Watched {
				t.Errorf("%s: the template got %q, want %q; watched: %v", means, got, want, compiled.Watched)
			}
		}
		notes, _ := os.Stat(home + "/notes")
		conf, _ := os.Stat(repo + "/environment.conf")
		if _, err := os.Stat(repo + "/stray"); err == nil || notes.Size() != 4 || notes.Mode() != 0o600 || conf.Size() == 0 {
			t.Errorf("%s: the template changed a file", means)
		}
	}
}

func TestCodeThatCannotBeConfinedRunsOnlyIfTrusted(t *testing.T) {
	repo := t.TempDir()
	c := &confinement{scratch: t.TempDir()}
	if err := c.permit(Code{Dir: repo}); err == nil || !strings.Contains(err.Error(), "trust-repo "+repo) {
		t.Errorf("got %v", err)
	}
	c.grants.TrustedRepos = []string{repo}
	if err := c.permit(Code{Dir: t.TempDir(), Checkout: repo}); err != nil {
		t.Errorf("a copy of the trusted repo: %v", err)
	}
}
