package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"repair/internal/child"
	"repair/internal/source"
)

// Command is what to run in a box, as root.
type Command struct {
	Argv []string
	// Env adds to a plain environment. Nothing of the caller's gets in.
	Env      []string
	Hostname string
	// Time replaces the sandbox's cap.
	Time time.Duration
	// Trace asks for Result.Trace.
	Trace bool
}

// Result is how a command ended. Whatever it started has ended too.
type Result struct {
	Status int
	// Output is the end of what it printed.
	Output string
	// Exceeded names the cap that ended it, as in "512 processes", or is "".
	Exceeded string
	Trace    Trace
}

// Path is the search path in a box.
const Path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/puppetlabs/bin"

// capabilities are what installing software takes. None of them can mount, make a device or reach the kernel's settings.
var capabilities = strings.Fields("CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID SETFCAP NET_BIND_SERVICE SYS_CHROOT AUDIT_WRITE")

// enter joins the control groups that are listed before "--", and then runs the rest.
const enter = `while [ "$1" != -- ]; do echo 0 >"$1/cgroup.procs" || exit 125; shift; done; shift
echo 1000 >/proc/self/oom_score_adj; exec "$@"`

func (b *Box) isolation(c Command) []string {
	argv := []string{
		b.s.bwrap, "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--hostname", cmp.Or(c.Hostname, "sandbox"),
		"--die-with-parent", "--new-session", "--bind", b.dir + "/root", "/", "--chdir", "/",
		"--proc", "/proc", "--remount-ro", "/proc", "--ro-bind", "/sys", "/sys", "--dev-bind", b.dir + "/dev", "/dev", "--cap-drop", "ALL",
	}
	for _, capability := range capabilities {
		argv = append(argv, "--cap-add", "CAP_"+capability)
	}
	// As arguments, these cannot steer the programs that run outside the box.
	for _, setting := range c.Env {
		name, value, _ := strings.Cut(setting, "=")
		argv = append(argv, "--setenv", name, value)
	}
	return slices.Concat(argv, []string{"--"}, c.Argv)
}

// Run runs a command to its end, or to a cap. An error means that the sandbox failed, never that the command did.
func (b *Box) Run(ctx context.Context, c Command) (result Result, err error) {
	argv, log := b.isolation(c), b.dir+"/trace"
	if c.Trace {
		strace, err := exec.LookPath("strace")
		if err != nil {
			return result, &source.Diagnostic{Summary: "strace is missing", Remedy: "Install it with: sudo apt-get install strace"}
		}
		argv = slices.Concat([]string{strace, "-o", log}, traceOptions, argv)
	}
	var output tail
	var g group
	var cmd *child.Cmd
	err = b.s.do(func() (err error) {
		if g, err = b.s.newGroup(); err != nil {
			return err
		}
		cmd = child.Lasting("/bin/sh", slices.Concat([]string{"-c", enter, "enter"}, g, []string{"--"}, argv)...)
		cmd.Dir = "/"
		cmd.Env = []string{"PATH=" + Path, "LANG=C.UTF-8"}
		cmd.Stdout = &output
		cmd.Stderr = &output
		cmd.WaitDelay = 10 * time.Second
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
		if err = cmd.Start(); err != nil {
			g.remove()
		}
		return err
	})
	if err != nil {
		return result, err
	}
	result.Exceeded = b.supervise(ctx, cmd, g, cmp.Or(c.Time, b.s.Time))
	result.Status = cmd.ProcessState.ExitCode()
	result.Output = string(output)
	err = b.s.do(func() error {
		result.Exceeded = cmp.Or(result.Exceeded, b.s.exceeded(g))
		g.remove()
		if !c.Trace || result.Exceeded != "" || ctx.Err() != nil {
			return nil
		}
		file, err := os.Open(log)
		if err != nil {
			return err
		}
		result.Trace, err = readTrace(file)
		return errors.Join(err, file.Close(), os.Remove(log))
	})
	if err != nil {
		err = fmt.Errorf("tracing a command: %w: %s", err, strings.TrimSpace(result.Output))
	}
	return result, cmp.Or(ctx.Err(), err)
}

// supervise waits for the command, and kills it at the first cap that it reaches.
func (b *Box) supervise(ctx context.Context, cmd *child.Cmd, g group, limit time.Duration) (exceeded string) {
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The exit status is all that counts.
		close(exited)
	}()
	late, ticks := time.After(limit), time.Tick(100*time.Millisecond)
	for exceeded == "" && ctx.Err() == nil {
		select {
		case <-exited:
			return ""
		case <-ctx.Done():
		case <-late:
			exceeded = limit.String() + " of time"
		case <-ticks:
			_ = b.s.do(func() error {
				exceeded = b.s.exceeded(g)
				return nil
			})
		}
	}
	// The group holds the tracer and bubblewrap. When bubblewrap dies, so does every process of its namespace.
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	<-exited
	return exceeded
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const kept = 256 << 10
	*t = append(*t, data...)
	if len(*t) > 2*kept {
		*t = slices.Clone((*t)[len(*t)-kept:])
	}
	return len(data), nil
}

// LastLine is the last line that a command printed, cut to a length that fits a message.
func (r Result) LastLine() string {
	text := strings.TrimSpace(r.Output)
	return fmt.Sprintf("%.200s", text[strings.LastIndexByte(text, '\n')+1:])
}
