package main

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"repair/cmd/repair/internal/demo"
	"repair/internal/testutil/overlaytest"
	"repair/internal/testutil/termtest"
)

const (
	deployedRepo = "/etc/puppet/code/environments/production"
	puppetApply  = "puppet apply --catalog_cache_terminus json " + deployedRepo + "/manifests"
)

// server is a throw-away machine on which Puppet has converged with the surge example.
type server struct {
	*overlaytest.Machine
	hotfix string
}

func newServer(b *testing.B) server {
	dir := b.TempDir()
	stage, err := demo.LayOut(b.Context(), "surge", dir)
	must(b, err)
	m := overlaytest.Start(b)
	m.Install(program(), "repair")
	m.Must("mkdir -p /etc/facter/facts.d " + filepath.Dir(deployedRepo) + "; rm -rf " + deployedRepo + `
		cp -a ` + filepath.Join(dir, demo.Repo) + " " + deployedRepo + "; cp -a " + filepath.Join(dir, demo.Fleet) + ` /root/fleet
		echo '{"role": "web", "sandbox": ""}' >/etc/facter/facts.d/site.json
		puppet config set certname ` + stage.Node.Certname + "\n" + puppetApply)
	return server{m, stage.Hotfix}
}

// puppetRun takes the hot-fix back, and times a run that changes nothing.
func (s server) puppetRun() time.Duration {
	const fresh = "rm -rf /var/cache/puppet/client_data/catalog; "
	s.Must(fresh + puppetApply)
	return timed(func() { s.Must(fresh + puppetApply) })
}

// inPuppetRuns reports the median time of what measure times, and its ratio to a Puppet run made just before.
func (s server) inPuppetRuns(b *testing.B, measure func() time.Duration) {
	const least = 5
	var seconds, units, ratios []float64
	for range max(b.N, least) {
		unit, took := s.puppetRun(), measure()
		seconds = append(seconds, took.Seconds())
		ratios = append(ratios, took.Seconds()/unit.Seconds())
		units = append(units, unit.Seconds())
	}
	slices.Sort(units)
	slices.Sort(seconds)
	slices.Sort(ratios)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds[len(seconds)/2], "s")
	b.ReportMetric(units[len(units)/2], "s/puppet-run")
	b.ReportMetric(ratios[len(ratios)/2], "puppet-runs")
}

func BenchmarkFromLeavingTheShellToTheFirstVerifiedPatch(b *testing.B) {
	s := newServer(b)
	s.inPuppetRuns(b, func() time.Duration {
		terminal, err := termtest.Start(s.Command("bash", "--norc", "-ic", "repair --record --no-hold --fleet /root/fleet; exit"), 120, 36, nil)
		must(b, err)
		defer terminal.Close()
		must(b, terminal.Type(strings.ReplaceAll(s.hotfix, "\n", "\r")+"sleep 10; echo fixed in $((5*2)) s\r"))
		must(b, terminal.Await("fixed in 10 s"))
		took := timed(func() {
			must(b, terminal.Type("exit\r"))
			must(b, terminal.Await("✓ verified"))
		})
		must(b, terminal.Type("q"))
		return took
	})
}

func BenchmarkSuggestFromAColdStart(b *testing.B) {
	s := newServer(b)
	s.inPuppetRuns(b, func() time.Duration {
		s.Write("/root/hotfix.sh", []byte(s.hotfix), 0o644)
		s.Must("repair --record -o /root/fix.rec -- sh /root/hotfix.sh")
		return timed(func() { s.Must("repair suggest /root/fix.rec --fleet /root/fleet --json; rm /root/fix.rec") })
	})
}

// BenchmarkSuggestAgain sets a second search of a recording against the first.
func BenchmarkSuggestAgain(b *testing.B) {
	s := newServer(b)
	s.Write("/root/hotfix.sh", []byte(s.hotfix), 0o644)
	s.Must("repair --record -o /root/fix.rec -- sh /root/hotfix.sh")
	search := func() { s.Must("repair suggest /root/fix.rec --fleet /root/fleet --json") }
	var ratios []float64
	for range 5 {
		s.Must("rm -rf /root/.cache/repair")
		first := timed(search)
		ratios = append(ratios, timed(search).Seconds()/first.Seconds())
	}
	slices.Sort(ratios)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ratios[len(ratios)/2], "of-the-first")
}

// BenchmarkPeakMemory adds up what the program and all its children hold, ten times a second, on 2,000 more resources.
func BenchmarkPeakMemory(b *testing.B) {
	s := newServer(b)
	s.Write(deployedRepo+"/manifests/many.pp", []byte(`1000.each |$n| {
  file { "/srv/site${n}": ensure => directory }
  file { "/srv/site${n}/site.conf": content => "name site${n}\n" }
}
`), 0o644)
	s.Write("/root/hotfix.sh", []byte(s.hotfix), 0o644)
	s.Must("rm -rf /var/cache/puppet/client_data/catalog; " + puppetApply + "; repair --record -o /root/fix.rec -- sh /root/hotfix.sh")
	peak, err := strconv.ParseFloat(strings.TrimSpace(s.Must(`
		repair suggest /root/fix.rec --fleet /root/fleet --jobs 2 --json >/root/out & search=$!
		while kill -0 $search 2>/dev/null; do
			cat /proc/[0-9]*/smaps_rollup 2>/dev/null | awk '/^Pss:/ { sum += $2 } END { print sum }'
			sleep 0.1
		done | sort -n | tail -n 1
		wait $search`)), 64)
	must(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak/1024, "peak-MB")
}
