// Package remote runs this program on a server that does not have it, through the user's own ssh.
// No text of the user's reaches the server's shell: the scripts are fixed, and arguments travel in base64.
package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"repair/internal/child"
	"repair/internal/source"
)

// Command is the hidden command that takes a Request on the server.
const Command = "__remote"

// sshFailed is the exit status of ssh itself.
const sshFailed = 255

// places are where the program may be put, as the server's shell spells them. Some servers let nothing run from the first.
var places = []string{`/var/tmp/repair-ssh-$(id -u)`, `$HOME/.cache/repair-ssh`, `/dev/shm/repair-ssh-$(id -u)`}

// Host is a server with a copy of the program.
type Host struct {
	Name string
	// options share one connection among all calls, through a socket in socketDir.
	options   []string
	socketDir string
	// place is one of places, and program the copy's name there.
	place, program string
	isRoot         bool
	// wasDropped is set where the copy may still be at work. It then needs its directory, and removes itself.
	wasDropped bool
}

// Connect logs in, and copies the program for the server's architecture. binary names another file than the running one.
func Connect(ctx context.Context, name, binary string) (*Host, error) {
	if _, err := exec.LookPath("ssh"); err != nil {
		return nil, &source.Diagnostic{Summary: "ssh is not on PATH", Remedy: "Install it: apt-get install openssh-client"}
	}
	if name == "" || strings.HasPrefix(name, "-") {
		return nil, fmt.Errorf("%q is no host's name", name)
	}
	h := &Host{Name: name, program: "repair-" + rand.Text()[:8]}
	err := h.shareConnection(ctx)
	if err == nil {
		err = h.install(ctx, binary)
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

var sharesAlready = regexp.MustCompile(`(?m)^controlpersist (?:yes|[1-9])`)

// shareConnection has the user log in only once, unless their configuration sees to that.
func (h *Host) shareConnection(ctx context.Context) (err error) {
	settings, _ := child.Command(ctx, "ssh", "-G", "--", h.Name).Output() // The next call tells of a fault in them.
	if sharesAlready.Match(settings) && bytes.Contains(settings, []byte("\ncontrolpath ")) {
		return nil
	}
	// The path of a socket is short.
	if h.socketDir, err = os.MkdirTemp("/tmp", "repair-ssh-"); err == nil {
		h.options = []string{"-o", "ControlMaster=auto", "-o", "ControlPersist=60", "-o", "ControlPath=" + filepath.Join(h.socketDir, "socket")}
	}
	return err
}

// ssh runs one line of sh, which holds no single quote and no backslash: any login shell then passes it on as it is.
func (h *Host) ssh(ctx context.Context, script string, options ...string) *child.Cmd {
	args := slices.Concat(h.options, options, []string{"-o", "RemoteCommand=none", "--", h.Name, "sh -c '" + script + "'"})
	cmd := child.Command(ctx, "ssh", args...)
	cmd.Stderr = os.Stderr
	cmd.WaitDelay = time.Second
	return cmd
}

// ask returns what a script prints, without whatever the login's own files printed before it.
func (h *Host) ask(ctx context.Context, script string, input io.Reader, options ...string) ([]byte, error) {
	const start = "repair-answers"
	cmd := h.ssh(ctx, "echo "+start+"; "+script, append(options, "-T")...)
	cmd.Stdin = input
	out, err := cmd.Output()
	_, answer, started := bytes.Cut(out, []byte(start+"\n"))
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !started || cmd.ProcessState.ExitCode() == sshFailed:
		return nil, &source.Diagnostic{Summary: "cannot reach " + h.Name, Remedy: "Check that `ssh " + h.Name + " true` works."}
	case errors.Is(err, exec.ErrWaitDelay):
		err = nil
	}
	return answer, err
}

// isOwn tests that $d is a directory of this user's, and makes it private.
const isOwn = `[ "$(ls -ld "$d" | cut -c1)" = d ] && [ -O "$d" ] && chmod 700 "$d"`

func (h *Host) install(ctx context.Context, binary string) error {
	script := `uname -s; uname -m; id -u; `
	for i, place := range places {
		script += fmt.Sprintf(`d="%s"; { mkdir -p "$d" && %s && echo : >"$d/try" && chmod 700 "$d/try" && "$d/try" && echo %d; `+
			`rm -f "$d/try"; } 2>/dev/null; `, place, isOwn, i)
	}
	answer, err := h.ask(ctx, script+"true", nil)
	if err != nil {
		return err
	}
	fields := strings.Fields(string(answer))
	if len(fields) < 3 {
		return fmt.Errorf("%s does not say what it runs on", h.Name)
	}
	h.isRoot = fields[2] == "0"
	packed, sum, err := programFor(fields[0], fields[1], binary)
	if err != nil {
		return err
	}
	for _, index := range fields[3:] {
		i, _ := strconv.Atoi(index)
		h.place = places[min(i, len(places)-1)]
		// A copy that is a day old was left by a lost connection.
		copyIt := fmt.Sprintf(`cd "%s" && find . -name "repair-*" -mtime +0 -exec rm -f {} + && gzip -dc >%s && chmod 700 %[2]s && `+
			`sha256sum %[2]s || rm -f %[2]s`, h.place, h.program)
		if answer, err = h.ask(ctx, copyIt, bytes.NewReader(packed)); bytes.HasPrefix(answer, []byte(sum+" ")) {
			return nil
		}
	}
	return errors.Join(err, &source.Diagnostic{
		Summary: "cannot put a whole copy of repair on " + h.Name + " where it may run",
		Remedy:  "It needs gzip, sha256sum and 100 MB in /var/tmp, ~/.cache or /dev/shm. Or install repair there, and use --record.",
	})
}

// Request is what the copy is to do.
type Request struct {
	// Operator is the user's name on the workstation.
	Operator string
	// Args are those of a command line. With none, it only hands over what a crash has left.
	Args []string
}

func (r Request) encode() string {
	return base64.RawURLEncoding.EncodeToString([]byte("1\x00" + strings.Join(append([]string{r.Operator}, r.Args...), "\x00")))
}

// Decode reads the argument of Command.
func Decode(text string) (Request, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	fields := strings.Split(string(decoded), "\x00")
	if err != nil || len(fields) < 2 {
		return Request{}, errors.New("the request is damaged")
	}
	return Request{Operator: fields[1], Args: fields[2:]}, nil
}

// ErrDropped is the end of a connection before that of its command.
var ErrDropped = errors.New("the connection was lost")

// Run has the copy do something as root, on the user's terminal if there is one, and returns its exit status.
func (h *Host) Run(request Request, onTerminal bool) (int, error) {
	terminal, sudo := "-T", "sudo -- "
	if onTerminal {
		terminal = "-t"
	}
	if h.isRoot {
		sudo = ""
	}
	script := fmt.Sprintf(`exec %s"%s/%s" %s %s`, sudo, h.place, h.program, Command, request.encode())
	// Ctrl-C belongs to the command on the server.
	cmd := h.ssh(context.Background(), script, terminal, "-o", "LogLevel=ERROR")
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	_ = cmd.Run() // The status tells.
	if status := cmd.ProcessState.ExitCode(); status == sshFailed || status < 0 {
		h.wasDropped = true
		return 0, ErrDropped
	}
	return cmd.ProcessState.ExitCode(), nil
}

// Close removes the copy, and logs out.
func (h *Host) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if h.place != "" && !h.wasDropped {
		script := fmt.Sprintf(`d="%s"; rm -f "$d/%s" "$d/%[2]s.preview"; `, h.place, h.program)
		for _, place := range places {
			script += `rmdir "` + place + `" 2>/dev/null; `
		}
		_, _ = h.ask(ctx, script+"true", nil, "-o", "BatchMode=yes", "-q") // A later call removes it.
		h.place = ""
	}
	if h.socketDir != "" {
		_ = child.Command(ctx, "ssh", slices.Concat(h.options, []string{"-q", "-O", "exit", "--", h.Name})...).Run() // It may have ended.
		_ = os.RemoveAll(h.socketDir)
		h.socketDir = ""
	}
}
