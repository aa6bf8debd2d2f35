package audit

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"repair/engine/internal/worktree"
	"repair/engine/render"
	"repair/internal/catalog"
	"repair/internal/ospkg"
	"repair/internal/puppet"
	"repair/internal/smt"
	"repair/internal/testutil/golden"
	"repair/internal/testutil/puppettest"
	"repair/verify"
)

var webd = catalog.Package{
	Name: "webd", Directories: []string{"/etc/webd", "/etc/webd/conf.d"},
	Files: []string{"/etc/webd/webd.conf", "/etc/init.d/webd"}, Conffiles: []string{"/etc/webd/webd.conf"},
}

// audited is Run on the tests' warm Puppet.
func audited(t *testing.T, verifier *verify.Verifier, code puppet.Code) *Result {
	t.Helper()
	s := &subject{pool: puppettest.Pool(t), code: code, node: puppettest.Node()}
	var err error
	if s.checkout, err = worktree.Open(t.Context(), code.Dir); err != nil {
		t.Fatal(err)
	}
	if s.catalog, err = s.compile(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	result := &Result{Node: s.node.Certname, Resources: natives(s.catalog), Catalog: s.catalog}
	if result.Report, err = verifier.Analyze(t.Context(), s.catalog); err == nil {
		err = (&fixer{subject: s, verifier: verifier}).mendAll(t.Context(), result.Report)
	}
	if result.mask(); err != nil {
		t.Fatal(err)
	}
	return result
}

func newVerifier(t *testing.T) *verify.Verifier {
	z3, err := smt.NewZ3(smt.Options{Jobs: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(z3.Close)
	return verify.New(verify.Options{Solver: z3, Packages: ospkg.New(ospkg.Options{Recorded: []catalog.Package{webd}, Offline: true})})
}

// TestFixes applies each case's fixes in turn with git, until none is offered, and compares what they add and remove.
func TestFixes(t *testing.T) {
	cases, err := txtar.ParseFile("testdata/fixes.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files, names := map[string]string{}, []string{}
	for _, file := range cases.Files {
		name, _, _ := strings.Cut(file.Name, "/")
		if files[file.Name] = strings.ReplaceAll(string(file.Data), "<CR>", "\r"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	root, verifier := puppettest.Repo(t, files), newVerifier(t)
	var out strings.Builder
	for _, name := range names {
		code := puppet.Code{Dir: filepath.Join(root, name)}
		if files[name+"/site.pp"] != "" {
			code.Manifest = "site.pp"
		}
		out.WriteString("== " + name + "\n")
		for range 4 {
			findings := audited(t, verifier, code).Findings
			at := slices.IndexFunc(findings, func(f verify.Finding) bool { return f.Fix != "" })
			if at < 0 {
				for _, f := range findings {
					out.WriteString("left: " + f.Remedy + "\n")
				}
				break
			}
			apply := exec.CommandContext(t.Context(), "git", "apply")
			apply.Dir, apply.Stdin = code.Dir, strings.NewReader(findings[at].Fix)
			if said, err := apply.CombinedOutput(); err != nil {
				t.Fatalf("%s: %s\n%s", name, said, findings[at].Fix)
			}
			out.WriteString(findings[at].FixTitle + "\n")
			for line := range strings.Lines(findings[at].Fix) {
				if strings.ContainsAny(line[:1], "+-") && !strings.HasPrefix(line, "--- ") {
					out.WriteString(strings.ReplaceAll(line, "\r", "<CR>"))
				}
			}
		}
	}
	golden.Equal(t, "testdata/fixes.txt", out.String())
}

func TestTextAndGraph(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"site.pp": `package { 'webd': }
file { "/etc/webd/conf.d/a \"b\"\u001b": content => 'x' }
file { '/etc/motd': content => "one\n" }
file_line { 'two': path => '/etc/motd', line => 'two' }
exec { '/usr/bin/login --password=hunter2secret': refreshonly => true }
`,
		"cycle.pp": "file { '/a': }\n-> file { '/b': before => File['/a'] }\n",
	})
	var out bytes.Buffer
	verifier := newVerifier(t)
	for _, manifest := range []string{"site.pp", "cycle.pp"} {
		result, theme := audited(t, verifier, puppet.Code{Dir: dir, Manifest: manifest}), render.Theme{ASCII: true}
		var asJSON bytes.Buffer
		for _, err := range []error{theme.Print(&out, result.Lines(theme)), result.WriteDot(&out), result.WriteJSON(&asJSON)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if all := out.String() + asJSON.String(); strings.Contains(all, "hunter2secret") || strings.Contains(all, "\x1b") {
			t.Errorf("a secret or a control byte got out:\n%s", all)
		}
	}
	golden.Equal(t, "testdata/forms.txt", out.String())
}
