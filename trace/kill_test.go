package trace

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// strace counts the calls of each thread, so the recorder keeps to its first.
func init() { runtime.LockOSThread() }

func TestNoFixIsLostWhereverTheRecorderIsKilled(t *testing.T) {
	strace, kills := need(t, "strace", "strace"), 0
	for _, call := range strings.Fields("mkdirat write pwrite64 fdatasync fsync renameat unlinkat symlinkat") {
		for nth, killed := 1, true; killed; nth++ {
			d := newDesk(t)
			cmd := d.recorder("--", "sed", "-i", "s/2/8/", "app.conf")
			must(t, os.Symlink(cmd.Path, d.home+"/recorder"))
			inject := fmt.Sprintf("inject=%s:signal=KILL:when=%d", call, nth)
			traced := exec.Command(strace,
				append([]string{"-o", os.DevNull, "-e", "trace=" + call, "-e", inject, d.home + "/recorder"}, cmd.Args[1:]...)...)
			traced.Dir = cmd.Dir
			traced.Env = cmd.Env
			if killed = traced.Run() != nil; killed {
				kills++
			}
			if text, _ := os.ReadFile(d.watched + "/app.conf"); string(text) != "workers = 8\n" {
				continue
			}
			if _, err := Open(d.output); err != nil {
				if out, err := d.recorder("-recover").CombinedOutput(); err != nil {
					t.Fatalf("killed at %s %d: %s", call, nth, out)
				}
			}
			d.recorded().edits("app.conf", "workers = 2\n", "workers = 8\n")
		}
	}
	if kills < 20 {
		t.Errorf("the recorder was killed only %d times", kills)
	}
}

func TestNoRecordingIsOverwritten(t *testing.T) {
	d := newDesk(t)
	must(t, d.recorder("--", "touch", "first").Run())
	said, _ := d.recorder("--", "touch", "second").CombinedOutput()
	contains(t, string(said), "is now "+d.home+"/fix.1.rec")
	d.recorded().lists("file second")
	d.output = d.home + "/fix.1.rec"
	d.recorded().lists("file first")

	d.output = d.watched + "/app.conf"
	said, _ = d.recorder("--", "touch", "third").CombinedOutput()
	contains(t, string(said), "is not a recording")
	if _, err := os.Stat(d.watched + "/third"); err == nil {
		t.Error("the command ran")
	}
}
