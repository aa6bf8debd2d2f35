package model

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/testutil/overlaytest"
	"repair/internal/testutil/puppettest"
	"repair/verify/internal/graph"
	"repair/verify/internal/lang"
)

var scenarios = flag.String("scenarios", "testdata/scenarios.txt", "the file of manifests and starting states")

// trial is one manifest on one starting state. All trials share one machine and one run of Puppet, each under its own name.
type trial struct {
	name, manifest, start string
	*builder
	machine *lang.Machine
}

func readTrials(t *testing.T) (trials []*trial) {
	text, err := os.ReadFile(*scenarios)
	if err != nil {
		t.Fatal(err)
	}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		parts := strings.Split(paragraph, "\n< ")
		for _, start := range parts[1:] {
			name := fmt.Sprintf("t%03dx", len(trials))
			named := strings.NewReplacer("DIR", "/srv/"+name, "NAME", name)
			trials = append(trials, &trial{name: name, manifest: named.Replace(parts[0]), start: named.Replace(start)})
		}
	}
	return trials
}

// preparation gives the machine a package archive of its own, and a crontab command that needs no daemon.
const preparation = `
umask 022
mkdir -p /srv/debs /var/spool/cron/crontabs /srv/origin/app
touch /srv/debs/Packages
git init -q --bare /srv/origin.git
tar -cf /srv/origin.tar -C /srv/origin app
cat >/srv/init-script <<'END'
#!/bin/sh
flag=/run/${0##*/}.up
case $1 in start) touch $flag ;; stop) rm $flag ;; status) test -e $flag || exit 3 ;; esac
END
cat >/usr/bin/crontab <<'END'
#!/bin/sh
[ "$1" = -u ] || set -- -u root "$@"
table=/var/spool/cron/crontabs/$2
case $3 in -l) cat $table 2>/dev/null || ! echo "no crontab for $2" ;; *) cat >$table; chown $2:crontab $table; chmod 600 $table ;; esac
END
chmod +x /srv/init-script /usr/bin/crontab
groupadd -f crontab
deb() {
  for package in $1 $1-lib; do
    mkdir -p /srv/build/$package/DEBIAN
    printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' $package >/srv/build/$package/DEBIAN/control
  done
  (
    cd /srv/build/$1
    mkdir -p srv/$1/etc srv/$1/share
    echo shipped | tee srv/$1/etc/conf >srv/$1/share/data
    echo /srv/$1/etc/conf >DEBIAN/conffiles
    echo "Depends: $1-lib" >>DEBIAN/control
    cd /srv/debs
    for package in $1 $1-lib; do
      dpkg-deb -Znone --build /srv/build/$package $package.deb
      cat /srv/build/$package/DEBIAN/control >>Packages
      printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %.64s\n\n' $package $(stat -c %s $package.deb) "$(sha256sum $package.deb)" >>Packages
    done
  )
}
# An empty database makes apt and dpkg quick.
rm -rf /etc/apt/sources.list.d /etc/apt/apt.conf.d /var/lib/apt/lists/* /var/lib/dpkg/triggers/*
: >/var/lib/dpkg/status
echo 'deb [trusted=yes] file:/srv/debs ./' >/etc/apt/sources.list
`

func listsFor(name string) map[string]*catalog.Package {
	dir := "/srv/" + name
	return map[string]*catalog.Package{name + "-lib": {Name: name + "-lib"}, name: {
		Name: name, Depends: [][]string{{name + "-lib"}}, Directories: []string{dir, dir + "/etc", dir + "/share"},
		Files: []string{dir + "/etc/conf", dir + "/share/data"}, Conffiles: []string{dir + "/etc/conf"},
	}}
}

// TestModelsAgreeWithPuppet applies every scenario twice.
// Each time the model has to tell whether it fails, whether it changes anything, and what it leaves.
func TestModelsAgreeWithPuppet(t *testing.T) {
	m, trials := overlaytest.Start(t), readTrials(t)
	// The model leaves out HOME_MODE, which Debian 13 sets.
	m.Must("sed -i /^HOME_MODE/d /etc/login.defs")
	code, script := "Exec { path => '/usr/bin:/bin' }\n", preparation
	for _, trial := range trials {
		code += trial.manifest + "\n"
		script += fmt.Sprintf("mkdir /srv/%s; cd /srv/%[1]s; %s\n", trial.name, trial.start)
	}
	files := map[string]string{"site.pp": code, "modules/site/files/tree/a.conf": "a\n", "modules/site/files/tree/sub/b.conf": "b\n"}
	for name, text := range files {
		m.Write("/srv/code/"+name, []byte(text), 0o644)
	}
	m.Must(script + "apt-get update -qq")
	request := puppet.Request{Code: puppet.Code{Dir: puppettest.Repo(t, files), Manifest: "site.pp"}, Node: puppettest.Node(), Graph: true}
	cat, err := puppettest.Pool(t).Compile(t.Context(), request)
	if err != nil {
		t.Fatalf("%v\nThe modules that the tests use come with: scripts/install test", err)
	}
	g, covered := graph.New(cat), map[string]bool{}
	order, actual := g.Order(), observe(m)
	for _, trial := range trials {
		if trial.builder, err = build(trial.input(g, order, actual)); err != nil {
			t.Fatal(err)
		}
		start := actual.cells(trial.builder)
		trial.machine = lang.NewMachine(trial.World, func(id lang.CellID) lang.Value { return start[id] })
		for _, r := range trial.Catalog.Resources {
			covered[r.Type] = true
			if r.Opaque != "" {
				t.Errorf("%s is opaque: %s", trial.manifest, r.Opaque)
			}
		}
	}
	for run := 1; run <= 2; run++ {
		result := m.Run("umask 022; puppet apply --color=false --modulepath /srv/code/modules:/usr/share/puppet/modules /srv/code/site.pp 2>&1")
		if !strings.Contains(result.Stdout, "Applied catalog") {
			t.Fatal(result.Stdout)
		}
		actual = observe(m)
		trials = slices.DeleteFunc(trials, func(trial *trial) bool { return !trial.compare(t, run, result.Stdout, actual) })
	}
	// Debian has no package of yumrepo, apt_key needs a key, a purge would reach into the other trials, and a stage is no step.
	// An overlay has no firewall of its own.
	for name := range registry {
		if !covered[name] && !slices.Contains([]string{"Yumrepo", "Apt_key", "Resources", "Stage", "Firewall", "Firewallchain"}, name) {
			t.Errorf("no scenario has a %s", name)
		}
	}
}

func (x *trial) input(g *graph.Graph, order *graph.Order, actual *observation) Input {
	input, position := Input{Packages: listsFor(x.name)}, map[int]int{}
	var vertices []int
	for _, vertex := range order.Steps {
		if r := g.Vertices[vertex].Resource; strings.Contains(r.Title, x.name) {
			position[vertex] = len(vertices)
			vertices = append(vertices, vertex)
			input.Resources = append(input.Resources, r)
		}
	}
	input.Before = func(i, j int) bool {
		return order.Before(slices.Index(order.Steps, vertices[i]), slices.Index(order.Steps, vertices[j]))
	}
	input.Refreshers = func(i int) (senders []int) {
		for _, vertex := range g.Refreshers()(vertices[i]) {
			senders = append(senders, position[vertex])
		}
		return senders
	}
	kinds := map[fs.FileMode]string{0: "file", fs.ModeDir: "directory", fs.ModeSymlink: "link"}
	_ = filepath.WalkDir(actual.Path("/srv/"+x.name), func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			kind := kinds[entry.Type()]
			input.Known = append(input.Known, Condition{Kind: "path", Name: strings.TrimPrefix(name, actual.Path("")), Test: kind})
		}
		return nil
	})
	return input
}

// compare runs the model once, and reports whether the trial can go on.
func (x *trial) compare(t *testing.T, run int, log string, actual *observation) bool {
	var said []string
	var failed, changed, modelChanged bool
	for line := range strings.Lines(log) {
		if strings.Contains(line, x.name) {
			said = append(said, line)
			failed = failed || strings.HasPrefix(line, "Error: ")
			changed = changed || strings.HasPrefix(line, "Notice: ") && strings.Contains(line, "]/") && !strings.Contains(line, "Tidying")
		}
	}
	var failure *lang.Stmt
	for _, r := range x.Catalog.Resources {
		result := x.machine.Run(r.Body)
		modelChanged = modelChanged || result.Changed
		failure = result.Failure
		if failure != nil {
			break
		}
	}
	var complaints []string
	switch {
	case failed != (failure != nil):
		complaints = []string{fmt.Sprintf("Puppet fails: %v; the model: %+v", failed, failure)}
	case failed:
		return false
	case changed != modelChanged:
		complaints = []string{fmt.Sprintf("Puppet changes something: %v; the model: %v", changed, modelChanged)}
	default:
		complaints = actual.differences(x.builder, x.machine)
	}
	if complaints != nil {
		t.Errorf("run %d of %s\nfrom: %s\n%s\n%s", run, x.manifest, x.start, strings.Join(complaints, "\n"), strings.Join(said, ""))
	}
	x.machine = x.machine.NextRun()
	return complaints == nil
}
