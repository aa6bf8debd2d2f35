package model

import (
	"path"
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

// tools are the programs, beyond those on files, that real nodes run most.
var tools = map[string]func(*call) action{
	"apt-get": updateIndex, "apt": updateIndex, "aptitude": updateIndex, "yum": updateIndex, "dnf": updateIndex,
	"systemctl": systemctl, "service": service, "invoke-rc.d": service,
	"sysctl": sysctl, "update-alternatives": updateAlternatives,
	"a2enmod": apacheLinks, "a2dismod": apacheLinks, "a2ensite": apacheLinks, "a2dissite": apacheLinks,
	"a2enconf": apacheLinks, "a2disconf": apacheLinks,
	"postmap": postmap, "postalias": postmap, "visudo": visudo, "systemd-tmpfiles": tmpfiles, "tic": tic,
}

// generator is a program that makes something from the files at some paths, and takes only these arguments.
// With a * among those, it takes any word that is no option. Its output may be the start of several paths.
type generator struct{ arguments, inputs, output string }

var generators = map[string]generator{
	"update-ca-certificates": {
		"-f --fresh", "/usr/local/share/ca-certificates /etc/ca-certificates.conf", "/etc/ssl/certs/ca-certificates.crt",
	},
	"update-ca-trust":  {"extract enable", "/etc/pki/ca-trust/source", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"},
	"update-grub":      {"", "/etc/default/grub /etc/default/grub.d /etc/grub.d", "/boot/grub/grub.cfg"},
	"update-initramfs": {"-u -k all", "/etc/initramfs-tools /etc/modprobe.d", "/boot/initrd.img"},
	"locale-gen":       {"--keep-existing", "/etc/locale.gen", "/usr/lib/locale/locale-archive"},
	"ldconfig":         {"", "/etc/ld.so.conf /etc/ld.so.conf.d", "/etc/ld.so.cache"},
	"depmod":           {"-a", "/etc/depmod.d", "/usr/lib/modules/modules.dep"},
	"update-locale":    {"* --reset --no-checks", "/etc/locale.gen", "/etc/default/locale"},
	"pam-auth-update":  {"* --package --force --enable --disable --remove", "/usr/share/pam-configs", "/etc/pam.d/common-"},
	"newaliases":       {"", "/etc/aliases", "/etc/aliases.db"},
}

func isTool(name string) bool {
	_, isGenerator := generators[name]
	return isGenerator || tools[name] != nil || path.Dir(name) == "/etc/init.d"
}

func (c *call) runTool() action {
	var a action
	switch g, isGenerator := generators[c.name]; {
	case isGenerator:
		a = c.generate(g)
	case tools[c.name] != nil:
		a = tools[c.name](c)
	default:
		c.args = append([]string{path.Base(c.name)}, c.args...)
		a = service(c)
	}
	if a.test == nil {
		a.steps = append([]step{{needs: c.needProgram(c.written, c.path)}}, a.steps...)
	}
	return a
}

// generate follows only the inputs that refresh no command. One that does is taken in by the run which it sets off.
func (c *call) generate(g generator) action {
	known := strings.Fields(g.arguments)
	isOther := func(arg string) bool {
		return !slices.Contains(known, arg) && (strings.HasPrefix(arg, "-") || !slices.Contains(known, "*"))
	}
	if slices.ContainsFunc(c.args, isOther) {
		c.refuse("an argument of " + c.name + " is not modelled")
	}
	if at := slices.IndexFunc(c.writers, func(r *Resource) bool { return r != c.current && strings.HasPrefix(r.Writes, g.output) }); at >= 0 {
		c.current.scripts = append(c.current.scripts, c.writers[at].Writes)
		c.refuse("what " + c.name + " makes of a file that the catalog writes too is not modelled")
	}
	c.assume(c.name + " succeeds, and makes only " + g.output + " and its like, from " + strings.ReplaceAll(g.inputs, " ", " and ") + ".")
	var steps []*lang.Stmt
	for _, r := range c.writers {
		isInput := slices.ContainsFunc(strings.Fields(g.inputs), func(input string) bool { return isWithin(r.Writes, input) })
		if !isInput || r == c.current || c.refreshing[r] || c.before(r, c.current) || c.before(c.current, r) {
			continue
		}
		p := c.at(r.Writes)
		for _, pair := range c.textCells(p, c.textOf(p)) {
			taken := c.cell("other", "what "+c.name+" makes of "+p.name, c.World.Of(pair[0]).Property, anyValue)
			steps = append(steps, lang.Set(taken, pair[0]))
		}
	}
	if dir := c.nodes[path.Dir(g.output)]; c.nodes[g.output] != nil || dir != nil && dir.listed {
		steps = append(steps, c.makeDirectories(c.at(g.output).up(), c.by), c.touch(c.at(g.output)))
	}
	return action{steps: []step{{effect: lang.Do(steps...)}}}
}

// postmap makes a table's database beside it.
func postmap(c *call) action {
	c.options("", "")
	return action{steps: c.each(c.operands, func(table string) step {
		source := c.resolved(strings.TrimPrefix(strings.TrimPrefix(table, "hash:"), "btree:"))
		database := c.at(source.name + ".db")
		made := lang.Do(c.become(database, lang.File, c.by), c.copyMode(source, database))
		return step{c.needFile(source), lang.Do(lang.If(lang.Not(c.exists(database)), made), c.write(database, c.textOf(source)))}
	})}
}

// tic compiles the description of a terminal.
func tic(c *call) action {
	c.options("x", "")
	if c.layout.managed["/etc/terminfo"] {
		c.refuse("what tic makes in a directory that the catalog manages is not modelled")
	}
	c.assume("tic succeeds, and writes only below /etc/terminfo.")
	return action{steps: c.each(c.operands, func(file string) step { return step{needs: c.needFile(c.resolved(file))} })}
}

func visudo(c *call) action {
	file, isNamed := c.options("cqs", "f")['f']
	if !c.has("c") || !isNamed {
		c.refuse("only a check of one file by visudo is modelled")
		return action{test: lang.True}
	}
	c.assume("visudo accepts the content.")
	return action{test: c.readable(c.resolved(file))}
}

// tmpfiles is modelled where the catalog gives the lines, and uses none of the paths in them.
func tmpfiles(c *call) action {
	c.args = slices.DeleteFunc(c.args, func(arg string) bool { return arg == "--create" || arg == "--remove" })
	c.options("", "")
	return action{steps: c.each(c.operands, func(file string) step {
		text := knownText(c.byName[[2]string{"File", file}])
		c.current.scripts = append(c.current.scripts, commentLine.ReplaceAllString(text, ""))
		isUsed := func(name string) bool { return c.nodes[name] != nil || c.isBelowListed(name) }
		if text == "" || slices.ContainsFunc(pathsIn(commentLine.ReplaceAllString(text, "")), isUsed) {
			c.refuse("what systemd-tmpfiles does to the catalog's own paths is not modelled")
			return step{}
		}
		return step{needs: c.needFile(c.resolved(file))}
	})}
}

func (b *builder) isBelowListed(name string) bool {
	for name != "/" {
		if name = path.Dir(name); b.nodes[name] != nil && b.nodes[name].listed {
			return true
		}
	}
	return false
}

// apacheLinks is a2enmod and its like, which keep links from one directory into another.
func apacheLinks(c *call) action {
	c.options("qf", "")
	c.assume("a2enmod and its like change only the links of what they are given, and of nothing that depends on it.")
	kind, suffixes := "conf", []string{".conf"}
	if strings.HasSuffix(c.name, "mod") {
		kind, suffixes = "mods", []string{".load", ".conf"}
	} else if strings.HasSuffix(c.name, "site") {
		kind = "sites"
	}
	return action{steps: c.each(c.operands, func(name string) (s step) {
		for i, suffix := range suffixes {
			file := strings.TrimSuffix(name, ".conf") + suffix
			original, link := c.at("/etc/apache2/"+kind+"-available/"+file), c.at("/etc/apache2/"+kind+"-enabled/"+file)
			isThere := c.exists(original)
			if strings.HasPrefix(c.name, "a2dis") {
				isThere = lang.Or(isThere, c.exists(link))
				s.effect = lang.Do(s.effect, lang.If(c.is(link, lang.Link), c.unlink(link)))
				c.may(link.node, lang.Link)
			} else {
				target := "../" + kind + "-available/" + file
				c.layout.addLink(link.name, target)
				s.effect = lang.Do(s.effect, lang.If(lang.And(isThere, lang.Not(c.exists(link))), c.createLink(link, target, c.by)))
			}
			if i == 0 {
				c.want(original)
				s.needs = lang.Need(isThere, original.name, "does not exist")
			}
		}
		return s
	})}
}

// preseed answers a package's questions.
func (c *call) preseed(lines string) []step {
	var steps []*lang.Stmt
	for line := range strings.Lines(lines) {
		fields := strings.Fields(line)
		if len(fields) < 3 {
			c.refuse("this input of debconf-set-selections is not modelled")
			break
		}
		answer := c.cell("other", "the debconf question "+fields[1], "answer", anyValue)
		steps = append(steps, lang.Set(answer, c.setting("="+strings.Join(fields[3:], " "))))
		// The package asks as it is installed.
		p := c.software.byName[fields[0]]
		if p != nil && p.declared != nil && !c.before(c.current, p.declared) && !c.before(p.declared, c.current) {
			c.refuse("it answers a question of " + p.declared.Ref() + ", and is not ordered against it")
		}
	}
	return []step{{effect: lang.Do(steps...)}}
}
