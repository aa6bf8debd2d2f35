package host

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/ospkg"
)

const (
	dpkgDir   = "/var/lib/dpkg"
	aptStates = "/var/lib/apt/extended_states"
)

type dpkg struct{}

func (dpkg) Name() string { return "dpkg" }

func (dpkg) Marker() string { return dpkgDir + "/updates/tmp.i" }

func (dpkg) Stamp() string { return stamp(dpkgDir+"/status", aptStates) }

func (dpkg) LastRun(context.Context) Period {
	// dpkg truncates its lock when it starts, and writes the status after its last script.
	return Period{modified(dpkgDir + "/lock"), modified(dpkgDir + "/status")}
}

func (dpkg) Read(context.Context) (map[string]Package, error) {
	status, err := os.ReadFile(dpkgDir + "/status")
	if err != nil {
		return nil, err
	}
	return debPackages(ospkg.ParseDpkg(string(status)), ospkg.ParseDpkg(readText(aptStates))), nil
}

// debPackages names a package of another architecture than dpkg's own as apt does: "libc6:i386".
func debPackages(status, aptMarks []ospkg.Record) map[string]Package {
	native := ""
	for _, r := range status {
		if r.Name == "dpkg" {
			native = r.Architecture
		}
	}
	name := func(r ospkg.Record) string {
		if native == "" || slices.Contains([]string{native, "all", ""}, r.Architecture) {
			return r.Name
		}
		return r.Name + ":" + r.Architecture
	}
	auto := map[string]bool{}
	for _, r := range aptMarks {
		auto[name(r)] = r.Auto
	}
	packages := map[string]Package{}
	for _, r := range status {
		if r.State == "" || r.State == "not-installed" {
			continue
		}
		p := Package{Hold: r.Hold, Auto: auto[name(r)], Provides: r.Provides, Needs: slices.Concat(slices.Concat(r.Depends, r.Recommends)...)}
		if r.State != "config-files" {
			p.Version = r.Version
		}
		for _, file := range r.Files {
			p.addFile(file)
		}
		packages[name(r)] = p
	}
	return packages
}

func (dpkg) Owners(_ context.Context, paths map[string]bool) map[string][]string {
	owners := map[string][]string{}
	lists, _ := filepath.Glob(dpkgDir + "/info/*.list")
	for _, list := range lists {
		name, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(list), ".list"), ":")
		for path := range strings.SplitSeq(readText(list), "\n") {
			noteOwner(owners, paths, path, name)
		}
	}
	return owners
}

// noteOwner allows for /bin and /lib being links into /usr.
func noteOwner(owners map[string][]string, paths map[string]bool, path, name string) {
	if paths[path] {
		owners[path] = append(owners[path], name)
	}
	if (strings.HasPrefix(path, "/lib") || strings.HasPrefix(path, "/bin") || strings.HasPrefix(path, "/sbin")) && paths["/usr"+path] {
		owners["/usr"+path] = append(owners["/usr"+path], name)
	}
}

func (dpkg) Scripts(_ context.Context, name string) string {
	var text strings.Builder
	for _, pattern := range []string{".p*inst", ":*.p*inst", ".p*rm", ":*.p*rm"} {
		scripts, _ := filepath.Glob(dpkgDir + "/info/" + name + pattern)
		for _, script := range scripts {
			text.WriteString(readText(script))
		}
	}
	return text.String()
}
