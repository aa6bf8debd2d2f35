package cache

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// use is a path that was opened, or else only looked for.
type use struct {
	Path   string
	Opened bool
}

// files has the state of each used path, as it was when that was first noted.
type files map[use]string

// state changes with any write to a file, since no program can set the time of a change.
// Of a directory that was only passed through, the entries do not count.
func (u use) state() (state string, changed time.Time) {
	var stat unix.Stat_t
	if err := unix.Stat(u.Path, &stat); err != nil {
		return err.Error(), changed
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR && !u.Opened {
		return fmt.Sprint(stat.Ino, stat.Mode), changed
	}
	return fmt.Sprint(stat.Ino, stat.Mode, stat.Size, stat.Mtim, stat.Ctim), time.Unix(stat.Ctim.Unix())
}

// note returns when a path last changed, or the zero time if it is known already.
func (f files) note(u use) (changed time.Time) {
	if _, isKnown := f[u]; !isKnown {
		f[u], changed = u.state()
	}
	return changed
}

func (f files) areAsNoted() bool {
	for u, noted := range f {
		if now, _ := u.state(); now != noted {
			return false
		}
	}
	return true
}

func (f files) sorted() []use {
	return slices.SortedFunc(maps.Keys(f), func(a, b use) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(f[a], f[b])) })
}

// states is all that is known of the files, as one text.
func (f files) states() (text []byte) {
	for _, u := range f.sorted() {
		text = fmt.Appendf(text, "%s\x00%s\x00", u.Path, f[u])
	}
	return text
}
