package conffile

import (
	"strings"
	"testing"
)

// Lines are separated by | here.
func TestEquivalenceWithoutLenses(t *testing.T) {
	for _, c := range []struct {
		why, name, before, fixed, rendered string
		same                               bool
	}{
		{"a sorted setting", "f", "a 1|c 1", "a 1|c 1|b 1", "a 1|b 1|c 1", true},
		{"spacing", "f", "a = 1", "a=2", "a = 2", true},
		{"blanks around = in a file that has none", "f", "a=1", "a=2", "a = 2", false},
		{"blanks within a value", "f", "a = x", "a = x  y", "a = x y", false},
		{"a trailing comment with no parser", "f", "# top|a 1", "# top|a 2 # hot-fix", "# top|a 2", false},
		{"a line commented out", "f", "# top|a 1|b 1", "# top|#a 1|b 1", "# top|b 1", true},
		{"a comment in a syntax that the file lacks", "f", "# top|a 1", "# top|; why|a 2", "# top|a 2", false},
		{"a list of channels", "f", "#general|a 1", "#general|#ops|a 2", "#general|a 2", false},
		{"a comment in a continued line", "f", `# top|a \|b|c 1`, `# top|a \|# why|b|c 2`, `# top|a \|b|c 2`, false},
		{"a setting that another names", "f", "b 1", "a 1|b ${a}", "b ${a}|a 1", false},
		{"a name that a setting gives", "f", "use x if slow", "acl slow 5|use x if slow", "use x if slow|acl slow 5", false},
		{"a setting's opposite", "f", "x {| compress|}", "x {| compress| nocompress|}", "x {| nocompress| compress|}", false},
		{"another stanza", "f", "A: 1||B: 1", "A: 1|C: 1||B: 1", "A: 1||C: 1|B: 1", false},
		{"a dropped setting", "f", "a 1", "a 2|b 1", "a 2", false},
		{"a comment in YAML", "f.yaml", "a: 1", "# why|a: 2 # was 1", "a: 2", true},
		{"a line of a block scalar", "f.yaml", "a: >|  x|b: 1", "a: >|  x|  #y|b: 2", "a: >|  x|b: 2", false},
		{"a block scalar in a file of another name", "f", "# top|a: >|  x|b: 1", "# top|a: >|  x|  # y|b: 2", "# top|a: >|  x|b: 2", false},
		{"a sorted key in YAML", "f.yml", "a: 1|c:|  b: 1", "a: 1|c:|  b: 1|b: 1", "a: 1|b: 1|c:|  b: 1", true},
		{"an element in YAML", "f.yml", "- a", "- a|- b", "- b|- a", false},
		{"quotes in YAML", "f.yml", "a: x", "a: no", "a: 'no'", false},
		{"a sorted key in JSON", "f.json", `{"b": 1}`, `{"b": 1, "a": [1]}`, `{|"a":[1],|"b":1|}`, true},
		{"a type in JSON", "f.json", `{"b": 1}`, `{"b": 2}`, `{"b": "2"}`, false},
		{"a comment in a sourced file", "/etc/default/f", "A=1", "# why|A=2 # was 1", "A=2", true},
		{"a secret in a sourced file", "/etc/default/f", "P=<sensitive 1>", "P=<sensitive 1>|A=1", "A=1|P=<sensitive 1>", true},
		{"a variable and its use", "/etc/default/f", "B=1", "A=1|B=$A", "B=$A|A=1", false},
		{"a variable and a command", "/etc/default/f", "B=$(x)", "export A=1|B=$(x)", "B=$(x)|export A=1", false},
		{"a line of a here-document", "f.sh", "cat <<E|x|E|a", "cat <<E|x|# y|E|b", "cat <<E|x|E|b", false},
		{"a script in another language", "f", "#!/usr/bin/perl|# top|a", "#!/usr/bin/perl|# top|# y|b", "#!/usr/bin/perl|# top|b", false},
		{"a comment that is the whole fix", "f", "# top|a 1", "# top|# note|a 1", "# top|a 1", false},
		{"a directive that looks like a comment", "f", "# top|a 1", "# top|a 2|#include x", "# top|a 2", false},
		{"a comment after two slashes", "f", "// top|a 1", "// top|a 2|// see /etc/b|//b 1", "// top|a 2", true},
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
		if _, got := Equivalent(nil, c.name, lines(c.before), lines(c.fixed), lines(c.rendered)); got != c.same {
			t.Errorf("%s: same meaning is %t", c.why, got)
		}
	}
}
