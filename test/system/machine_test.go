//go:build system

package system

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

var (
	root        = flag.String("root", "", "the Debian root to boot, from scripts/debian-root")
	accelerator = flag.String("accel", "tcg", "QEMU's accelerator: tcg works everywhere, and kvm is faster")
)

// machine is the virtual machine. Its only connection is a port on this loopback that leads to its sshd.
type machine struct {
	dir  string
	qemu *exec.Cmd
}

func newMachine(t *testing.T) *machine {
	if *root == "" {
		t.Fatal("run this by make test-system")
	}
	m := &machine{dir: t.TempDir()}
	expect(t, 0, exec.Command("./disk.sh", *root, m.dir))
	t.Cleanup(m.cutPower)
	m.boot(t)
	return m
}

func (m *machine) boot(t *testing.T) {
	t.Helper()
	console := filepath.Join(m.dir, "console")
	m.qemu = exec.Command("qemu-system-x86_64", "-accel", *accelerator, "-m", "3G", "-smp", "2", "-display", "none",
		"-kernel", *root+"/vmlinuz", "-initrd", *root+"/initrd.img", "-append", "root=/dev/vda rw console=ttyS0 mitigations=off",
		"-drive", "if=virtio,format=raw,file="+m.dir+"/disk", "-serial", "file:"+console, "-device", "virtio-rng-pci",
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:2222-:22")
	m.qemu.Stderr = os.Stderr
	m.qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, m.qemu.Start())
	for start := time.Now(); m.ssh("true").Run() != nil; time.Sleep(time.Second) {
		if time.Since(start) > 10*time.Minute {
			printed, _ := os.ReadFile(console)
			t.Fatalf("the machine does not answer:\n%s", printed)
		}
	}
	m.run(t, 0, "systemctl is-system-running --wait")
}

// cutPower loses whatever the machine's kernel has not written to its disk.
func (m *machine) cutPower() {
	if m.qemu != nil && m.qemu.Process != nil {
		_ = m.qemu.Process.Kill()
		_ = m.qemu.Wait()
	}
}

func (m *machine) ssh(args ...string) *exec.Cmd {
	return exec.Command("ssh", append([]string{
		"-F", os.DevNull, "-i", m.dir + "/key", "-p", "2222", "-o", "BatchMode=yes", "-o", "ConnectTimeout=30", "-o", "LogLevel=ERROR",
		"-o", "UserKnownHostsFile=" + m.dir + "/known_hosts", "-o", "StrictHostKeyChecking=accept-new", "op@127.0.0.1",
	}, args...)...)
}

// run runs a script as root.
func (m *machine) run(t *testing.T, status int, script string) string {
	t.Helper()
	quoted, err := syntax.Quote(script, syntax.LangBash)
	must(t, err)
	return expect(t, status, m.ssh("sudo bash -ec "+quoted))
}

// send copies what a directory holds into one on the machine.
func (m *machine) send(t *testing.T, from, to string) {
	t.Helper()
	cmd := m.ssh("sudo mkdir -p " + to + " && sudo tar -x --no-same-owner -m -C " + to)
	cmd.Stdin = bytes.NewBufferString(expect(t, 0, exec.Command("tar", "-c", "--exclude=.git", "-C", from, ".")))
	expect(t, 0, cmd)
}

// expect fails the test unless the command ends with that status, and returns its standard output.
func expect(t *testing.T, status int, cmd *exec.Cmd) string {
	t.Helper()
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v, not status %d, from: %s\n%s%s", err, status, cmd.Args[len(cmd.Args)-1], out, &complaints)
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
