package engine

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/testutil/puppetdbtest"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
)

const benchRoles = 20

// benchSite gives each node about so many resources: ten of its role, a file that holds its name, and common ones.
func benchSite(resources int) map[string]string {
	files := map[string]string{
		"manifests/site.pp": "include app\ninclude base\ninclude \"role::${facts['role']}\"\n",
		"site/base/manifests/init.pp": fmt.Sprintf("class base { file { '/etc/base': ensure => directory } Integer[1, "+
			"%d].each |$n| { file { \"/etc/base/${n}\": content => \"${n}\" } } }\n", resources-14),
	}
	for i := range benchRoles {
		files[fmt.Sprintf("site/role/manifests/r%d.pp", i)] = fmt.Sprintf("class role::r%d { Integer[1, "+
			"10].each |$n| { file { \"/etc/r%[1]d-${n}\": content => 'old' } } }\n", i)
	}
	return files
}

// BenchmarkFleet reviews patches of three reaches on 1,000 nodes, from a cold start and on a stand-in for PuppetDB.
// It sets each against the processor time of compiling every node twice. In the last case the code branches on each node's name.
func BenchmarkFleet(b *testing.B) {
	for _, resources := range []int{50, 500} {
		b.Run(fmt.Sprint(resources), func(b *testing.B) { reviewFleet(b, resources) })
	}
}

func reviewFleet(b *testing.B, resources int) {
	const count, role = 1000, "site/role/manifests/r1.pp"
	nodes := make([]puppetdbtest.Node, count)
	for i := range nodes {
		role := fmt.Sprint("r", i%benchRoles)
		nodes[i] = puppetdbtest.Node{
			Certname: fmt.Sprintf("n%04d.test", i), Environment: "production", Facts: bulky(role).With("uptime_seconds", int64(i)),
			Classes: []string{"App", "Base", "Role::R" + role[1:]},
		}
	}
	twice := 2 * count * compileTime(b, nodes[0], resources)
	for _, c := range []struct {
		name, path, text, more string
		affected               int
	}{
		{"one-node", "data/nodes/n0001.yaml", "app::workers: 2\n", "", 1},
		{"one-role", role, strings.Replace(benchSite(resources)[role], "old", "new", 1), "", count / benchRoles},
		{"everyone", "data/common.yaml", "app::workers: 2\n", "", count},
		{"everyone-apart", "data/common.yaml", "app::workers: 2\n", "if $trusted['certname'] =~ /x/ { fail('x') }\n", count},
	} {
		// Compiling each large node twice would take minutes.
		if c.more != "" && resources > 50 {
			continue
		}
		b.Run(c.name, func(b *testing.B) {
			site := benchSite(resources)
			site["manifests/site.pp"] += c.more
			repo := newEngine(b, site)
			options := Options{Repo: repo.options.Repo, Jobs: 2, Services: Services{PuppetDB: puppetdbtest.Start(b, nodes).URL}}
			text := source.NewPatch(source.Overlay{c.path: []byte(c.text)}, repo.read).Unified()
			for b.Loop() {
				before := cpuTime(b)
				if got := measuredReview(b, options, text); !got.Verified || len(got.AffectedNodes) != c.affected {
					b.Fatalf("it changes %d nodes: %q", len(got.AffectedNodes), blocking(&got))
				}
				b.ReportMetric(float64(cpuTime(b)-before)/float64(twice), "of-two-compiles-each")
			}
		})
	}
}

// compileTime is the mean processor time of one compile with its graph, on a worker that is warm.
func compileTime(b *testing.B, n puppetdbtest.Node, resources int) time.Duration {
	request := puppet.Request{
		Code: puppet.Code{Dir: newEngine(b, benchSite(resources)).options.Repo},
		Node: catalog.Node{Certname: n.Certname, Facts: n.Facts}, Graph: true,
	}
	const few, many = 5, 105
	took := map[int]time.Duration{}
	for _, count := range []int{few, many} {
		before := cpuTime(b)
		pool, err := puppet.NewPool(puppet.Options{Jobs: 1, Code: request.Code})
		must(b, err)
		for range count {
			_, err = pool.Compile(b.Context(), request)
			must(b, err)
		}
		pool.Close()
		took[count] = cpuTime(b) - before
	}
	return (took[many] - took[few]) / (many - few)
}

// cpuTime is that of this process, and of the children that have ended.
func cpuTime(b *testing.B) (sum time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(who, &usage))
		sum += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return sum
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
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	heapBefore := heap()
	e, err := Start(options)
	must(b, err)
	s, err := e.Review(b.Context(), ReviewRequest{Name: "test.patch", Patch: strings.NewReader(patch)})
	must(b, err)
	c := finished(b, s).Candidates[0]
	b.ReportMetric(heap()-heapBefore, "MB-kept")
	s.Close()
	e.Close()
	b.ReportMetric(float64(compiledBy(s)), "compiled-alone")
	return c
}
