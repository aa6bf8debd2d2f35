package trace

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestShellsStayTheUsersOwn(t *testing.T) {
	for _, shell := range []struct{ name, rc, text, history, status string }{
		{
			"bash", ".bashrc", "PS1='mine> '\nHISTCONTROL=ignoreboth\nPROMPT_COMMAND='echo $? >~/status'\nalias bump='sed -i s/2/8/'\n",
			".bash_history", "$?",
		},
		{
			"zsh", ".zshrc", "PS1='mine> '\nHISTFILE=~/.zsh_history SAVEHIST=99\nprecmd() { echo $? >~/status }\nalias bump='sed -i s/2/8/'\n",
			".zsh_history", "$?",
		},
		{
			"fish", ".config/fish/config.fish", "function fish_prompt; echo $status >~/status; echo -n 'mine> '; end\nalias bump='sed -i s/2/8/'\n",
			".local/share/fish/fish_history", "$status",
		},
	} {
		t.Run(shell.name, func(t *testing.T) {
			d := newDesk(t)
			d.write(shell.rc, shell.text)
			d.write(".local/share/fish/generated_completions/none", "") // or fish reads every man page first
			cmd := d.recorder()
			cmd.Env = append(cmd.Env, "SHELL="+need(t, shell.name, shell.name))
			o := sitAt(t, cmd)
			o.enter("bump app.conf", "", "echo a | tee 'two words' >/dev/null", "sh -c 'exit 7'")
			if status, _ := os.ReadFile(filepath.Join(d.home, "status")); string(status) != "7\n" {
				t.Errorf("the user's prompt saw the status %q", status)
			}
			o.enter("echo status="+shell.status, " touch private", "source ~/"+shell.rc, "echo b >>twice", "echo b >>twice")
			d.write("etc/idle", "while the prompt waited")

			must(t, o.Type(`sh -c 'trap "echo goes""on" CONT; echo at""work; until read a; do :; done; echo "$a" >resumed'`+"\r"))
			must(t, o.Await("atwork"))
			must(t, o.Type("\x1a"))
			o.awaitPrompt()
			must(t, o.Type("fg\r"))
			must(t, o.Await("goeson"))
			o.enter("typed")
			must(t, o.Type(`sh -c 'touch interrupted; echo wait""ing; exec sleep 600'`+"\r"))
			must(t, o.Await("waiting"))
			must(t, o.Type("\x03"))
			o.awaitPrompt()
			contains(t, o.Text(), "(rec) mine>", "status=7")
			if status := o.leave(); status != 0 {
				t.Fatalf("exit status %d:\n%s", status, o.Text())
			}

			r := d.recorded()
			r.lists("file app.conf", "file two words", "file private", "file twice", "file resumed", "file interrupted")
			r.edits("app.conf", "workers = 2\n", "workers = 8\n")
			for name, command := range map[string]string{
				"app.conf": "bump app.conf", "two words": "echo a | tee 'two words' >/dev/null", "private": "",
				"twice": "echo b >>twice", "resumed": "fg",
			} {
				if got := r.change("file " + name).Command; got != command {
					t.Errorf("%s is tied to %q, not to %q", name, got, command)
				}
			}
			if !r.change("file idle").Background {
				t.Error("a change at the idle prompt is not background")
			}
			history, _ := os.ReadFile(filepath.Join(d.home, shell.history))
			contains(t, string(history), "bump app.conf")
			if strings.Contains(string(history), "__repair") {
				t.Errorf("the hooks are in the history:\n%s", history)
			}
		})
	}
}

func TestShellsWithoutHooksGiveTheNetChange(t *testing.T) {
	for name, keys := range map[string]string{
		"dash": "sed -i s/2/8/ app.conf\rtouch gone; rm gone\rexit\r",
		"bash": "env -i bash --norc\rsed -i s/2/4/ app.conf\rexit\rexec dash\rsed -i s/4/8/ app.conf\rexit\r",
	} {
		d := newDesk(t)
		o := sitAt(t, d.recorder("--", need(t, name, name)))
		must(t, o.Type(keys))
		o.Wait()
		d.recorded().lists("file app.conf")
		d.recorded().edits("app.conf", "workers = 2\n", "workers = 8\n")
	}
}

func TestACommandKeepsItsStreamsSignalsAndStatus(t *testing.T) {
	d := newDesk(t)
	cmd := d.recorder("--", "sh", "-c", "cat; grep SigIgn /proc/self/status; exit 5")
	cmd.Stdin = strings.NewReader("input\n")
	own, _ := os.ReadFile("/proc/self/status")
	if out, _ := cmd.Output(); cmd.ProcessState.ExitCode() != 5 || !strings.Contains(string(own), strings.TrimPrefix(string(out), "input")) {
		t.Errorf("got %q and %v", out, cmd.ProcessState)
	}

	cmd = d.recorder("--", "sh", "-c", `trap 'echo last >app.conf; exit 9' TERM; echo ready; while sleep 0.05; do :; done`)
	o := sitAt(t, cmd)
	must(t, o.Await("ready"))
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	if status := o.Wait(); status != 9 {
		t.Errorf("exit status %d", status)
	}
	d.recorded().edits("app.conf", "workers = 2\n", "last\n")
}
