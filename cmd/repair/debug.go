package main

import (
	"bytes"
	"log/slog"
	"os"
	"sync"

	"github.com/spf13/cobra"
)

// debugLog is where --debug goes.
var debugLog = &heldWriter{}

func bindDebug(root *cobra.Command) {
	debug := root.PersistentFlags().Bool("debug", false, "log each child process, compile and solver query with its time, to standard error")
	root.PersistentPreRun = func(*cobra.Command, []string) {
		if *debug {
			slog.SetDefault(slog.New(slog.NewTextHandler(debugLog, &slog.HandlerOptions{Level: slog.LevelDebug})))
		}
	}
}

// heldWriter writes to standard error, and waits while the picker or a recorded shell has the terminal.
type heldWriter struct {
	mutex   sync.Mutex
	holding bool
	held    bytes.Buffer
}

func (w *heldWriter) Write(line []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.holding {
		return w.held.Write(line)
	}
	return os.Stderr.Write(line)
}

func (w *heldWriter) hold() (resume func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.holding = isTerminal(os.Stderr)
	return func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.holding = false
		_, _ = w.held.WriteTo(os.Stderr)
	}
}
