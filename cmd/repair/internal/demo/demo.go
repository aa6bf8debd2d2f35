// Package demo stages an example incident in a directory: a control repo, a fleet, and a server that is only a subdirectory.
package demo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/tools/txtar"

	"repair/examples"
	"repair/internal/catalog"
	"repair/internal/child"
	"repair/internal/source"
	"repair/internal/value"
)

// The parts of a stage, relative to its directory.
const (
	Repo      = "control-repo"
	Fleet     = "fleet"
	Server    = "server"
	Recording = "fix.rec"
)

// Stage is an incident that is laid out and ready to play.
type Stage struct {
	Story, Hotfix string
	Node          catalog.Node
	dir           string
}

// Names lists the incidents.
func Names() []string {
	names, _ := fs.Glob(examples.Incidents, "*.txtar")
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], ".txtar")
	}
	return names
}

// LayOut unpacks an incident into an empty directory, whose path has no links in it.
func LayOut(ctx context.Context, name, dir string) (*Stage, error) {
	data, err := examples.Incidents.ReadFile(name + ".txtar")
	if err != nil {
		return nil, &source.Diagnostic{
			Summary: fmt.Sprintf("there is no example named %q", name), Remedy: "There are: " + strings.Join(Names(), ", "),
		}
	}
	archive := txtar.Parse(data)
	s := &Stage{Story: strings.Join(strings.Fields(string(archive.Comment)), " "), dir: dir}
	for _, file := range archive.Files {
		switch directory, rest, _ := strings.Cut(file.Name, "/"); directory {
		case "hotfix.sh":
			s.Hotfix = string(file.Data)
		case "repo":
			err = s.write(path.Join(Repo, rest), file.Data)
		case Fleet:
			err = s.addNode(strings.TrimSuffix(rest, ".json"), file.Data)
		}
		if err != nil {
			return nil, err
		}
	}
	s.initGit(ctx)
	environments := filepath.Join(dir, "puppet", "environments")
	return s, errors.Join(os.Mkdir(filepath.Join(dir, Server), 0o755), os.MkdirAll(environments, 0o755),
		os.Symlink(filepath.Join(dir, Repo), filepath.Join(environments, "production")))
}

// Host is the server's short name.
func (s *Stage) Host() string {
	host, _, _ := strings.Cut(s.Node.Certname, ".")
	return host
}

func (s *Stage) write(name string, data []byte) error {
	file := filepath.Join(s.dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, data, 0o644))
}

func (s *Stage) addNode(certname string, own []byte) error {
	var facts value.Hash
	if err := json.Unmarshal(own, &facts); err != nil {
		return err
	}
	facts = facts.With("clientcert", certname).With("sandbox", filepath.Join(s.dir, Server))
	facts = facts.With("kernel", "Linux").With("operatingsystem", "Debian").With("osfamily", "Debian")
	data, err := json.Marshal(map[string]any{
		"name": certname, "values": facts, "timestamp": time.Now(), "expiration": time.Now().AddDate(1, 0, 0),
	})
	if err != nil {
		return err
	}
	if s.Node.Certname == "" {
		s.Node = catalog.Node{Certname: certname, Environment: "production", Facts: facts}
		err = s.write("puppet/client_data/facts/"+certname+".json", data)
	}
	return errors.Join(err, s.write(path.Join(Fleet, certname+".json"), data))
}

// initGit lets the picker commit. Without git, it says so when asked to.
func (s *Stage) initGit(ctx context.Context) {
	for _, args := range []string{
		"init -q", "symbolic-ref HEAD refs/heads/production", "config user.name Demo", "config user.email demo@example.com",
		"config commit.gpgsign false", "config core.hooksPath .git/hooks", "add -A", "commit -qm Start",
	} {
		cmd := child.Command(ctx, "git", append([]string{"--git-dir=.git"}, strings.Fields(args)...)...)
		cmd.Dir = filepath.Join(s.dir, Repo)
		if cmd.Run() != nil {
			return
		}
	}
}

// RunPuppet applies the repo to the server with real Puppet, and returns what that changed.
// Its facts come from a file, so that Facter asks no cloud for metadata, and all its own files stay in the directory.
func (s *Stage) RunPuppet(ctx context.Context) (changes []string, err error) {
	home := filepath.Join(s.dir, "puppet")
	args := []string{"apply", "--color=false", "--detailed-exitcodes", "--facts_terminus=json", "--certname=" + s.Node.Certname,
		"--environmentpath=" + filepath.Join(home, "environments"), "--environment=production", "--no-report",
		"--no-manage_internal_file_permissions"}
	for _, setting := range []string{"confdir", "codedir", "vardir", "logdir", "rundir", "publicdir", "ssldir"} {
		args = append(args, "--"+setting+"="+home)
	}
	program, err := exec.LookPath("puppet")
	if err != nil {
		program = "/opt/puppetlabs/bin/puppet"
	}
	cmd := child.Command(ctx, program, append(args, filepath.Join(s.dir, Repo, "manifests"))...)
	out, err := cmd.CombinedOutput()
	const changedSomething = 2
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil && cmd.ProcessState.ExitCode() != changedSomething {
		return nil, fmt.Errorf("puppet apply: %w\n%s", err, bytes.TrimSpace(out))
	}
	for line := range strings.Lines(string(out)) {
		if change, ok := strings.CutPrefix(line, "Notice: /"); ok {
			changes = append(changes, strings.TrimSpace(change))
		}
	}
	return changes, nil
}

// Record has program, which is repair itself, record the server's directory while the hot-fix is typed into its shell.
func (s *Stage) Record(ctx context.Context, program string) error {
	cmd := child.Command(ctx, program, "--record", "--no-picker", "--only", "--watch", ".",
		"--facts", filepath.Join(s.dir, Fleet, s.Node.Certname+".json"), "--output", filepath.Join(s.dir, Recording))
	shell, err := exec.LookPath("bash")
	if err != nil {
		shell = "/bin/sh"
	}
	// The user's own start-up files, history and settings stay out of it.
	cmd.Dir = filepath.Join(s.dir, Server)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "SHELL=" + shell, "TERM=dumb", "HOME=" + s.dir,
		"REPAIR_STATE_DIR=" + filepath.Join(s.dir, "state"), "REPAIR_CONFIG=" + os.DevNull}
	terminal, err := cmd.StartOnTerminal()
	if err != nil {
		return fmt.Errorf("opening a terminal for the recorded shell: %w", err)
	}
	defer terminal.Close()
	_, err = io.WriteString(terminal, s.Hotfix+"exit\n")
	// Reading ends with an error once the other side has closed.
	output, _ := io.ReadAll(terminal)
	if err = errors.Join(err, cmd.Wait()); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("recording the example's hot-fix: %w\n%s", err, output))
	}
	return nil
}
