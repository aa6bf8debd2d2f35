package soak

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"repair/internal/ruby"
	"repair/internal/testutil/puppettest"
)

//go:embed oracle.rb
var oracleScript string

// maxRunsPerFork bounds what one process of Puppet can pile up.
const maxRunsPerFork = 1000

// oracle is a warm Puppet that applies the repo to this machine.
type oracle struct {
	requests io.Writer
	replies  *json.Decoder
	// runs counts those of the present fork.
	runs int
}

// run is what came of one run of Puppet.
type run struct {
	Changed, Failures []string
	// Catalog is what an agent would keep of the run.
	Catalog string
	left    tree
}

func (r run) failed() bool { return len(r.Failures) > 0 }

// acting names the types that changed something.
func (r run) acting() string {
	var types []string
	for _, ref := range r.Changed {
		name, _, _ := strings.Cut(ref, "[")
		types = append(types, name)
	}
	slices.Sort(types)
	return cmp.Or(strings.Join(slices.Compact(types), " or "), "Puppet")
}

func startOracle() *oracle {
	interpreter, found := ruby.Of(must(exec.LookPath("puppet")), exec.LookPath)
	if !found {
		panic(errors.New("cannot tell which Ruby runs puppet"))
	}
	node := puppettest.Node()
	described := must(json.Marshal(map[string]any{"certname": node.Certname, "facts": node.Facts}))
	cmd := exec.Command(interpreter, "-W0", "-e", oracleScript, repoDir, string(described))
	cmd.Env = append(os.Environ(), "RUBY_GC_HEAP_FREE_SLOTS=1500000", "RUBY_GC_MALLOC_LIMIT=128000000",
		"RUBY_GC_MALLOC_LIMIT_MAX=128000000", "RUBY_GC_OLDMALLOC_LIMIT=256000000")
	cmd.Stderr = os.Stderr
	o := &oracle{requests: must(cmd.StdinPipe()), replies: json.NewDecoder(must(cmd.StdoutPipe()))}
	check(cmd.Start())
	return o
}

// apply puts the machine into a state and runs Puppet. Providers remember what they saw, so only an isolated run is beyond doubt.
func (o *oracle) apply(state tree, isolated bool) run {
	if isolated || o.runs >= maxRunsPerFork {
		o.endFork()
	}
	state.write(machineRoots...)
	must(fmt.Fprintf(o.requests, "%x\n", sha256.Sum256(fmt.Append(nil, readTree(repoDir)))))
	var result run
	check(o.replies.Decode(&result))
	o.runs++
	result.left = readTree(machineRoots...)
	return result
}

func (o *oracle) endFork() {
	if o.runs > 0 {
		must(fmt.Fprintln(o.requests))
		check(o.replies.Decode(&struct{}{}))
		o.runs = 0
	}
}
