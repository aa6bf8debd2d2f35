package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers go from the top down. A package may depend on lower layers only: neither on a higher one, nor on a neighbour.
var layers = [][]string{
	{"cmd/repair"},
	{"tui"},
	{"internal/engine"},
	{"trace", "synth", "verify", "internal/puppet", "internal/page"},
	{"diffmodel", "internal/smt", "internal/report"},
	{"internal/catalog"},
	{"internal/source"},
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Deps " "}}`, ".").Output()
	must(t, err)
	deps := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), " repair/", " ")) {
		fields := strings.Fields(line)
		deps[strings.TrimPrefix(fields[0], "repair/")] = fields[1:]
	}
	for depth, layer := range layers {
		for _, name := range layer {
			if deps[name] == nil {
				t.Errorf("the program has no package %s", name)
			}
			for _, above := range slices.Concat(layers[:depth+1]...) {
				if slices.Contains(deps[name], above) {
					t.Errorf("%s depends on %s", name, above)
				}
			}
		}
	}
	if deps["testing"] != nil || slices.Contains(deps["trace"], "internal/smt") {
		t.Error("the program links test helpers, or the recorder needs the solver")
	}
}
