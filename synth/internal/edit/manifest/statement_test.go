package manifest_test

import "repair/synth/internal/edit/manifest"

func declaration(title string, pairs ...any) manifest.Declaration {
	return manifest.Declaration{Type: "File", Title: title, Attributes: hash(pairs...)}
}

func declareIn(part string) func(*subject) {
	return func(s *subject) { s.DeclareIn(s.definition(part), declaration("/n", "mode", "0600")) }
}

var statementCases = []styleCase{
	{"after a chain, in order, once", `class c {
  package { 'a': }
  -> service { 's': } # restarts
}
`, func(s *subject) {
		s.StatementIn(s.definition("class"), "File['/1']\n-> File['/2']")
		first := declaration("/1", "content", "x\n", "ensure", "file")
		s.DeclareAfter(s.body("'a'"), first)
		s.DeclareAfter(s.body("'s'"), declaration("/2"))
		s.DeclareAfter(s.body("'a'"), first)
	}, `class c {
  package { 'a': }
  -> service { 's': } # restarts

  file { '/1':
    ensure  => file,
    content => "x\n",
  }

  file { '/2': }

  File['/1']
  -> File['/2']
}
`},
	{"in the file's habits", "class c {\n    file {'a':\n        ensure => 'file',\n        mode => '0644'\n    }\n}\n",
		func(s *subject) { s.DeclareAfter(s.body("'a'"), declaration("/n", "ensure", "absent", "force", true)) },
		"class c {\n    file {'a':\n        ensure => 'file',\n        mode => '0644'\n    }\n\n" +
			"    file {'/n':\n        ensure => 'absent',\n        force => true\n    }\n}\n"},
	{"after the body of a heredoc", "file { 'a': content => @(E) }\n  x\n  | E\n",
		func(s *subject) { s.DeclareAfter(s.body("'a'"), declaration("/n")) },
		"file { 'a': content => @(E) }\n  x\n  | E\n\nfile { '/n': }\n"},
	{"in an empty class", "class c {}\n", declareIn("class"), "class c {\n  file { '/n':\n    mode => '0600',\n  }\n}\n"},
	{"in a class with only a comment", "class c {\n  # soon\n}\n", declareIn("class"),
		"class c {\n  # soon\n  file { '/n':\n    mode => '0600',\n  }\n}\n"},
	{"in a one-line node", "node default { include a }\n", declareIn("node"),
		"node default { include a\n\n  file { '/n':\n    mode => '0600',\n  }\n}\n"},
	{"after a conditional with an empty branch", "class c {\n  if $a { f() } else {\n  }\n}\n", declareIn("class"),
		"class c {\n  if $a { f() } else {\n  }\n\n  file { '/n':\n    mode => '0600',\n  }\n}\n"},
	{"at the top, without a final newline", "# site\ninclude a", declareIn("#"), "# site\ninclude a\n\nfile { '/n':\n  mode => '0600',\n}"},
	{"in an empty file", "", declareIn(""), "file { '/n':\n  mode => '0600',\n}\n"},
}

func addLimit(s *subject) { s.AddParameter(s.file.Definitions()[1], "Integer", "memory_limit", 64) }

var parameterCases = []styleCase{
	{"aligned", "class c (\n  String $a,\n  String $zone = 'UTC',\n) {}\n", addLimit,
		"class c (\n  String  $a,\n  String  $zone         = 'UTC',\n  Integer $memory_limit = 64,\n) {}\n"},
	{"ragged", "class c(\n  String $a = 'a',\n  Boolean $bb = true\n) {}\n", addLimit,
		"class c(\n  String $a = 'a',\n  Boolean $bb = true,\n  Integer $memory_limit = 64\n) {}\n"},
	{"on one line", "define d (String $a = 'a') {}\n", addLimit, "define d (String $a = 'a', Integer $memory_limit = 64) {}\n"},
	{"without a list", "class c inherits b {\n}\n", func(s *subject) {
		addLimit(s)
		s.AddParameter(s.definition("class"), "String", "$a", "x")
	}, "class c (\n  Integer $memory_limit = 64,\n  String  $a            = 'x',\n) inherits b {\n}\n"},
	{"untyped, in an empty list", "class c () {}\n", func(s *subject) { s.AddParameter(s.definition("class"), "", "a", nil) },
		"class c (\n  $a = undef,\n) {}\n"},
	{"documented", "# @summary C.\n#\n# @param a\n#   The first.\n#\n# @example\nclass c ($a = 1) {}\n", addLimit,
		"# @summary C.\n#\n# @param a\n#   The first.\n#\n# @param memory_limit\n#   The memory limit.\n#\n" +
			"# @example\nclass c ($a = 1, Integer $memory_limit = 64) {}\n"},
	{"documented on one line", "# @param [Any] a First.\nclass c ($a = 1) {}\n", addLimit,
		"# @param [Any] a First.\n# @param [Integer] memory_limit The memory limit.\nclass c ($a = 1, Integer $memory_limit = 64) {}\n"},
}
