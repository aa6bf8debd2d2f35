package sandbox

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/testutil/generate"
)

// traceStart is how bubblewrap hands over to the command, which is /x.
const traceStart = "1 pivot_root(\"\\x2f\") = 0\n1 execve(\"\\x2f\\x78\", [...]) = 0\n"

func asStraceWrites(name string) (text string) {
	for _, b := range []byte(name) {
		text += fmt.Sprintf(`\x%02x`, b)
	}
	return text
}

func TestAnyFileNameReadsBackFromATrace(t *testing.T) {
	for _, name := range generate.Examples(200, func(t *rapid.T) string { return "/a" + generate.Text(t) + "z" }) {
		log := traceStart + `2 openat(AT_FDCWD<\x2f>, "` + asStraceWrites(name) + `", O_WRONLY <unfinished ...>` + "\n" +
			"1 getcwd() = 1\n2 <... openat resumed>) = 3\n"
		got, err := readTrace(strings.NewReader(log))
		if err != nil || !slices.Equal(got.Written, []string{path.Clean(name)}) {
			t.Fatalf("%q reads as %+v, %v", name, got, err)
		}
	}
}

func FuzzTrace(f *testing.F) {
	f.Add(`1 chdir("\x61") = 0` + "\n" + `1 rename("\x61", "\x62") = 0` + "\n" + `1 connect(3, {sun_path="\x61"}) = -1 ENOENT`)
	f.Fuzz(func(t *testing.T, log string) {
		got, _ := readTrace(strings.NewReader(traceStart + log))
		for _, name := range slices.Concat(got.Paths, got.Written, got.Programs) {
			if !path.IsAbs(name) || path.Clean(name) != name {
				t.Errorf("got the path %q", name)
			}
		}
	})
}
