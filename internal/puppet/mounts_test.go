package puppet_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/testutil/puppettest"
)

func TestEachMountServesItsDirectoryOfAModule(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"manifests/site.pp": `
file { '/file': source => 'puppet:///modules/app/run' }
file { '/script': source => ['puppet:///scripts/app/none', 'puppet:///scripts/other/run', 'puppet://server/scripts/app/run'] }
file { '/task': source => 'puppet:///tasks/app/run' }
`,
		"modules/app/files/run":   "a file",
		"modules/app/scripts/run": "a script",
		"modules/app/tasks/run":   "a task",
	})
	compiled := compile(t, dir, puppet.Request{})
	wantContent(t, compiled, "File[/file]", "a file")
	wantContent(t, compiled, "File[/script]", "a script")
	wantContent(t, compiled, "File[/task]", "a task")
	if !compiled.DependsOn("modules/app/scripts/run") || !compiled.DependsOn("modules/app/scripts/none") {
		t.Errorf("the compile read only %q", compiled.Read)
	}
}

func TestOptionsOfASourceDecideWhatIsCopied(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"manifests/site.pp": `
$both = ['puppet:///modules/app/none', 'puppet:///modules/app/one/', 'puppet:///modules/app/two']
file { '/first': source => $both, recurse => true }
file { '/all': source => $both, recurse => remote, sourceselect => all, ignore => '*.bak' }
file { '/shallow': source => 'puppet:///modules/app/two', recurse => true, recurselimit => 1 }
file { '/link': source => 'puppet:///modules/app/link' }
file { '/followed': source => 'puppet:///modules/app/link', links => follow }
`,
		"modules/app/files/one/a":     "first",
		"modules/app/files/one/a.bak": "old",
		"modules/app/files/two/a":     "second",
		"modules/app/files/two/sub/b": "b",
	})
	if err := os.Symlink("one/a", dir+"/modules/app/files/link"); err != nil {
		t.Fatal(err)
	}
	compiled := compile(t, dir, puppet.Request{Overlay: source.Overlay{"modules/app/files/one/.new": []byte("new")}})
	for title, want := range map[string]string{"/first": ".new a a.bak", "/all": ".new a sub/b", "/shallow": "a"} {
		tree := compiled.Resource("File[" + title + "]").Content.Tree
		if got := strings.Join(slices.Sorted(maps.Keys(tree)), " "); got != want {
			t.Errorf("%s gets %s, want %s", title, got, want)
		}
	}
	if got := compiled.Resource("File[/all]").Content.Tree["a"]; string(got.Bytes) != "first" || got.Source != "modules/app/files/one/a" {
		t.Errorf("/all/a is %+v", got)
	}
	if got := compiled.Resource("File[/link]").Content; got.Unknown != catalog.LinkSource {
		t.Errorf("a link is copied as %+v", got)
	}
	wantContent(t, compiled, "File[/followed]", "first")
}
