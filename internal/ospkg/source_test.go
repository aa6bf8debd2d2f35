package ospkg

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"repair/internal/catalog"
	"repair/internal/value"
)

func factsOf(name, major, codename, family string) value.Hash {
	return value.Hash{{Key: "operatingsystem", Value: name}, {Key: "operatingsystemmajrelease", Value: major},
		{Key: "lsbdistcodename", Value: codename}, {Key: "osfamily", Value: family}}
}

var otherDebian = factsOf("Debian", "99", "test", "Debian")

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

// mirror builds an archive of the release "test" on disk: app, which needs lib.
func mirror(t *testing.T) string {
	if _, err := exec.LookPath("apt-get"); err != nil {
		t.Skip("needs a machine with apt")
	}
	dir := t.TempDir()
	index := ""
	noise := make([]byte, 256<<10)
	_, _ = rand.Read(noise)
	for name, depends := range map[string]string{"app": "Depends: lib (>= 1)\n", "lib": ""} {
		control := "Package: " + name + "\nVersion: 1\nArchitecture: all\nMaintainer: none\n" + depends + "Description: none\n"
		tree := filepath.Join(dir, "build", name)
		write(t, tree+"/DEBIAN/control", control)
		write(t, tree+"/DEBIAN/conffiles", "/etc/"+name+"/main.conf\n")
		write(t, tree+"/etc/"+name+"/main.conf", "")
		write(t, tree+"/usr/share/"+name+"/with blank", string(noise))
		out, err := exec.CommandContext(t.Context(), "dpkg-deb", "--build", tree, filepath.Join(dir, name+".deb")).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		deb, _ := os.ReadFile(filepath.Join(dir, name+".deb"))
		index += fmt.Sprintf("%sFilename: %s.deb\nSize: %d\nSHA256: %x\n\n", control, name, len(deb), sha256.Sum256(deb))
	}
	write(t, dir+"/dists/test/main/binary-all/Packages", index)
	write(t, dir+"/dists/test/Release", fmt.Sprintf("Codename: test\nDate: Thu, 01 Jan 2015 00:00:00 UTC\n"+
		"Architectures: all amd64 arm64\nComponents: main\n"+
		"SHA256:\n %x %d main/binary-all/Packages\n", sha256.Sum256([]byte(index)), len(index)))
	return "[trusted=yes] file:" + dir
}

func lookUp(t *testing.T, options Options, names ...string) (map[string]*catalog.Package, []string) {
	t.Helper()
	s := New(options)
	found, err := s.Lookup(t.Context(), names)
	if err != nil {
		t.Fatal(err)
	}
	return found, s.Problems()
}

func TestListsOfAnotherReleaseAreFetchedAndTravel(t *testing.T) {
	cache := Cache(t.TempDir())
	found, problems := lookUp(t, Options{Facts: otherDebian, Cache: cache, Mirror: mirror(t)}, "app", "dpkg")
	if names := slices.Sorted(maps.Keys(found)); !slices.Equal(names, []string{"app", "lib"}) {
		t.Fatalf("found %v; %v", names, problems)
	}
	app := found["app"]
	if !slices.Equal(app.Conffiles, []string{"/etc/app/main.conf"}) || !slices.Contains(app.Files, "/usr/share/app/with blank") ||
		!slices.Contains(app.Directories, "/etc/app") {
		t.Errorf("got %+v", app)
	}
	var bundle bytes.Buffer
	if _, err := cache.Export(&bundle); err != nil {
		t.Fatal(err)
	}
	elsewhere := Cache(t.TempDir())
	if n, err := elsewhere.Import(bytes.NewReader(bundle.Bytes()[:bundle.Len()-9])); n != 0 || err == nil {
		t.Errorf("a bundle that is cut short gives %d, %v", n, err)
	}
	if _, err := elsewhere.Import(&bundle); err != nil {
		t.Fatal(err)
	}
	if found, _ := lookUp(t, Options{Facts: otherDebian, Cache: elsewhere, Offline: true}, "app"); len(found) != 2 {
		t.Errorf("offline: %v", found)
	}
	older := factsOf("Debian", "98", "older", "Debian")
	if found, _ := lookUp(t, Options{Facts: older, Cache: elsewhere, Offline: true}, "app"); len(found) != 0 {
		t.Errorf("another release's lists were taken: %v", found)
	}
}

// servedMirror is mirror over HTTP. It serves the index, and leaves each package's file to serve.
func servedMirror(t *testing.T, serve func(w http.ResponseWriter, deb []byte)) string {
	_, dir, _ := strings.Cut(mirror(t), "file:")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if deb, err := os.ReadFile(dir + r.URL.Path); err == nil && filepath.Ext(r.URL.Path) == ".deb" {
			serve(w, deb)
		} else {
			http.ServeFile(w, r, dir+r.URL.Path)
		}
	}))
	t.Cleanup(server.Close)
	settings := filepath.Join(t.TempDir(), "apt.conf")
	write(t, settings, `Acquire::Retries "0"; Acquire::http::Proxy::127.0.0.1 "DIRECT";`+"\n")
	t.Setenv("APT_CONFIG", settings)
	return "[trusted=yes] " + server.URL
}

func TestAFailedDownloadIsNotRepeated(t *testing.T) {
	var requests atomic.Int32
	address := servedMirror(t, func(w http.ResponseWriter, _ []byte) {
		requests.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	found, problems := lookUp(t, Options{Facts: otherDebian, Cache: Cache(t.TempDir()), Mirror: address}, "app")
	if len(found) != 0 || requests.Load() != 2 || len(problems) != 1 || !strings.Contains(problems[0], "503") {
		t.Errorf("%d requests for two packages gave %v, %q", requests.Load(), found, problems)
	}
}

func TestADownloadThatIsCutShortGivesNoList(t *testing.T) {
	address := servedMirror(t, func(w http.ResponseWriter, deb []byte) {
		w.Header().Set("Content-Length", fmt.Sprint(len(deb)))
		_, _ = w.Write(deb[:len(deb)/2])
	})
	found, problems := lookUp(t, Options{Facts: otherDebian, Cache: Cache(t.TempDir()), Mirror: address}, "app")
	if len(found) != 0 || len(problems) != 1 {
		t.Errorf("got %v, %q", found, problems)
	}
}

func TestWithoutAnIndexNoPackageIsCalledMissing(t *testing.T) {
	settings := filepath.Join(t.TempDir(), "apt.conf")
	write(t, settings, fmt.Sprintf("Dir::State::Lists %q;\n", t.TempDir()))
	t.Setenv("APT_CONFIG", settings)
	found, problems := lookUp(t, Options{Cache: Cache(t.TempDir())}, "no-such-package")
	if len(found) != 0 || len(problems) != 1 || !strings.Contains(problems[0], "run apt-get update") {
		t.Errorf("got %v, %q", found, problems)
	}
}

func TestTheCacheOfVersion1Opens(t *testing.T) {
	found, _ := lookUp(t, Options{Facts: otherDebian, Cache: "testdata/cache-1", Offline: true}, "app")
	if app := found["app"]; app == nil || !slices.Equal(app.Conffiles, []string{"/etc/app/main.conf"}) || app.Depends[0][0] != "lib" {
		t.Errorf("got %+v", app)
	}
}

func TestANodeOfAnotherReleaseGetsNoListOfThisMachine(t *testing.T) {
	recorded := []catalog.Package{{Name: "httpd"}}
	found, problems := lookUp(t, Options{Facts: factsOf("Rocky", "99", "", "RedHat"), Recorded: recorded}, "httpd", "bash", "--option")
	if len(found) != 1 || found["httpd"] == nil || len(problems) != 1 || !strings.Contains(problems[0], "rocky-99") {
		t.Errorf("got %v, %v", found, problems)
	}
}

// No dnf or container engine is available on Debian, so scripts stand in for both.
func TestRepoqueryInAContainer(t *testing.T) {
	bin := t.TempDir()
	write(t, bin+"/podman", "#!/bin/sh\nwhile [ \"$1\" != node-image ]; do shift; done; shift; exec \"$@\"\n")
	write(t, bin+"/dnf", `#!/bin/sh
case "$*" in
  *evr*) echo 1.0-1 ;;
  *--list*httpd) printf '/etc/httpd\n/etc/httpd/conf.d\n/etc/httpd/httpd.conf\n' ;;
  *--list*apr) echo /usr/lib64/libapr.so ;;
  *--requires*) echo apr ;;
esac
`)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	found, problems := lookUp(t, Options{Facts: factsOf("Rocky", "99", "", "RedHat"), Image: "node-image"}, "httpd")
	httpd := found["httpd"]
	if len(found) != 2 || !slices.Contains(httpd.Directories, "/etc/httpd/conf.d") ||
		!slices.Equal(httpd.Conffiles, []string{"/etc/httpd/httpd.conf"}) {
		t.Errorf("got %+v, %v", httpd, problems)
	}
}
