package sandbox

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBox(t *testing.T, o Options) *Box {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root, to mount overlays")
	}
	s, err := New(t.Context(), o)
	must(t, err)
	t.Cleanup(s.Close)
	box, err := s.Fork(nil)
	must(t, err)
	return box
}

func sh(t *testing.T, box *Box, script string) Result {
	t.Helper()
	result, err := box.Run(t.Context(), Command{Argv: []string{"bash", "-c", script}})
	must(t, err)
	return result
}

func TestChangesStayInTheirBox(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/remade", 0o755))
	for _, name := range []string{"edited", "removed", "touched", "remade/old"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("old\n"), 0o644))
	}
	base := newBox(t, Options{})
	sh(t, base, "cd "+dir+"; echo base >inherited; ln -s "+dir+" absolute")
	box, err := base.Fork()
	must(t, err)
	got := sh(t, box, "cd "+dir+"; cat inherited; echo new >edited; rm -r removed remade; mkdir remade; touch touched")
	if got.Output != "base\n" {
		t.Errorf("got %+v", got)
	}
	must(t, box.WriteFile(dir+"/absolute/linked", nil))
	different, err := Differences(base, box, func(string) bool { return true })
	want := []string{dir + "/edited", dir + "/linked", dir + "/remade/old", dir + "/removed"}
	if err != nil || !slices.Equal(different, want) {
		t.Errorf("got %q, %v", different, err)
	}
	box.Close()
	if out, _ := exec.Command("sh", "-c", "cd "+dir+"; ls; cat edited").Output(); string(out) != "edited\nremade\nremoved\ntouched\nold\n" {
		t.Errorf("the machine has %q", out)
	}
	if mounts, _ := os.ReadFile("/proc/self/mounts"); strings.Contains(string(mounts), "repair-sandbox") {
		t.Error("the machine sees the sandbox's mounts")
	}
}

// Each of these only looks, or uses what the test itself has set up.
func TestIsolation(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "socket")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	defer listener.Close()
	t.Setenv("CALLERS", "secret")
	box := newBox(t, Options{})
	const harmlessDevices = "/dev/full /dev/null /dev/pts/ptmx /dev/random /dev/tty /dev/urandom /dev/zero"
	for script, want := range map[string]string{
		`awk -F: 'NR > 2 { print $1 }' /proc/net/dev | xargs`:                       "lo",
		`awk '$2 ~ "^/(proc|sys)" { print substr($4, 1, 2) }' /proc/mounts | uniq`:  "ro",
		`find /dev ! -type l -exec test -c {} -o -b {} \; -print | sort | xargs`:    harmlessDevices,
		`awk '/^Cap(Prm|Eff)|^NoNewPrivs/ { print $2 }' /proc/self/status | xargs`:  "00000000a00404fb 00000000a00404fb 1",
		`ls -A /run; echo "$CALLERS"; hostname`:                                     "sandbox",
		`ruby -rsocket -e 'UNIXSocket.new(ARGV[0]) rescue puts $!.class' ` + socket: "Errno::ECONNREFUSED",
	} {
		if got := strings.TrimSpace(sh(t, box, script).Output); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
	for _, name := range []string{"mnt", "pid", "net", "ipc", "uts"} {
		if own, _ := os.Readlink("/proc/self/ns/" + name); strings.Contains(sh(t, box, "readlink /proc/self/ns/"+name).Output, own) {
			t.Errorf("the %s namespace is the machine's", name)
		}
	}
}

// Each command would end by itself, and do no harm, if its cap did not hold.
func TestCaps(t *testing.T) {
	box := newBox(t, Options{Limits: Limits{Memory: 64 << 20, Disk: 8 << 20, Processes: 20}})
	for _, c := range [][2]string{
		{"true", ""},
		{"for i in {1..40}; do sleep 20 & done; wait", "20 processes"},
		{"dd if=/dev/zero of=/dev/null bs=128M count=1", "64 MB of memory"},
		{"head -c 16M /dev/zero >/run/large", "8 MB of disk"},
	} {
		if got := sh(t, box, c[0]); got.Exceeded != c[1] || (got.Status == 0) != (c[1] == "") {
			t.Errorf("%s: got %+v", c[0], got)
		}
	}
	sh(t, box, "rm /run/large")
	got, err := box.Run(t.Context(), Command{Argv: []string{"sleep", "20"}, Time: 50 * time.Millisecond, Trace: true})
	if err != nil || got.Exceeded != "50ms of time" {
		t.Errorf("got %+v, %v", got, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := box.Run(ctx, Command{Argv: []string{"sleep", "20"}}); err == nil {
		t.Error("a cancelled command gives no error")
	}
}

func TestTrace(t *testing.T) {
	got, err := newBox(t, Options{}).Run(t.Context(), Command{Trace: true, Argv: []string{"bash", "-c",
		`cd /run; mkdir 'a "b'; cd a*; (test -e looked; ln -s text link; mv link moved); /bin/true; : </dev/tcp/127.0.0.1/9`}})
	must(t, err)
	for _, want := range []string{`/run/a "b`, `/run/a "b/looked`, `/run/a "b/link`, `/run/a "b/moved`} {
		if !slices.Contains(got.Trace.Paths, want) {
			t.Errorf("%s is not among %q", want, got.Trace.Paths)
		}
	}
	if slices.Contains(got.Trace.Paths, `/run/a "b/text`) || !slices.Contains(got.Trace.Programs, "/bin/true") ||
		!slices.Contains(got.Trace.Sockets, "port 9") || got.Trace.Network {
		t.Errorf("got %+v", got.Trace)
	}
}

func TestWhereItCannotBeSetUp(t *testing.T) {
	newBox(t, Options{})
	if _, err := New(t.Context(), Options{Root: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "/bin/sh") {
		t.Errorf("an empty root: %v", err)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := New(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), "apt-get install bubblewrap") {
		t.Errorf("without bubblewrap: %v", err)
	}
}
