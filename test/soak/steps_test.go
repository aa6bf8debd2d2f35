package soak

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// operator draws shell commands that suit the machine as it is.
type operator struct {
	*dice
	pristine, now tree
	manifest      string
	// last is the path of the previous step, which the next one often shares.
	last string
}

// A step is "" where the machine has nothing that it could work on.
var steps = []weighted[func(*operator) string]{
	{30, (*operator).editLine}, {13, (*operator).addLine}, {7, (*operator).removeLine}, {5, (*operator).comment},
	{9, (*operator).chmod}, {6, (*operator).chown}, {9, (*operator).create}, {7, (*operator).remove}, {4, (*operator).rename},
	{14, (*operator).relink}, {3, (*operator).replaceByLink}, {3, (*operator).replaceLink}, {70, (*operator).changeAccount},
}

// tanglingSteps make one path depend on another, which is where most contradictions have been.
var tanglingSteps = []weighted[func(*operator) string]{
	{3, (*operator).rename}, {6, (*operator).relink}, {3, (*operator).replaceByLink}, {4, (*operator).replaceLink}, {2, (*operator).remove},
}

// drawScripts draws older drift, which most cases lack, and a hot-fix.
func drawScripts(d *dice, manifest string, pristine, converged tree) (drift, hotfix string) {
	o := &operator{dice: d, manifest: manifest, pristine: pristine, now: converged}
	if d.chance(20) {
		drift = o.script(steps, 1)
		if d.chance(25) {
			return drift, o.undo(converged)
		}
	}
	return drift, o.script(steps, pickWeighted(d, []weighted[int]{{60, 1}, {28, 2}, {12, 3}}))
}

// drawTangledScripts puts a tangling step among the others, and drift before half of the hot-fixes.
func drawTangledScripts(d *dice, manifest string, pristine, converged tree) (drift, hotfix string) {
	o := &operator{dice: d, manifest: manifest, pristine: pristine, now: converged}
	drift = o.script(steps, d.IntN(2))
	return drift, o.script(steps, d.IntN(2)) + o.script(tanglingSteps, 1) + o.script(steps, d.IntN(2))
}

func (o *operator) script(steps []weighted[func(*operator) string], length int) (script string) {
	for tries := 0; length > 0 && tries < maxDraws; tries++ {
		step := pickWeighted(o.dice, steps)(o)
		if next, err := shell(o.now, step); err == nil && !maps.Equal(next, o.now) {
			o.now = next
			script += step + "\n"
			length--
		}
	}
	return script
}

// undo brings the machine back by hand to what Puppet had left.
func (o *operator) undo(converged tree) (script string) {
	for _, name := range o.now.paths() {
		if o.now[name].kind != converged[name].kind {
			script += "rm -rf " + name + "\n"
		}
	}
	for _, name := range converged.paths() {
		have, want := o.now[name], converged[name]
		if have == want || !within(name, "/srv") {
			continue
		}
		switch want.kind {
		case link:
			script += fmt.Sprintf("ln -sfn %s %s", want.data, name)
		case directory:
			script += fmt.Sprintf("mkdir -p %s && chmod %05o %[1]s", name, want.mode)
		default:
			script += fmt.Sprintf("%s && chmod %04o %s", writeCommand(name, withoutHeader(want.data)), want.mode, name)
		}
		script += fmt.Sprintf(" && chown -h %d:%d %s\n", want.uid, want.gid, name)
	}
	return script
}

var providerHeader = regexp.MustCompile(`(?m)^# HEADER.*\n`)

// withoutHeader keeps the time of day out of a case.
func withoutHeader(text string) string { return providerHeader.ReplaceAllString(text, "") }

// choose returns a path below /srv of one of the kinds that suits, or "".
func (o *operator) choose(suits func(name string) bool, kinds ...string) string {
	names := slices.DeleteFunc(o.now.paths(), func(name string) bool {
		return !strings.HasPrefix(name, "/srv/") || !slices.Contains(kinds, o.now[name].kind) || !suits(name)
	})
	if len(names) == 0 {
		return ""
	}
	return o.pick(names...)
}

// subject prefers what the code names.
func (o *operator) subject(kinds ...string) string {
	if slices.Contains(kinds, o.now[o.last].kind) && o.chance(40) {
		return o.last
	}
	o.last = o.choose(func(name string) bool { return strings.Contains(o.manifest, "/"+path.Base(name)+"'") }, kinds...)
	if o.last == "" || o.chance(35) {
		o.last = o.choose(func(string) bool { return true }, kinds...)
	}
	return o.last
}

// textFile prefers a table in /etc once Puppet manages an entry of it.
func (o *operator) textFile() string {
	for _, table := range []string{hostsFile, aliasesFile} {
		if o.now[table] != o.pristine[table] && o.chance(60) || o.chance(1) {
			return table
		}
	}
	if o.now[daemonFile].kind == file && o.chance(60) {
		return daemonFile
	}
	return o.subject(file)
}

// line returns a line of a file that is no comment, and a sed address for it. Both are "" if there is none.
func (o *operator) line(name string) (text, address string) {
	lines := slices.DeleteFunc(strings.Split(o.now[name].data, "\n"), func(line string) bool {
		return line == "" || isComment(line) || line[0] == '[' || strings.HasPrefix(line, "127.")
	})
	if len(lines) == 0 {
		return "", ""
	}
	text = o.pick(lines...)
	return text, "/^" + strings.NewReplacer(".", `\.`, "/", `\/`, "\t", `\t`).Replace(text) + "$/"
}

func sed(name, address, command string) string {
	if address == "" {
		return ""
	}
	return fmt.Sprintf("sed -i '%s%s' %s", address, command, name)
}

var (
	firstWord = regexp.MustCompile(`^\S+`)
	lastWord  = regexp.MustCompile(`[^\s=]+$`)
	keyWord   = regexp.MustCompile(`AAAA\S+`)
)

func (o *operator) editLine() string {
	name := o.textFile()
	text, address := o.line(name)
	switch path.Base(name) {
	case "hosts":
		text = firstWord.ReplaceAllString(text, o.address())
	case "aliases":
		text = lastWord.ReplaceAllString(text, o.name("pager")+"@example.com")
	case "authorized_keys":
		text = keyWord.ReplaceAllString(text, o.publicKey())
	default:
		text = lastWord.ReplaceAllString(text, o.settingValue())
	}
	return sed(name, address, "c "+text)
}

func (o *operator) newLine(name string) string {
	switch path.Base(name) {
	case "hosts":
		return o.address() + " " + o.name("cache") + ".example.com"
	case "aliases":
		return o.name("abuse") + ": root"
	case "authorized_keys":
		return "ssh-ed25519 " + o.publicKey() + " " + o.name("carol")
	}
	if text, _ := o.line(name); text != "" && o.chance(12) {
		return lastWord.ReplaceAllString(text, o.settingValue()) // A second value for one setting.
	}
	return o.settingName() + cmp.Or(separators[path.Ext(name)], " ") + o.settingValue()
}

func (o *operator) addLine() string {
	name := o.textFile()
	if _, address := o.line(name); name == "" || o.chance(45) {
		return sed(name, address, o.pick("a ", "i ")+o.newLine(name))
	}
	return fmt.Sprintf("echo '%s' >>%s", o.newLine(name), name)
}

func (o *operator) removeLine() string {
	name := o.textFile()
	_, address := o.line(name)
	return sed(name, address, "d")
}

func (o *operator) comment() string {
	name := o.textFile()
	_, address := o.line(name)
	return sed(name, address, o.pick("s/^/#/", "s/^/# /", "i # raised during the outage"))
}

// onPath is "" without a path.
func onPath(command, name string) string {
	if name == "" {
		return ""
	}
	return command + " " + name
}

func (o *operator) chmod() string {
	name := o.subject(file, directory)
	if o.now[name].kind == file {
		return onPath("chmod "+o.fileMode(), name)
	}
	return onPath("chmod "+o.pick(o.directoryMode(), o.directoryMode(), o.directoryMode(), "-R g+w", "-R o-rwx"), name)
}

func (o *operator) chown() string {
	owner := o.pick(o.owner(), ":"+o.group(), o.owner()+":"+o.group())
	return onPath("chown -h "+o.sometimes(12, "-R ")+owner, o.subject(file, directory, link))
}

// newPath is a free name in some directory.
func (o *operator) newPath(extension string) string {
	dir := cmp.Or(o.choose(func(string) bool { return true }, directory), "/srv")
	if o.now[dir+"/default.conf"].kind == "" && extension == ".conf" && o.chance(30) {
		return dir + "/default.conf"
	}
	return dir + "/" + o.name("new", "new", "keep") + extension
}

// target is something else of a kind for a link to lead to, or "".
func (o *operator) target(name, kind string) string {
	target := o.choose(func(other string) bool { return !within(other, name) && !within(name, other) }, kind)
	if target == "" {
		return ""
	}
	return o.spelling(name, target)
}

func (o *operator) create() string {
	extension := o.extension()
	switch pickWeighted(o.dice, []weighted[string]{{65, file}, {20, directory}, {15, link}}) {
	case directory:
		dir := o.newPath("")
		return "mkdir " + dir + o.sometimes(60, " && "+writeCommand(dir+"/first"+extension, o.plainText(extension)))
	case link:
		name := o.newPath("")
		return linkCommand("", o.target(name, o.pick(file, file, directory)), name)
	}
	o.last = o.newPath(extension)
	return writeCommand(o.last, o.plainText(extension))
}

func linkCommand(first, target, name string) string {
	if target == "" || name == "" {
		return ""
	}
	return fmt.Sprintf("%sln -sfn %s %s", first, target, name)
}

func (o *operator) remove() string {
	if o.chance(25) {
		return onPath("rm -r", o.subject(directory))
	}
	return onPath("rm", o.subject(file, link))
}

func (o *operator) rename() string {
	name := o.subject(file, directory, link)
	if name == "" {
		return ""
	}
	sibling := path.Dir(name) + "/" + o.name("moved") + path.Ext(name)
	return "mv " + name + " " + o.pick(sibling, sibling, name+".disabled", o.newPath(path.Ext(name)))
}

func (o *operator) relink() string {
	name := o.subject(link)
	return linkCommand("", o.target(name, cmp.Or(o.now.follow(name).kind, file)), name)
}

func (o *operator) replaceByLink() string {
	name := o.subject(directory, o.pick(directory, file))
	if o.chance(60) {
		moved := "/srv/" + o.name("volume") + path.Ext(name)
		return linkCommand("mv "+name+" "+moved+" && ", o.spelling(name, moved), name)
	}
	return linkCommand("rm -r "+name+" && ", o.target(name, o.now[name].kind), name)
}

func (o *operator) replaceLink() string {
	name := o.subject(link)
	if name == "" {
		return ""
	}
	return fmt.Sprintf("cp -rL %[1]s /srv/copied && rm %[1]s && mv /srv/copied %[1]s", name)
}

func (o *operator) changeAccount() string {
	if o.now[passwdFile] == o.pristine[passwdFile] {
		return ""
	}
	return o.pick("usermod -s /bin/dash deploy", "usermod -s /usr/sbin/nologin deploy", "usermod -aG svc deploy", "usermod -G '' deploy",
		"usermod -c Releases deploy", "groupadd -g 1950 audit", "useradd -u 1960 -g ops oncall")
}
