package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"repair/internal/testutil/overlaytest"
)

// built is the program as it is shipped. A test binary starts more slowly, and every hook is one start.
func built(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "repair")
	build := exec.Command("go", "build", "-o", path, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	must(b, build.Run())
	return path
}

// benchServer is a throw-away machine whose agent has a cached catalog.
func benchServer(b *testing.B) *overlaytest.Machine {
	m := overlaytest.Start(b)
	m.Install(built(b), "repair")
	m.Must(`rm -rf /var/cache/puppet; echo "PS1='ready> '" >/root/.bashrc; puppet apply --catalog_cache_terminus json -e 'file { ` +
		`"/etc/motd": }'`)
	return m
}

type timedShell struct {
	*testing.B
	cmd      *exec.Cmd
	terminal *os.File
	screen   *bufio.Reader
}

// startShell returns at the first prompt.
func startShell(b *testing.B, cmd *exec.Cmd) timedShell {
	terminal, err := pty.Start(cmd)
	must(b, err)
	s := timedShell{b, cmd, terminal, bufio.NewReader(terminal)}
	s.await("ready>")
	return s
}

func (s timedShell) await(end string) {
	for seen := ""; !strings.HasSuffix(seen, end); {
		more, err := s.screen.ReadString(end[len(end)-1])
		must(s, err)
		seen += more
	}
}

func (s timedShell) add(line string) time.Duration {
	return timed(func() {
		_, err := s.terminal.WriteString(line + "\r")
		must(s, err)
		s.await("ready>")
	})
}

func (s timedShell) leave() {
	_, _ = s.terminal.WriteString("exit\r")
	_, _ = s.screen.WriteTo(new(strings.Builder))
	_ = s.cmd.Wait()
	_ = s.terminal.Close()
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func medianMs(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

func BenchmarkRecordPrompt(b *testing.B) {
	m := benchServer(b)
	var prompt, first, git []time.Duration
	for b.Loop() {
		m.Must("rm -rf /root/etc; cp -a /etc /root/etc; git init -q /root/etc")
		git = append(git, timed(func() { m.Must("git -C /root/etc add -A") }))
		var s timedShell
		prompt = append(prompt, timed(func() { s = startShell(b, m.Command("repair", "--record")) }))
		first = append(first, s.add("true"))
		s.leave()
	}
	b.ReportMetric(medianMs(prompt), "ms-to-prompt")
	b.ReportMetric(medianMs(first), "ms-first-command")
	b.ReportMetric(medianMs(git), "ms-git-add")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkRecordCommand(b *testing.B) {
	m := benchServer(b)
	plain := startShell(b, m.Command("bash"))
	recorded := startShell(b, m.Command("repair", "--record"))
	recorded.add("while pgrep -f 'puppet [f]acts' >/dev/null; do sleep 0.2; done")
	var without, with []time.Duration
	for b.Loop() {
		for i := range 50 {
			without = append(without, plain.add(fmt.Sprintf("echo %d >/run/motd", i)))
			with = append(with, recorded.add(fmt.Sprintf("echo %d >/etc/motd", i)))
		}
	}
	plain.leave()
	recorded.leave()
	b.ReportMetric(medianMs(with), "ms-recorded")
	b.ReportMetric(medianMs(without), "ms-plain")
	b.ReportMetric(0, "ns/op")
}

// recordOnly records a script in one directory with no Puppet available, so that the time and the memory are the recorder's own.
func recordOnly(b *testing.B, program, dir, script string) (seconds, megabytes float64, size int64) {
	state, peak := b.TempDir(), filepath.Join(b.TempDir(), "peak")
	cmd := exec.Command("/usr/bin/time", "-o", peak, "-f", "%M", program, "--record", "--only", "--watch", dir, "-o", state+"/a.rec", "--",
		"/bin/sh", "-c", "PATH=/usr/bin:/bin; "+script)
	cmd.Dir = dir
	cmd.Env = []string{"REPAIR_STATE_DIR=" + state, "REPAIR_CONFIG=/dev/null", "PATH=/none"}
	seconds = timed(func() { must(b, cmd.Run()) }).Seconds()
	text, _ := os.ReadFile(peak)
	kilobytes, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(b, err)
	info, err := os.Stat(state + "/a.rec")
	must(b, err)
	return seconds, float64(kilobytes) / 1024, info.Size()
}

func BenchmarkRecordManyFiles(b *testing.B) {
	program := built(b)
	dirs := map[int]string{10_000: b.TempDir(), 100_000: b.TempDir()}
	for count, dir := range dirs {
		for i := range count {
			path := fmt.Sprintf("%s/%d/%d.conf", dir, i/100, i)
			must(b, os.MkdirAll(filepath.Dir(path), 0o755))
			must(b, os.WriteFile(path, fmt.Appendf(nil, "id = %d\n%s", i, strings.Repeat("setting = some value\n", 97)), 0o644))
		}
	}
	for b.Loop() {
		few, _, _ := recordOnly(b, program, dirs[10_000], "echo x >>0/0.conf")
		many, megabytes, _ := recordOnly(b, program, dirs[100_000], "echo x >>0/0.conf")
		b.ReportMetric(few, "s-10k")
		b.ReportMetric(many, "s-100k")
		b.ReportMetric(many/few, "ratio")
		b.ReportMetric(megabytes, "MB-100k")
	}
	b.ReportMetric(0, "ns/op")
}

func BenchmarkRecordLargeFile(b *testing.B) {
	program := built(b)
	for b.Loop() {
		dir := b.TempDir()
		seconds, megabytes, size := recordOnly(b, program, dir, "truncate -s 4G large")
		b.ReportMetric(seconds, "s-recorded")
		b.ReportMetric(timed(func() { must(b, exec.Command("sha256sum", dir+"/large").Run()) }).Seconds(), "s-sha256sum")
		b.ReportMetric(megabytes, "MB")
		b.ReportMetric(float64(size), "bytes-stored")
	}
	b.ReportMetric(0, "ns/op")
}
