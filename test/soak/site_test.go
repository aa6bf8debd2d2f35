package soak

import (
	"fmt"
	"path"
	"strings"
)

// site is a control repo and a starting state, while they are drawn.
type site struct {
	*dice
	files                   map[string]string
	parameters, body, start strings.Builder
	hasDaemon, hasUser      bool
}

// place is a directory that resources put their files in.
type place struct {
	// path is as the code spells it, and real as the kernel does.
	path, real string
	// require is the resource that has to come first, or "".
	require string
	purged  bool
}

var features = []weighted[func(*site, place)]{
	{34, (*site).wholeFile}, {6, (*site).fileWithoutContent}, {3, (*site).absentPath}, {7, (*site).symlink}, {3, (*site).fileBehindLink},
	{5, (*site).copiedTree}, {4, (*site).localCopy}, {2, (*site).tidy}, {9, (*site).fileLines}, {8, (*site).iniSettings},
	{4, (*site).concat}, {4, (*site).hosts}, {3, (*site).authorizedKeys}, {2, (*site).mailAliases}, {1, (*site).augeas},
	{3, (*site).tunables}, {3, (*site).daemonConfig}, {3, (*site).accounts},
}

func drawSite(d *dice) incident {
	s := &site{dice: d, files: map[string]string{}}
	at := s.place()
	for i := range pickWeighted(d, []weighted[int]{{45, 1}, {40, 2}, {15, 3}}) {
		if i > 0 && s.chance(25) {
			at = s.place()
		}
		pickWeighted(d, features)(s, at)
	}
	header := "class app {\n"
	if s.parameters.Len() > 0 {
		header = "class app (\n" + s.parameters.String() + ") {\n"
	}
	s.files[manifestFile] = header + s.body.String() + "}\n"
	s.files[startScript] = s.start.String()
	return incident{Files: s.files}
}

func (s *site) run(format string, details ...any) { fmt.Fprintf(&s.start, format+"\n", details...) }

func (s *site) write(name, text string) { s.run("%s", writeCommand(name, text)) }

// declare adds a resource. attributes alternate names and code, and one without code is left out.
func (s *site) declare(kind, title string, attributes ...string) {
	fmt.Fprintf(&s.body, "  %s { '%s':\n", kind, title)
	for i := 0; i < len(attributes); i += 2 {
		if attributes[i+1] != "" {
			fmt.Fprintf(&s.body, "    %s => %s,\n", attributes[i], attributes[i+1])
		}
	}
	s.body.WriteString("  }\n")
}

func quote(text string) string {
	switch {
	case text == "":
		return ""
	case strings.Contains(text, "\n"):
		return `"` + strings.ReplaceAll(text, "\n", `\n`) + `"`
	}
	return "'" + text + "'"
}

func fileRef(name string) string { return "File['" + name + "']" }

// parameter makes a class parameter of a value, which then comes from a default or from Hiera.
func (s *site) parameter(name, value string) {
	if s.chance(25) {
		fmt.Fprintf(&s.parameters, "  $%s = %s,\n", name, quote(value))
		return
	}
	fmt.Fprintf(&s.parameters, "  $%s,\n", name)
	level := s.pick("common", "common", "nodes/node1.example.com")
	s.files[repoPrefix+"data/"+level+".yaml"] += fmt.Sprintf("app::%s: %s\n", name, quote(value))
}

// value is code for a value: a literal, or in so many percent of the calls a parameter.
func (s *site) value(percent int, value string) string {
	if value == "" || !s.chance(percent) {
		return quote(value)
	}
	name := s.name("value")
	s.parameter(name, value)
	return "$" + name
}

func (s *site) ownership(mode string) []string {
	return []string{
		"owner", s.value(10, s.sometimes(45, s.owner())), "group", s.value(10, s.sometimes(35, s.group())),
		"mode", s.value(10, s.sometimes(60, mode)),
	}
}

func (s *site) place() place {
	dir := "/srv/" + s.name("app", "shop", "proxy")
	at := place{path: dir, real: dir}
	shapes := []weighted[string]{{33, "unmanaged"}, {30, "managed"}, {20, "recursive"}, {10, "linked"}, {7, "managed link"}}
	switch pickWeighted(s.dice, shapes) {
	case "unmanaged":
		s.run("mkdir -p %s", dir)
	case "managed":
		s.run("mkdir -p %s", dir)
		s.declare("file", dir, append([]string{"ensure", "directory"}, s.ownership(s.directoryMode())...)...)
		at.require = fileRef(dir)
	case "recursive":
		s.run("mkdir -p %s", dir)
		at.purged = s.recursive(dir, "")
		at.require = fileRef(dir)
	case "linked":
		at.real = s.releases(dir)
		s.run("ln -s %s %s", s.spelling(dir, at.real), dir)
	case "managed link":
		at.real = s.releases(dir)
		s.declare("file", dir, "ensure", "link", "target", s.value(30, s.spelling(dir, at.real)))
		at.require = fileRef(dir)
	}
	s.neighbours(at.real)
	return at
}

// releases makes two directories for a link to choose from, and returns the first.
func (s *site) releases(name string) string {
	s.run("mkdir -p %[1]s-old %[1]s-new", name)
	if s.chance(50) {
		s.write(name+"-new/"+s.name("local")+".conf", s.plainText(".conf"))
	}
	return name + "-old"
}

func (s *site) neighbours(dir string) {
	if s.chance(55) {
		extension := s.extension()
		name := dir + "/" + s.name("local", "keep") + extension
		s.write(name, s.plainText(extension))
		if s.chance(25) {
			s.run("chmod 0600 %s", name)
		}
	}
	if s.chance(25) {
		below := dir + "/" + s.name("extra", "keep")
		s.run("mkdir -p %s", below)
		s.write(below+"/"+s.name("part")+".cfg", s.plainText(".cfg"))
	}
}

// recursive declares a directory that governs what lies below it, and reports whether it purges.
func (s *site) recursive(dir, source string) (purges bool) {
	purge := s.sometimes(55, "true")
	recurse := "true"
	if source != "" && s.chance(25) {
		recurse = "remote"
	}
	s.declare("file", dir, append([]string{
		"ensure", "directory", "source", quote(source), "recurse", recurse, "purge", purge, "force", s.sometimes(40, "true"),
		"recurselimit", s.sometimes(20, "1", "1", "2"), "ignore", s.sometimes(25, "'keep*'", "'*.cfg'", "['keep*', 'local*']"),
		"links", s.sometimes(8, "follow", "manage"), "replace", s.sometimes(4, "false"),
	}, s.ownership(s.pick("0644", "0640", "0755", "0664"))...)...)
	return purge != ""
}

// spelling is one of the ways in which a link can name its target.
func (d *dice) spelling(name, target string) string {
	up := strings.Repeat("../", strings.Count(path.Dir(name), "/"))
	switch {
	case d.chance(60):
		return target
	case within(target, path.Dir(name)):
		return d.sometimes(20, "./") + strings.TrimPrefix(target, path.Dir(name)+"/")
	}
	return up + target[1:]
}
