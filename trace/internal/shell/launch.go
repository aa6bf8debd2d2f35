// Package shell runs the operator's shell with hooks around each command, and reads command lines.
package shell

import (
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	//go:embed hooks.bash
	bashHooks string
	//go:embed hooks.zshenv
	zshEnv string
	//go:embed hooks.zshrc
	zshHooks string
	//go:embed hooks.fish
	fishHooks string
)

// IsShell reports whether a program is a shell.
func IsShell(program string) bool {
	return slices.Contains(strings.Fields("sh bash dash ash zsh ksh mksh fish csh tcsh"), filepath.Base(program))
}

// HasHooks reports whether commands can be told apart in this shell.
func HasHooks(program string) bool {
	name := filepath.Base(program)
	return name == "bash" || name == "zsh" || name == "fish"
}

// WithHooks writes start-up files into dir, and returns the arguments and the additions to the environment that make the
// shell run hook, with an event's name as a further argument, around each command.
func WithHooks(program, dir string, hook []string) (argv, env []string, err error) {
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err == nil {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		return path
	}
	function := "__repair_hook() { command " + Quote(hook) + ` "$@"; }` + "\n"
	switch filepath.Base(program) {
	case "bash":
		argv = []string{program, "--rcfile", write("bashrc", function+bashHooks), "-i"}
	case "zsh":
		write(".zshenv", zshEnv)
		write(".zshrc", function+zshHooks)
		argv = []string{program, "-i"}
		env = []string{"ZDOTDIR=" + dir}
		if own, set := os.LookupEnv("ZDOTDIR"); set {
			env = append(env, "REPAIR_ZDOTDIR="+own)
		}
	default:
		function = "function __repair_hook; command " + quoteForFish(hook...) + " $argv; end\n"
		argv = []string{program, "--interactive", "--init-command", "source " + quoteForFish(write("hooks.fish", function+fishHooks))}
	}
	return argv, env, err
}

// Quote writes a command as a POSIX shell would read it.
func Quote(argv []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = word
		if word == "" || strings.Trim(word, plain) != "" {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func quoteForFish(argv ...string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(word) + "'"
	}
	return strings.Join(words, " ")
}

// PromptMark is what the hooks put before a recorded shell's prompt.
const PromptMark = "(rec) "
