package host

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"repair/internal/ospkg"
)

const rpmTimeout = time.Minute

type rpm struct{ dir string }

func (r rpm) databases() []string {
	var files []string
	for _, name := range []string{"rpmdb.sqlite", "Packages", "Packages.db"} {
		files = append(files, filepath.Join(r.dir, name))
	}
	return files
}

func (rpm) Name() string { return "rpm" }

func (rpm) Marker() string { return "" }

func (r rpm) Stamp() string { return stamp(r.databases()...) }

func queryAll(ctx context.Context, format string) ([]ospkg.Record, error) {
	out, err := Output(ctx, rpmTimeout, "rpm", "--query", "--all", "--queryformat", ospkg.RPMName+format)
	return ospkg.ParseRPM(out), err
}

func (r rpm) LastRun(ctx context.Context) Period {
	var period Period
	records, _ := queryAll(ctx, ospkg.RPMInstallTime)
	for _, record := range records {
		period.Start = max(period.Start, record.InstallTime*int64(time.Second))
	}
	for _, file := range r.databases() {
		period.End = max(period.End, modified(file))
	}
	return period
}

func (r rpm) Read(ctx context.Context) (map[string]Package, error) {
	if stamp(r.databases()...) == "" {
		return map[string]Package{}, nil // A query would make a database.
	}
	records, err := queryAll(ctx, ospkg.RPMRelations+ospkg.RPMFiles)
	if err != nil {
		return nil, err
	}
	return rpmPackages(records), nil
}

// rpmPackages joins the records of one name: several versions of a kernel can be installed at once.
// It copies the texts, since the listing of all files is large.
func rpmPackages(records []ospkg.Record) map[string]Package {
	packages := map[string]Package{}
	for _, r := range records {
		p := packages[r.Name]
		versions := append(strings.Fields(p.Version), strings.Clone(r.Version))
		slices.Sort(versions)
		p.Version = strings.Join(slices.Compact(versions), " ")
		for _, capability := range slices.Concat(r.Depends...) {
			p.Needs = append(p.Needs, strings.Clone(capability))
		}
		for _, capability := range r.Provides {
			p.Provides = append(p.Provides, strings.Clone(capability))
		}
		for _, file := range r.Files {
			if !strings.HasPrefix(file.Path, "/usr/") || strings.HasPrefix(file.Path, "/usr/local/") {
				p.addFile(file)
			}
		}
		packages[strings.Clone(r.Name)] = p
	}
	return packages
}

func (rpm) Owners(ctx context.Context, paths map[string]bool) map[string][]string {
	owners := map[string][]string{}
	records, _ := queryAll(ctx, ospkg.RPMFiles)
	for _, r := range records {
		for _, file := range r.Files {
			noteOwner(owners, paths, file.Path, r.Name)
		}
	}
	return owners
}

func (rpm) Scripts(ctx context.Context, name string) string {
	out, _ := Output(ctx, rpmTimeout, "rpm", "--query", "--scripts", "--", name)
	return out
}
