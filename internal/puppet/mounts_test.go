package puppet_test

import (
	"testing"

	"repair/internal/puppet"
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
