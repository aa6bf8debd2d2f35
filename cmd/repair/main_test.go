package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"repair/cmd/repair/internal/demo"
	"repair/cmd/repair/internal/remote"
	"repair/internal/testutil/gittest"
)

// scratch lasts as long as the test binary.
var scratch string

// TestMain is the real program when it is started under that name, as a shell's hook or over ssh, which spares the tests a build.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "repair" || len(os.Args) > 1 && (os.Args[1] == hookCommand || os.Args[1] == remote.Command) {
		main()
	}
	self, err := os.Executable()
	if err == nil {
		scratch, err = os.MkdirTemp("", "repair-test-")
	}
	if err == nil {
		scratch, err = filepath.EvalSymlinks(scratch)
	}
	if err = errors.Join(err, os.Symlink(self, program())); err != nil {
		panic(err)
	}
	status := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

func program() string { return filepath.Join(scratch, "repair") }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recordedSurge is the directory of an example that has been converged, fixed and recorded.
var recordedSurge = sync.OnceValues(func() (string, error) {
	ctx, dir := context.Background(), filepath.Join(scratch, "surge")
	stage, err := demo.LayOut(ctx, "surge", dir)
	if err == nil {
		_, err = stage.RunPuppet(ctx)
	}
	if err == nil {
		err = stage.Record(ctx, program())
	}
	return dir, err
})

// desk is a working directory with its own copy of that example's repo, fleet and recording.
type desk struct {
	*testing.T
	dir, repo string
	// mark is in the environment of every process that the desk starts.
	mark string
	env  []string
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	staged, err := recordedSurge()
	must(t, err)
	d := &desk{T: t, dir: t.TempDir(), mark: "REPAIR_TEST=" + rand.Text()}
	d.repo = filepath.Join(d.dir, demo.Repo)
	must(t, exec.Command("cp", "-a", filepath.Join(staged, demo.Repo), filepath.Join(staged, demo.Fleet),
		filepath.Join(staged, demo.Recording), d.dir).Run())
	d.env = []string{
		d.mark, "PATH=" + scratch + ":" + os.Getenv("PATH"), "HOME=" + d.dir, "LANG=C.UTF-8", "REPAIR_STATE_DIR=" + filepath.Join(d.dir, "state"),
	}
	return d
}

func (d *desk) command(args ...string) *exec.Cmd {
	cmd := exec.Command(program(), args...)
	cmd.Dir = d.dir
	cmd.Env = d.env
	return cmd
}

// run runs the program to its end, and checks its exit status and that it leaves no process behind.
func (d *desk) run(status int, stdin, args string) (stdout, stderr string) {
	d.Helper()
	var out, errs bytes.Buffer
	cmd := d.command(strings.Fields(args)...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &out
	cmd.Stderr = &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		d.Fatalf("repair %s: %v, want exit status %d\n%s%s", args, err, status, &out, &errs)
	}
	d.noProcessIsLeft()
	return out.String(), errs.String()
}

func (d *desk) noProcessIsLeft() {
	d.Helper()
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if environment, _ := os.ReadFile(process + "/environ"); bytes.Contains(environment, []byte(d.mark)) {
			command, _ := os.ReadFile(process + "/cmdline")
			d.Errorf("%s is left running: %.60q", process, command)
		}
	}
}

func (d *desk) git(args string) string {
	d.Helper()
	return gittest.Run(d.T, d.repo, strings.Fields(args)...)
}

func (d *desk) repoIsUntouched() {
	d.Helper()
	if status := d.git("status --porcelain --branch --ignored"); status != "## production" {
		d.Errorf("git says %q", status)
	}
}

func (d *desk) write(path, text string) {
	d.Helper()
	must(d, os.MkdirAll(filepath.Dir(filepath.Join(d.dir, path)), 0o755))
	must(d, os.WriteFile(filepath.Join(d.dir, path), []byte(text), 0o755))
}

func (d *desk) holds(text string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
