package trace

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/printable"
	"repair/internal/source"
	"repair/trace/internal/classify"
	"repair/trace/internal/session"
	"repair/trace/internal/snapshot"
)

// Options say what to record, and where to.
type Options struct {
	// Command is what to run. If it is empty, that is $SHELL.
	Command []string
	// Dir, Stdin, Stdout and Stderr are the command's, as in exec.Cmd.
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Messages gets what the operator should know. It may be nil.
	Messages io.Writer

	// Incident goes into the recording. Its Operator is only for a login as root, which names no one.
	Incident Incident

	// Output is the file to write. If it is empty, a new one is made in the state directory.
	Output string
	// StateDir holds the journal while recording. If it is empty, that is the user's usual directory, and the result becomes the Latest.
	StateDir string
	// Watch lists further paths to cover.
	Watch []string
	// Only covers nothing but the watched paths, and leaves the agent, packages, services and mounts alone. It needs no root.
	Only   bool
	Config config.Config
	// Node, if set, gives the identity and facts in place of the machine's agent, which only adds what it leaves out.
	// With Only, the agent is not asked.
	Node func(context.Context) (catalog.Node, error)
	// Identified, if set, is given the node and its cached catalog as soon as they are known, with their secrets. It must not block.
	Identified func(node catalog.Node, cachedCatalog []byte)
	// Hook is the start of a command line that calls the function Hook. Without it, a shell's commands are not told apart.
	Hook []string
}

func (o Options) say(messages ...string) {
	for _, message := range messages {
		if o.Messages != nil && message != "" {
			_, _ = fmt.Fprintln(o.Messages, "repair:", printable.Line(message)) // The terminal may be gone.
		}
	}
}

func (o Options) stateDirs() []string {
	if o.StateDir != "" {
		return []string{o.StateDir}
	}
	return stateDirs()
}

func (o Options) trustedStateDirs() []string {
	return slices.DeleteFunc(o.stateDirs(), func(dir string) bool { return !ours(dir) })
}

func (o Options) header() (session.Header, error) {
	header := session.Header{Only: o.Only, Config: o.Config, StateDirs: o.stateDirs()}
	header.Operator = Operator(o.Incident.Operator)
	header.Ticket = o.Incident.Ticket
	header.Expires = o.Incident.Expires
	header.Host, _ = os.Hostname()
	header.Home, _ = os.UserHomeDir()
	var err error
	header.Config.Watch, err = o.watchedPaths()
	if err != nil {
		return header, err
	}
	header.Output, err = checkOutput(o.Output)
	return header, err
}

// watchedPaths are absolute, with their links resolved.
func (o Options) watchedPaths() ([]string, error) {
	named := o.Watch
	if !o.Only {
		named = slices.Concat(named, o.Config.Watch)
	} else if len(named) == 0 {
		return nil, &source.Diagnostic{Summary: "there is nothing to record", Remedy: "Name a directory with --watch."}
	}
	var paths []string
	for _, path := range named {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		resolved, err := filepath.EvalSymlinks(absolute)
		if err != nil {
			resolved = snapshot.Resolve(absolute)
			o.say(path + " does not exist; it is watched in case it appears.")
		}
		paths = append(paths, resolved)
	}
	return paths, nil
}

// Operator names the person at this process. caller, which may be "", is who they are on the machine that they came from.
func Operator(caller string) string {
	return cmp.Or(os.Getenv("SUDO_USER"), caller, classify.UserName(uint32(os.Getuid())))
}
