package engine

import (
	"slices"
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/engine/report"
)

const appClass = "site/app/manifests/init.pp"

func chmod(path, content string, mode uint32) diffmodel.Change {
	change := edited(path, content, content)
	change.After.Mode = mode
	return change
}

func created(kind diffmodel.Kind, name string, after diffmodel.State) diffmodel.Change {
	return diffmodel.Change{Kind: kind, Name: name, Before: &diffmodel.State{Absent: true}, After: &after}
}

func objections(c *report.Candidate) string {
	var texts []string
	for _, check := range c.Checks {
		if check.Blocks() {
			texts = slices.Concat(texts, []string{check.Summary}, check.Details)
		}
	}
	return strings.Join(texts, "\n")
}

// Each patch captures its hot-fix, and then does one thing more. Without that, it has to be verified.
func TestAPatchThatDoesMoreThanTheFixIsNotVerified(t *testing.T) {
	const (
		modules  = "modulepath = site:/usr/share/puppet/modules\n"
		fixed    = "app::workers: 16\n"
		stamped  = "include app\nfile { '/etc/stamped': content => inline_template(\"<%= rand %>\\nlimit 1\\n\") }\n"
		reload   = "include app\nexec { '/bin/wipe': refreshonly => true }\n"
		keyFile  = "include app\nfile { '/etc/key': mode => '0600' }\n"
		copied   = "include app\nfile { '/etc/key': source => '/srv/key', mode => '0644' }\n"
		newFile  = "include app\nfile { '/etc/new': content => 'x' }\n"
		packaged = "include app\npackage { 'jq': }\n"
	)
	file := created(diffmodel.File, "/etc/new", *edited("", "", "x").After)
	jq := created(diffmodel.Package, "jq", diffmodel.State{Attrs: map[string]string{"version": "1.6"}})
	agreed := chmod("/etc/key", "k\n", 0o600)
	for name, c := range map[string]struct {
		site, right string
		changes     []diffmodel.Change
		old, new    string
		want        string
	}{
		"a change beside a time stamp": {site: stamped, old: "limit 1", new: "limit 2", want: "changes content of File[/etc/stamped]"},
		"a refresh gained": {site: reload, old: "include app\n", new: "include app\nFile['/etc/app.conf'] ~> Exec['/bin/wipe']\n",
			want: "now refreshes Exec[/bin/wipe]"},
		"a refresh lost": {site: "include app\n", old: "\n", new: "\nFile <| title == '/etc/app.conf' |> { notify => [] }\n",
			want: "no longer refreshes Service[app]"},
		"an agreed change dropped": {site: keyFile, changes: []diffmodel.Change{agreed}, old: "file {", new: "# {",
			want: "stops managing file /etc/key"},
		"a line in a file whose mode changed": {site: "include app\n", right: keyFile, changes: []diffmodel.Change{agreed},
			old: "\n", new: "\nfile_line { 'more': path => '/etc/key', line => 'more', require => File['/etc/key'] }\n",
			want: "has File_line[more] edit /etc/key"},
		"another source": {site: copied, right: strings.Replace(copied, "0644", "0600", 1), changes: []diffmodel.Change{agreed},
			old: "/srv/key", new: "/srv/other", want: "changes source of File[/etc/key]"},
		"a resource turned to the new file": {site: "include app\nfile { 'x': path => '/etc/old', content => 'x' }\n",
			right: "file { 'x': path => '/etc/old', content => 'x' }\n" + newFile, changes: []diffmodel.Change{file},
			old: "/etc/old', content => 'x' }\n" + newFile, new: "/etc/new', content => 'x' }\ninclude app\n",
			want: "turns File[x] away from /etc/old"},
		"a file that is never due": {site: "include app\n", right: newFile, changes: []diffmodel.Change{file}, old: "'x'",
			new: "'x', schedule => never", want: "schedule => 'never'"},
		"a gem for a package": {site: "include app\n", right: packaged, changes: []diffmodel.Change{jq}, old: "'jq':",
			new: "'jq': provider => gem", want: "provider => 'gem'"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t, map[string]string{sitePP: c.site, "environment.conf": modules})
			e.options.Fleet = ""
			recording := recordingOf(append(c.changes, moreWorkers)...)
			recording.Packages = packageLists
			request := ReviewRequest{Recording: saved(t, recording)}
			right := c.right
			if right == "" {
				right = c.site
			}
			_, patch := review(t, e, request, map[string]string{roleData: fixed, sitePP: right})
			equal(t, "blocking the right patch", blocking(patch))
			_, patch = review(t, e, request, map[string]string{roleData: fixed, sitePP: strings.Replace(right, c.old, c.new, 1)})
			if patch.Verified || !strings.Contains(objections(patch), c.want) {
				t.Errorf("verified is %v, with the objections %q", patch.Verified, objections(patch))
			}
		})
	}
}

func TestANotifyForARestartedServiceIsPartOfTheFix(t *testing.T) {
	running := &diffmodel.State{Attrs: map[string]string{"running": "true"}}
	restart := diffmodel.Change{Kind: diffmodel.Service, Name: "app", Before: running, After: running, Refreshed: "restarted"}
	e := newEngine(t, nil)
	e.options.Fleet = ""
	_, c := review(t, e, ReviewRequest{Recording: saved(t, recordingOf(newMotd, restart))},
		map[string]string{"site/app/files/motd": "Down for repair\n", sitePP: "include app\nFile['/etc/motd'] ~> Service['app']\n"})
	equal(t, "blocking", append(blocking(c), c.Restarts...), "Service[app]")
}

func TestAnOldFaultIsNoCoverForANewOne(t *testing.T) {
	const (
		command  = "exec { 'warm': command => '/bin/warm-cache', onlyif => '/bin/is-cold' }\n"
		original = "file { '/srv/a': content => 'x' }\n"
		stamp    = "file { '/srv/a': content => Timestamp().strftime('%s')"
		itsCopy  = "file { '/srv/b': source => '/srv/a' }\n"
		cycle    = "notify { 'a': before => Notify['b'] }\nnotify { 'b': before => Notify['a'] }\n"
	)
	for name, c := range map[string]struct {
		before, after string
		verified      bool
	}{
		"another command under the same title": {command, strings.Replace(command, "warm-cache", "drop-database", 1), false},
		"a tag on an opaque command":           {command, strings.Replace(command, "onlyif", "tag => 'cache', onlyif", 1), true},
		"a latent fault that now bites":        {original + itsCopy, itsCopy + original, false},
		"a cycle fixed beside an old unknown":  {command + cycle, command, true},
		"a time stamp":                         {original, strings.Replace(original, "'x'", "Timestamp().strftime('%s')", 1), false},
		"a line beside an old time stamp":      {stamp + " }", stamp + ", mode => '0600' }", true},
		"a source that is not in its module":   {original, "file { '/srv/a': source => 'puppet:///modules/app/nothing' }\n", false},
	} {
		e := newEngine(t, map[string]string{sitePP: c.before})
		e.options.Node = "db1.test"
		if _, patch := review(t, e, ReviewRequest{}, map[string]string{sitePP: c.after}); patch.Verified != c.verified {
			t.Errorf("%s: verified is %v; %s", name, patch.Verified, objections(patch))
		}
	}
}

func TestNoFixReachesAnotherNodeThroughACycle(t *testing.T) {
	e := newEngine(t, map[string]string{sitePP: "include app\nService['app'] -> File['/etc/app.conf']\n"})
	_, c := review(t, e, ReviewRequest{Recording: saved(t, recordingOf(moreWorkers))}, map[string]string{roleData: "app::workers: 16\n"})
	equal(t, "blocking", blocking(c), "reaches failed")
}

func TestWhatNoCompileTries(t *testing.T) {
	e := newEngine(t, nil)
	e.options.Node = "db1.test"
	for path, c := range map[string]struct{ text, blocking string }{
		"site/app/manifests/unused.pp":  {"class app::unused {", "compiles failed, tried unknown"},
		"data/nodes/web9.yaml":          {"app::workers: [", "compiles failed, tried unknown"},
		"data/nodes/web8.yaml":          {"app::workers: 2\n", "tried unknown"},
		"site/app/lib/facter/role.rb":   {"Facter.add(:role) { setcode { 'web' } }\n", "plugins unknown"},
		"site/app/spec/fixtures/data/x": {"[", ""},
	} {
		_, patch := review(t, e, ReviewRequest{}, map[string]string{path: c.text})
		equal(t, path, []string{strings.Join(blocking(patch), ", ")}, c.blocking)
	}
}

func TestAReviewTellsOfAChangeThatNoCodeCanCapture(t *testing.T) {
	acl := chmod("/etc/motd", "Welcome\n", 0o644)
	acl.After.Attrs = map[string]string{"xattrs": "1"}
	e := newEngine(t, nil)
	request := ReviewRequest{Recording: saved(t, recordingOf(moreWorkers, acl))}
	patch := map[string]string{roleData: "app::workers: 16\n"}
	if r, c := review(t, e, request, patch); c.Verified || r.Uncaptured(acl.String()) == nil {
		t.Error(asJSON(t, r))
	}
	e.options.LeaveOut = []string{"/etc/motd"}
	_, c := review(t, e, request, patch)
	equal(t, "with that change left out", blocking(c))
}

func TestAChangeIsUnexplainedUnlessTheBestPatchCapturesIt(t *testing.T) {
	r := &round{assessments: []diffmodel.Assessment{
		{Change: moreWorkers, Label: diffmodel.Reverted}, {Change: newMotd, Label: diffmodel.Reverted},
	}}
	left := r.leftBy([]report.Candidate{
		{Captures: []string{moreWorkers.String()}}, {Captures: []string{moreWorkers.String(), newMotd.String()}},
	})
	if len(left) != 1 || left[0].Change != newMotd.String() || !left[0].Reverted || len(r.leftBy(nil)) != 2 {
		t.Errorf("%+v", left)
	}
}

func TestSuggestShowsNoSecret(t *testing.T) {
	const data = "lookup_options:\n  unused::dsn:\n    convert_to: Sensitive\nunused::dsn: plum\nsalt: quince\napp::workers: 4\n" +
		"app::db_password: Zq8-x7Lm3Pw\nold_password: |\n  medlar\n"
	e := newEngine(t, map[string]string{
		roleData: data, "data/roles/db.yaml": "app::db_password: other\nsalt: other\n",
		appClass: "class app ($workers, $db_password) {\n  $pin = Sensitive('damson')\n" +
			"  file { '/etc/app.conf': content => template('app/app.conf.erb') }\n" +
			"  file { '/etc/salt': content => Sensitive(lookup('salt')) }\n}\n",
		template: shop[template] + "auth <%= @db_password %>\n",
	})
	const rest = "auth <redacted:1>\n"
	change := edited("/etc/app.conf", "name web1.test\nworkers 4\n"+rest, "name web1.test\nworkers 16\n"+rest)
	change.After.Mode = 0o600
	_, r := suggest(t, e, change)
	shown := asJSON(t, r)
	for _, c := range r.Candidates {
		for _, file := range c.Diff {
			shown += file.String()
		}
		equal(t, "blocking", blocking(&c))
	}
	touching(t, r, roleData)
	for _, secret := range []string{"plum", "quince", "Zq8", "medlar", "damson"} {
		if strings.Contains(shown, secret) {
			t.Errorf("%s is shown:\n%s", secret, shown)
		}
	}
}

func TestOtherLineEndsAreNoEquivalent(t *testing.T) {
	e := newEngine(t, nil)
	e.options.Fleet = ""
	_, c := review(t, e, ReviewRequest{Recording: saved(t, recordingOf(newMotd))},
		map[string]string{"site/app/files/motd": "Down for repair\r\n"})
	if c.Verified || !strings.Contains(objections(c), "CR LF") {
		t.Errorf("verified is %v: %s", c.Verified, objections(c))
	}
}
