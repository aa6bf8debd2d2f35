package ospkg

import (
	"slices"
	"testing"
)

func TestThisMachinesDpkgDatabase(t *testing.T) {
	installed, err := ReadInstalled(t.Context(), "/")
	if err != nil {
		t.Fatal(err)
	}
	if _, isDebian := installed.Packages["dpkg"]; !isDebian {
		t.Skip("needs a machine of the Debian family")
	}
	found, err := installed.Describe(t.Context(), []string{"no-such-package", "dpkg"})
	if err != nil || len(found) != 1 {
		t.Fatalf("got %v, %v", found, err)
	}
	p := found[0]
	if !slices.Contains(p.Files, "/usr/bin/dpkg") || !slices.Contains(p.Conffiles, "/etc/dpkg/dpkg.cfg") ||
		!slices.Contains(p.Directories, "/etc/dpkg/dpkg.cfg.d") {
		t.Errorf("got %+v", p)
	}
	if needed := installed.WithDependencies([]string{"dpkg"}); !slices.Contains(needed, "libc6") || !slices.Contains(needed, "tar") {
		t.Errorf("dpkg needs %v", needed)
	}
}
