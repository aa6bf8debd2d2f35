package provider

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"repair/internal/cache"
	"repair/internal/catalog"
	"repair/internal/child"
	"repair/internal/sandbox"
	"repair/internal/secret"
	"repair/internal/value"
)

// The driver looks for these paths around each step, which tells whose the lookups are.
const (
	stepBegins = sandbox.OwnDir + "/begin"
	stepEnds   = sandbox.OwnDir + "/end"
)

var errProviderCrashed = errors.New("its provider crashed")

// scratchMachine is one confined Ruby process.
type scratchMachine struct {
	process  *child.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
	output   bytes.Buffer
	timeout  time.Duration
	ruby     string
	cache    *cache.Store

	mutex sync.Mutex
	// lookups are the paths that were looked for since the question began, in order.
	lookups []string
}

func startScratchMachine(ctx context.Context, o AskOptions) (*scratchMachine, error) {
	if !sandbox.CanWatch() {
		return nil, errors.New("the sandbox takes Linux 5.5 or later")
	}
	m := &scratchMachine{timeout: o.Timeout, ruby: rubyHome(o.Ruby), cache: o.Cache}
	shared := map[string]string{}
	if m.ruby != "" {
		shared[m.ruby] = m.ruby
	}
	for name, dir := range o.Modules {
		shared[path.Join(sandbox.OwnDir, "modules", name, "lib")] = dir
	}
	var err error
	if m.process, err = sandbox.Scratch(context.WithoutCancel(ctx), shared, o.Ruby, "-W0", "-e", script(askRuby)); err != nil {
		return nil, err
	}
	if err := m.start(); err != nil {
		return nil, err
	}
	setup := map[string]any{
		"facts": append(value.Hash{}, o.Facts...), "own": sandbox.OwnDir, "begin": stepBegins, "end": stepEnds,
		"seccomp": []int{unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER},
		"filter":  sandbox.ScratchFilter(), "close": unix.SYS_CLOSE,
	}
	err = json.NewEncoder(m.requests).Encode(setup)
	if err == nil {
		_, err = m.next(ctx, defaultStepTime)
	}
	if err != nil {
		m.stop()
		said := firstLine(m.output.String())
		return nil, fmt.Errorf("the sandbox does not start (%s; see `repair doctor`)", cmp.Or(said, err.Error()))
	}
	return m, nil
}

// rubyHome is the installation of a Ruby that is not the system's or the vendor's, or "".
func rubyHome(ruby string) string {
	if sandbox.IsBorrowed(ruby) {
		return ""
	}
	return filepath.Dir(filepath.Dir(ruby))
}

func (m *scratchMachine) start() (err error) {
	if m.requests, err = m.process.StdinPipe(); err != nil {
		return err
	}
	replies, err := m.process.StdoutPipe()
	if err != nil {
		return err
	}
	m.replies = bufio.NewReader(replies)
	theirs, err := sandbox.Watch(m.note)
	if err != nil {
		return err
	}
	defer theirs.Close()
	m.process.Purpose = "providers"
	m.process.ExtraFiles = []*os.File{theirs}
	m.process.Stderr = &limitedWriter{&m.output}
	m.process.WaitDelay = time.Second
	return m.process.StartLasting()
}

func (m *scratchMachine) note(lookup sandbox.Lookup) {
	const maxLookups = 1 << 20
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if lookup.Path != "" && len(m.lookups) < maxLookups {
		m.lookups = append(m.lookups, path.Clean(lookup.Path))
	}
}

func (m *scratchMachine) takeLookups() []string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	taken := m.lookups
	m.lookups = nil
	return taken
}

// limitedWriter keeps the first of what a provider prints.
type limitedWriter struct{ *bytes.Buffer }

func (w *limitedWriter) Write(data []byte) (int, error) {
	const maxKept = 4096
	w.Buffer.Write(data[:min(len(data), max(maxKept-w.Len(), 0))])
	return len(data), nil
}

func (m *scratchMachine) stop() { sandbox.Stop(m.process) }

// next returns the answer to one step, or nil once the question has ended.
func (m *scratchMachine) next(ctx context.Context, limit time.Duration) (*catalog.Answer, error) {
	limited, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("its provider gave no answer within %s", limit))
	defer cancel()
	defer context.AfterFunc(limited, func() { _ = m.process.Process.Kill() })()
	line, err := m.replies.ReadBytes('\n')
	if err != nil {
		return nil, cmp.Or(context.Cause(limited), errors.New("Puppet ended without an answer")) //nolint:staticcheck // a name
	}
	var reply struct{ Answer *catalog.Answer }
	return reply.Answer, json.Unmarshal(line, &reply)
}

func (m *scratchMachine) ask(ctx context.Context, question catalog.Question) (answers []catalog.Answer, err error) {
	paths := accountFiles(question.Steps)
	var steps [][]resource
	for _, step := range question.Steps {
		document := documentOf(step)
		steps = append(steps, document.resources)
		for _, name := range document.directories {
			paths[name] = catalog.Path{Kind: "directory", Mode: 0o755}
		}
		for name, content := range document.files {
			paths[name] = catalog.Path{Kind: "file", Mode: 0o644, Bytes: content}
		}
	}
	for name, entry := range question.Paths {
		switch dir := path.Dir(name); {
		case sandbox.IsBorrowed(name):
		case entry.Kind != "":
			paths[name] = entry
		case !mentionsAbove(question.Paths, name) && !sandbox.IsBorrowed(dir) && dir != "/":
			paths[dir] = catalog.Path{Kind: "directory", Mode: 0o755} // A file that was removed leaves its directory.
		}
	}
	m.takeLookups()
	if err := json.NewEncoder(m.requests).Encode(map[string]any{
		"paths": paths, "steps": steps, "until_write": question.UntilWrite, "unwatched": question.Unwatched,
	}); err != nil {
		return nil, err
	}
	for {
		answer, err := m.next(ctx, m.timeout)
		if err == nil && answer != nil && len(answers) == len(steps) {
			err = errors.New("Puppet gave more answers than were asked for") //nolint:staticcheck // a name
		}
		if err != nil || answer == nil {
			m.noteLookups(answers, question.Paths)
			endedEarly := len(answers) > 0 && question.UntilWrite && len(answers[len(answers)-1].Written) > 0
			if err == nil && len(answers) < len(steps) && !endedEarly {
				err = errProviderCrashed
			}
			return answers, err
		}
		answer.Failure = firstLine(answer.Failure)
		answer.Warning = firstLine(answer.Warning)
		answers = append(answers, *answer)
	}
}

func mentionsAbove(paths map[string]catalog.Path, name string) bool {
	for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
		if _, given := paths[dir]; given {
			return true
		}
	}
	return false
}

func firstLine(message string) string {
	first, _, _ := strings.Cut(message, "\n")
	return secret.Mask(fmt.Sprintf("%.300s", first))
}

// noteLookups gives each answer the paths that its step looked for.
func (m *scratchMachine) noteLookups(answers []catalog.Answer, given map[string]catalog.Path) {
	step := -1
	running := false
	for _, name := range m.takeLookups() {
		if sandbox.IsBorrowed(name) && !strings.HasPrefix(name, "/dev") {
			m.cache.Used(map[string]bool{name: false})
		}
		switch {
		case name == stepBegins:
			step++
			running = step < len(answers)
		case name == stepEnds:
			running = false
		case running && !slices.Contains(answers[step].Looked, name):
			m.noteLookup(&answers[step], name, given)
		}
	}
}

// libraryPath matches what the C library, Ruby and the programs that a provider starts look for by themselves.
var libraryPath = regexp.MustCompile(`^/(?:etc|tmp|var(?:/lib)?|\w+\.(?:so|rb)|` +
	`etc/(?:ld\.so\..*|nsswitch\.conf|passwd|group|localtime|selinux(?:/.*)?|machine-id)|` +
	`(?:var/)?run/(?:nscd|systemd)(?:/.*)?|(?:sys/fs/)?selinux.*|proc/(?:self/.*|mounts|filesystems)|sys/devices/system/cpu.*|` +
	`tmp/\.(?:gem|local)(?:/.*)?|usr/local/(?:s?bin|lib|share)(?:/.*)?)$`)

func (m *scratchMachine) noteLookup(answer *catalog.Answer, name string, given map[string]catalog.Path) {
	_, isGiven := given[name]
	switch {
	case isGiven && sandbox.IsBorrowed(name):
		answer.Unasked = name + " cannot be put in the sandbox, which has this machine's programs there"
	case isGiven:
	case sandbox.IsBorrowed(name), strings.HasPrefix(name, Workspace), libraryPath.MatchString(name), m.ruby != "" &&
		strings.HasPrefix(name, m.ruby):
		return
	default:
		for other := range given {
			// A file is often written under a longer name first.
			isDraft := path.Dir(name) == path.Dir(other) && strings.Contains(path.Base(name), path.Base(other))
			if isDraft || strings.HasPrefix(other, strings.TrimSuffix(name, "/")+"/") {
				return
			}
		}
		answer.Unrecorded = append(answer.Unrecorded, name)
	}
	answer.Looked = append(answer.Looked, name)
}
