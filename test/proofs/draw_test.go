package proofs

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
)

// The paths that manifests use. Each is always of one kind.
const (
	directory = "/srv/d"
	inner     = "/srv/d/sub"
	link      = "/srv/current"
	settings  = "/srv/app.ini"
	// tree is edited with Augeas only.
	tree = "/srv/tree.conf"
)

var files = []string{"/srv/d/a", "/srv/d/b", "/srv/d/sub/c", "/srv/list"}

type dice struct {
	*rand.Rand
	// files are the few that one manifest uses, so that its resources meet.
	files []string
	// lens is set for a manifest of augeas resources.
	lens *lens
}

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }
func (d dice) file() string                  { return d.pick(d.files...) }
func (d dice) line() string                  { return d.pick("alpha", "beta", "port=1", "port=2") }
func (d dice) mode() string                  { return d.pick("0600", "0644", "0755", "4755", "2755") }
func (d dice) owner() string                 { return d.pick("root", "daemon", "www-data") }

// some keeps each parameter in a third of the calls.
func (d dice) some(parameters ...string) []string {
	return slices.DeleteFunc(parameters, func(string) bool { return d.IntN(3) > 0 })
}

type resource struct {
	kind, title string
	parameters  []string
}

func (r resource) ref() string {
	return strings.ToUpper(r.kind[:1]) + r.kind[1:] + "['" + r.title + "']"
}

func quoted(name, text string) string {
	return name + ` => "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "\n", `\n`).Replace(text) + `"`
}

func (d dice) content() string { return d.pick("", "alpha\n", "alpha\nbeta\n", "port=1\n", "beta") }

func (d dice) fileResource() resource {
	attributes := d.some(quoted("mode", d.mode()), quoted("owner", d.owner()), quoted("group", d.owner()))
	switch d.IntN(10) {
	case 0:
		return resource{"file", d.file(), []string{"ensure => absent"}}
	case 1:
		return resource{"file", link, []string{"ensure => link", quoted("target", d.pick(directory, d.file()))}}
	case 2, 3:
		return resource{"file", d.pick(directory, inner), append(attributes, "ensure => directory")}
	case 4:
		purge := d.some("purge => true, force => true")
		return resource{"file", directory, slices.Concat(attributes, purge, []string{"ensure => directory", "recurse => true"})}
	}
	text := d.some(quoted("content", d.content()), "replace => false")
	return resource{"file", d.file(), slices.Concat(attributes, text, []string{"ensure => file"})}
}

func (d dice) entry(title string) resource {
	if d.IntN(3) == 0 {
		return resource{"ini_setting", title, []string{
			quoted("path", settings), quoted("section", d.pick("s", "t")), quoted("setting", d.pick("k", "k", "k", "j", "a=b", "#c")),
			quoted("value", d.pick("1", "1", "2", "2", "a\nb", " padded", "")), d.pick("ensure => present", "ensure => present", "ensure => absent"),
		}}
	}
	parameters := []string{quoted("path", d.file()), quoted("line", d.line())}
	if d.IntN(5) == 0 {
		return resource{"file_line", title, append(parameters, "ensure => absent")}
	}
	return resource{"file_line", title, append(parameters, d.some(quoted("match", "^port="))...)}
}

// command comes with a guard that suits it.
func (d dice) command() (command, unless string) {
	file, other, line := d.file(), d.file(), d.line()
	choices := [][2]string{
		{"touch " + file, "test -f " + file},
		{"mkdir -p " + inner, "test -d " + inner},
		{"mkdir " + directory, "test -d " + directory},
		{"echo " + line + " >> " + file, "grep -qx " + line + " " + file},
		{"echo " + line + " > " + file, "grep -q " + line + " " + file},
		{"printf " + line + " > " + file, "test -s " + file},
		{"cp " + other + " " + file, "cmp -s " + other + " " + file},
		{"rm -f " + file, "test ! -e " + file},
		{"mv " + other + " " + file, "test -e " + file},
		{"chown " + d.owner() + " " + file, "test -x " + file},
		{"chgrp " + d.owner() + " " + file, "false"},
		{"chmod " + d.mode() + " " + file, "test -x " + file},
		{"sed -i 's/^port=.*/port=2/' " + file, "grep -qx port=2 " + file},
		{"sed -i '/^alpha/d' " + file, "! grep -q ^alpha " + file},
		{"install -m " + d.mode() + " " + other + " " + file, "test -e " + file},
		// These have no model.
		{"seq 3 > " + file, "test -s " + file},
		{"truncate -s 0 " + file, "test -f " + file},
	}
	choice := choices[d.IntN(len(choices))]
	return choice[0], choice[1]
}

const script = "/srv/setup"

func (d dice) exec(title string) resource {
	command, unless := d.command()
	switch more, _ := d.command(); d.IntN(8) {
	case 0:
		command += d.pick(" && ", "; ", " || ") + more
	case 1:
		command = script
	}
	guard := d.pick(quoted("unless", unless), quoted("unless", unless), quoted("unless", unless), quoted("creates", d.file()),
		"refreshonly => true", "refreshonly => true", quoted("onlyif", "test -f "+d.file()))
	return resource{"exec", title, []string{quoted("command", command), guard, "provider => shell", "path => '/usr/bin:/bin'"}}
}

func (d dice) shippedScript() resource {
	first, guard := d.command()
	second, _ := d.command()
	text := "#!/bin/sh\n" + d.pick("", "set -e\n", guard+" && exit 0\n") + first + "\n" + second + "\n"
	return resource{"file", script, []string{quoted("content", text), "mode => '0755'"}}
}

// manifest draws two to six resources, and edges that follow their order.
func (d dice) manifest() string {
	var resources []resource
	add := func(r resource) {
		if !slices.ContainsFunc(resources, func(other resource) bool { return other.ref() == r.ref() }) {
			resources = append(resources, r)
		}
	}
	kinds := []func(title string) resource{func(string) resource { return d.fileResource() }, d.entry, d.exec}
	most := 5
	if d.lens != nil {
		kinds = []func(string) resource{d.augeas}
		most = 3
	}
	for i := range 2 + d.IntN(most-1) {
		r := kinds[d.IntN(len(kinds))](fmt.Sprint("r", i))
		if slices.Contains(r.parameters, quoted("command", script)) {
			add(d.shippedScript())
		}
		add(r)
	}
	var text strings.Builder
	for _, r := range resources {
		fmt.Fprintf(&text, "%s { '%s': %s }\n", r.kind, r.title, strings.Join(r.parameters, ", "))
	}
	density := d.IntN(4)
	for j, then := range resources {
		for _, first := range resources[:j] {
			// An edge towards a parent would close a cycle with Puppet's own.
			if d.IntN(3) < density && !strings.HasPrefix(first.title, then.title+"/") {
				fmt.Fprintf(&text, "%s %s %s\n", first.ref(), d.pick("->", "~>"), then.ref())
			}
		}
	}
	return text.String()
}

// entry is one path of a starting state.
type entry struct {
	Name, Kind, Text, Owner string
	Mode                    uint32
}

// start draws a used machine.
func (d dice) start() (paths []entry) {
	add := func(name, kind, text string, modes ...uint32) {
		hasParent := path.Dir(name) == "/srv" || slices.ContainsFunc(paths, func(e entry) bool { return e.Name == path.Dir(name) })
		if hasParent && d.IntN(5) > 0 {
			paths = append(paths, entry{name, kind, text, d.owner(), modes[d.IntN(len(modes))]})
		}
	}
	add(directory, "directory", "", 0o755, 0o700)
	add(inner, "directory", "", 0o755)
	for _, name := range d.files {
		add(name, "file", d.pick(d.content(), "port=1\nport=3\n", "gamma"), 0o644, 0o600, 0o4755)
	}
	add(settings, "file", d.pick("", "[s]\nk = 1\n", "[t]\nk = 3\n\n[s]\nj = 1\n"), 0o644)
	if d.lens != nil {
		add(tree, "file", d.pick(d.lens.texts...), 0o644)
	}
	return paths
}

func newDice(seed uint64) dice {
	d := dice{Rand: rand.New(rand.NewPCG(seed, 0))}
	for range 2 {
		d.files = append(d.files, d.pick(files...))
	}
	d.files = slices.Compact(d.files)
	if seed%5 == 0 {
		d.lens = &lenses[d.IntN(len(lenses))]
	}
	return d
}
