package conffile

import (
	"strings"
	"testing"
)

// Lines are separated by | here.
func TestHolds(t *testing.T) {
	for _, c := range []struct {
		why, name, before, fixed, rendered string
		same                               bool
	}{
		{"a sorted setting", "f", "a 1|c 1", "a 1|c 1|b 1", "a 1|b 1|c 1", true},
		{"spacing", "f", "a = 1", "a=2", "a = 2", true},
		{"a trailing comment", "f", "a 1", "a 2 # hot-fix", "a 2", true},
		{"a line commented out", "f", "a 1|b 1", "#a 1|b 1", "b 1", true},
		{"a comment that is the whole fix", "f", "a 1", "# note|a 1", "a 1", false},
		{"a directive that looks like a comment", "f", "a 1", "a 2|#include x", "a 2", false},
		{"a comment after two slashes", "f", "a 1", "a 2|// see /etc/b|//b 1", "a 2", true},
		{"a share that looks like a comment", "fstab", "a 1", "a 2|//nas.example.com/backup /mnt cifs", "a 2", false},
		{"the end of a shell's case", "f.sh", "a)|x|b)", "a)|y|;;|b)", "a)|y|b)", false},
		{"a user's number in sudoers", "sudoers", "a ALL=/x", "a ALL=/y|#1001 ALL=(ALL) ALL", "a ALL=/y", false},
		{"spacing in quotes", "f", `a "x"`, `a "x  y"`, `a "x y"`, false},
		{"spacing in a script", "f.sh", "a=1", "a=2", "a = 2", false},
		{"indentation in YAML", "f.yaml", "a:", "a:|  b: 1", "a:|b: 1", false},
		{"a repeated key", "f", "server a", "server a|server b", "server b|server a", false},
		{"old lines that swap", "f", "a 1|b 1", "b 1|a 1", "a 1|b 1", false},
		{"another section", "f", "[x]|a 1|[y]", "[x]|a 1|[y]|b 1", "[x]|a 1|b 1|[y]", false},
		{"a Match block", "f", "Match User x|a 1", "b 1|Match User x|a 1", "Match User x|a 1|b 1", false},
		{"a section marked by indentation", "f", "top x|  a 1|next y|  c 1",
			"top x|  a 1|next y|  b 1|  c 1", "top x|  a 1|  b 1|next y|  c 1", false},
		{"a section marked by a word", "f", "a 1|defaults|c 1", "a 1|defaults|b 1|c 1", "a 1|b 1|defaults|c 1", false},
		{"a script without #!", "f.sh", "echo $B", "B=1|echo $B", "echo $B|B=1", false},
		{"MySQL's include", "f", "!includedir /d", "!includedir /d|a = 1", "a = 1|!includedir /d", false},
		{"sudo's include", "f", "#includedir /d", "#includedir /d|Defaults x", "Defaults x|#includedir /d", false},
		{"a shell's include", "f", ". /etc/x", ". /etc/x|A=1", "A=1|. /etc/x", false},
		{"a cron job", "f", "*/5 * * * mon root x", "TZ=UTC|*/5 * * * mon root x", "*/5 * * * mon root x|TZ=UTC", false},
		{"a cron job by its nickname", "f", "@daily root x", "TZ=UTC|@daily root x", "@daily root x|TZ=UTC", false},
		{"rules that are tried in turn", "f", "deny all", "permit x|deny all", "deny all|permit x", false},
	} {
		lines := func(text string) string { return strings.ReplaceAll(text, "|", "\n") + "\n" }
		if got := Holds(c.name, lines(c.before), lines(c.fixed), lines(c.rendered)); got != c.same {
			t.Errorf("%s: same meaning is %t", c.why, got)
		}
	}
}
