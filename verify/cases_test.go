package verify_test

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/smt"
	"repair/internal/testutil/puppettest"
	"repair/verify"
)

// archive is a made-up distribution.
type archive map[string]*catalog.Package

// Lacks goes by a name that the cases give to a vendor's packages.
func (archive) Lacks(name string) bool { return strings.HasPrefix(name, "vendor-") }

func (a archive) Lookup(context.Context, []string) (map[string]*catalog.Package, error) {
	return a, nil
}

// add takes paths as a listing has them: a directory ends in a slash, and a file in /etc is a conffile.
func (a archive) add(name, depends, paths string) *catalog.Package {
	p := &catalog.Package{Name: name}
	for requirement := range strings.FieldsSeq(depends) {
		p.Depends = append(p.Depends, strings.Split(requirement, "|"))
	}
	for listed := range strings.FieldsSeq(paths) {
		for dir := path.Dir(listed); dir != "/" && !slices.Contains(p.Directories, dir); dir = path.Dir(dir) {
			p.Directories = append(p.Directories, dir)
		}
		if strings.HasSuffix(listed, "/") {
			continue
		}
		p.Files = append(p.Files, listed)
		if strings.HasPrefix(listed, "/etc/") {
			p.Conffiles = append(p.Conffiles, listed)
		}
	}
	a[name] = p
	return p
}

func distribution() archive {
	a := archive{}
	a.add("webd", "webd-common libweb", "/usr/sbin/webd /usr/share/doc/webd/copyright")
	a.add("webd-common", "", "/etc/webd/webd.conf /etc/webd/sites/default /etc/webd/conf.d/ /etc/init.d/webd "+
		"/lib/systemd/system/webd.service /var/www/html/ /usr/share/man/man8/webd.8")
	a.add("webd-extras", "webd-common", "/etc/webd/conf.d/extras.conf /usr/share/themes/webd.css")
	a.add("libweb", "libc6", "/usr/lib/libweb.so.1")
	a.add("editor", "", "/bin/edit /etc/editrc /usr/share/themes/editor.css /usr/share/editor/help.txt")
	a.add("bigsh", "", "/usr/bin/bigsh")
	a.add("cron", "", "/usr/bin/crontab /etc/cron.hourly/ /etc/init.d/cron")
	store := a.add("store", "", "/usr/sbin/store-init")
	store.Made = &catalog.Made{Users: []string{"keeper"}, Directories: []string{"/var/lib/keeper"}}
	store.Programs = map[string]string{"/usr/sbin/store-init": "#!/bin/sh\nmkdir -p \"$1\"\n"}
	a.add("mailer", "relay-one|mta", "/usr/bin/mailer")
	for _, name := range []string{"relay-one", "relay-two"} {
		p := a.add(name, "", "/usr/sbin/sendmail /etc/"+name+"/main.cf")
		p.Provides = []string{"mta"}
		p.Conflicts = []string{"mta"}
	}
	return a
}

func solver(t testing.TB) *smt.Z3 {
	t.Helper()
	z3, err := smt.NewZ3(smt.Options{Jobs: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(z3.Close)
	return z3
}

func code(dir, manifest string) puppet.Code { return puppet.Code{Dir: dir, Manifest: manifest} }

func compile(t testing.TB, dir, manifest string) *catalog.Catalog {
	t.Helper()
	cat, err := puppettest.Pool(t).Compile(t.Context(), puppet.Request{Code: code(dir, manifest), Node: puppettest.Node(), Graph: true})
	if err != nil {
		t.Fatalf("%v\nThe modules that the tests use come with: scripts/install test", err)
	}
	return cat
}

// outline is a report as the comments of a case give it.
func outline(r *verify.Report) []string {
	lines := []string{fmt.Sprintf("deterministic: %s, idempotent: %s", r.Deterministic, r.Idempotent)}
	for _, f := range slices.Concat(r.Findings, r.Unknowns, r.Warnings) {
		line := fmt.Sprintf("%s: %s", f.Kind, strings.Join(slices.Sorted(slices.Values(f.Resources)), " | "))
		if f.Kind == verify.Order && len(f.Orderings) == 0 {
			line += ", no order helps"
		} else if f.Kind == verify.Order {
			line += ", first " + f.Orderings[0].First
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	slices.Sort(lines[1:])
	return lines
}

// TestCases verifies each manifest in testdata. Its comments list the verdicts and every finding, unknown and warning.
func TestCases(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	if len(archives) == 0 {
		t.Fatal("found no cases")
	}
	z3, lists := solver(t), distribution()
	shared := verify.New(verify.Options{Solver: z3, Packages: lists})
	for _, name := range archives {
		cases, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		files := map[string]string{}
		for _, file := range cases.Files {
			files[file.Name] = string(file.Data)
		}
		dir := puppettest.Repo(t, files)
		for _, file := range cases.Files {
			if strings.Contains(file.Name, "/") {
				continue
			}
			t.Run(strings.TrimSuffix(file.Name, ".pp"), func(t *testing.T) {
				want, options := expectations(t, string(file.Data))
				verifier := shared
				if options.Assume != nil || options.Assert != nil || options.Known != nil {
					options.Solver = z3
					options.Packages = lists
					verifier = verify.New(options)
				}
				report, err := verifier.Analyze(t.Context(), compile(t, dir, file.Name))
				if err != nil {
					t.Fatal(err)
				}
				if got := outline(report); !slices.Equal(got, want) {
					t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
					for _, f := range slices.Concat(report.Findings, report.Unknowns, report.Warnings) {
						t.Logf("%s %+v", f.Summary, f.Witness)
					}
				}
			})
		}
	}
}

func expectations(t *testing.T, manifest string) (want []string, options verify.Options) {
	conditions := map[string]*[]verify.Condition{"assume": &options.Assume, "assert": &options.Assert, "known": &options.Known}
	for line := range strings.Lines(manifest) {
		comment, ok := strings.CutPrefix(strings.TrimSpace(line), "# ")
		if word, text, _ := strings.Cut(comment, ": "); ok && conditions[word] != nil {
			condition, err := verify.ParseCondition(text)
			if err != nil {
				t.Fatal(err)
			}
			*conditions[word] = append(*conditions[word], condition)
		} else if ok {
			want = append(want, comment)
		}
	}
	slices.Sort(want[1:])
	return want, options
}
