// Package overlaytest lets a test change a throw-away copy of this machine: an overlay of / in private namespaces, with loopback only.
package overlaytest

import (
	"bufio"
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed boot.sh
var boot string

var environment = []string{
	"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/puppetlabs/bin",
	"HOME=/root", "USER=root", "SHELL=/bin/bash", "LANG=C.UTF-8", "DEBIAN_FRONTEND=noninteractive",
}

// Machine is one running copy. It shows the root file system only, not what is mounted below it.
type Machine struct {
	t    testing.TB
	init string
}

// Result is how a script ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Start boots a machine, which ends with the test together with every process in it. Without root it skips the test.
func Start(t testing.TB) *Machine {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root, to mount a throw-away overlay of this machine")
	}
	for _, tool := range []string{"unshare", "nsenter", "ip"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Fatalf("%s is missing: apt-get install util-linux iproute2", tool)
		}
	}
	//nolint:noctx // Closing its standard input ends it.
	holder := exec.Command("unshare", "--mount", "--net", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "sh", "-c", boot, "boot",
		t.TempDir())
	holder.Env = environment
	var complaints bytes.Buffer
	holder.Stderr = &complaints
	keepAlive, inErr := holder.StdinPipe()
	out, outErr := holder.StdoutPipe()
	if err := errors.Join(inErr, outErr, holder.Start()); err != nil {
		t.Fatal(err)
	}
	stop := func() {
		_ = keepAlive.Close()
		_ = holder.Wait()
	}
	t.Cleanup(stop)
	pid, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		stop()
		t.Fatalf("the overlay did not start: %s", &complaints)
	}
	return &Machine{t: t, init: strings.TrimSpace(pid)}
}

// Command prepares a program to run inside, as root, in /.
func (m *Machine) Command(argv ...string) *exec.Cmd {
	enter := []string{"--target", m.init, "--mount", "--net", "--pid", "--uts", "--ipc", "--root", "--wd", "--"}
	cmd := exec.CommandContext(m.t.Context(), "nsenter", append(enter, argv...)...)
	cmd.Env = append([]string(nil), environment...)
	return cmd
}

// Run runs a bash script inside.
func (m *Machine) Run(script string) Result {
	m.t.Helper()
	// Files, since a daemon that the script starts would keep a pipe open.
	stdout, stderr := m.scratchFile(), m.scratchFile()
	cmd := m.Command("bash", "-c", script)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		m.t.Fatal(err)
	}
	return Result{Stdout: m.drain(stdout), Stderr: m.drain(stderr), Code: cmd.ProcessState.ExitCode()}
}

// Must runs a script with `set -e`, fails the test if it fails, and returns its standard output.
func (m *Machine) Must(script string) string {
	m.t.Helper()
	result := m.Run("set -e\n" + script)
	if result.Code != 0 {
		m.t.Fatalf("exit %d from:\n%s\n%s%s", result.Code, script, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Write creates a file inside, with its directories.
func (m *Machine) Write(name string, data []byte, mode fs.FileMode) {
	m.t.Helper()
	cmd := m.Command("sh", "-c", `mkdir -p "$1" && cat >"$2" && chmod "$3" "$2"`, "write", path.Dir(name), name,
		fmt.Sprintf("%o", mode.Perm()))
	cmd.Stdin = bytes.NewReader(data)
	if out, err := cmd.CombinedOutput(); err != nil {
		m.t.Fatalf("writing %s: %v: %s", name, err, out)
	}
}

// Read returns the content of a file inside.
func (m *Machine) Read(name string) []byte {
	m.t.Helper()
	data, err := m.Command("cat", "--", name).Output()
	if err != nil {
		m.t.Fatalf("reading %s: %v", name, err)
	}
	return data
}

// Path is the name under which the host sees a path inside. An absolute link on the way leads out of the machine.
func (m *Machine) Path(name string) string { return "/proc/" + m.init + "/root" + name }

// Install copies a program of the host into /usr/local/bin.
func (m *Machine) Install(program, name string) {
	m.t.Helper()
	data, err := os.ReadFile(program)
	if err != nil {
		m.t.Fatal(err)
	}
	m.Write("/usr/local/bin/"+name, data, 0o755)
}

func (m *Machine) scratchFile() *os.File {
	file, err := os.Create(filepath.Join(m.t.TempDir(), "output"))
	if err != nil {
		m.t.Fatal(err)
	}
	return file
}

func (m *Machine) drain(file *os.File) string {
	data, err := os.ReadFile(file.Name())
	if err = errors.Join(err, file.Close()); err != nil {
		m.t.Fatal(err)
	}
	return string(data)
}
