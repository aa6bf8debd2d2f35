package engine

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"repair/diffmodel"
)

// A growingFix returns the files of a repo, and a hot-fix of some size.
type growingFix func(size int) (map[string]string, []diffmodel.Change)

func manyNewFiles(size int) (map[string]string, []diffmodel.Change) {
	changes := make([]diffmodel.Change, size)
	for i := range changes {
		changes[i] = edited(fmt.Sprintf("/etc/app.d/site%d.conf", i), "", fmt.Sprintf("name site%d\nport %d\n", i, 8000+i))
		changes[i].Before = &diffmodel.State{Absent: true}
	}
	return map[string]string{sitePP: "include app\nfile { '/etc/app.d': ensure => directory, recurse => true, purge => true }\n"}, changes
}

// tenths gives lines of which every tenth has another value afterwards.
func tenths(size int, format string) (before, after string) {
	var old, fixed strings.Builder
	for i := range 10 * size {
		fmt.Fprintf(&old, format, i, 1000+i)
		fmt.Fprintf(&fixed, format, i, map[bool]int{true: 90000, false: 1000}[i%10 == 0]+i)
	}
	return old.String(), fixed.String()
}

func manyValues(size int) (map[string]string, []diffmodel.Change) {
	data, _ := tenths(size, "  key%d: %d\n")
	before, after := tenths(size, "key%d = %d\n")
	return map[string]string{
		sitePP:                          "include app::tuning\n",
		"data/common.yaml":              "app::tuning::settings:\n" + data,
		"site/app/manifests/tuning.pp":  "class app::tuning (Hash $settings) { file { '/etc/tuning': content => template('app/tuning.erb') } }\n",
		"site/app/templates/tuning.erb": "<% @settings.each do |key, value| -%>\n<%= key %> = <%= value %>\n<% end -%>\n",
	}, []diffmodel.Change{edited("/etc/tuning", before, after)}
}

func manyLines(size int) (map[string]string, []diffmodel.Change) {
	before, after := tenths(size, "key%d = %d\n")
	const head = "name web1.test\nworkers 4\n"
	return map[string]string{"site/app/templates/app.conf.erb": shop["site/app/templates/app.conf.erb"] + before},
		[]diffmodel.Change{edited("/etc/app.conf", head+before, head+after)}
}

// BenchmarkGrowth sets a search on warm workers against one for a hot-fix of a tenth of the size.
func BenchmarkGrowth(b *testing.B) {
	for _, c := range []struct {
		name string
		size int
		fix  growingFix
	}{{"files", 500, manyNewFiles}, {"values", 50, manyValues}, {"lines", 500, manyLines}} {
		b.Run(c.name, func(b *testing.B) {
			search := func(size int) (took, memory float64) {
				files, changes := c.fix(size)
				e := newEngine(b, files)
				e.options.Fleet = ""
				peak := watchHeap()
				took = seconds(func() {
					_, r := suggest(b, e, changes...)
					if len(r.Candidates) == 0 || !r.Ranked()[0].Verified || len(r.Unexplained) > 0 {
						b.Fatalf("no verified patch captures a hot-fix of size %d: %.300v", size, fmt.Sprint(r.Unexplained))
					}
				})
				return took, peak()
			}
			search(1) // This warms the workers.
			for b.Loop() {
				small, smallMemory := search(c.size / 10)
				large, largeMemory := search(c.size)
				b.ReportMetric(small, "s/tenth")
				b.ReportMetric(large, "s/whole")
				b.ReportMetric(large/small, "times-the-time")
				b.ReportMetric(largeMemory/smallMemory, "times-the-heap")
			}
		})
	}
}

// watchHeap samples the heap until the function that it returns is called, which gives the peak.
func watchHeap() func() float64 {
	runtime.GC()
	done, peak := make(chan struct{}), make(chan uint64)
	go func() {
		var most uint64
		for sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}; ; {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	}()
	return func() float64 {
		close(done)
		return float64(<-peak)
	}
}
