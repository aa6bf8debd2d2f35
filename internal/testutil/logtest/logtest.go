// Package logtest lets a test read what --debug would print.
package logtest

import (
	"bytes"
	"log/slog"
	"testing"
)

// Capture collects the log until the test ends. The test must not be parallel.
func Capture(t testing.TB) *bytes.Buffer {
	var log bytes.Buffer
	previous := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	t.Cleanup(func() { slog.SetDefault(previous) })
	return &log
}
