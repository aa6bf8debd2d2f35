package secret

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// No package ships a real secret, so whatever is found in a conffile is a harmless value that would be lost.
func TestFewOfDebiansFilesLoseAValue(t *testing.T) {
	lists, _ := filepath.Glob("/var/lib/dpkg/info/*.conffiles")
	files := 0
	var losing []string
	for _, list := range lists {
		names, _ := os.ReadFile(list)
		for _, name := range strings.Fields(string(names)) {
			text, err := os.ReadFile(name)
			if err != nil || !strings.HasPrefix(name, "/etc/") || bytes.IndexByte(text, 0) >= 0 {
				continue
			}
			files++
			if spans := find(string(text), bytes.HasPrefix(text, []byte("#!"))); len(spans) > 0 {
				losing = append(losing, name+": "+string(text[max(0, spans[0].start-30):spans[0].end]))
			}
		}
	}
	if files == 0 {
		t.Skip("this is no Debian")
	}
	t.Logf("%d of %d files lose a value:\n%s", len(losing), files, strings.Join(losing, "\n"))
	if len(losing)*100 >= files {
		t.Error("that is 1% or more")
	}
}
