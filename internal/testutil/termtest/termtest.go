// Package termtest runs a program on a pseudo-terminal, and keeps the screen that a terminal would show.
package termtest

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// maxWait is for a loaded machine. A run that goes well never waits that long.
const maxWait = 90 * time.Second

// Terminal is a program with its screen.
type Terminal struct {
	cmd *exec.Cmd
	pty *os.File
	// drawn has a token after each output, and ended is closed after the last.
	drawn, ended chan struct{}

	mutex  sync.Mutex
	screen *vt.Emulator
}

// Start runs cmd on a terminal of that size. setUp, if not nil, may change the terminal first.
func Start(cmd *exec.Cmd, width, height int, setUp func(*vt.Emulator)) (*Terminal, error) {
	cmd.Env = append(cmd.Environ(), "TERM=xterm-256color")
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	if err != nil {
		return nil, err
	}
	t := &Terminal{cmd: cmd, pty: file, screen: vt.NewEmulator(width, height), drawn: make(chan struct{}, 1), ended: make(chan struct{})}
	if setUp != nil {
		setUp(t.screen)
	}
	// The terminal's answers to queries are the program's input. They are drained even once it is gone.
	go func() {
		_, _ = io.Copy(file, t.screen)
		_, _ = io.Copy(io.Discard, t.screen)
	}()
	go func() {
		defer close(t.ended)
		_, _ = io.Copy(output{t}, file)
	}()
	return t, nil
}

type output struct{ *Terminal }

func (o output) Write(data []byte) (n int, err error) {
	o.Look(func(screen *vt.Emulator) { n, err = screen.Write(data) })
	select {
	case o.drawn <- struct{}{}:
	default:
	}
	return n, err
}

// Look gives the screen to a function while nothing draws on it.
func (t *Terminal) Look(look func(*vt.Emulator)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	look(t.screen)
}

// Text is the screen without its colours.
func (t *Terminal) Text() (text string) {
	t.Look(func(screen *vt.Emulator) { text = screen.String() })
	return text
}

// Type sends keys, as the bytes that a keyboard would.
func (t *Terminal) Type(keys string) error {
	_, err := io.WriteString(t.pty, keys)
	return err
}

// Resize changes the window's size.
func (t *Terminal) Resize(width, height int) error {
	t.Look(func(screen *vt.Emulator) { screen.Resize(width, height) })
	return pty.Setsize(t.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Await waits until the screen shows text.
func (t *Terminal) Await(text string) error {
	return t.Until(text, func(screen string) bool { return strings.Contains(screen, text) })
}

// Until waits until the screen is as wanted.
func (t *Terminal) Until(what string, wanted func(screen string) bool) error {
	for deadline := time.After(maxWait); !wanted(t.Text()); {
		select {
		case <-t.drawn:
			continue
		case <-t.ended:
		case <-deadline:
		}
		if screen := t.Text(); !wanted(screen) {
			return fmt.Errorf("the screen never showed %q:\n%s", what, screen)
		}
	}
	return nil
}

// Wait waits for the program to end, and returns its exit status.
func (t *Terminal) Wait() int {
	defer time.AfterFunc(maxWait, func() { _ = t.cmd.Process.Kill() }).Stop()
	_ = t.cmd.Wait()
	<-t.ended
	return t.cmd.ProcessState.ExitCode()
}

// Close hangs up, as closing the window does.
func (t *Terminal) Close() {
	_ = t.cmd.Process.Signal(syscall.SIGHUP)
	t.Wait()
	_ = t.pty.Close()
}
