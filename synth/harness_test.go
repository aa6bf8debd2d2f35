package synth_test

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/txtar"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/smt"
	"repair/internal/source"
	"repair/internal/testutil/golden"
	"repair/internal/testutil/puppettest"
	"repair/synth"
)

var solver = sync.OnceValues(func() (*smt.Z3, error) { return smt.NewZ3(smt.Options{}) })

// site is a control repo, compiled for one node.
type site struct {
	testing.TB
	dir      string
	puppet   *puppet.Site
	baseline *catalog.Catalog
}

func openSite(t testing.TB, name string) *site {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	return newSite(t, files)
}

func newSite(t testing.TB, files map[string]string) *site {
	t.Helper()
	s := &site{TB: t, dir: puppettest.Repo(t, files)}
	node := puppettest.Node()
	node.Facts = node.Facts.With("zone", "north").With("features", []any{"relay"})
	s.puppet = puppettest.Pool(t).Site(puppet.Code{Dir: s.dir}, node)
	var err error
	if s.baseline, err = s.compile(nil, catalog.Options{Graph: true}); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *site) compile(overlay source.Overlay, options catalog.Options) (*catalog.Catalog, error) {
	return s.puppet.Compile(s.Context(), overlay, options)
}

// search runs the synthesis. The problem needs to hold only its limits.
func (s *site) search(problem synth.Problem, changes ...diffmodel.Change) (*synth.Result, error) {
	z3, err := solver()
	if err != nil {
		s.Fatal(err)
	}
	problem.Puppet = s.puppet
	problem.Solver = z3
	problem.Dir = s.dir
	problem.ReadOnly = s.readOnly()
	problem.Baseline = diffmodel.Baseline{Catalog: s.baseline}
	problem.Assessments = diffmodel.Compare(changes, diffmodel.Baseline{Catalog: s.baseline})
	return synth.Search(s.Context(), problem)
}

func (s *site) readOnly() func(path string) bool {
	puppetfile, err := s.puppet.Puppetfile(s.Context(), puppet.Code{Dir: s.dir})
	if err != nil {
		s.Fatal(err)
	}
	return func(path string) bool {
		return slices.ContainsFunc(puppetfile.Installed(), func(module string) bool { return strings.HasPrefix(path, module+"/") })
	}
}

func (s *site) resourceAt(path string) *catalog.Resource {
	if r := s.baseline.Resource("Concat_file[" + path + "]"); r != nil {
		return r
	}
	return s.baseline.Resource("File[" + path + "]")
}

// state is a path as a converged machine has it.
func (s *site) state(path string) *diffmodel.State {
	r := s.resourceAt(path)
	if r == nil {
		s.Fatalf("no resource manages %s", path)
	}
	state := file("", 0o644)
	switch ensure := r.Ensured(); {
	case ensure == "directory":
		state = directory(0o755)
	case ensure == "link":
		state.Type = diffmodel.Link
		state.Target = r.Text("target")
	case r.Content != nil:
		state = file(string(r.Content.Bytes), 0o644)
	}
	_, _ = fmt.Sscanf(r.Text("mode"), "%o", &state.Mode)
	for name, field := range map[string]*string{"owner": &state.Owner, "group": &state.Group} {
		if text := r.Text(name); text != "" && text != "0" {
			*field = text
		}
	}
	return state
}

var absent = &diffmodel.State{Absent: true}

func file(text string, mode uint32) *diffmodel.State {
	return &diffmodel.State{Type: diffmodel.File, Mode: mode, Owner: "root", Group: "root", Content: []byte(text)}
}

func directory(mode uint32) *diffmodel.State {
	return &diffmodel.State{Type: diffmodel.Directory, Mode: mode, Owner: "root", Group: "root"}
}

func changed(path string, before, after *diffmodel.State) diffmodel.Change {
	kind := after.Type
	if after.Absent {
		kind = before.Type
	}
	return diffmodel.Change{Kind: kind, Name: path, Before: before, After: after}
}

func (s *site) alter(path string, change func(*diffmodel.State)) diffmodel.Change {
	after := s.state(path)
	change(after)
	return changed(path, s.state(path), after)
}

// sed replaces each old text of a managed file by the new one that follows it. An empty old text appends.
func (s *site) sed(path string, pairs ...string) diffmodel.Change {
	return s.alter(path, func(state *diffmodel.State) {
		text := string(state.Content)
		for i := 0; i < len(pairs); i += 2 {
			switch old := pairs[i]; {
			case old == "":
				text += pairs[i+1]
			case strings.Contains(text, old):
				text = strings.ReplaceAll(text, old, pairs[i+1])
			default:
				s.Fatalf("%s lacks %q:\n%s", path, old, text)
			}
		}
		state.Content = []byte(text)
	})
}

type attrs = map[string]string

// entry changes some fields of a thing that is not a path. A nil before creates it, and nil fields remove it.
func entry(kind diffmodel.Kind, name string, before, fields attrs) diffmodel.Change {
	c := diffmodel.Change{Kind: kind, Name: name, Before: absent, After: absent}
	if before != nil {
		c.Before = &diffmodel.State{Attrs: before}
	}
	if fields != nil {
		c.After = &diffmodel.State{Attrs: attrs{}}
		maps.Copy(c.After.Attrs, before)
		maps.Copy(c.After.Attrs, fields)
	}
	return c
}

// describe prints a result with the changed lines of each patch.
func describe(result *synth.Result) string {
	var out strings.Builder
	for _, c := range result.Candidates {
		fmt.Fprintf(&out, "* %s [%s]\n", c.Title, c.Scope)
		for line := range strings.Lines(c.Patch.Unified()) {
			if strings.ContainsAny(line[:1], "+-") && !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ ") {
				out.WriteString("  " + line)
			}
		}
		for _, warning := range c.Warnings {
			fmt.Fprintf(&out, "  ! %s\n", warning)
		}
	}
	for _, u := range result.Unexplained {
		fmt.Fprintf(&out, "? %s: %s. %s\n", u.Change, u.Explanation(), u.Advice())
	}
	return out.String()
}

// expect compares the whole ranked list for each hot-fix with its section of a file, so that a junk alternative fails too.
func (s *site) expect(t *testing.T, path string, hotfixes map[string][]diffmodel.Change) {
	if testing.Verbose() {
		slog.SetLogLoggerLevel(slog.LevelDebug)
	}
	// A hot-fix that -run leaves out keeps what the file has.
	results := map[string]string{}
	if archive, err := txtar.ParseFile(path); err == nil {
		for _, section := range archive.Files {
			results[section.Name] = string(section.Data)
		}
	}
	var mutex sync.Mutex
	t.Cleanup(func() {
		var updated txtar.Archive
		for _, name := range slices.Sorted(maps.Keys(hotfixes)) {
			updated.Files = append(updated.Files, txtar.File{Name: name, Data: []byte(results[name])})
		}
		golden.Equal(t, path, string(txtar.Format(&updated)))
	})
	for name, changes := range hotfixes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, err := s.search(synth.Problem{Limit: 2}, changes...)
			if err != nil {
				t.Fatal(err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			results[name] = describe(result)
		})
	}
}
