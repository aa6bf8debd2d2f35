package manifest_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	gen "repair/internal/testutil/generate"
	"repair/internal/testutil/puppettest"
	"repair/synth/internal/edit/manifest"
)

const tidy = `# @param a
#   The first.
class c (
  String $a = 'a',
) {
  package { ['p', 'q']: ensure => installed }

  file { 'a':
    mode    => '0644',
    content => "a=${a}\n",
  }
}
`

func TestEditsBringNoLintWarning(t *testing.T) {
	if _, err := exec.LookPath("puppet-lint"); err != nil {
		t.Fatal("puppet-lint is missing: run scripts/install test, or apt-get install puppet-lint")
	}
	var trials []trial
	for _, c := range styleCases {
		// Where the author's layout is itself against the style guide, following it comes first.
		if !strings.Contains(c.name, "ragged") && !strings.Contains(c.name, "tabs") && !strings.Contains(c.name, "roomy") &&
			!strings.Contains(c.name, "habits") {
			trials = append(trials, trial{before: c.before, after: c.after})
		}
	}
	trials = append(trials, gen.Examples(60, func(rt *rapid.T) trial {
		s := open(t, tidy)
		long := gen.Pick(rt, "", "", strings.Repeat("long ", 30))
		s.SetAttribute(s.body("'a':"), gen.Pick(rt, "ensure", "validate_cmd"), "x"+gen.Text(rt)+long)
		s.replace(`"a=`, gen.Pick(rt, "a=", "\n"), gen.Text(rt)+long)
		s.SplitTitle(s.body("'p'"), "q", hash("install_options", gen.Value(rt, 2)))
		s.AddParameter(s.definition("class c"), "Any", "other", gen.Value(rt, 2))
		s.DeclareIn(s.definition("class c"), manifest.Declaration{Type: "notify", Title: "n", Attributes: hash("message", gen.Text(rt)+long)})
		return trial{before: tidy, after: s.result()}
	})...)
	files := map[string]string{}
	for i, c := range trials {
		files[fmt.Sprintf("%d.before.pp", i)] = c.before
		files[fmt.Sprintf("%d.after.pp", i)] = c.after
	}
	lint := exec.CommandContext(t.Context(), "puppet-lint", "--no-config", "--log-format", "%{filename} %{check}", ".")
	lint.Dir = puppettest.Repo(t, files)
	output, _ := lint.CombinedOutput()
	counts := map[string]int{}
	for line := range strings.Lines(string(output)) {
		counts[strings.TrimSpace(line)]++
	}
	if len(counts) == 0 || strings.Contains(string(output), "Whoops") {
		t.Fatalf("puppet-lint did not report the warnings that the old manifests have:\n%s", output)
	}
	for warning, count := range counts {
		if count > counts[strings.Replace(warning, ".after.", ".before.", 1)] {
			t.Errorf("%s in\n%s", warning, files[strings.Fields(warning)[0]])
		}
	}
}
