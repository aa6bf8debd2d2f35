package shell

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Line is what can be told about a command line without running any of it.
type Line struct {
	// Calls are its simple commands with their words expanded, without wrappers such as sudo, and with the program's
	// base name first. Those of the shell scripts that it runs are among them.
	Calls [][]string
	// Paths are the absolute paths that it may change.
	Paths []string
	// Directories are those that it works in.
	Directories []string
	// Vague is set if it may also change a path that depends on a command's output.
	Vague bool
	// Effects are what it changes outside files.
	Effects []Effect
}

// UnknownText stands in a word for what only running the line would tell, such as a command's output.
const UnknownText = "\x01"

const (
	maxScript   = 256 << 10
	maxWord     = 1024
	maxNesting  = 4
	maxCalls    = 2000
	maxPaths    = 2000
	maxNodes    = 100_000
	maxVariable = 4096 // bytes of one that the line sets; each assignment can double it
	maxGlobbed  = 200  // directories that one line's wildcards may read
)

var (
	wrappers = strings.Fields("sudo doas env command builtin exec nohup time nice ionice timeout xargs setsid stdbuf")
	shells   = strings.Fields("sh bash dash zsh ksh su")
	readers  = strings.Fields(`ls ll cat less more head tail grep egrep fgrep zgrep zcat rg diff cmp stat file wc du df echo printf test [
		which type man id getent ps journalctl readlink realpath md5sum sha256sum tree lsof strings cut jq namei getfacl sleep`)
	copiers     = strings.Fields("cp mv ln install rsync scp")
	shebang     = regexp.MustCompile(`^#![^\n]*\b(?:ba|da|z|k)?sh\b`)
	wrapperWord = regexp.MustCompile(`^(?:-|\w+=|\d+[smh]?$)`)
)

type reader struct {
	Line
	readDir    func(string) ([]fs.DirEntry, error)
	readScript func(string) []byte
	dir        string
	variables  map[string]string
	globbed    int
	visited    int
	// input is that of the statement that is being read, and piped has what pipes give to later ones.
	input input
	piped map[*syntax.Stmt]input
}

// Read looks at a line that is about to run in dir.
func Read(text, dir string, env []string) Line {
	r := &reader{readDir: os.ReadDir, readScript: readScript}
	return r.read(text, dir, env)
}

func (r *reader) read(text, dir string, env []string) Line {
	r.variables = map[string]string{}
	r.piped = map[*syntax.Stmt]input{}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		r.variables[name] = value
	}
	r.enter(dir)
	r.script(text, 0)
	r.Paths = slices.Compact(slices.Sorted(slices.Values(r.Paths)))
	return r.Line
}

func (r *reader) enter(dir string) {
	r.dir = dir
	r.variables["PWD"] = dir
	if filepath.IsAbs(dir) && !slices.Contains(r.Directories, dir) {
		r.Directories = append(r.Directories, dir)
	}
}

func (r *reader) script(text string, nesting int) {
	if nesting > maxNesting || len(text) > maxScript {
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err == nil {
		r.walk(file, nesting)
		return
	}
	// It may be the syntax of fish or zsh, which mostly differs between the simple commands.
	parts := strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(";\n|&()", c) })
	if len(parts) > 1 {
		for _, part := range parts {
			r.script(part, nesting+1)
		}
	} else if words := strings.Fields(strings.NewReplacer(`"`, "", "'", "", ">", " ").Replace(text)); len(words) > 0 {
		r.call(words, maxNesting)
	}
}

func (r *reader) walk(root syntax.Node, nesting int) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			r.input = r.inputOf(node)
			r.noteKernelWrites(node)
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe {
				r.piped[node.Y] = r.outputOf(node.X)
			}
		case *syntax.Subshell:
			dir := r.dir
			for _, statement := range node.Stmts {
				r.walk(statement, nesting)
			}
			r.enter(dir)
			return false
		case *syntax.ForClause:
			loop, overWords := node.Loop.(*syntax.WordIter)
			if !overWords {
				break
			}
			for _, item := range r.expand(loop.Items...) {
				r.set(loop.Name.Value, item)
				if r.visited >= maxNodes {
					break
				}
				for _, statement := range node.Do {
					r.walk(statement, nesting)
				}
			}
			return false
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				text, _ := expand.Literal(r.config(), node.Value)
				r.set(node.Name.Value, text)
			}
		case *syntax.Redirect:
			if strings.Contains(node.Op.String(), ">") && node.Op != syntax.DplOut {
				for _, word := range r.expand(node.Word) {
					r.name(word)
				}
			}
		case *syntax.CallExpr:
			r.call(r.expand(node.Args...), nesting)
		}
		r.visited++
		return len(r.Calls) < maxCalls && r.visited < maxNodes
	})
}

func (r *reader) set(name, text string) {
	if len(text) > maxVariable {
		text = UnknownText
	}
	r.variables[name] = text
}

func (r *reader) config() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string { return r.variables[name] }),
		// Nothing is run, and a word that depends on it names no real path.
		CmdSubst: func(out io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(out, UnknownText)
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return UnknownText, nil },
		ReadDir2: func(dir string) ([]fs.DirEntry, error) {
			r.globbed++
			if r.globbed > maxGlobbed {
				return nil, nil
			}
			return r.readDir(dir)
		},
	}
}

func (r *reader) expand(words ...*syntax.Word) []string {
	var fields []string
	for _, word := range words {
		for field, err := range expand.FieldsSeq(r.config(), word) {
			if err != nil || len(fields) >= maxPaths {
				break
			}
			fields = append(fields, field)
		}
	}
	return fields
}

func (r *reader) absolute(word string) string {
	if filepath.IsAbs(word) {
		return filepath.Clean(word)
	}
	return filepath.Join(r.dir, word)
}

func (r *reader) name(word string) {
	path := r.absolute(word)
	r.Vague = r.Vague || strings.Contains(path, UnknownText)
	isPath := word != "" && len(word) < maxWord && filepath.IsAbs(path) && !strings.ContainsAny(path, "\x00\n"+UnknownText)
	if isPath && len(r.Paths) < maxPaths {
		r.Paths = append(r.Paths, path)
	}
}

func (r *reader) call(words []string, nesting int) {
	for len(words) > 1 && slices.Contains(wrappers, filepath.Base(words[0])) {
		for words = words[1:]; len(words) > 1 && wrapperWord.MatchString(words[0]); words = words[1:] {
			if words[0] == "-u" && len(words) > 2 {
				words = words[1:]
			}
		}
	}
	if len(words) == 0 {
		return
	}
	program, args := filepath.Base(words[0]), words[1:]
	operands := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if strings.HasPrefix(words[0], "/etc/init.d/") {
		args = append([]string{program}, args...)
		program = "service"
	}
	r.Calls = append(r.Calls, append([]string{program}, args...))
	r.addEffects(invocation{program: program, args: args, operands: operands, input: r.input, absolute: r.absolute}.effects())
	switch {
	case program == "cd" || program == "pushd":
		r.enter(r.absolute(append(operands, r.variables["HOME"])[0]))
	case program == "." || program == "source":
		r.scriptFile(append(operands, "")[0], nesting, nil)
	case slices.Contains(shells, program):
		defer r.enter(r.dir)
		if at := slices.IndexFunc(args, isCommandOption); at >= 0 && at+1 < len(args) {
			r.script(args[at+1], nesting+1)
		} else if at := slices.IndexFunc(operands, func(word string) bool { return word != "pipefail" }); at >= 0 {
			r.scriptFile(operands[at], nesting, nil)
		}
	case program == "find" && !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-exec") || arg == "-delete" }):
	case !slices.Contains(readers, program):
		r.nameAll(program, args, operands)
		if strings.Contains(words[0], "/") && program != "service" {
			defer r.enter(r.dir)
			r.scriptFile(words[0], nesting, shebang)
		}
	}
}

func isCommandOption(arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, "c")
}

func (r *reader) nameAll(program string, args, operands []string) {
	for _, arg := range args {
		if _, value, found := strings.Cut(arg, "="); found && strings.HasPrefix(value, "/") {
			r.name(value)
		} else if !strings.HasPrefix(arg, "-") {
			r.name(arg)
		}
	}
	if last := len(operands) - 1; last > 0 && slices.Contains(copiers, program) {
		for _, source := range operands[:last] {
			r.name(filepath.Join(operands[last], filepath.Base(source)))
		}
	}
}

func (r *reader) scriptFile(name string, nesting int, must *regexp.Regexp) {
	text := r.readScript(r.absolute(name))
	if len(text) > 0 && !bytes.Contains(text, []byte{0}) && (must == nil || must.Match(text)) {
		r.script(string(text), nesting+1)
	}
}

// readScript leaves out files of no size, since those of /proc can block.
func readScript(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxScript {
		return nil
	}
	text, _ := os.ReadFile(path)
	return text
}
