package shell

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The events that a shell reports.
const (
	// Command comes before a command runs.
	Command = "command"
	// Prompt comes before a prompt, from a shell that will report the next Command.
	Prompt = "prompt"
	// After is Prompt from a shell that cannot report commands before they run.
	After = "after"
)

const (
	maxLine = 1 << 20
	// The shell waits so long before it says why, and so long for a sign that the recorder is alive.
	maxSilentWait = 2 * time.Second
	maxWait       = 15 * time.Second
	// signOfLife is sent each second, since a loaded machine may need minutes for the baseline.
	signOfLife = "\x00"
)

// Event is one call of the hook. The shell waits until Reply is called.
type Event struct {
	Name      string
	Status    int
	Text      string
	Directory string
	Env       []string

	connection net.Conn
}

// Reply lets the shell go on, and has it show the messages. It reports whether the shell was still waiting.
func (e Event) Reply(messages string) (waited bool) {
	_ = e.connection.SetWriteDeadline(time.Now().Add(time.Second))
	_, err := io.WriteString(e.connection, signOfLife+messages)
	_ = e.connection.Close()
	return err == nil
}

// showLife lasts until the connection is closed.
func showLife(connection net.Conn) {
	for err := error(nil); err == nil; _, err = io.WriteString(connection, signOfLife) {
		time.Sleep(time.Second)
	}
}

// Call is the hook itself, with the arguments ADDRESS EVENT [STATUS] and the line on in. Whatever goes wrong, the shell goes on.
func Call(args []string, in io.Reader, out io.Writer) {
	if len(args) < 2 {
		return
	}
	text, _ := io.ReadAll(io.LimitReader(in, maxLine))
	event := Event{Name: args[1], Text: string(text), Env: os.Environ()}
	event.Directory, _ = os.Getwd()
	if len(args) > 2 {
		event.Status, _ = strconv.Atoi(args[2])
	}
	connection, err := new(net.Dialer).DialContext(context.Background(), "unix", args[0])
	if err != nil || !sameUser(connection) {
		_, _ = fmt.Fprintln(out, "repair: the recorder is gone. Leave this shell and run `repair --record --recover`.")
		return
	}
	defer func() { _ = connection.Close() }()
	_ = connection.SetDeadline(time.Now().Add(maxWait))
	slow := time.AfterFunc(maxSilentWait, func() {
		_, _ = fmt.Fprintln(out, "repair: still reading files; Ctrl-C goes on without waiting")
	})
	defer slow.Stop()
	err = gob.NewEncoder(connection).Encode(event)
	for replies := bufio.NewReader(connection); err == nil; {
		var text string
		text, err = replies.ReadString(signOfLife[0])
		_, _ = io.WriteString(out, strings.TrimSuffix(text, signOfLife))
		_ = connection.SetDeadline(time.Now().Add(maxWait))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_, _ = fmt.Fprintln(out, "repair: the recorder does not answer; a change may be credited to the wrong command")
	}
}

func sameUser(connection net.Conn) bool {
	raw, err := connection.(*net.UnixConn).SyscallConn()
	same := false
	if err == nil {
		_ = raw.Control(func(fd uintptr) {
			peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
			same = err == nil && int(peer.Uid) == os.Geteuid()
		})
	}
	return same
}

// Listen takes the calls of hooks until ctx ends. The socket has no file, so a full disk cannot stop it.
func Listen(ctx context.Context) (address string, events <-chan Event, err error) {
	address = "@repair-" + rand.Text()
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", address)
	if err != nil {
		return "", nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	calls := make(chan Event)
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			event := Event{connection: connection}
			_ = connection.SetReadDeadline(time.Now().Add(maxWait))
			if !sameUser(connection) || gob.NewDecoder(connection).Decode(&event) != nil {
				_ = connection.Close()
				continue
			}
			go showLife(connection)
			select {
			case calls <- event:
			case <-ctx.Done():
				event.Reply("")
			}
		}
	}()
	return address, calls, nil
}

// History turns what bash's hook sends, its newest history entry, into the line that was typed.
type History struct {
	last string
	seen bool
}

var historyPrefix = regexp.MustCompile(`^\s*\d+\*?\s+(?:\d+ |\?\?)`)

// Line returns the entry's text, or "" if it is not new: bash then kept the line from its history.
func (h *History) Line(entry string) string {
	fresh := h.seen && entry != h.last
	h.last = entry
	h.seen = true
	if !fresh {
		return ""
	}
	return strings.TrimSuffix(historyPrefix.ReplaceAllString(entry, ""), "\n")
}
