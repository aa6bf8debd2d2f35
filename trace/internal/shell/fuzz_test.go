package shell

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/testutil/generate"
)

// readChecked reads a line on a machine whose directories are empty, and on which every script is that line again.
func readChecked(t *testing.T, text string) Line {
	r := &reader{
		readDir:    func(string) ([]fs.DirEntry, error) { return nil, nil },
		readScript: func(string) []byte { return []byte(text) },
	}
	line := r.read(text, "/work", []string{"HOME=/home/op"})
	if len(line.Paths) > maxPaths || slices.ContainsFunc(line.Calls, func(call []string) bool { return len(call) == 0 }) {
		t.Errorf("%q gives %d paths and the calls %q", text, len(line.Paths), line.Calls)
	}
	for _, path := range line.Paths {
		if !filepath.IsAbs(path) || filepath.Clean(path) != path || strings.Contains(path, "\x00") {
			t.Errorf("%q gives the path %q", text, path)
		}
	}
	return line
}

func TestQuotedWordsReadBack(t *testing.T) {
	for _, argv := range generate.Examples(500, func(t *rapid.T) []string { return []string{"touch", generate.Text(t), generate.Text(t)} }) {
		// The parser takes CRLF for a line end, also inside quotes.
		argv[1] = strings.ReplaceAll(argv[1], "\r", "")
		argv[2] = strings.ReplaceAll(argv[2], "\r", "")
		if got := readChecked(t, Quote(argv)).Calls; len(got) != 1 || !slices.Equal(got[0], argv) {
			t.Errorf("%q reads as %q", argv, got)
		}
	}
}

func TestALineCannotCauseEndlessWork(t *testing.T) {
	for _, text := range []string{"a=x;" + strings.Repeat("a=$a$a;", 60) + "touch /$a", strings.Repeat(". s;", 200) + "touch $(a)"} {
		if line := readChecked(t, text+"; touch $(b)"); len(line.Calls) > 2*maxCalls {
			t.Errorf("%.40q gives %d calls", text, len(line.Calls))
		}
	}
}

func FuzzLine(f *testing.F) {
	f.Add(`cd /opt && for f in a{1,2} *.conf; do sudo -u app cp "$f" ${d:-~}/x >>$(pwd)/log; done`)
	f.Add("a=(1 2); b=$((1+2)); bash -c 'tee <(ls) ${b/3/4}' <<E\nx\nE\nfor f in (ls); . ./s; end")
	odd := `@(a|b) !(a) ${a@K} ${HOME@A} ${HOME@P} ${!a} ${!H*} ${a:=b} ${a[1]=b} ${a?} $((1/0)) $((a++)) $((2**-1)) ${HOME:5:-9} ${HOME/[} **`
	for word := range strings.FieldsSeq(odd) {
		f.Add("a=" + word + "; touch " + word)
	}
	f.Fuzz(func(t *testing.T, text string) { readChecked(t, text) })
}

func checkHistory(t *testing.T, typed string) {
	var history History
	entry := fmt.Sprintf("%5d  1767225600 %s\n", 2, typed)
	got := []string{history.Line("    1  ??old\n"), history.Line(entry), history.Line(entry)}
	if !slices.Equal(got, []string{"", typed, ""}) {
		t.Errorf("%q reads as %q", entry, got)
	}
}

func TestHistoryGivesEachTypedLineOnce(t *testing.T) {
	for _, typed := range generate.Examples(300, generate.Text) {
		checkHistory(t, typed)
	}
}

func FuzzHistory(f *testing.F) {
	f.Add(" 12 echo a\n  3  b")
	f.Fuzz(checkHistory)
}
