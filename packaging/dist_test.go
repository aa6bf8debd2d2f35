//go:build dist

// Package packaging tests what `make dist` has built. `make test-dist` runs it.
package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"repair/internal/testutil/overlaytest"
)

const asNobody = "cd /tmp; setpriv --reuid=65534 --regid=65534 --clear-groups env HOME=/tmp "

func output(t *testing.T, argv ...string) string {
	t.Helper()
	out, err := exec.Command(argv[0], argv[1:]...).Output()
	if err != nil {
		t.Fatalf("%s: %v", argv, err)
	}
	return strings.TrimSpace(string(out))
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func built(t *testing.T, pattern string) string {
	t.Helper()
	found, _ := filepath.Glob("../dist/" + pattern)
	if len(found) != 1 {
		t.Fatalf("dist/%s matches %q", pattern, found)
	}
	return found[0]
}

func version(t *testing.T, options ...string) string {
	commit := output(t, append([]string{"git", "describe", "--always", "--abbrev=12"}, options...)...)
	return "repair " + output(t, "cat", "../cmd/repair/VERSION") + " (" + commit + ")\n"
}

func TestEachPackageHoldsTheProgramItsManualAndCompletions(t *testing.T) {
	machines := map[string]string{"amd64": "X86-64", "arm64": "AArch64"}
	for arch, rpmArch := range map[string]string{"amd64": "x86_64", "arm64": "aarch64"} {
		tarball := built(t, "*-"+arch+".tar.gz")
		for _, list := range [][]string{
			{"tar", "-tf", tarball}, {"dpkg-deb", "-c", built(t, "*_"+arch+".deb")}, {"rpm", "-qlp", built(t, "*."+rpmArch+".rpm")},
		} {
			holds(t, output(t, list...), "bin/repair", "man1/repair.1.gz", "man1/repair-review.1.gz", "completions/repair", "/_repair",
				"repair.fish", "docs/workflow.md")
		}

		headers := output(t, "sh", "-ec", `tar -xOf "$1" --wildcards '*/bin/repair' >"$2/repair"; readelf -hd "$2/repair"`, "sh", tarball,
			t.TempDir())
		holds(t, headers, machines[arch], "no dynamic section")
	}
}

func TestTheDebRunsTheDemo(t *testing.T) {
	deb, err := os.ReadFile(built(t, "*_"+runtime.GOARCH+".deb"))
	if err != nil {
		t.Fatal(err)
	}
	m := overlaytest.Start(t)
	m.Write("/root/repair.deb", deb, 0o644)
	holds(t, m.Must("dpkg -i /root/repair.deb\n"+asNobody+"sh -c 'repair --version && repair doctor && repair demo'"), version(t, "--dirty"),
		"the fix stays")
	m.Must("dpkg -r repair; test ! -e /usr/bin/repair")
}

func TestAFreshCloneRunsTheDemo(t *testing.T) {
	bundle := filepath.Join(t.TempDir(), "bundle")
	output(t, "git", "bundle", "create", "-q", bundle, "HEAD")
	data, err := os.ReadFile(bundle)
	if err != nil {
		t.Fatal(err)
	}
	m := overlaytest.Start(t)
	m.Write("/tmp/repair.bundle", data, 0o644)
	// The overlay has no network, so Go gets this machine's modules, in a place that any user can reach.
	m.Must("mkdir /tmp/modules /tmp/cache; mount --bind '" + output(t, "go", "env", "GOMODCACHE") + "' /tmp/modules")
	script := "export PATH=$PATH:" + output(t, "go", "env", "GOROOT") +
		"/bin GOMODCACHE=/tmp/modules GOPROXY=off GOCACHE=/tmp/cache; chmod 777 /tmp/cache\n" +
		asNobody + "sh -ec 'git clone -q /tmp/repair.bundle clone; cd clone; make demo; bin/repair --version'"
	holds(t, m.Must(script), version(t), "the fix stays")
}
