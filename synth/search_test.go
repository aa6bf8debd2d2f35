package synth_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/synth"
)

func TestScopeAndPinnedEdits(t *testing.T) {
	s := openSite(t, "relay")
	change := s.sed("/etc/relay/main.cf", "out.north", "spare.north")
	first := func(problem synth.Problem) (string, *synth.Result) {
		problem.Limit = 1
		result, err := s.search(problem, change)
		if err != nil {
			t.Fatal(err)
		}
		return result.Candidates[0].Patch[0].Path, result
	}
	for scope, want := range map[string]string{"source": "hieradata/inventory/north.json", "features": "hieradata/features/relay.yml"} {
		if got, _ := first(synth.Problem{Scope: scope}); got != want {
			t.Errorf("the scope %s edits %s, want %s", scope, got, want)
		}
	}
	_, result := first(synth.Problem{})
	choices := result.Choices[change.String()]
	pinned := choices[slices.IndexFunc(choices, func(e synth.Edit) bool { return strings.Contains(e.Title, "features/relay.yml") })]
	if got, _ := first(synth.Problem{Pinned: []string{pinned.ID}}); got != "hieradata/features/relay.yml" {
		t.Errorf("pinning %q edits %s", pinned.Title, got)
	}
	if _, err := s.search(synth.Problem{Scope: "rack"}, change); err == nil || !strings.Contains(err.Error(), "node, source, Host, Features") {
		t.Errorf("an unknown scope gives %v", err)
	}
}

func TestSpentBudgetIsReported(t *testing.T) {
	s := openSite(t, "relay")
	result, err := s.search(synth.Problem{Budget: time.Nanosecond}, s.sed("/etc/motd", "", "More.\n"))
	if err != nil || len(result.NotTried) != 1 || len(result.Unexplained) != 1 || result.Unexplained[0].Reason.Code != reason.SearchTimedOut {
		t.Errorf("got %+v, %v", result, err)
	}
}

// The value that the line comes from also decides whether a service is refreshed, so setting it is no fix.
func TestTheSearchOffersNoPatchWithASideEffect(t *testing.T) {
	for name, c := range map[string]struct {
		code string
		want reason.Code
	}{
		"a refresh lost":   {"if $level == 'info' { File['/etc/app.conf'] ~> Service['app'] }", reason.LosesRefresh},
		"a refresh gained": {"if $level != 'info' { File['/etc/app.conf'] ~> Service['app'] }", reason.GainsRefresh},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, map[string]string{
				"hiera.yaml":        "version: 5\nhierarchy:\n- {name: Common, path: common.yaml}\n",
				"data/common.yaml":  "app::level: info\n",
				"manifests/site.pp": "include app\n",
				"modules/app/manifests/init.pp": "class app ($level) {\n  file { '/etc/app.conf':\n    content => \"level ${level}\\n\",\n  }\n" +
					"  service { 'app': }\n  " + c.code + "\n}\n",
			})
			changes := []diffmodel.Change{s.sed("/etc/app.conf", "info", "debug")}
			target := diffmodel.NewTarget(diffmodel.Compare(changes, diffmodel.Baseline{Catalog: s.baseline}),
				diffmodel.Baseline{Catalog: s.baseline})
			obvious, err := s.compile(source.Overlay{"data/common.yaml": []byte("app::level: debug\n")}, catalog.Options{Graph: true})
			if err != nil {
				t.Fatal(err)
			}
			if effects := target.Check(obvious).SideEffects; len(effects) != 1 || effects[0].Code != c.want || effects[0].Place.Line != 2 {
				t.Errorf("setting the key has the side effects %q", effects)
			}
			result, err := s.search(synth.Problem{}, changes...)
			if err != nil || len(result.Candidates) == 0 {
				t.Fatalf("got %+v, %v", result, err)
			}
			for _, candidate := range result.Candidates {
				if effects := target.Check(candidate.Catalog).SideEffects; len(effects) > 0 || candidate.Patch[0].Path == "data/common.yaml" {
					t.Errorf("%q is offered, with the side effects %q", candidate.Title, effects)
				}
			}
		})
	}
}

func TestScopesMeetWhatWasAskedFor(t *testing.T) {
	for scope, want := range map[synth.Scope]string{
		{Kind: synth.AtNode}:                 "this node: Node role site",
		{Kind: synth.AtLevel, Level: "Role"}: "level Role: source role",
		{Kind: synth.AtSource}:               "source: source role site",
	} {
		met := slices.DeleteFunc([]string{"Node", "source", "role", "site"}, func(asked string) bool { return !scope.Meets(asked) })
		if got := fmt.Sprintf("%s: %s", scope, strings.Join(met, " ")); got != want || !scope.Meets("") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHotfixesAmongTraps(t *testing.T) {
	s := openSite(t, "traps")
	const cache, app = "/etc/cache.conf", "/etc/app.conf"
	restart := entry(diffmodel.Service, "app", attrs{"running": "true"}, attrs{})
	restart.Refreshed = "restarted"
	rotated := s.sed(app, "", "")
	token := regexp.MustCompile(`<sensitive \w+>`)
	rotated.Before.Content = token.ReplaceAll(rotated.Before.Content, []byte(secret.Placeholder(1)))
	rotated.After.Content = token.ReplaceAll(rotated.After.Content, []byte(secret.Placeholder(2)))
	link := func(target string) *diffmodel.State {
		return &diffmodel.State{Type: diffmodel.Link, Owner: "root", Group: "root", Target: target}
	}
	owned := func(state *diffmodel.State) *diffmodel.State {
		state.Owner = "app"
		return state
	}
	chownTop := changed("/srv/app", directory(0o755), owned(directory(0o755)))
	key := file("", 0o600)
	key.Withheld = "it holds a private key"
	s.expect(t, "testdata/traps.golden", map[string][]diffmodel.Change{
		"read-only-parameter":     {s.sed(cache, "size 64", "size 128")},
		"read-only-text":          {s.sed(cache, "", "evict never\n")},
		"declaration-overrules":   {s.sed(cache, "threads 4", "threads 8")},
		"unique-merge-removal":    {s.sed(app, "allow 192.0.2.2\n", "")},
		"knockout":                {s.sed(app, "plugin trace\n", "")},
		"anchor":                  {s.sed(app, "slow waits 5", "slow waits 50")},
		"encrypted-value":         {rotated},
		"beside-encrypted-value":  {s.sed(app, "mode 0640", "mode 0660")},
		"restart-asks-for-notify": {s.sed("/etc/app.env", "=1", "=2"), restart},
		"depends-on-the-rest":     {s.sed("/etc/app.env", "", "KEY=/etc/app.key\n"), changed("/etc/app.key", absent, key)},
		"long-new-file":           {changed("/etc/app.rules", absent, file(strings.Repeat("rule $x\n", 12), 0o644))},
		"over-merged-defaults":    {s.sed("/etc/pool-c.conf", "size 3", "size 9")},
		"another-branch":          {s.sed("/etc/app.limits", "256", "2048")},
		"link-by-ensure":          {changed("/etc/app.current", link("/srv/app/1"), link("/srv/app/2"))},
		"one-use-of-a-source":     {s.sed("/etc/issue.net", "", "Sessions are logged.\n")},
		"notify-in-another-file":  {s.sed("/etc/issue", "Staff", "Crew"), s.sed("/etc/issue.net", "Staff", "Crew"), restart},
		"recursive-chown":         {chownTop, changed("/srv/app/x", file("", 0o644), owned(file("", 0o644)))},
		"chown-of-the-top-alone":  {chownTop},
		"one-use-of-epp-text":     {s.sed("/etc/pool-a.conf", "idle 30", "idle 5")},
	})
}

// BenchmarkLargeHotfix has a directory of 200 new files, and a template in which every other of 2,000 lines changed.
func BenchmarkLargeHotfix(b *testing.B) {
	s := newSite(b, map[string]string{
		"manifests/site.pp":              "include app\n",
		"modules/app/manifests/init.pp":  "class app ($n = 1) {\n  file { '/etc/app.conf':\n    content => template('app/conf.erb'),\n  }\n}\n",
		"modules/app/templates/conf.erb": "n <%= @n %>\n" + numbered("keep %d\nlimit%[1]d old\n", 1000),
	})
	changes := []diffmodel.Change{s.sed("/etc/app.conf", " old", " new"), changed("/srv/new", absent, directory(0o755))}
	for name := range strings.Lines(numbered("/srv/new/%d\n", 200)) {
		changes = append(changes, changed(strings.TrimSpace(name), absent, file(name, 0o644)))
	}
	for b.Loop() {
		if result, err := s.search(synth.Problem{}, changes...); err != nil || len(result.Unexplained) > 0 {
			b.Fatalf("%v, %.500v", err, result)
		}
	}
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}
