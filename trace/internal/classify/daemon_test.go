package classify

import (
	"slices"
	"testing"

	"repair/diffmodel"
)

func TestDaemonsLines(t *testing.T) {
	const before = "limit 64\ndir /var/db\nthreads 2\n"
	for name, c := range map[string]struct {
		typed, after string
		want         []int
	}{
		"quotes and defaults are its own":   {"LIMIT", "limit 256\ndir \"/var/db\"\nthreads 2\n# saved limit\nlazy no\n", []int{2, 4, 5}},
		"another changed value is kept":     {"limit", "limit 256\ndir /var/db\nthreads 8\n", nil},
		"a new line that was typed is kept": {"lazy=no", "limit 64\ndir \"/var/db\"\nthreads 2\nlazy no\n", []int{2}},
		"no command tells what was asked":   {"shell", "limit 256\ndir \"/var/db\"\nthreads 2\nlazy no\n", nil},
	} {
		a := &analysis{words: map[string]bool{c.typed: true}}
		change := diffmodel.Change{
			Before: &diffmodel.State{Type: diffmodel.File, Content: []byte(before)},
			After:  &diffmodel.State{Type: diffmodel.File, Content: []byte(c.after)},
		}
		if got := a.daemonsLines(change); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
