package host

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const rpmTimeout = time.Minute

// The lists of dnf's and yum's versionlock plugins.
var versionLocks = []string{"/etc/dnf/plugins/versionlock.list", "/etc/yum/pluginconf.d/versionlock.list"}

type rpm struct{ dir string }

func (r rpm) databases() []string {
	var files []string
	for _, name := range []string{"rpmdb.sqlite", "Packages", "Packages.db"} {
		files = append(files, filepath.Join(r.dir, name))
	}
	return files
}

func (rpm) Marker() string { return "" }

func (r rpm) Stamp() string { return stamp(append(r.databases(), versionLocks...)...) }

func (r rpm) LastRun(ctx context.Context) Period {
	var period Period
	out, _ := Output(ctx, rpmTimeout, "rpm", "--query", "--all", "--queryformat", `%{INSTALLTID}\n`)
	for _, line := range strings.Fields(out) {
		seconds, _ := strconv.ParseInt(line, 10, 64)
		period.Start = max(period.Start, seconds*int64(time.Second))
	}
	for _, file := range r.databases() {
		period.End = max(period.End, modified(file))
	}
	return period
}

func (r rpm) Read(ctx context.Context) (map[string]Package, error) {
	const format = `P %{NAME} %{EVR}\n[N %{REQUIRENAME}\n][H %{PROVIDENAME}\n][F %{FILEDIGESTS} %{FILENAMES}\n]`
	packages := map[string]Package{}
	if stamp(r.databases()...) == "" {
		return packages, nil // A query would make a database.
	}
	out, err := Output(ctx, rpmTimeout, "rpm", "--query", "--all", "--queryformat", format)
	if err != nil {
		return nil, err
	}
	locks := "\n" + readText(versionLocks[0]) + "\n" + readText(versionLocks[1])
	var name string
	for line := range strings.Lines(out) {
		tag, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		first, second, _ := strings.Cut(rest, " ")
		if tag == "P" {
			name = strings.Clone(first)
		}
		p := packages[name]
		switch {
		case tag == "P": // Several versions of a kernel can be installed at once.
			p.Version = strings.Join(slices.Compact(slices.Sorted(slices.Values(append(strings.Fields(p.Version), second)))), " ")
			p.Hold = locked(locks, name, second)
		case tag == "N":
			p.Needs = append(p.Needs, strings.Clone(rest))
		case tag == "H":
			p.Provides = append(p.Provides, strings.Clone(rest))
		case tag == "F" && (!strings.HasPrefix(second, "/usr/") || strings.HasPrefix(second, "/usr/local/")):
			if p.Files == nil {
				p.Files = map[string]string{}
			}
			p.Files[strings.Clone(second)] = strings.Clone(first)
		}
		packages[name] = p
	}
	delete(packages, "gpg-pubkey") // rpm keeps signing keys as packages.
	return packages, nil
}

// locked looks for NAME-EPOCH:VERSION, as dnf writes it, or EPOCH:NAME-VERSION, as yum does.
func locked(locks, name, version string) bool {
	epoch, rest, found := strings.Cut(version, ":")
	if !found {
		epoch, rest = "0", version
	}
	return strings.Contains(locks, "\n"+name+"-"+epoch+":"+rest) || strings.Contains(locks, "\n"+epoch+":"+name+"-"+rest)
}

func (rpm) Owners(ctx context.Context, paths map[string]bool) map[string][]string {
	owners := map[string][]string{}
	out, _ := Output(ctx, rpmTimeout, "rpm", "--query", "--all", "--queryformat", `[%{=NAME} %{FILENAMES}\n]`)
	for line := range strings.SplitSeq(out, "\n") {
		name, path, _ := strings.Cut(line, " ")
		noteOwner(owners, paths, path, name)
	}
	return owners
}

func (rpm) Scripts(ctx context.Context, name string) string {
	out, _ := Output(ctx, rpmTimeout, "rpm", "--query", "--scripts", "--", name)
	return out
}
