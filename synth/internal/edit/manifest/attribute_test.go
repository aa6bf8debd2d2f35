package manifest_test

import (
	"strings"

	"repair/synth/internal/edit/manifest"
)

func setAttribute(name string, v any) func(*subject) {
	return func(s *subject) { s.SetAttribute(s.body("'a'"), name, v) }
}

func removeAttribute(name string) func(*subject) {
	return func(s *subject) { s.RemoveAttribute(s.body("'a'"), name) }
}

func require(titles ...string) func(*subject) {
	return func(s *subject) {
		for _, title := range titles {
			s.ExtendAttribute(s.body("'a'"), "require", pkg(title))
		}
	}
}

var attributeCases = []styleCase{
	{"new attributes align once, in their usual places", `file { 'a':
  mode    => '0644', # as shipped
  require => Package['p'],
}
`, func(s *subject) {
		setAttribute("validate_cmd", "/bin/true")(s)
		setAttribute("group", "adm")(s)
		setAttribute("owner", "www")(s)
		setAttribute("owner", "www")(s)
		setAttribute("ensure", "file")(s)
	}, `file { 'a':
  ensure       => file,
  owner        => 'www',
  group        => 'adm',
  mode         => '0644', # as shipped
  validate_cmd => '/bin/true',
  require      => Package['p'],
}
`},
	{"removal narrows the arrows", `file { 'a':
  ensure  => file,
  # who reads it
  mode    => '0644',
  content => @(END), # gone too
    text
    | END
}
`, func(s *subject) {
		removeAttribute("content")(s)
		setAttribute("ensure", manifest.Word("absent"))(s)
	}, `file { 'a':
  ensure => absent,
  # who reads it
  mode   => '0644',
}
`},
	{"ragged arrows stay ragged", "file { 'a':\n    ensure => 'file',\n    mode => '0644'\n}\n", setAttribute("backup", false),
		"file { 'a':\n    ensure => 'file',\n    mode => '0644',\n    backup => false\n}\n"},
	{"a quoted ensure stays quoted", "file { 'a': ensure => 'file' }\n", setAttribute("ensure", manifest.Word("absent")),
		"file { 'a': ensure => 'absent' }\n"},
	{"a word that cannot stay bare", "package { 'a': ensure => installed }\n", setAttribute("ensure", "1.2-3"),
		"package { 'a': ensure => '1.2-3' }\n"},
	{"tabs", "file { 'a':\n\tensure\t=> file,\n\tmode\t=> '0644',\n}\n", setAttribute("owner", "x"),
		"file { 'a':\n\tensure\t=> file,\n\towner\t=> 'x',\n\tmode\t=> '0644',\n}\n"},
	{"roomy arrows keep their column", "file { 'a':\n  mode      => '0644',\n}\n", setAttribute("owner", "x"),
		"file { 'a':\n  owner     => 'x',\n  mode      => '0644',\n}\n"},
	{"an empty body opens up", "if true {\n  file { 'a': }\n}\n", setAttribute("mode", "0600"),
		"if true {\n  file { 'a':\n    mode => '0600',\n  }\n}\n"},
	{"a one-line body stays", "file { 'a': mode => '0600' }\n", setAttribute("ensure", "file"),
		"file { 'a': ensure => file, mode => '0600' }\n"},
	{"a one-line body that grows too long opens up", "file { 'a': mode => '0600' }\n", setAttribute("content", strings.Repeat("x", 80)),
		"file { 'a':\n  mode    => '0600',\n  content => '" + strings.Repeat("x", 80) + "',\n}\n"},
	{"the last attribute goes", "file { 'a':\n  mode => '0600',\n}\n", removeAttribute("mode"), "file { 'a': }\n"},
	{"the first of a line goes", "file { 'a': mode => '0600', owner => 'x' }\n", removeAttribute("mode"), "file { 'a': owner => 'x' }\n"},
	{"one of several bodies", "host {\n  'a':\n    ip => '192.0.2.1';\n  'b':\n    ip => '192.0.2.2';\n}\n", setAttribute("comment", "db"),
		"host {\n  'a':\n    ip      => '192.0.2.1',\n    comment => 'db';\n  'b':\n    ip => '192.0.2.2';\n}\n"},
	{"hanging attributes", "file { 'a': mode  => '0600',\n            owner => 'x' }\n", setAttribute("ensure", "file"),
		"file { 'a': ensure => file,\n            mode   => '0600',\n            owner  => 'x' }\n"},
	{"a hanging value moves with its arrow", "user { 'a':\n  groups => ['x',\n             'y'],\n}\n", setAttribute("managehome", true),
		"user { 'a':\n  groups     => ['x',\n                 'y'],\n  managehome => true,\n}\n"},
	{"after a heredoc that has no comma", "file { 'a':\n  content => @(END)\n    text\n    | END\n}\n",
		setAttribute("notify", manifest.Ref{Type: "my::svc", Title: "s"}),
		"file { 'a':\n  content => @(END),\n    text\n    | END\n  notify  => My::Svc['s']\n}\n"},
	{"long text becomes a heredoc", "file { 'a':\n  mode => '0600',\n}\n", setAttribute("content", "1\n\n  $3\nTHE END\n5"),
		"file { 'a':\n  mode    => '0600',\n  content => @(END2),\n    1\n\n      $3\n    THE END\n    5\n    |- END2\n}\n"},
	{"a line that has to be long says so", "file { 'a':\n  content => 'x',\n}\n", setAttribute("content", strings.Repeat("k", 150)),
		"file { 'a':\n  content => '" + strings.Repeat("k", 150) + "', # lint:ignore:140chars\n}\n"},
	{"an array is edited by element", "user { 'a':\n  groups => [$main, 'x'],\n}\n",
		setAttribute("groups", list(manifest.Code("$main"), "x", "y")),
		"user { 'a':\n  groups => [$main, 'x', 'y'],\n}\n"},
	{"a first requirement", "file { 'a':\n  mode => '0600',\n}\n", require("p"),
		"file { 'a':\n  mode    => '0600',\n  require => Package['p'],\n}\n"},
	{"two first requirements", "file { 'a': }\n", require("p", "q", "p"), "file { 'a':\n  require => [Package['p'], Package['q']],\n}\n"},
	{"one requirement becomes an array", "file { 'a': require => User[$u] }\n", require("p"),
		"file { 'a': require => [User[$u], Package['p']] }\n"},
	{"a requirement that is there", "file { 'a': require => Package[p] }\n", require("p"), "file { 'a': require => Package[p] }\n"},
	{"a requirement in place of undef", "file { 'a': require => undef }\n", require("p"), "file { 'a': require => Package['p'] }\n"},
	{"an array of requirements grows", "file { 'a':\n  require => [\n    Package['p'], # first\n  ],\n}\n", require("p", "q"),
		"file { 'a':\n  require => [\n    Package['p'], # first\n    Package['q'],\n  ],\n}\n"},
}

func splitTitle(title string, pairs ...any) func(*subject) {
	return func(s *subject) { s.SplitTitle(s.body("'a'"), title, hash(pairs...)) }
}

var splitCases = []styleCase{
	{"one line", "package { ['a', 'b']: ensure => installed }\n\ninclude c\n", splitTitle("b", "ensure", manifest.Word("absent")),
		"package { 'a': ensure => installed }\npackage { 'b': ensure => absent }\n\ninclude c\n"},
	{"the copy has the body's other changes", `@file { ['a', "${d}/b", $c]:
  ensure  => file,
  content => @(END),
    text
    | END
  mode    => '0644',
}
`, func(s *subject) {
		splitTitle("/srv/b", "mode", nil, "owner", "x")(s)
		s.replace("@(END)", "text", "more")
	}, `@file { ['a', $c]:
  ensure  => file,
  content => @(END),
    more
    | END
  mode    => '0644',
}

@file { "${d}/b":
  ensure  => file,
  owner   => 'x',
  content => @(END),
    more
    | END
}
`},
	{"every title leaves", "package { ['a', 'b']: ensure => installed }\n", func(s *subject) {
		splitTitle("a", "ensure", "latest")(s)
		splitTitle("b", "ensure", "absent")(s)
	}, "package { 'a': ensure => latest }\npackage { 'b': ensure => absent }\n"},
	{"in a chain", "package { ['a', 'b']:\n  ensure => installed,\n}\n-> service { 's': }\n", splitTitle("b", "ensure", "latest"),
		"package {\n  'a':\n    ensure => installed;\n  'b':\n    ensure => latest,\n}\n-> service { 's': }\n"},
	{"beside a default body", "file {\n  default:\n    mode => '0644';\n  ['a', 'b']:\n    ensure => file;\n}\n",
		splitTitle("b", "mode", "0600"),
		"file {\n  default:\n    mode => '0644';\n  'a':\n    ensure => file;\n  'b':\n    ensure => file,\n    mode   => '0600';\n}\n"},
}
