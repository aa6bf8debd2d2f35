package verify_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/smt"
	"repair/internal/testutil/puppettest"
	"repair/verify"
	"repair/verify/internal/decide"
)

// application is fifty resources: a package with its configuration, account, data, commands and service.
const application = `
define application () {
  $etc = "/etc/${title}"
  package { $title: }
  group { $title: ensure => present }
  user { $title: ensure => present, gid => $title, home => "/home/${title}", managehome => true }
  file { "/home/${title}/.ssh": ensure => directory, owner => $title, group => $title, mode => '0700' }
  ssh_authorized_key { ["${title}-a", "${title}-b"]: user => $title, type => 'ssh-rsa', key => 'AAAA',
      require => File["/home/${title}/.ssh"] }
  file { "${etc}/conf.d": ensure => directory, recurse => true, purge => true, require => Package[$title], notify => Service[$title] }
  Integer[1, 25].each |$n| {
    file { "${etc}/conf.d/${n}.conf": content => "name = ${title}\nnumber = ${n}\n", owner => 'root',
      mode => '0644', notify => Service[$title] }
  }
  Integer[1, 4].each |$n| {
    ini_setting { "${title} ${n}": path => "${etc}/main.ini", section => 'main', setting => "key${n}", value => $n,
      require => Package[$title], notify => Service[$title] }
    file { "/srv/${title}/${n}": ensure => directory, owner => $title, mode => '0750' }
  }
  file { "/srv/${title}": ensure => directory, owner => $title }
  file { "/srv/${title}/current": ensure => link, target => "/srv/${title}/4" }
  file { "/etc/logrotate.d/${title}": content => "/var/log/${title}.log {}\n" }
  file_line { "${title} limit": path => '/etc/security/limits.conf', line => "${title} - nofile 4096", match => "^${title} - nofile" }
  host { "${title}.example.com": ip => '192.0.2.1' }
  cron { $title: user => $title, command => '/bin/true', hour => 1 }
  exec { "/bin/mkdir -p /var/cache/apps/${title}": creates => "/var/cache/apps/${title}" }
  exec { "stamp ${title}": command => "/bin/touch /srv/${title}/1/stamp", refreshonly => true,
      subscribe => File["${etc}/conf.d"], require => File["/srv/${title}/1"] }
  service { $title: ensure => running, enable => true, require => Package[$title] }
}
# Three faults.
file { ['/etc/app1x/extra.conf', '/etc/app2x/main.ini.dist']: content => 'x' }
exec { '/bin/touch /etc/app3x/conf.d/marker': creates => '/etc/app3x/conf.d/marker', require => File['/etc/app3x/conf.d'] }
`

// site returns the directory of a manifest with about that many resources, and its packages: 110 files each, and five of thirty libraries.
func site(t testing.TB, resources int) (string, archive) {
	lists, code := archive{}, application
	for i := range 30 {
		lists.add(fmt.Sprint("lib", i), "libc6", fmt.Sprintf("/usr/lib/x86_64/lib%d.so /usr/share/doc/lib%[1]d/copyright", i))
	}
	for i := range resources / 50 {
		name, depends := fmt.Sprintf("app%dx", i), ""
		paths := strings.ReplaceAll("/usr/sbin/N /etc/N/main.ini /etc/N/conf.d/a /etc/N/conf.d/b /etc/init.d/N "+
			"/lib/systemd/system/N.service /var/cache/apps/ "+
			"/usr/share/man/man8/N.8 /usr/share/doc/N/copyright /usr/lib/x86_64/N.so", "N", name)
		for n := range 100 {
			paths += fmt.Sprintf(" /usr/share/%s/%d/%d", name, n%7, n)
		}
		for n := range 5 {
			depends += fmt.Sprint(" lib", (i+n*7)%30)
		}
		lists.add(name, depends, paths)
		code += "application { '" + name + "': }\n"
	}
	return puppettest.Repo(t, map[string]string{"site.pp": code}), lists
}

// cpuSeconds is the time that this process and its descendants, live or ended, have had.
// Unlike the clock it does not depend on the machine's load.
func cpuSeconds() (seconds float64) {
	const ticksPerSecond = 100
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		seconds += time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	parents, spent := map[string]string{}, map[string]float64{}
	for _, file := range stats {
		stat, _ := os.ReadFile(file)
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 14 {
			pid := filepath.Base(filepath.Dir(file))
			parents[pid] = fields[1]
			for _, field := range fields[11:15] {
				ticks, _ := strconv.ParseFloat(field, 64)
				spent[pid] += ticks / ticksPerSecond
			}
		}
	}
	for pid := range spent {
		for above := parents[pid]; above != ""; above = parents[above] {
			if above == strconv.Itoa(os.Getpid()) {
				seconds += spent[pid]
			}
		}
	}
	return seconds
}

// measure analyses with a new verifier and a new Z3 each time, so that nothing is remembered.
func measure(b *testing.B, cat *catalog.Catalog, lists archive, off decide.Reductions) (report *verify.Report, cpu float64) {
	queries, before := 0, cpuSeconds()
	for b.Loop() {
		z3, err := smt.NewZ3(smt.Options{Jobs: 1, Timeout: time.Minute})
		if err != nil {
			b.Fatal(err)
		}
		report, queries, err = verify.New(verify.Options{Solver: z3, Packages: lists}).Count(b.Context(), cat, off)
		z3.Close()
		if err != nil {
			b.Fatal(err)
		}
	}
	cpu = (cpuSeconds() - before) / float64(b.N)
	b.ReportMetric(cpu, "cpu-s/op")
	b.ReportMetric(float64(queries), "queries")
	b.ReportMetric(float64(len(report.Findings)), "findings")
	b.ReportMetric(float64(len(report.Unknowns)), "unknowns")
	return report, cpu
}

func BenchmarkVerify(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			dir, lists := site(b, size)
			before := cpuSeconds()
			pool, err := puppet.NewPool(puppet.Options{Jobs: 1, Timeout: time.Hour})
			if err != nil {
				b.Fatal(err)
			}
			defer pool.Close()
			compiler := pool.Site(code(dir, "site.pp"), puppettest.Node())
			cat, err := compiler.Compile(b.Context(), nil, catalog.Options{Graph: true})
			if err != nil {
				b.Fatal(err)
			}
			compiling := cpuSeconds() - before
			report, cpu := measure(b, cat, lists, decide.Reductions{})
			if len(report.Findings) != 3 || len(report.Unknowns) > 0 {
				b.Error(outline(report), report.Unknowns)
			}
			var self syscall.Rusage
			_ = syscall.Getrusage(syscall.RUSAGE_SELF, &self)
			b.ReportMetric(compiling, "cpu-s/compile")
			b.ReportMetric(cpu/compiling, "compiles/op")
			b.ReportMetric(float64(self.Maxrss>>10), "peak-MB")
		})
	}
}

// BenchmarkCandidate is what a patch pays once its baseline has been verified.
func BenchmarkCandidate(b *testing.B) {
	dir, lists := site(b, 200)
	cat := compile(b, dir, "site.pp")
	verifier := verify.New(verify.Options{Solver: solver(b), Packages: lists})
	analyze := func() {
		if _, err := verifier.Analyze(b.Context(), cat); err != nil {
			b.Fatal(err)
		}
	}
	analyze()
	before := cpuSeconds()
	for b.Loop() {
		analyze()
	}
	b.ReportMetric((cpuSeconds()-before)/float64(b.N), "cpu-s/op")
}

// contenders are twenty unordered resources that write one file: each its own text, or each a line that one more then overwrites.
var contenders = map[string]string{
	"conflicting": `Integer[1, 20].each |$n| { exec { "/bin/echo ${n} > /srv/x": unless => "/bin/grep -qx ${n} /srv/x" } }`,
	"overwritten": `Integer[1, 20].each |$n| { exec { "/bin/echo ${n} > /srv/x": creates => '/srv/x', before => File['/srv/x'] } }
		file { '/srv/x': content => 'x' }`,
}

func BenchmarkTwentyOnOnePath(b *testing.B) {
	for name, manifest := range contenders {
		b.Run(name, func(b *testing.B) {
			measure(b, compile(b, puppettest.Repo(b, map[string]string{"site.pp": manifest}), "site.pp"), nil, decide.Reductions{})
		})
	}
}

// maskedConflict has three writers that a file then overwrites, among forty bystanders. Only whole orders show that it is harmless.
const maskedConflict = `
file { '/srv/d': ensure => directory }
Integer[1, 40].each |$n| { file { "/srv/d/${n}": content => 'x' } }
Integer[1, 3].each |$n| { exec { "/bin/echo ${n} > /srv/d/x": creates => '/srv/d/x',
  require => File['/srv/d'], before => File['/srv/d/x'] } }
file { '/srv/d/x': content => 'x' }
`

func BenchmarkWithout(b *testing.B) {
	dir, lists := site(b, 500)
	cat := compile(b, dir, "site.pp")
	masked := compile(b, puppettest.Repo(b, map[string]string{"site.pp": maskedConflict}), "site.pp")
	for _, c := range []struct {
		name string
		off  decide.Reductions
	}{
		{"nothing", decide.Reductions{}}, {"footprints", decide.Reductions{NoFootprints: true}}, {"sharing", decide.Reductions{NoSharing: true}},
		{"settling", decide.Reductions{NoSettling: true}}, {"slices", decide.Reductions{NoSlices: true}},
		{"partial-order", decide.Reductions{NoPartialOrder: true}}, {"cache", decide.Reductions{NoCache: true}},
	} {
		b.Run(c.name+"/site", func(b *testing.B) { measure(b, cat, lists, c.off) })
		b.Run(c.name+"/masked", func(b *testing.B) { measure(b, masked, nil, c.off) })
	}
}
