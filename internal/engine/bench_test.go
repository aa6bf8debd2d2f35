package engine

import (
	"fmt"
	"testing"
	"time"

	"repair/internal/puppet"
	"repair/internal/puppet/puppettest"
)

// BenchmarkLargeNode sets a whole search on warm workers against one compile of the same node.
func BenchmarkLargeNode(b *testing.B) {
	for _, resources := range []int{500, 5000} {
		b.Run(fmt.Sprint(resources), func(b *testing.B) {
			e := newEngine(b, map[string]string{sitePP: fmt.Sprintf(`include app
define site () {
  file { "/srv/${title}": ensure => directory }
  file { "/srv/${title}/site.conf": content => "name ${title}\n", notify => Service['app'] }
}
%d.each |$n| { site { "site${n}": } }
`, resources/2)})
			e.options.Fleet = ""
			request := puppet.Request{Code: puppet.Code{Dir: e.options.Repo}, Node: recordingOf().Node, Graph: true}
			suggest(b, newEngine(b, nil), moreWorkers) // This warms the workers.
			var compiling, searching time.Duration
			for b.Loop() {
				start := time.Now()
				_, err := puppettest.Pool(b).Compile(b.Context(), request)
				must(b, err)
				compiled := time.Now()
				if _, r := suggest(b, e, moreWorkers); !r.Candidates[0].Verified {
					b.Fatal(objections(&r.Candidates[0]))
				}
				compiling, searching = compiling+compiled.Sub(start), searching+time.Since(compiled)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(searching.Seconds()/float64(b.N), "s")
			b.ReportMetric(searching.Seconds()/compiling.Seconds(), "compiles")
		})
	}
}
