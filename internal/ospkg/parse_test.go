package ospkg

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/catalog"
	"repair/internal/testutil/generate"
)

const (
	sampleStatus = "Package: app\nStatus: hold ok installed\nVersion: 1:2\nDepends: a (>= 1) | b:any, c\nConflicts: d, e (<< 2)\n" +
		"Conffiles:\n /etc/a b 00ff\n /etc/old 11ee obsolete\nDescription: x\n Package: y\nPaths:\n ./etc/\n etc/a\nComplete: yes\n"
	sampleRPM = "package app 1-1\ninstalled 7\nrequires libc.so.6\nprovides web\nfile -rw-r--r--\tcn\t00ff\t/etc/a b\n" +
		"package gpg-pubkey 1\npackage libc 2\nprovides libc.so.6\n"
)

func drawName(t *rapid.T) string { return "p" + generate.Chain(t, 3, "a", "1", "-", "+", ".") }

func drawPath(t *rapid.T) string {
	return "/etc/" + generate.Chain(t, 4, "a", " ", ":", "/", "é", "package ") + "z"
}

func TestDpkgRecordsReadBack(t *testing.T) {
	for _, want := range generate.Examples(300, func(t *rapid.T) Record {
		return Record{
			Name: drawName(t), Version: generate.Pick(t, "1", "2:1.0~rc1-3"), Architecture: "all", Hold: generate.Pick(t, true, false),
			State: generate.Pick(t, "installed", "config-files"), Depends: [][]string{{drawName(t), "other"}, {"libc"}},
			Recommends: [][]string{{drawName(t)}}, Provides: []string{drawName(t)}, Conflicts: []string{drawName(t)},
			Files: []File{{Path: drawPath(t), Checksum: "00ff", Config: true, Unshipped: generate.Pick(t, true, false)}},
		}
	}) {
		selection, flag := "install", ""
		if want.Hold {
			selection = "hold"
		}
		if want.Files[0].Unshipped {
			flag = " obsolete"
		}
		text := fmt.Sprintf("Package: %s\nStatus: %s ok %s\nArchitecture: all\nVersion: %s\n", want.Name, selection, want.State, want.Version) +
			fmt.Sprintf("Pre-Depends: %s (>= 1:2) | other:any\nDepends: libc (>= 1),\n libc (<< 2)\n", want.Depends[0][0]) +
			fmt.Sprintf("Recommends: %s\nProvides: %s (= 1)\n", want.Recommends[0][0], want.Provides[0]) +
			fmt.Sprintf("Conflicts: %s, old (<< 1)\nConffiles:\n %s 00ff%s\n", want.Conflicts[0], want.Files[0].Path, flag) +
			"Description: a\n .\n Version: 0\n"
		if got := ParseDpkg(text + "\n" + text); !reflect.DeepEqual(got, []Record{want, want}) {
			t.Fatalf("%s\nreads as %+v", text, got)
		}
	}
}

func TestRPMRecordsReadBack(t *testing.T) {
	for _, want := range generate.Examples(300, func(t *rapid.T) Record {
		return Record{
			Name: drawName(t), Version: "1:2-3", InstallTime: int64(generate.Below(t, 1<<30)),
			Depends: [][]string{{generate.Pick(t, "/bin/sh", "(a if b)", "libc.so.6()(64bit)")}}, Provides: []string{drawName(t)},
			Files: []File{{Path: drawPath(t) + "\t", Checksum: "00ff", Config: true}, {Path: drawPath(t), Directory: true, Unshipped: true}},
		}
	}) {
		text := fmt.Sprintf("package %s 1:2-3\ninstalled %d\n", want.Name, want.InstallTime) +
			fmt.Sprintf("requires %s\nprovides %s\n", want.Depends[0][0], want.Provides[0]) +
			fmt.Sprintf("file -rw-r--r--\tcn\t00ff\t%s\nfile drwxr-xr-x\tg\t\t%s\n", want.Files[0].Path, want.Files[1].Path)
		if got := ParseRPM("requires a\n" + text + "package gpg-pubkey 1\nprovides key\n"); !reflect.DeepEqual(got, []Record{want}) {
			t.Fatalf("%s\nreads as %+v", text, got)
		}
	}
}

// checkPackage demands what Source.Lookup relies on.
func checkPackage(t *testing.T, p catalog.Package) {
	if p.Name == "" || slices.ContainsFunc(p.Depends, func(alternatives []string) bool { return len(alternatives) == 0 }) {
		t.Errorf("got %+v", p)
	}
}

func FuzzDpkg(f *testing.F) {
	f.Add(sampleStatus)
	f.Fuzz(func(t *testing.T, text string) {
		for _, r := range ParseDpkg(text) {
			checkPackage(t, describeDeb(r))
		}
		for _, p := range parseListing(text) {
			checkPackage(t, p)
			for _, name := range slices.Concat(p.Files, p.Directories) {
				if !path.IsAbs(name) || path.Clean(name) != name {
					t.Errorf("%s has the path %q", p.Name, name)
				}
			}
		}
	})
}

func FuzzRPM(f *testing.F) {
	f.Add(sampleRPM)
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range describeRPMs(ParseRPM(text)) {
			checkPackage(t, p)
		}
	})
}

func TestOSReleaseReadsBackHoweverItIsQuoted(t *testing.T) {
	for _, parts := range generate.Examples(50, func(t *rapid.T) []string {
		return []string{drawName(t), generate.Pick(t, "", `"`, "'"), generate.Pick(t, "\n", "\r\n", "\n# ID=no\n\n")}
	}) {
		text := fmt.Sprintf("ID=%[2]s%[1]s%[2]s%[3]sID_LIKE=fedora%[3]sVERSION_ID=%[2]s9.4%[2]s", parts[0], parts[1], parts[2])
		if got := parseOSRelease(text); got != (Distribution{ID: parts[0], Release: "9", Family: "RedHat"}) {
			t.Errorf("%q reads as %+v", text, got)
		}
	}
}

func FuzzOSRelease(f *testing.F) {
	f.Add("ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		if d := parseOSRelease(text); !strings.Contains(text, d.ID) || !d.same(d) {
			t.Errorf("got %+v", d)
		}
	})
}

func bundleOf(lines string) *bytes.Buffer {
	var bundle bytes.Buffer
	packed := gzip.NewWriter(&bundle)
	_, _ = packed.Write([]byte(lines))
	_ = packed.Close()
	return &bundle
}

func TestABundleWithAnEmptyRequirementIsRefused(t *testing.T) {
	list := `{"version": 1, "distribution": "debian-99", "package": {"name": "app", "depends": [[]]}}`
	if n, err := Cache(t.TempDir()).Import(bundleOf(list)); n != 0 || err == nil {
		t.Errorf("got %d, %v", n, err)
	}
}

func TestCachedListsReadBack(t *testing.T) {
	cache := Cache(t.TempDir())
	d := Distribution{ID: "debian", Release: "99"}
	for _, want := range generate.Examples(20, func(t *rapid.T) catalog.Package {
		paths, names := []string{drawPath(t)}, []string{drawName(t)}
		return catalog.Package{
			Name: drawName(t), Version: generate.Text(t), Files: paths, Directories: paths, Conffiles: paths,
			Depends: [][]string{names}, Provides: names, Conflicts: names,
		}
	}) {
		err := cache.store(newCachedList(d, want))
		if got, found := cache.load(d, want.Name); !found || !reflect.DeepEqual(catalog.Package(got.Package), want) {
			t.Errorf("%+v reads as %+v: %v", want, got, err)
		}
	}
}

func FuzzBundle(f *testing.F) {
	sample, err := os.ReadFile("testdata/cache-1/debian-99/app.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(sample))
	f.Fuzz(func(t *testing.T, lines string) {
		lists, _ := readBundle(bundleOf(lines))
		for _, list := range lists {
			checkPackage(t, catalog.Package(list.Package))
			if file := Cache("/cache").file(list.Distribution, list.Package.Name); path.Dir(path.Dir(file)) != "/cache" {
				t.Errorf("a list would be stored as %q", file)
			}
		}
	})
}
