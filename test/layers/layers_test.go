package layers

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

type layer string

const (
	command  layer = "command"
	picker   layer = "picker"
	engine   layer = "engine"
	render   layer = "render"
	result   layer = "report"
	recorder layer = "trace"
	search   layer = "synth"
	proofs   layer = "verify"
	learning layer = "learn"
	changes  layer = "diffmodel"
	// Each program that we ask is a layer, since a stage may need one and must not need another.
	worker   layer = "puppet"
	provider layer = "provider"
	sandbox  layer = "sandbox"
	solver   layer = "smt"
	system   layer = "ospkg, ruby, child"
	plain    layer = "plain data"
	// tools are for tests and for the project's scripts. They may import anything, and the program none of them.
	tools layer = "tools"
)

// packages lists every package of the module.
var packages = map[layer][]string{
	command: {"cmd/repair", "cmd/repair/internal/demo", "cmd/repair/internal/doctor", "cmd/repair/internal/remote", "examples"},
	picker:  {"tui"},
	engine: {
		"engine", "engine/internal/lazy", "engine/internal/fleet", "engine/internal/puppetapi", "engine/internal/rehearse",
		"engine/internal/setup",
		"engine/internal/worktree",
	},
	render: {"engine/render"},
	result: {"engine/report"},
	recorder: {
		"trace", "trace/internal/agent", "trace/internal/classify", "trace/internal/drift", "trace/internal/host", "trace/internal/journal",
		"trace/internal/redact", "trace/internal/session", "trace/internal/shell", "trace/internal/snapshot",
		"trace/internal/restore", "trace/internal/writes",
		"trace/internal/stored", "trace/internal/live", "trace/internal/readonly",
	},
	search: {
		"synth", "synth/internal/code", "synth/internal/measure", "synth/internal/order", "synth/internal/propose", "synth/internal/words",
		"synth/internal/edit/hiera", "synth/internal/edit/manifest", "synth/internal/edit/splice", "synth/internal/edit/template",
	},
	proofs: {
		"verify", "verify/internal/decide", "verify/internal/encode", "verify/internal/graph", "verify/internal/lang", "verify/internal/model",
	},
	learning: {"verify/learn"},
	changes:  {"diffmodel"},
	worker:   {"internal/puppet"},
	provider: {"internal/provider"},
	sandbox:  {"internal/sandbox"},
	solver:   {"internal/smt"},
	system:   {"internal/child", "internal/ospkg", "internal/ruby"},
	plain: {
		"internal/catalog", "internal/conffile", "internal/config", "internal/diff", "internal/printable", "internal/secret",
		"internal/cache", "internal/deadline", "internal/reason", "internal/source", "internal/value",
	},
	tools: {
		"engine/report/reporttest", "internal/testutil/generate", "internal/testutil/gittest", "internal/testutil/golden",
		"internal/testutil/overlaytest", "internal/testutil/puppetdbtest", "internal/testutil/puppettest", "internal/testutil/termtest",
		"packaging", "scripts/picture", "test/fleet", "test/layers", "test/proofs", "test/roundtrip", "test/soak", "test/system",
		"internal/testutil/logtest", "trace/internal/filled",
	},
}

// mayImport lists what each layer may import, besides itself and plain data.
var mayImport = map[layer][]layer{
	command:  {picker, engine, render, result, recorder, search, proofs, learning, changes, worker, provider, sandbox, solver, system},
	picker:   {engine, render, result},
	engine:   {result, recorder, search, proofs, learning, changes, worker, provider, sandbox, solver, system},
	render:   {result},
	recorder: {changes, provider, system},
	search:   {changes, solver},
	proofs:   {solver},
	learning: {proofs, provider, sandbox},
	worker:   {sandbox, system},
	provider: {sandbox, system},
	sandbox:  {system},
	solver:   {system},
}

// violations holds the imports of each package against the tables.
func violations(imports map[string][]string) (found []string) {
	layerOf := map[string]layer{}
	for its, names := range packages {
		for _, name := range names {
			layerOf[name] = its
			if _, exists := imports[name]; !exists {
				found = append(found, name+" is listed, and does not exist")
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(imports)) {
		from, listed := layerOf[name]
		if !listed {
			found = append(found, name+" has no layer")
			continue
		}
		for _, imported := range imports[name] {
			to := layerOf[imported]
			if from != tools && to != from && to != plain && !slices.Contains(mayImport[from], to) {
				found = append(found, name+" imports "+imported)
			}
		}
	}
	return found
}

func ownImports(t *testing.T) map[string][]string {
	out, err := exec.Command("go", "list", "-tags", "dist,fleet,manual", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "repair/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		var own []string
		for path := range strings.FieldsSeq(line) {
			if name, ours := strings.CutPrefix(path, "repair/"); ours {
				own = append(own, name)
			}
		}
		imports[own[0]] = own[1:]
	}
	return imports
}

func TestImportsPointDown(t *testing.T) {
	for _, violation := range violations(ownImports(t)) {
		t.Error(violation)
	}
}

func TestWrongImportAndUnlistedPackageAreFound(t *testing.T) {
	actual := ownImports(t)
	for _, wrong := range [][2]string{
		{"internal/secret", "diffmodel"}, {"internal/puppet", "engine"}, {"internal/sandbox", "verify"}, {"synth", "verify"},
		{"trace", "internal/smt"}, {"tui", "synth"}, {"engine", "internal/testutil/golden"}, {"internal/new", "internal/value"},
	} {
		imports := maps.Clone(actual)
		imports[wrong[0]] = []string{wrong[1]}
		if !slices.ContainsFunc(violations(imports), func(found string) bool { return strings.HasPrefix(found, wrong[0]+" ") }) {
			t.Errorf("%s may import %s", wrong[0], wrong[1])
		}
	}
}
