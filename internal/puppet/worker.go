package puppet

import (
	"bufio"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"repair/internal/catalog"
	"repair/internal/child"
	"repair/internal/sandbox"
	"repair/internal/source"
)

//go:embed worker
var rubySources embed.FS

// bootstrap takes the worker's source from the first line of input, so that nothing is written to disk.
// It moves the protocol off the standard streams, which the user's Ruby code may use.
const bootstrap = `
requests, replies = $stdin.dup, $stdout.dup
$stdin.reopen(File::NULL)
$stdout.reopen($stderr)
require 'json'
begin
  JSON.parse(requests.gets).each { |name, text| TOPLEVEL_BINDING.dup.eval(text, name) }
rescue NameError, ScriptError => e
  version = Puppet.version if defined?(Puppet.version)
  replies.sync = true
  requests.each_line { replies.puts(JSON.generate(refused: { puppet: version, ruby: RUBY_VERSION, why: e.message.lines.first.strip })) }
  exit
end
Repair.serve(requests.set_encoding('UTF-8'), replies)
`

// worker is one Ruby process. It answers one request at a time.
type worker struct {
	process  *child.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
	stderr   tail
	watcher  watcher
	preamble []byte
	stopped  sync.Once
	// generation is that of the view which it was started with.
	generation int
	compiles   int
	// busy is held during a request, and traced is the catalog whose trace it keeps.
	busy   sync.Mutex
	traced atomic.Pointer[catalog.Catalog]
}

func startUnconfined(process *child.Cmd) error {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return process.Start()
}

// startWorker has start put the process into a group of its own.
func startWorker(ruby string, environment []string, start func(*child.Cmd) error) (*worker, error) {
	preamble, err := workerSource()
	if err != nil {
		return nil, err
	}
	w := &worker{process: child.Lasting(ruby, "-W0", "-e", bootstrap), preamble: preamble}
	// A large first heap spares the collections that growing it would take.
	w.process.Env = append(slices.Clip(environment),
		"RUBY_GC_HEAP_INIT_SLOTS=1200000", "RUBY_GC_HEAP_0_INIT_SLOTS=900000", "RUBY_GC_HEAP_FREE_SLOTS=800000",
		"RUBY_GC_MALLOC_LIMIT=128000000", "RUBY_GC_MALLOC_LIMIT_MAX=128000000", "RUBY_GC_OLDMALLOC_LIMIT=256000000")
	limits := fmt.Sprintf("REPAIR_DATA_LIMITS=%d %d %d", source.MaxDataBytes, source.MaxDataDepth, source.MaxDataValues)
	w.process.Env = append(w.process.Env, limits)
	w.process.Stderr = &w.stderr
	w.process.WaitDelay = time.Second
	if w.requests, err = w.process.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := w.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.replies = bufio.NewReaderSize(replies, 1<<16)
	if err := w.watcher.start(w.process, start); err != nil {
		return nil, fmt.Errorf("starting Puppet's Ruby: %w", err)
	}
	return w, nil
}

// workerSource lists the Ruby files by name, which puts boot.rb first, and the hooks that trace outside those that probe.
func workerSource() ([]byte, error) {
	var files [][2]string
	err := fs.WalkDir(rubySources, "worker", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := rubySources.ReadFile(path)
		files = append(files, [2]string{path, string(text)})
		return err
	})
	if err != nil {
		return nil, err
	}
	line, err := json.Marshal(files)
	return append(line, '\n'), err
}

// exchange sends one line and reads the reply, answering questions meanwhile. After an error the worker is gone.
func (w *worker) exchange(request []byte, timeout time.Duration, questions *consultation) ([]byte, error) {
	deadline := time.AfterFunc(timeout, w.stop)
	_, err := w.requests.Write(append(append(w.preamble, request...), '\n'))
	w.preamble = nil
	var reply []byte
	for err == nil {
		reply, err = w.replies.ReadBytes('\n')
		rows := questions.answer(reply)
		if err != nil || rows == nil {
			break
		}
		_, err = w.requests.Write(rows)
	}
	if !deadline.Stop() {
		w.stop()
		return nil, &source.Diagnostic{
			Summary: fmt.Sprintf("Puppet gave no answer within %s and was stopped", timeout),
			Remedy:  "Look for a template or function that never returns, or raise --timeout.",
		}
	}
	if err != nil {
		w.stop()
		return nil, &source.Diagnostic{
			Summary: strings.TrimSpace(fmt.Sprintf("Puppet's Ruby process ended (%s)\n%s", w.process.ProcessState, w.stderr.String())),
			Remedy:  "Check that `puppet --version` works, and that no template or function exits or runs out of memory.",
		}
	}
	return reply, nil
}

// stop ends the process and whatever it started, and waits for it.
func (w *worker) stop() {
	w.stopped.Do(func() { sandbox.Stop(w.process) })
}

// tail keeps the last of what is written to it.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const kept = 2000
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-kept):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.text)
}
