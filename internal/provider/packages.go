package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"repair/internal/catalog"
	"repair/internal/child"
	"repair/internal/sandbox"
	"repair/internal/secret"
)

var packageName = regexp.MustCompile(`^\w[\w.+:=~-]*$`)

// AptName is what apt has to install for a resource, with its version if that is fixed. It is "" for anything else.
func AptName(r *catalog.Resource) string {
	name, ensure := cmp.Or(r.Name, r.Title), r.Text("ensure")
	usesApt := r.Param("source") == nil && slices.Contains([]string{"", "apt", "aptitude"}, r.Text("provider"))
	if r.Type != "Package" || !usesApt || ensure == "absent" || ensure == "purged" {
		return ""
	}
	if ensure != "" && ensure[0] >= '0' && ensure[0] <= '9' {
		name += "=" + ensure
	}
	if !packageName.MatchString(name) {
		return ""
	}
	return name
}

// AptNames lists what apt has to install for some catalogs.
func AptNames(catalogs ...*catalog.Catalog) (names []string) {
	for _, cat := range catalogs {
		for _, r := range cat.Resources {
			if name := AptName(r); name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Names that apt cannot resolve together are tried one by one.
const listDownloads = `command -v apt-get >/dev/null || exit 0
list() { apt-get install -qq -y --allow-downgrades --print-uris "$@" 2>/dev/null; }
list "$@" || for name; do list "$name" || :; done`

// A line of apt's list: 'URI' NAME_VERSION_ARCH.deb SIZE SUM.
var listedFile = regexp.MustCompile(`(?m)^'(\w+)[^']*' (\w[\w.+-]*)_([\w.+~%-]+)_(\w+)\.deb `)

// Supply puts the packages that a box lacks into its apt cache, since it has no network. This machine's apt downloads
// them to a temporary directory. What cannot be had is left for the run to report, and an archive that does not answer is asked once.
func (s *Runner) Supply(ctx context.Context, box *sandbox.Box, names []string) error {
	if len(names) == 0 || s.offline {
		return nil
	}
	list, err := s.shell(ctx, box, listDownloads, names...)
	if err != nil {
		return fmt.Errorf("listing the packages to download: %w", err)
	}
	var wanted []string
	for _, parts := range listedFile.FindAllStringSubmatch(list, -1) {
		if version, err := url.PathUnescape(parts[3]); err == nil && parts[1] != "file" && parts[1] != "copy" {
			wanted = append(wanted, strings.TrimSuffix(parts[2]+":"+parts[4], ":all")+"="+version)
		}
	}
	if wanted == nil {
		return nil
	}
	dir, err := os.MkdirTemp("", "repair-packages-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if why := s.download(ctx, dir, wanted); why != "" {
		s.offline = true
		s.Notes = append(s.Notes, "The sandbox goes without the packages that could not be downloaded: "+why)
	}
	files, _ := filepath.Glob(dir + "/*.deb")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err = errors.Join(err, box.WriteFile("/var/cache/apt/archives/"+filepath.Base(file), data)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

var noAnswer = regexp.MustCompile(`(?:Could not (?:connect|resolve)|Temporary failure resolving|` +
	`Unable to connect|Cannot initiate|Connection (?:failed|timed out)).*`)

// download fetches packages into a directory. If the archive is out of reach, it says why.
func (s *Runner) download(ctx context.Context, dir string, wanted []string) (why string) {
	limit := runTimeouts * s.Time
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	args := []string{"download", "-qq", "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache="}
	fetch := child.Command(limited, "apt-get", append(args, wanted...)...)
	fetch.Purpose = "download"
	fetch.Dir = dir
	fetch.Env = append(os.Environ(), "LC_ALL=C")
	fetch.WaitDelay = time.Second
	said, err := fetch.CombinedOutput()
	switch {
	case err == nil || ctx.Err() != nil:
		return ""
	case limited.Err() != nil:
		return fmt.Sprintf("apt did not finish in %s", limit)
	}
	return secret.Mask(string(noAnswer.Find(said)))
}

const purge = `installed=
for name; do
  if dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null | grep -qv not-installed; then installed="$installed $name"
  elif ! command -v dpkg >/dev/null && rpm -q --quiet "$name"; then rpm -e --nodeps "$name"; fi
done
[ -n "$installed" ] || exit 0
if apt-get -s purge $installed | grep -Eq '^Purg (puppet|openvox)'; then echo "Puppet itself needs one of:$installed"; exit 1; fi
apt-get purge -qq -y --allow-change-held-packages $installed`

// Purge removes packages from a box, with their configuration, as if they had never been there.
func (s *Runner) Purge(ctx context.Context, box *sandbox.Box, names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !packageName.MatchString(name) })
	if len(names) == 0 {
		return nil
	}
	_, err := s.shell(ctx, box, purge, names...)
	return err
}
