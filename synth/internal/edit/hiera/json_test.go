package hiera_test

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	gen "repair/internal/testutil/generate"
	"repair/internal/value"
	"repair/synth/internal/edit/hiera"
)

func FuzzJSON(f *testing.F) {
	for _, v := range gen.Examples(100, func(t *rapid.T) any { return gen.Value(t, 3) }) {
		text, err := json.MarshalIndent(value.Hash{{Key: "old", Value: v}, {Key: "k", Value: v}}, "", " ")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := hiera.OpenJSON([]byte(text))
		if err != nil {
			return
		}
		before, isHash := d.Whole().(value.Hash)
		e, added := d.Edit(), []any{"new", int64(1)}
		e.Set("k", added)
		edited, err := e.Bytes()
		if isHash != (err == nil) {
			t.Fatalf("editing %q gives %v", text, err)
		} else if !isHash {
			return
		}
		after, err := hiera.OpenJSON(edited)
		if err != nil || !value.Equal(after.Whole(), before.With("k", added)) {
			t.Errorf("%q becomes %q: %v", text, edited, err)
		}
	})
}
