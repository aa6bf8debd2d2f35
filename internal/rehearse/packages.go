package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/sandbox"
)

var packageName = regexp.MustCompile(`^\w[\w.+:=~-]*$`)

// AptName is what apt has to install for a resource, with its version if that is fixed. It is "" for anything else.
func AptName(r *catalog.Resource) string {
	name, ensure := cmp.Or(r.Name, r.Title), r.Text("ensure")
	if r.Type != "Package" || r.Param("source") != nil || !slices.Contains([]string{"", "apt", "aptitude"}, r.Text("provider")) || ensure == "absent" || ensure == "purged" {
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

func aptNames(catalogs ...*catalog.Catalog) (names []string) {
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
var download = regexp.MustCompile(`(?m)^'(\w+)[^']*' (\w[\w.+-]*)_([\w.+~%-]+)_(\w+)\.deb `)

// Supply puts the packages that a box lacks into its apt cache, since it has no network. This machine's apt downloads
// them to a temporary folder. What cannot be had is left for the run to report.
func (s *Stage) Supply(ctx context.Context, box *sandbox.Box, names []string) error {
	if len(names) == 0 || s.options.Offline {
		return nil
	}
	list, err := s.Shell(ctx, box, listDownloads, names...)
	if err != nil {
		return fmt.Errorf("listing the packages to download: %w", err)
	}
	var wanted []string
	for _, parts := range download.FindAllStringSubmatch(list, -1) {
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
	fetch := exec.CommandContext(ctx, "apt-get", append([]string{"download", "-qq", "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache="}, wanted...)...)
	fetch.Dir = dir
	_ = fetch.Run()
	files, _ := filepath.Glob(dir + "/*.deb")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err = errors.Join(err, box.WriteFile("/var/cache/apt/archives/"+filepath.Base(file), data)); err != nil {
			return err
		}
	}
	return ctx.Err()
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
func (s *Stage) Purge(ctx context.Context, box *sandbox.Box, names []string) error {
	if names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !packageName.MatchString(name) }); len(names) == 0 {
		return nil
	}
	_, err := s.Shell(ctx, box, purge, names...)
	return err
}
