package trace

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/secret"
	"repair/internal/testutil/overlaytest"
	"repair/internal/testutil/termtest"
	"repair/internal/value"
)

// TestMain is a recorder when it is started under that name. It has fixed facts, since gathering them takes seconds.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "hook":
		Hook(os.Args[2:], os.Stdin, os.Stderr)
	case filepath.Base(os.Args[0]) == "recorder":
		os.Exit(recorderMain())
	default:
		m.Run()
	}
}

func recorderMain() int {
	self, _ := os.Executable()
	o := Options{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Messages: os.Stderr, Hook: []string{self, "hook"}}
	o.Node = func(context.Context) (catalog.Node, error) {
		return catalog.Node{Certname: "web1.example.com", Facts: value.Hash{{Key: "api_token", Value: "fact-Zq81-secret"}}}, nil
	}
	run := Record
	flags := flag.NewFlagSet("recorder", flag.ExitOnError)
	flags.StringVar(&o.Output, "o", "", "")
	flags.BoolVar(&o.Only, "only", false, "")
	flags.Func("watch", "", func(dir string) error {
		o.Watch = append(o.Watch, dir)
		return nil
	})
	flags.BoolFunc("agent-facts", "", func(string) error {
		o.Node = nil
		return nil
	})
	flags.Func("node", "", func(text string) error {
		o.Node = func(context.Context) (node catalog.Node, err error) {
			err = json.Unmarshal([]byte(text), &node)
			return node, err
		}
		return nil
	})
	flags.BoolFunc("recover", "", func(string) error {
		run = Recover
		return nil
	})
	flags.BoolFunc("capture", "", func(string) error {
		run = Capture
		return nil
	})
	_ = flags.Parse(os.Args[1:])
	o.Command = flags.Args()
	var result *Result
	var err error
	if o.Config, err = config.Load(); err == nil {
		result, err = run(context.Background(), o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 2
	}
	fmt.Fprintln(os.Stderr, result.Agent, "\nsaved")
	return result.Status
}

// placeholderStart is what comes before a placeholder's number.
var placeholderStart, _, _ = strings.Cut(secret.Placeholder(1), "1")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func need(t testing.TB, program, pkg string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("%s is missing: apt-get install %s", program, pkg)
	}
	return path
}

// desk is a home with one watched directory, which needs no root.
type desk struct {
	testing.TB
	home, watched, output string
}

func newDesk(t testing.TB) *desk {
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	d := &desk{t, home, filepath.Join(home, "etc"), filepath.Join(home, "fix.rec")}
	d.write("etc/app.conf", "workers = 2\n")
	return d
}

func (d *desk) write(name, text string) {
	path := filepath.Join(d.home, name)
	must(d, os.MkdirAll(filepath.Dir(path), 0o755))
	must(d, os.WriteFile(path, []byte(text), 0o644))
}

// recorder prepares one that covers the watched directory, and starts in it.
func (d *desk) recorder(args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(d, err)
	cmd := exec.Command(self, append([]string{"-only", "-watch", d.watched, "-o", d.output}, args...)...)
	cmd.Args[0] = "recorder"
	cmd.Dir = d.watched
	cmd.Env = []string{
		"HOME=" + d.home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "REPAIR_STATE_DIR=" + d.home + "/state", "REPAIR_CONFIG=/dev/null",
	}
	return cmd
}

// recorded opens the recording, with the watched directory cut from its names.
func (d *desk) recorded() recorded {
	d.Helper()
	r, err := Open(d.output)
	must(d, err)
	for i := range r.Changes {
		c := &r.Changes[i]
		c.Name = strings.TrimPrefix(c.Name, d.watched+"/")
		c.From = strings.TrimPrefix(c.From, d.watched+"/")
	}
	return recorded{d.TB, r}
}

// operator types into a recorded shell.
type operator struct {
	testing.TB
	*termtest.Terminal
	prompts int
}

func sitAt(t testing.TB, cmd *exec.Cmd) *operator {
	terminal, err := termtest.Start(cmd, 200, 200, nil)
	must(t, err)
	t.Cleanup(terminal.Close)
	return &operator{TB: t, Terminal: terminal}
}

func (o *operator) awaitPrompt() {
	o.Helper()
	o.prompts++
	must(o, o.Until("one more prompt", func(screen string) bool { return strings.Count(screen, "(rec) ") >= o.prompts }))
}

// enter types each line, and waits for the prompt after it.
func (o *operator) enter(lines ...string) {
	o.Helper()
	if o.prompts == 0 {
		o.awaitPrompt()
	}
	for _, line := range lines {
		must(o, o.Type(line+"\r"))
		o.awaitPrompt()
	}
}

func (o *operator) leave() int {
	must(o, o.Type("exit 0\r"))
	return o.Wait()
}

// server is a throw-away machine with a recorder on it.
type server struct {
	testing.TB
	*overlaytest.Machine
}

func newServer(t testing.TB) server {
	s := server{t, overlaytest.Start(t)}
	self, err := os.Executable()
	must(t, err)
	// An empty /usr/local keeps a toolchain that lies there from slowing each baseline.
	s.Must("mount -t tmpfs -o mode=755 tmpfs /usr/local; rm -rf /var/cache/puppet /var/lib/repair /etc/repair")
	s.Install(self, "recorder")
	return s
}

// withAgent converges a manifest, and leaves its catalog where an agent would.
func (s server) withAgent(manifest string) server {
	need(s, "puppet", "puppet")
	s.Write("/etc/puppet/puppet.conf", []byte("[main]\ncertname = web1.example.com\n"), 0o644)
	s.Write("/run/site.pp", []byte(manifest), 0o644)
	s.Must("puppet apply --catalog_cache_terminus json /run/site.pp")
	return s
}

func (s server) record(script string) recorded {
	s.Helper()
	s.Write("/run/fix.sh", []byte(script), 0o644)
	s.Must("cd /root; recorder -o /run/fix.rec -- bash -e /run/fix.sh")
	return s.recorded()
}

func (s server) recorded() recorded {
	s.Helper()
	r, err := Read(bytes.NewReader(s.Read("/run/fix.rec")))
	must(s, err)
	return recorded{s.TB, r}
}

type recorded struct {
	testing.TB
	*Recording
}

// lists demands that these, and no others, are the changes that need code.
func (r recorded) lists(want ...string) {
	r.Helper()
	var got []string
	for _, change := range r.Meaningful() {
		got = append(got, change.String())
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		r.Errorf("the changes are\n\t%s\nand not\n\t%s\nwarnings: %q", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"), r.Warnings)
	}
}

func (r recorded) change(name string) diffmodel.Change {
	r.Helper()
	at := slices.IndexFunc(r.Changes, func(c diffmodel.Change) bool { return c.String() == name })
	if at < 0 {
		r.Fatalf("%s is not among %v", name, r.Changes)
	}
	return r.Changes[at]
}

// has checks the attributes that a thing ends with, each given as key=value.
func (r recorded) has(name string, attrs ...string) {
	r.Helper()
	for _, attr := range attrs {
		if key, want, _ := strings.Cut(attr, "="); r.change(name).After.Attrs[key] != want {
			r.Errorf("%s ends with %v, not with %s", name, r.change(name).After.Attrs, attr)
		}
	}
}

func (r recorded) edits(name, before, after string) {
	r.Helper()
	if c := r.change("file " + name); c.Before == nil || string(c.Before.Content) != before || string(c.After.Content) != after {
		r.Errorf("%s goes from %+v to %q, not from %q to %q", name, c.Before, c.After.Content, before, after)
	}
}

func (r recorded) setsAside(name, reason string) {
	r.Helper()
	contains(r, r.change(name).Noise, reason)
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
