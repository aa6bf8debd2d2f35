// Package golden compares a test's output with a file, which `go test -update` rewrites.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// Update is whether to rewrite what is expected.
var Update = flag.Bool("update", false, "rewrite the expected output")

// Equal fails the test unless the file holds got.
func Equal(t testing.TB, path, got string) {
	t.Helper()
	if *Update {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	Compare(t, path, string(want), got)
}

// Compare fails the test with a diff unless the texts are equal.
func Compare(t testing.TB, name, want, got string) {
	t.Helper()
	if got != want {
		t.Errorf("%s\nIf that is intended, run: make goldens", udiff.Unified(name, "got", want, got))
	}
}
