package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"repair/internal/puppet"
	"repair/internal/testutil/puppettest"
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
			compile := func() {
				_, err := puppettest.Pool(b).Compile(b.Context(), request)
				must(b, err)
			}
			search := func() {
				if _, r := suggest(b, e, moreWorkers); !r.Candidates[0].Verified {
					b.Fatal(objections(&r.Candidates[0]))
				}
			}
			search() // This warms the workers.
			figures := map[string][]float64{}
			for range 5 {
				compiling, searching := seconds(compile), seconds(search)
				for unit, figure := range map[string]float64{"s/compile": compiling, "s/search": searching, "compiles": searching / compiling} {
					figures[unit] = append(figures[unit], figure)
				}
			}
			b.ReportMetric(0, "ns/op")
			for unit, all := range figures {
				slices.Sort(all)
				b.ReportMetric(all[len(all)/2], unit)
			}
		})
	}
}

func seconds(do func()) float64 {
	start := time.Now()
	do()
	return time.Since(start).Seconds()
}

// BenchmarkManyLinesInALargeFile changes 500 lines of 50,000 in a module's file.
func BenchmarkManyLinesInALargeFile(b *testing.B) {
	var before, after strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&before, "key%d = value\n", i)
		fmt.Fprintf(&after, "key%d = %s\n", i, map[bool]string{true: "other", false: "value"}[i%100 == 0])
	}
	e := newEngine(b, map[string]string{"site/app/files/motd": before.String()})
	for b.Loop() {
		if _, r := suggest(b, e, edited("/etc/motd", before.String(), after.String())); len(r.Candidates) == 0 || !r.Candidates[0].Verified {
			b.Fatal("there is no verified patch")
		}
	}
}
