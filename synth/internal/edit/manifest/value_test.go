package manifest_test

import (
	"strings"

	"repair/synth/internal/edit/manifest"
)

func assign(old, updated any) func(*subject) { return func(s *subject) { s.setAssigned(old, updated) } }

var valueCases = []styleCase{
	{"a negative number", "$x = -2\n", func(s *subject) { s.set("-", -2, 3) }, "$x = 3\n"},
	{"a negative number named by its digits", "$x = -2\n", func(s *subject) { s.set("2", -2, 3) }, "$x = 3\n"},
	{"an operation is replaced whole", "$x = ($a + 1) * f(2) # why\n", func(s *subject) { s.set("*", 6, 7) }, "$x = 7 # why\n"},
	{"a selector's test", "$x = $t ? { default => 1 }\n", func(s *subject) { s.set("$t", true, false) }, "$x = false ? { default => 1 }\n"},
	{"a selector", "$x = $t ? { default => 1 }\n", assign(1, 2), "$x = 2\n"},
	{"a heredoc's body goes with it", "$x = @(END)\n  text\n  | END\n$y = 1\n", func(s *subject) { s.set("@(END)", "text\n", nil) },
		"$x = undef\n$y = 1\n"},
	{"a literal inside an interpolation", "$x = \"${pick($a, 'b')}!\"\n", func(s *subject) { s.set("'b'", "b", "c") },
		"$x = \"${pick($a, 'c')}!\"\n"},
	{"a whole interpolation", "$x = \"a${n}b\"\n", func(s *subject) { s.set("n", 1, 2) }, "$x = 'a2b'\n"},
	{"another variable in an interpolation", "$x = \"a${n}b\"\n", func(s *subject) { s.set("n", 1, manifest.Code("$m")) },
		"$x = \"a${m}b\"\n"},
	{"elements keep their comments and code", "$x = [\n  # tools\n  'a', # first\n  $b,\n  $c,\n  'd', # last\n]\n",
		assign(list("a", "B", "C", "d"), list("d", "new", "B", "C")),
		"$x = [\n  'd', # last\n  # tools\n  'new', # first\n  $b,\n  $c,\n]\n"},
	{"two insertions compose", "$x = [ 'b', 'd' ]\n", func(s *subject) {
		s.setAssigned(list("b", "d"), list("a", "b", "d"))
		s.setAssigned(list("b", "d"), list("b", "d", "e"))
		s.set("'d'", "d", "D")
	}, "$x = [ 'a', 'b', 'D', 'e' ]\n"},
	{"no trailing comma", "$x = [\n  'a',\n  'b' # bee\n]\n", assign(list("a", "b"), list("a", "b", "c")),
		"$x = [\n  'a',\n  'b', # bee\n  'c'\n]\n"},
	{"a comment above a removed element stays", "$x = [\n  'a',\n\n  # more\n  'b',\n  'c',\n]\n", assign(list("a", "b", "c"), list("a", "c")),
		"$x = [\n  'a',\n\n  # more\n  'c',\n]\n"},
	{"a commented element becomes last", "$x = ['a', # first\n      'b']\n", assign(list("a", "b"), list("a")),
		"$x = ['a' # first\n      ]\n"},
	{"a splat stays", "$x = [*$base, 'c']\n", assign(list("a", "b", "c"), list("a", "b", "c", "d")), "$x = [*$base, 'c', 'd']\n"},
	{"bare neighbours", "$x = [a, b]\n", assign(list("a", "b"), list("a", "b", "c", "if")), "$x = [a, b, c, 'if']\n"},
	{"emptied", "$x = [\n  'a',\n]\n", assign(list("a"), list()), "$x = []\n"},
	{"filled", "$x = {}\n", assign(hash(), hash("a", 1, "long", list(true))), "$x = {\n  'a'    => 1,\n  'long' => [true],\n}\n"},
	{"a long array is spread", "$x = ['a']\n", assign(list("a"), list("a", strings.Repeat("b", 99))),
		"$x = [\n  'a',\n  '" + strings.Repeat("b", 99) + "',\n]\n"},
	{"a hash in depth", "$x = {\n  a  => { 'p' => $p },\n  $k => 2, # two\n}\n",
		assign(hash("a", hash("p", 1), "K", 2), hash("a", hash("p", 1, "q", 1.5), "K", 3, "more", nil)),
		"$x = {\n  a      => { 'p' => $p, 'q' => 1.5 },\n  $k     => 3, # two\n  'more' => undef,\n}\n"},
	{"two lines of one string compose", `$x = "a\n\u{e9}\nc\n"`, func(s *subject) {
		s.setAssigned("a\né\nc\n", "A\né\nc\n")
		s.setAssigned("a\né\nc\n", "a\né\nC\n")
	}, `$x = "A\n\u{e9}\nC\n"`},
}

func replaceText(start, old, text string) func(*subject) {
	return func(s *subject) { s.replace(start, old, text) }
}

func interpolate(start, old string) func(*subject) {
	return func(s *subject) { s.interpolate(start, old, "v") }
}

var textCases = []styleCase{
	{"single quotes stay", `$x = '^\d+ x'`, replaceText("'", "x", `\w $y \`), `$x = '^\d+ \w $y \\'`},
	{"single quotes give way to a newline", `$x = 'it\'s "$a" \d'`, replaceText("'", `\d`, "\\d\n"), `$x = "it's \"\$a\" \\d\n"`},
	{"double quotes that are no longer needed", `$x = "a\n"`, replaceText(`"`, "\n", ""), `$x = 'a'`},
	{"double quotes that never were", `$x = "a"`, replaceText(`"`, "a", "b"), `$x = "b"`},
	{"lines in a string that has them", "$x = 'a\nb'", replaceText("'", "b", "b\nc"), "$x = 'a\nb\nc'"},
	{"a lone dollar sign", `$x = "${a}$ 5"`, replaceText(`"`, " ", ""), `$x = "${a}\$5"`},
	{"a variable without braces", `$x = "$a b"`, replaceText(`"`, " ", "_"), `$x = "${a}_b"`},
	{"around interpolations", `$x = "${a}${b}"`, func(s *subject) {
		for _, run := range s.runs(`"`) {
			s.ReplaceText(run, 0, 0, "|")
		}
	}, `$x = "|${a}|${b}|"`},
	{"part of a character", `$x = 'é'`, func(s *subject) { s.ReplaceText(s.runs("'")[0], 1, 2, "è"[1:]) }, `$x = 'è'`},
	{"a variable in single quotes", `$x = 'a=1 $'`, interpolate("'", "1"), `$x = "a=${v} \$"`},
	{"only a variable", `$x = '1'`, interpolate("'", "1"), `$x = $v`},
	{"frozen", `$x = "-m ${a::b} ${c['d']}"`, func(s *subject) { s.Freeze(s.runs(`"`)[0], "5") }, `$x = "-m 5 ${c['d']}"`},
	{"lines in a heredoc", "$x = @(\"E\")\n  é\n  ${a}\n\n  b\n  | E\n", replaceText("@", "b\n", "b\n\n  c\n"),
		"$x = @(\"E\")\n  é\n  ${a}\n\n  b\n\n    c\n  | E\n"},
	{"a heredoc gains the flag for dollars", "$x = @(\"E\":text)\n  ${a} \\\\ \\d\n  | E\n", replaceText("@", "d", "d $host"),
		"$x = @(\"E\":text/$)\n  ${a} \\\\\\ \\d \\$host\n  | E\n"},
	{"a heredoc starts to interpolate", "$x = @(E)\n  $a 1\n  | E\n", interpolate("@", "1"), "$x = @(\"E\"/$)\n  \\$a ${v}\n  | E\n"},
	{"a heredoc loses its last newline", "$x = @(E)\n  a\n  | E\n", replaceText("@", "\n", ""), "$x = @(E)\n  a\n  |- E\n"},
	{"a line that would end a heredoc", "$x = @(END)\n  a\n  | END", replaceText("@", "a", "BACKEND"), "$x = @(END2)\n  BACKEND\n  | END2"},
	{"joined lines stay joined", "$x = @(E/L)\n  a \\\n  b\n  |- E\n", replaceText("@", "b", "c\\\n"),
		"$x = @(E/L)\n  a \\\n  c\\\\\n\n  |- E\n"},
	{"two heredocs on a line", "f(@(A), @(B))\n a\n A\n b\n B\n", replaceText("@(B", "b", "c"), "f(@(A), @(B))\n a\n A\n c\n B\n"},
}
