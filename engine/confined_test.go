package engine

import (
	"strings"
	"testing"

	"repair/internal/testutil/gittest"
	"repair/internal/testutil/puppettest"
)

func TestAPatchCannotWidenWhatTheCodeMayRead(t *testing.T) {
	named := puppettest.Repo(t, map[string]string{"common.yaml": "greeting: Named\n"})
	private := puppettest.Repo(t, map[string]string{"common.yaml": "diary: Unnamed\n"})
	level := func(dir string) string {
		return "  - {name: '" + dir + "', datadir: '" + dir + "', path: common.yaml}\n"
	}
	options := newEngine(t, map[string]string{"hiera.yaml": shop["hiera.yaml"] + level(named)}).options
	gittest.Init(t, options.Repo)
	laid := &Engine{options: options}
	laid.put(t, "hiera.yaml", shop["hiera.yaml"]+level(named)+level(private))
	laid.put(t, ".repair.conf", "modulepath "+private+"\n")
	laid.put(t, "manifests/site.pp", `include app
file { '/etc/a': content => "${lookup('greeting')} ${lookup('diary', undef, undef, 'nothing')}" }`)
	gittest.CommitAll(t, options.Repo)

	e, err := Start(options)
	must(t, err)
	defer e.Close()
	r, _ := review(t, e, ReviewRequest{Name: "HEAD~..HEAD"}, nil)
	if shown := asJSON(t, r); strings.Contains(shown, "Unnamed") || !strings.Contains(shown, "Named nothing") {
		t.Errorf("the review shows:\n%s", shown)
	}
}
