package ospkg

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"repair/internal/catalog"
)

// maxScriptCalls ends a script that loops.
const maxScriptCalls = 5000

// pretendInstall is a new machine for one package's scripts. No program runs on it, and no file is touched.
type pretendInstall struct {
	shipped *catalog.Package
	made    catalog.Made
	calls   int
}

// madeBy follows a Debian package's preinst and postinst through a first install. read gives a file that the package ships.
func madeBy(p *catalog.Package, preinst, postinst string, read func(name string) string) *catalog.Made {
	install := &pretendInstall{shipped: p}
	install.follow(preinst, "install")
	install.follow(postinst, "configure", "")
	for _, name := range p.Files {
		if path.Base(path.Dir(name)) == "sysusers.d" {
			install.addSystemUsers(read(name))
		}
	}
	return &install.made
}

// withLasting adds the files that a package's postrm does not speak of.
func withLasting(made *catalog.Made, postrm string) *catalog.Made {
	words := strings.FieldsFunc(postrm, func(r rune) bool { return strings.ContainsRune(" \t\n\"'=;*$", r) })
	for _, name := range made.Files {
		isNamed := func(word string) bool {
			return strings.HasSuffix(word, path.Base(name)) || strings.Count(path.Clean(word), "/") > 1 && strings.HasPrefix(name, word)
		}
		if !slices.ContainsFunc(words, isNamed) {
			made.Lasting = append(made.Lasting, name)
		}
	}
	return made
}

func (i *pretendInstall) follow(script string, args ...string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || !isShellScript(script) || opensPipes(file) {
		return
	}
	runner, err := interp.New(
		interp.Env(expand.ListEnviron("PATH=/usr/sbin:/usr/bin")), interp.Dir("/"), interp.Params(append([]string{"--"}, args...)...),
		interp.CallHandler(i.count), interp.OpenHandler(i.open), interp.StatHandler(i.stat), interp.AccessHandler(i.access),
		interp.ReadDirHandler2(func(context.Context, string) ([]fs.DirEntry, error) { return nil, fs.ErrNotExist }),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return i.exec }),
	)
	if err == nil {
		_ = runner.Run(context.Background(), file) // What it made until it failed still counts.
	}
}

// opensPipes finds what the interpreter would do with real files, or leave running.
func opensPipes(file *syntax.File) (found bool) {
	syntax.Walk(file, func(node syntax.Node) bool {
		_, isSubstitution := node.(*syntax.ProcSubst)
		_, isCounted := node.(*syntax.CStyleLoop)
		_, isArithmetic := node.(*syntax.ArithmCmd)
		found = found || isSubstitution || isCounted || isArithmetic
		return !found
	})
	return found
}

func (i *pretendInstall) count(_ context.Context, args []string) ([]string, error) {
	if i.calls++; i.calls > maxScriptCalls {
		return nil, errors.New("the script does not end")
	}
	// A failure here may be the pretence's fault, so it must not end the script.
	if args[0] == "set" && len(args) == 2 && strings.HasPrefix(args[1], "-") || args[0] == "." || args[0] == "source" {
		return []string{":"}, nil
	}
	return args, nil
}

type nullFile struct{ io.Writer }

func (nullFile) Read([]byte) (int, error) { return 0, io.EOF }
func (nullFile) Close() error             { return nil }

func (i *pretendInstall) open(_ context.Context, name string, flag int, _ os.FileMode) (io.ReadWriteCloser, error) {
	if flag&os.O_CREATE != 0 {
		addPath(&i.made.Files, name)
	}
	return nullFile{io.Discard}, nil
}

func (i *pretendInstall) stat(_ context.Context, name string, _ bool) (fs.FileInfo, error) {
	mode := fs.FileMode(0o755)
	switch name = path.Clean(name); {
	case slices.Contains(i.shipped.Directories, name), slices.Contains(i.made.Directories, name), strings.Count(name, "/") == 1:
		mode |= fs.ModeDir
	case !slices.Contains(i.shipped.Files, name) && !slices.Contains(i.made.Files, name) && !isCommand(name):
		return nil, fs.ErrNotExist
	}
	return fstest.MapFS{"entry": {Mode: mode}}.Stat("entry")
}

func (i *pretendInstall) access(ctx context.Context, name string, _ interp.AccessMode) error {
	_, err := i.stat(ctx, name, true)
	return err
}

// valued lists the options that take a value in a word of its own.
var valued = map[string]string{
	"adduser": "--home --shell --ingroup --gecos --comment --uid --gid --firstuid --lastuid", "addgroup": "--gid",
	"useradd": "-d --home-dir --home -s --shell -g --gid -G --groups -c --comment -u --uid -k -K", "groupadd": "-g --gid -K",
	"mkdir": "-m --mode", "install": "-m -o -g --mode --owner --group", "ucf": "--sum-file -s --src-dir", "touch": "-r -d -t",
}

func (i *pretendInstall) exec(_ context.Context, args []string) error {
	program := path.Base(args[0])
	options, operands := map[string]string{}, []string{}
	for at := 1; at < len(args); at++ {
		name, value, _ := strings.Cut(args[at], "=")
		switch {
		case !strings.HasPrefix(name, "-"):
			operands = append(operands, args[at])
			continue
		case value == "" && at+1 < len(args) && slices.Contains(strings.Fields(valued[program]), name):
			at++
			value = args[at]
		}
		options[name] = value
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { _, given := options[name]; return given })
	}
	switch {
	// Nothing is there yet, and there is no older version.
	case slices.Contains([]string{"getent", "id", "grep", "egrep", "pidof", "cmp"}, program), has("--list", "--compare-versions"):
		return interp.ExitStatus(1)
	case len(operands) == 0:
	case len(operands) == 1 && (program == "addgroup" || program == "groupadd" || program == "adduser" && has("--group") && !has("--system")):
		addName(&i.made.Groups, operands[0])
	case len(operands) == 1 && program == "adduser":
		ownGroup := has("--group") || !has("--system", "--ingroup", "--gid")
		i.addUser(operands[0], ownGroup, options["--home"], !has("--no-create-home"))
	case len(operands) == 1 && program == "useradd":
		i.addUser(operands[0], !has("-g", "--gid", "-N"), options["-d"]+options["--home-dir"]+options["--home"], has("-m", "--create-home"))
	case program == "mkdir" || program == "install" && has("-d", "--directory"):
		addPath(&i.made.Directories, operands...)
	case program == "touch":
		addPath(&i.made.Files, operands...)
	case len(operands) == 2 && slices.Contains([]string{"cp", "install", "ucf"}, program) && !has("-r", "-R", "-a"):
		if info, err := i.stat(context.Background(), operands[1], true); err != nil || !info.IsDir() {
			addPath(&i.made.Files, operands[1])
		}
	}
	return nil
}

func (i *pretendInstall) addUser(name string, ownGroup bool, home string, makesHome bool) {
	addName(&i.made.Users, name)
	if ownGroup {
		addName(&i.made.Groups, name)
	}
	if makesHome {
		addPath(&i.made.Directories, home)
	}
}

// addSystemUsers reads sysusers.d(5).
func (i *pretendInstall) addSystemUsers(text string) {
	for line := range strings.Lines(text) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case fields[0] == "u" || fields[0] == "u!":
			i.addUser(fields[1], len(fields) < 3 || !strings.Contains(fields[2], ":"), "", false)
		case fields[0] == "g":
			addName(&i.made.Groups, fields[1])
		}
	}
}

var (
	accountName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	// lastingPath leaves out what a variable without a value has cut short, and what the script only works in.
	lastingPath = regexp.MustCompile(`^/(?:etc|opt|srv|usr|var/(?:cache|lib|log|spool|www))(?:/[\w@+-][\w.@+-]*)+$`)
	shellHeader = regexp.MustCompile(`^#! ?(?:/usr)?/bin/(?:env )?(?:ba|da)?sh\b`)
)

func addName(names *[]string, name string) {
	if accountName.MatchString(name) && !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
}

func addPath(paths *[]string, names ...string) {
	for _, name := range names {
		if name = strings.TrimSuffix(name, "/"); lastingPath.MatchString(name) && !slices.Contains(*paths, name) {
			*paths = append(*paths, name)
		}
	}
}

func isShellScript(text string) bool { return shellHeader.MatchString(text) }

func isCommand(name string) bool { return strings.HasSuffix(path.Dir(name), "bin") }

// maxProgram is the size up to which a shipped script is kept.
const maxProgram = 16 << 10

// programsOf picks the shell scripts among a package's commands.
func programsOf(p *catalog.Package, read func(name string) string) (programs map[string]string) {
	for _, name := range p.Files {
		if !isCommand(name) {
			continue
		}
		if text := read(name); isShellScript(text) {
			if programs == nil {
				programs = map[string]string{}
			}
			programs[name] = text
		}
	}
	return programs
}

// smallFilesIn reads the files below root that are no larger than a program may be.
func smallFilesIn(root string) func(name string) string {
	return func(name string) string {
		if info, err := os.Stat(path.Join(root, name)); err != nil || !info.Mode().IsRegular() || info.Size() > maxProgram {
			return ""
		}
		text, _ := os.ReadFile(path.Join(root, name)) // It is then not followed.
		return string(text)
	}
}
