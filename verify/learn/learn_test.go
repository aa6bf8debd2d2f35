package learn

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/smt"
	"repair/internal/value"
	"repair/verify"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bench learns commands that keep to one directory. The catalogs hold nothing else, so Puppet does not have to run.
type bench struct {
	*testing.T
	dir, cache string
	solver     *smt.Z3
	sandboxes  int
}

func newBench(t *testing.T) *bench {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to mount overlays")
	}
	solver, err := smt.NewZ3(smt.Options{Jobs: 1})
	must(t, err)
	t.Cleanup(solver.Close)
	return &bench{T: t, dir: t.TempDir(), cache: t.TempDir(), solver: solver}
}

// analyze learns a script that runs in /srv/app. Through eval, the verifier cannot read it.
func (b *bench) analyze(script string, params ...string) *verify.Report {
	b.Helper()
	exec := &catalog.Resource{Type: "Exec", Title: "it", Name: "it", Native: true, Params: value.Hash{
		{Key: "cwd", Value: "/srv/app"}, {Key: "command", Value: "eval " + quote(script)},
	}}
	for i := 0; i < len(params); i += 2 {
		exec.Params = exec.Params.With(params[i], params[i+1])
	}
	learner := New(Options{Root: b.root(), Cache: b.cache, Stage: func(ctx context.Context) (*provider.Runner, error) {
		b.sandboxes++
		return provider.Open(ctx, provider.Options{Root: b.root(), Modules: []string{"/usr"}})
	}})
	defer learner.Close()
	report, err := learner.Verifier(verify.Options{Solver: b.solver}).Analyze(b.Context(), &catalog.Catalog{
		Certname: "web1", Resources: []*catalog.Resource{{Type: "Anchor", Title: "sender", Name: "sender", Native: true}, exec},
		Edges: []catalog.Edge{{From: "Anchor[sender]", To: exec.Ref(), Refresh: true}},
	})
	must(b.T, err)
	return report
}

// root is a small system that borrows this machine's /usr.
func (b *bench) root() string {
	if _, err := os.Stat(b.dir + "/etc"); err != nil {
		for _, dir := range []string{"etc", "proc", "sys", "dev", "tmp", "srv/app"} {
			must(b.T, os.MkdirAll(filepath.Join(b.dir, dir), 0o755))
		}
		for _, link := range []string{"bin", "sbin", "lib", "lib64"} {
			must(b.T, os.Symlink("usr/"+link, filepath.Join(b.dir, link)))
		}
		b.write("etc/passwd", "root:x:0:0::/root:/bin/sh\n")
		b.write("etc/timezone", "UTC\n")
		b.write("etc/group", "root:x:0:\n")
		b.write("srv/app/conf", "debug = on\nport = 80\nsize = 2\n")
		b.write("srv/app/extra", "more\n")
	}
	return b.dir
}

func (b *bench) write(name, text string) {
	must(b.T, os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o644))
}

func TestModels(t *testing.T) {
	for _, c := range []struct {
		name, script string
		params       []string
		// want is a part of the model, or of the reason that there is none.
		want       string
		idempotent verify.Verdict
	}{
		{"a stamp with the time", "date +%s%N >done", []string{"creates", "/srv/app/done"}, ">/srv/app/done", verify.Yes},
		{"a copy with a mode", "install -m 600 conf copy", []string{"unless", "cmp -s conf copy"}, "chmod 0600 /srv/app/copy", verify.Yes},
		{"a translation", "tr a-z A-Z <conf >upper", []string{"creates", "/srv/app/other"}, "cat /srv/app/conf >/srv/app/upper", verify.No},
		{"an edit", "sed -i s/on/off/ conf", []string{"onlyif", "eval 'grep -q debug.=.on conf'"}, "grep -qxF -e 'debug = on'", verify.Yes},
		{"an edit that misses", "sed -i s/80/81/ conf", []string{"onlyif", "eval 'grep -q debug.=.on conf'"}, "port = 81", verify.No},
		{"an exact guard", "echo 2 >version", []string{"unless", `[ "$(cat version)" = 2 ]`}, "| cmp -s - /srv/app/version", verify.Yes},
		{"a tree", "mkdir tree && cd tree && touch $(seq 100)", []string{"creates", "/srv/app/tree"}, "mkdir /srv/app/tree", verify.Yes},
		{"two sources", "cat conf extra | sort >both", []string{"creates", "/srv/app/both"}, "from another /srv/app/extra", verify.Yes},
		{"a shuffle", "od -An -N9 -tx1 /dev/urandom | cat conf - >mixed", []string{"creates", "/srv/app/mixed"}, "differs each time",
			verify.Unknown},
		{"an output that is there already", "echo UTC >/etc/timezone", []string{"refreshonly", "true"}, ">/etc/timezone", verify.Yes},
		{"a need on every branch", "test -e extra && tr a-z A-Z <conf >upper", []string{"creates", "/srv/app/upper"},
			"then if test -e /srv/app/extra; then cat", verify.Yes},
		{"a failure", "echo no licence; exit 1", []string{"creates", "/srv/app/x"}, "fails in every state that was tried: no licence",
			verify.Unknown},
		{"a name to look up", "bash -c ': </dev/tcp/127.0.0.1/53'", []string{"creates", "/srv/app/x"}, "it needs the network", verify.Unknown},
		{"a guard that writes", "true", []string{"unless", "eval touch x"}, "a guard changes /srv/app/x", verify.Unknown},
	} {
		t.Run(c.name, func(t *testing.T) {
			report, got := newBench(t).analyze(c.script, c.params...), ""
			for _, learned := range report.Learned {
				got += learned.Script + "\n" + learned.Guard
			}
			for _, unknown := range report.Unknowns {
				got += unknown.Summary
			}
			if !strings.Contains(got, c.want) || report.Idempotent != c.idempotent {
				t.Errorf("idempotent: %s, by\n%s", report.Idempotent, got)
			}
		})
	}
}

func TestTheCacheGoesByWhatWasRead(t *testing.T) {
	b := newBench(t)
	learn := func(wantSandboxes int, params ...string) {
		t.Helper()
		if report := b.analyze("test -s conf", params...); len(report.Learned) != 1 || b.sandboxes != wantSandboxes {
			t.Fatalf("%d sandboxes so far, and %+v", b.sandboxes, report)
		}
	}
	learn(1)
	b.write("srv/app/extra", "not read\n")
	learn(1)
	b.write("srv/app/conf", "read\n")
	learn(2)
	learn(3, "environment", "A=1")
}

func TestSecretsAreNeitherShownNorKept(t *testing.T) {
	b := newBench(t)
	report := b.analyze(`printf 'pass''word = %s\n' $((6*7))hunter42 >login`, "creates", "/srv/app/login")
	if kept, _ := os.ReadDir(b.cache); len(report.Learned) != 1 || report.Learned[0].Script != "" || len(kept) > 0 ||
		report.Idempotent != verify.Yes {
		t.Errorf("got %+v, and the cache has %v", report, kept)
	}
}
