package engine

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"repair/engine/report"
	"repair/internal/puppet"
	"repair/internal/testutil/puppettest"
)

// BenchmarkDebianModules verifies each of Debian's Puppet modules that gives some resource for a plain include. The node is this machine.
func BenchmarkDebianModules(b *testing.B) {
	listed, err := exec.Command("../scripts/debian-modules").Output()
	must(b, err)
	modules := strings.TrimSpace(string(listed))
	classes, err := filepath.Glob(modules + "/*/manifests/init.pp")
	must(b, err)
	dir := puppettest.Repo(b, nil)
	must(b, os.CopyFS(dir+"/modules", os.DirFS(modules)))
	e, err := Start(Options{Repo: dir + "/site.pp"})
	must(b, err)
	defer e.Close()
	must(b, os.WriteFile(e.options.Repo, nil, 0o644))
	local, err := e.pool.LocalNode(b.Context(), puppet.Code{Dir: dir, Manifest: "site.pp"})
	must(b, err)
	facts, err := json.Marshal(map[string]any{"name": local.Certname, "values": local.Facts})
	must(b, err)
	e.options.Facts = dir + "/facts.json"
	must(b, os.WriteFile(e.options.Facts, facts, 0o644))
	var compiled, decided float64
	for b.Loop() {
		fmt.Printf("%-16s %-14s %-11s %s\n", "module", "deterministic", "idempotent", "resources decided")
		for _, class := range classes {
			name := filepath.Base(filepath.Dir(filepath.Dir(class)))
			must(b, os.WriteFile(e.options.Repo, []byte("include "+name+"\n"), 0o644))
			result, err := e.Verify(b.Context(), VerifyRequest{NoFixes: true})
			if err != nil {
				continue
			}
			compiled++
			if result.Deterministic.Verdict() != report.Unknown && result.Idempotent.Verdict() != report.Unknown {
				decided++
			}
			fmt.Printf("%-16s %-14s %-11s %d of %d\n", name, result.Deterministic, result.Idempotent, result.Decided, result.Resources)
		}
	}
	b.ReportMetric(compiled/float64(b.N), "modules")
	b.ReportMetric(100*decided/compiled, "%decided")
}
