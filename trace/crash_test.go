package trace

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

func TestADroppedConnectionSavesTheRecording(t *testing.T) {
	d := newDesk(t)
	cmd := d.recorder("--", "bash")
	terminal, err := pty.Start(cmd)
	must(t, err)
	_, err = terminal.WriteString("sed -i s/2/8/ app.conf\recho half >half; echo at''work; sleep 600\r")
	for seen, buffer := "", make([]byte, 4096); err == nil && !strings.Contains(seen, "atwork"); {
		var n int
		n, err = terminal.Read(buffer)
		seen += string(buffer[:n])
	}
	must(t, err)
	must(t, terminal.Close())
	_ = cmd.Wait()
	d.recorded().lists("file app.conf", "file half")
}

func TestRecoveryAfterAKill(t *testing.T) {
	d := newDesk(t)
	cmd := d.recorder("--", "bash")
	o := sitAt(t, cmd)
	o.enter("sed -i s/2/8/ app.conf")
	must(t, o.Type("echo half >half; echo at''work; read -r\r"))
	must(t, o.Await("atwork"))
	must(t, filepath.WalkDir(d.home+"/state", func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
	must(t, cmd.Process.Kill())
	o.Wait() // This also waits for the shell, which must not go on unrecorded.

	next, _ := d.recorder("-o", d.home+"/next.rec", "true").CombinedOutput()
	contains(t, string(next), "--recover")
	must(t, d.recorder("-recover").Run())
	r := d.recorded()
	r.lists("file app.conf", "file half")
	r.edits("app.conf", "workers = 2\n", "workers = 8\n")
	if got := r.change("file app.conf").Command; got != "sed -i s/2/8/ app.conf" || r.Origin != "recovered" {
		t.Errorf("a %s recording, with the command %q", r.Origin, got)
	}
	again, _ := d.recorder("-recover").CombinedOutput()
	contains(t, string(again), "no unfinished recording")
}

func TestAnOverflowOfEventsLosesNothing(t *testing.T) {
	d := newDesk(t)
	d.write("etc/dir/old", "1")
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	must(t, err)
	queue, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	cmd := d.recorder("--", "bash")
	o := sitAt(t, cmd)
	o.enter("true")
	must(t, o.Type("echo at''work; read -r\r"))
	must(t, o.Await("atwork"))
	must(t, cmd.Process.Signal(syscall.SIGSTOP))
	for range (queue + 5000) / 2 { // The kernel merges equal events that follow each other.
		must(t, os.Chmod(d.watched+"/app.conf", 0o644))
		must(t, os.Chmod(d.watched+"/dir/old", 0o644))
	}
	d.write("etc/app.conf", "workers = 8\n")
	must(t, os.Rename(d.watched+"/dir", d.watched+"/moved"))
	must(t, cmd.Process.Signal(syscall.SIGCONT))
	o.enter("", "echo 2 >moved/new", "true")
	o.leave()
	r := d.recorded()
	r.lists("file app.conf", "rename dir to moved", "rename dir/old to moved/old", "file moved/new")
	contains(t, r.change("file app.conf").Command, "read -r")
	contains(t, r.change("file moved/new").Command, "echo 2")
}

func TestTwoRecordersAtOnce(t *testing.T) {
	d := newDesk(t)
	other := *d
	other.output = d.home + "/other.rec"
	first := sitAt(t, d.recorder("--", "bash"))
	second := sitAt(t, other.recorder("--", "bash"))
	first.enter("true")
	second.enter("touch second")
	first.enter("touch first")
	running, _ := d.recorder("-recover").CombinedOutput()
	contains(t, string(running), "no unfinished recording")
	first.leave()
	second.enter("touch later")
	second.leave()
	d.recorded().lists("file first")
	other.recorded().lists("file second", "file later")
}

func TestTheLimitsOfInotify(t *testing.T) {
	// A user namespace has limits of its own, so the machine's stay as they are.
	isolate := []string{need(t, "unshare", "util-linux"), "--user", "--map-root-user"}
	if os.Geteuid() != 0 && exec.Command(isolate[0], append(isolate[1:], "true")...).Run() != nil {
		t.Skip("needs root, to make a user namespace")
	}
	for name, limit := range map[string]string{"watches": "2", "instances": "0"} {
		d := newDesk(t)
		d.write("etc/a/b/c/old", "")
		cmd := d.recorder("bash")
		script := "echo " + limit + " >/proc/sys/user/max_inotify_" + name + ` && exec -a recorder "$@"`
		cmd.Args = slices.Concat(isolate, []string{"bash", "-c", script, "bash", cmd.Path}, cmd.Args[1:])
		cmd.Path = isolate[0]
		o := sitAt(t, cmd)
		o.enter("echo 1 >a/b/c/new", "true")
		o.leave()
		r := d.recorded()
		r.lists("file a/b/c/new")
		contains(t, r.change("file a/b/c/new").Command, "echo 1")
		contains(t, strings.Join(r.Warnings, "\n"), "max_user_"+name)
	}
}

func TestAFullDisk(t *testing.T) {
	s := newServer(t)
	s.Must("mkdir -p /srv/app /run/disk; mount -t tmpfs -o size=8m,mode=700 tmpfs /run/disk; echo 1 >/srv/app/conf")
	o := sitAt(t, s.Command("env", "REPAIR_STATE_DIR=/run/disk", "recorder", "-only", "-watch", "/srv/app", "-o", "/run/disk/fix.rec", "bash"))
	// Even packed, this text outgrows the journal's reserve. Random bytes would be withheld as a possible secret.
	const large = "od -An -N 1000000 -tx1 /dev/urandom >/srv/app/large"
	o.enter("cat /dev/zero >/run/disk/filler", "echo 2 >/srv/app/conf", large, "touch /srv/app/last")
	contains(t, o.Text(), "Recording goes on in memory")
	if status := o.leave(); status != 2 {
		t.Errorf("exit status %d", status)
	}
	contains(t, o.Text(), "--recover")
	s.Must("rm /run/disk/filler; REPAIR_STATE_DIR=/run/disk recorder -recover -o /run/fix.rec")
	r := s.recorded()
	r.lists("file /srv/app/conf", "file /srv/app/large", "file /srv/app/last")
	r.edits("/srv/app/conf", "1\n", "2\n")
}

func TestACommandThatDidNotWaitForTheRecorderIsNamed(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	cmd := d.recorder("--", "bash")
	o := sitAt(t, cmd)
	o.enter("true")
	must(t, cmd.Process.Signal(syscall.SIGSTOP))
	must(t, o.Type("echo at''work\r"))
	must(t, o.Await("atwork"))
	must(t, cmd.Process.Signal(syscall.SIGCONT))
	o.enter("true")
	o.leave()
	contains(t, strings.Join(d.recorded().Warnings, "\n"), "Command 2 ran before the machine had been read")
}
