package engine

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"repair/engine/report"
	"repair/internal/source"
	"repair/internal/testutil/puppetdbtest"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
)

const benchRoles = 10

// benchSite gives each node 40 common resources, 10 of its role, and a file that holds its name.
func benchSite() map[string]string {
	files := map[string]string{
		"manifests/site.pp": "include app\ninclude base\ninclude \"role::${facts['role']}\"\n",
		"site/base/manifests/init.pp": "class base { file { '/etc/base': ensure => directory } Integer[1, " +
			"36].each |$n| { file { \"/etc/base/${n}\": content => \"${n}\" } } }\n",
	}
	for i := range benchRoles {
		files[fmt.Sprintf("site/role/manifests/r%d.pp", i)] = fmt.Sprintf("class role::r%d { Integer[1, "+
			"10].each |$n| { file { \"/etc/r%[1]d-${n}\": content => 'old' } } }\n", i)
	}
	return files
}

// BenchmarkFleet reviews patches of three reaches, from a cold start, on a stand-in for PuppetDB.
func BenchmarkFleet(b *testing.B) {
	patches := []struct{ name, path, text string }{
		{"one-node", "data/nodes/n0001.yaml", "app::workers: 2\n"},
		{"one-role", "site/role/manifests/r1.pp", strings.Replace(benchSite()["site/role/manifests/r1.pp"], "old", "new", 1)},
		{"everyone", "data/common.yaml", "app::workers: 2\n"},
	}
	for _, count := range []int{100, 1000} {
		nodes := make([]puppetdbtest.Node, count)
		for i := range nodes {
			role := fmt.Sprint("r", i%benchRoles)
			nodes[i] = puppetdbtest.Node{
				Certname: fmt.Sprintf("n%04d.test", i), Environment: "production", Facts: bulky(role),
				Classes: []string{"App", "Base", "Role::R" + role[1:]},
			}
		}
		for i, patch := range patches {
			b.Run(fmt.Sprintf("%d/%s", count, patch.name), func(b *testing.B) {
				repo := newEngine(b, benchSite())
				options := Options{Repo: repo.options.Repo, Jobs: 2, Services: Services{PuppetDB: puppetdbtest.Start(b, nodes).URL}}
				text := source.NewPatch(source.Overlay{patch.path: []byte(patch.text)}, repo.read).Unified()
				for b.Loop() {
					if c := measuredReview(b, options, text); !c.Verified || len(c.AffectedNodes) != []int{1, count / benchRoles, count}[i] {
						b.Fatalf("it changes %d nodes: %q", len(c.AffectedNodes), blocking(&c))
					}
				}
			})
		}
	}
}

// bulky facts come to 20 KB, as a real node's do.
func bulky(role string) value.Hash {
	var mounts value.Hash
	for i := range 100 {
		mounts = mounts.With(fmt.Sprint("/srv/volume", i),
			value.Hash{{Key: "options", Value: strings.Repeat("rw,", 50)}, {Key: "size_bytes", Value: int64(i)}})
	}
	return puppettest.Node().Facts.With("role", role).With("mountpoints", mounts)
}

func measuredReview(b *testing.B, options Options, patch string) report.Candidate {
	cpu := func() (sum time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			must(b, syscall.Getrusage(who, &usage))
			sum += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return sum
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	cpuBefore, heapBefore := cpu(), heap()
	e, err := Start(options)
	must(b, err)
	s, err := e.Review(b.Context(), ReviewRequest{Name: "test.patch", Patch: strings.NewReader(patch)})
	must(b, err)
	c := finished(b, s).Candidates[0]
	b.ReportMetric(heap()-heapBefore, "MB-kept")
	s.Close()
	e.Close()
	b.ReportMetric((cpu() - cpuBefore).Seconds(), "cpu-s")
	b.ReportMetric(float64(c.FleetCompiled), "compiled")
	return c
}
