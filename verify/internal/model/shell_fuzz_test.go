package model

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/catalog"
	"repair/internal/testutil/generate"
	"repair/internal/value"
	"repair/verify/internal/lang"
)

func modelCommand(t *testing.T, command string) (*Catalog, *Resource) {
	resource := &catalog.Resource{Type: "Exec", Title: "it", Native: true, Params: value.Hash{{Key: "command", Value: command}}}
	modelled, err := Build(Input{Resources: []*catalog.Resource{resource}, Refreshers: func(int) []int { return nil }})
	if err != nil {
		t.Fatalf("%q: %v", command, err)
	}
	return modelled, modelled.Resources[0]
}

// succeedsWhenNew runs a resource on a new machine.
func succeedsWhenNew(c *Catalog, r *Resource) bool {
	machine := lang.NewMachine(c.World, func(id lang.CellID) lang.Value { return c.World.Cells[id].Fresh })
	return machine.Run(r.Body).Failure == nil
}

func drawScript(t *rapid.T, depth int) string {
	if depth == 0 {
		return generate.Pick(t, "true", "false", ":", "test -d /", "[ ! -d / ]", "cd /")
	}
	form := generate.Pick(t, "%s && %s", "%s || %s", "%s; %s", "{ %s; } && ! { %s; }", "( %s ) || ( %s )", "if %s; then %s; fi",
		"if ! { %s; }; then false; else %s; fi")
	return fmt.Sprintf(form, drawScript(t, generate.Below(t, depth)), drawScript(t, depth-1))
}

// The scripts change nothing, so the real shell can run them here.
func TestTheTranslationExitsAsTheShellDoes(t *testing.T) {
	for _, script := range generate.Examples(200, func(t *rapid.T) string { return drawScript(t, 3) }) {
		want := exec.Command("sh", "-c", script).Run() == nil
		if c, r := modelCommand(t, script); r.Opaque != "" || succeedsWhenNew(c, r) != want {
			t.Errorf("%s: the shell succeeds: %v, but not so the model (%s)", script, want, r.Opaque)
		}
	}
}

// No command is run here: each is only translated.
func FuzzShell(f *testing.F) {
	words := strings.Fields(`/srv/a /srv/a/b /srv/* / . .. '' -p -r -f -s -m 0755 u+x -e -- - -i /x/d ] -o !
		> >> | tee && ; $x %s %9d root: -c`)
	programs := slices.Concat(slices.Sorted(maps.Keys(commands)), slices.Sorted(maps.Keys(tests)), []string{"cat", "date", "sh -c"})
	for _, command := range generate.Examples(400, func(t *rapid.T) string {
		command := generate.Pick(t, programs...)
		for range generate.Below(t, 5) {
			command += " " + generate.Pick(t, words...)
		}
		return command
	}) {
		f.Add(command)
	}
	f.Add("printf %99999999999s x >/srv/a")
	f.Add("A=1 sh -c true; A=1 B=2")
	f.Fuzz(func(t *testing.T, command string) {
		c, r := modelCommand(t, command)
		succeedsWhenNew(c, r)
		r.Body.Walk(nil, func(s, _ *lang.Stmt) {
			if r.Opaque != "" && s.Op == lang.OpSet {
				t.Errorf("%q is opaque, and yet has a part of an effect", command)
			}
		})
		if r.Body.OutOfSync() != lang.True {
			t.Errorf("%q has no guard, and yet may do nothing", command)
		}
	})
}
