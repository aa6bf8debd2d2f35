package puppet

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"repair/internal/child"
	"repair/internal/config"
	"repair/internal/sandbox"
	"repair/internal/source"
)

// confinement decides what the workers can read. That is fixed when one starts, so other code can take new workers.
type confinement struct {
	sandbox.Confiner
	grants config.Grants
	// own are Puppet's files, and scratch is a directory of the pool.
	own     []string
	scratch string

	mutex sync.Mutex
	// code has the directories that were admitted, each with what identifies it. outside is that of the latest code.
	code    map[string]string
	outside []string
	// generation counts the changes of the view.
	generation int
}

func newConfinement(ruby string, grants config.Grants) (*confinement, error) {
	scratch, err := os.MkdirTemp("", "repair-")
	if err == nil {
		err = os.Mkdir(filepath.Join(scratch, "tmp"), 0o700)
	}
	if err != nil {
		return nil, &source.Diagnostic{
			Summary: "cannot make a temporary directory: " + err.Error(), Remedy: "Set TMPDIR to a directory with free space.",
		}
	}
	return &confinement{
		Confiner: sandbox.FindConfiner(), grants: grants, own: ownFiles(ruby), scratch: scratch, code: map[string]string{},
	}, nil
}

// permit fails if the code would run with the user's rights, and the user has not agreed to that.
func (c *confinement) permit(code Code) error {
	repo := cmp.Or(code.Checkout, code.Dir)
	if c.Means() != "" || c.grants.Trusts(repo) || below(repo, c.scratch) != "" {
		return nil
	}
	return &source.Diagnostic{
		Summary: "the code in " + repo + " was not run: this machine has neither namespaces nor Landlock to confine it",
		Remedy: fmt.Sprintf("Install bubblewrap, and see `repair doctor`. If you trust all who can write to that repo, and each patch "+
			"that you review, add `trust-repo %s` to %s.", repo, config.UserFile()),
	}
}

// admit lets the workers that start from now on read some code.
func (c *confinement) admit(code Code) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.Means() == "" {
		return
	}
	isGranted := func(path string) bool {
		return slices.ContainsFunc(append([]string{c.scratch}, c.grants.Readable...), func(dir string) bool { return below(path, dir) != "" })
	}
	for _, path := range slices.DeleteFunc(code.paths(), isGranted) {
		if identity := c.identify(path); c.code[path] != identity {
			c.code[path] = identity
			c.generation++
		}
	}
	// What one version of the code names is not kept for another, which a patch may have written.
	if outside := slices.DeleteFunc(slices.Clone(code.Outside), isGranted); code.Outside != nil && !slices.Equal(outside, c.outside) {
		c.outside = outside
		c.generation++
	}
}

// identify tells a directory from another that has taken its place.
func (c *confinement) identify(path string) string {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat) // A missing one differs from any other.
	if c.FollowsChanges() {
		stat.Mtim = syscall.Timespec{}
	}
	return fmt.Sprint(stat.Dev, stat.Ino, stat.Mtim)
}

// paths are the directories of the code. A lone manifest in the home does not open all of that.
func (c Code) paths() (paths []string) {
	for _, dir := range slices.Compact([]string{c.Dir, cmp.Or(c.Checkout, c.Dir)}) {
		if c.Manifest != "" && HoldsHome(dir) {
			paths = append(paths, filepath.Join(dir, c.Manifest), filepath.Join(dir, "modules"))
		} else if dir != "" {
			paths = append(paths, dir)
		}
	}
	return paths
}

// HoldsHome is whether a directory is the user's home, or one above it.
func HoldsHome(dir string) bool {
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME"))
	return dir == "/" || below(home, dir) != ""
}

func (c *confinement) view() (view sandbox.View, generation int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	view = sandbox.View{Temporary: filepath.Join(c.scratch, "tmp"), Network: c.grants.Network, Hidden: keyDirectories()}
	view.Readable = slices.Concat(c.own, []string{c.scratch}, c.grants.Readable, c.outside)
	for dir := range c.code {
		view.Readable = append(view.Readable, dir)
		// git's configuration can hold a token: the checkout's in CI, and a module's in its URL.
		ofModules, _ := fs.Glob(os.DirFS(dir), "*/*/.git")
		for _, gitDir := range append(ofModules, ".git") {
			view.Hidden = append(view.Hidden, filepath.Join(dir, gitDir))
		}
	}
	view.Hidden = slices.DeleteFunc(view.Hidden, func(dir string) bool { return slices.Contains(c.grants.Readable, dir) })
	return view, c.generation
}

func (c *confinement) isCurrent(w *worker) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return w.generation == c.generation
}

// plainVariables say who the user is and how to find programs. They hold no credentials.
var plainVariables = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "RBENV_VERSION"}

func (c *confinement) environment(ruby string) []string {
	kept := slices.Concat(plainVariables, rubySettings, c.grants.Variables)
	return slices.DeleteFunc(rubyEnvironment(ruby), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return !slices.Contains(kept, name) && !strings.HasPrefix(name, "LC_")
	})
}

// StartConfined starts a program of the repo in dir, with what its workers have.
func (p *Pool) StartConfined(command *child.Cmd, dir string) error {
	code, err := p.admit(Code{Dir: dir})
	if err != nil {
		return err
	}
	view, _ := p.confinement.view()
	command.Dir = code.Dir
	command.Env = p.confinement.environment(p.ruby)
	return p.confinement.Start(command, view)
}
