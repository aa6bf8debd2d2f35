package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"

	"repair/cmd/repair/internal/demo"
	"repair/internal/testutil/termtest"
)

type screenSession struct {
	*desk
	*termtest.Terminal
}

func (d *desk) onTerminal(cmd *exec.Cmd, width, height int) screenSession {
	cmd.Dir = d.dir
	cmd.Env = d.env
	terminal, err := termtest.Start(cmd, width, height, nil)
	must(d, err)
	d.Cleanup(terminal.Close)
	return screenSession{d, terminal}
}

// do types keys, and waits until the screen shows their effect.
func (s screenSession) do(keys, effect string) {
	s.Helper()
	must(s.T, s.Type(keys))
	must(s.T, s.Await(effect))
}

func TestFromTheRecordedShellToTheCommit(t *testing.T) {
	t.Parallel()
	staged := filepath.Join(t.TempDir(), "stage")
	stage, err := demo.LayOut(t.Context(), "surge", staged)
	must(t, err)
	_, err = stage.RunPuppet(t.Context())
	must(t, err)
	d := newDesk(t)
	d.dir = staged
	d.repo = filepath.Join(staged, demo.Repo)
	d.env = append(d.env, "SHELL=/bin/bash", "EDITOR=sed -i '1a# For the sale.'")

	// The shell around it shows whether the terminal is given back as it was.
	s := d.onTerminal(exec.Command("sh", "-c", `before=$(stty -g)
		repair --record --only --watch server --facts fleet/web1.example.com.json --repo control-repo --fleet fleet --jobs 1
		echo "status $?"; [ "$(stty -g)" = "$before" ]`), 120, 36)
	s.do("", "(rec)")
	s.do("sed -i s/768/4096/ server/etc/proxy/proxy.conf\r", "sed -i")
	s.do("echo 'debug on;' >>server/etc/proxy/timeouts.conf; echo done $((6*7))\r", "done 42")
	s.do("exit\r", "2 changes captured")

	s.do("\x1b[Zj", "timeouts.conf  changed")
	s.do(" ", "1 of 1 change captured")
	s.do("\t", "Checks  ✓ verified")
	must(t, s.Resize(80, 24))
	s.do("", "\n── Changes")
	s.do("e", "# For the sale.")
	s.do("", "Checks  ✓ verified")
	s.do("a", "y apply")
	s.do("y", "u undoes it")
	s.do("u", "y undo")
	s.do("y", "The repo is as it was")
	d.repoIsUntouched()
	s.do("c", "New branch")
	s.do("\x15sale\r", "Committed.")
	s.do("q", "status 0")

	if status := s.Wait(); status != 0 {
		t.Error("the terminal's modes were not restored")
	}
	s.Look(func(screen *vt.Emulator) {
		if screen.IsAltScreen() || screen.CursorHidden() {
			t.Error("the screen was not restored")
		}
	})
	d.holds(s.Text(), "on sale:", "Next: git -C control-repo push -u origin sale")
	d.holds(d.git("show --decorate"), "HEAD -> sale", "web1.example.com", "$ sed -i s/768/4096/", "timeouts.conf (left out)",
		"proved   idempotent", "+# For the sale.", "4096")
	d.noProcessIsLeft()
}

func TestThePickerInTmuxWithoutColourOrUTF8(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Fatal("this test needs tmux: apt-get install tmux")
	}
	d := newDesk(t)
	d.env = append(d.env, "LANG=C", "NO_COLOR=1", "TMUX_TMPDIR="+t.TempDir())
	tmux := func(args ...string) *exec.Cmd {
		cmd := exec.Command("tmux", append([]string{"-f", os.DevNull}, args...)...)
		cmd.Env = d.env
		return cmd
	}
	t.Cleanup(func() { _ = tmux("kill-server").Run() })
	s := d.onTerminal(tmux("new-session", program()+" fix.rec --repo control-repo --jobs 1; echo has ended; read line"), 80, 25)
	s.do("", "Checks  + verified")
	drawn, err := tmux("capture-pane", "-p", "-e").Output()
	must(t, err)
	if text := string(drawn); strings.ContainsFunc(text, func(r rune) bool { return r > 127 }) || strings.Contains(text, "[32m") ||
		!strings.Contains(text, "\x1b[1m") {
		t.Errorf("want bold, and no colour or UTF-8:\n%q", text)
	}
	s.do("\x03", "Nothing was written.")
	s.do("", "has ended") // It saves its cache on the way out.
	d.repoIsUntouched()
}

func TestAPipedReviewOpensInThePicker(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("control-repo/data/roles/web.yaml", "---\nproxy::connections: 1024\n")
	s := d.onTerminal(exec.Command("sh", "-c", "git -C control-repo diff | repair review -"+reviewFlagsOfSurge), 80, 24)
	s.do("", "Checks  ✓ verified")
	s.do("a", "a review changes nothing")
	s.do("q", "changes 3 of 4 nodes")
	if status := s.Wait(); status != 0 {
		t.Errorf("exit status %d", status)
	}
}
