package ospkg

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"repair/internal/catalog"
)

// The parts of a --queryformat whose output ParseRPM reads. RPMName comes first, and any of the others may follow.
const (
	RPMName        = `package %{NAME} %{EVR}\n`
	RPMInstallTime = `installed %{INSTALLTID}\n`
	RPMRelations   = `[requires %{REQUIRENAME}\n][provides %{PROVIDENAME}\n]`
	RPMFiles       = `[file %{FILEMODES:perms}\t%{FILEFLAGS:fflags}\t%{FILEDIGESTS}\t%{FILENAMES}\n]`
)

// ParseRPM reads what `rpm --query` prints. A name can have several records, as a kernel's does.
func ParseRPM(output string) []Record {
	var records []Record
	for line := range strings.SplitSeq(output, "\n") {
		tag, rest, _ := strings.Cut(line, " ")
		switch {
		case rest == "":
		case tag == "package":
			name, version, _ := strings.Cut(rest, " ")
			records = append(records, Record{Name: name, Version: version})
		case len(records) > 0:
			records[len(records)-1].addRPMLine(tag, rest)
		}
	}
	// rpm keeps signing keys as packages.
	return slices.DeleteFunc(records, func(r Record) bool { return r.Name == "" || r.Name == "gpg-pubkey" })
}

func (r *Record) addRPMLine(tag, text string) {
	switch tag {
	case "installed":
		r.InstallTime, _ = strconv.ParseInt(text, 10, 64)
	case "requires":
		r.Depends = append(r.Depends, []string{text})
	case "provides":
		r.Provides = append(r.Provides, text)
	case "file":
		if fields := strings.SplitN(text, "\t", 4); len(fields) == 4 {
			mode, flags := fields[0], fields[1]
			r.Files = append(r.Files, File{
				Path: fields[3], Checksum: fields[2],
				Directory: strings.HasPrefix(mode, "d"), Config: strings.Contains(flags, "c"), Unshipped: strings.Contains(flags, "g"),
			})
		}
	}
}

func readRPM(ctx context.Context, root string) (*Installed, error) {
	if _, err := exec.LookPath("rpm"); err != nil {
		return nil, errors.New("found no dpkg or rpm database")
	}
	headers, err := output(ctx, "", "rpm", "--root", root, "--query", "--all", "--queryformat", RPMName+RPMRelations)
	if err != nil {
		return nil, err
	}
	return &Installed{
		Packages: describeRPMs(ParseRPM(headers)),
		listFiles: func(ctx context.Context, p *catalog.Package) error {
			listing, err := output(ctx, "", "rpm", "--root", root, "--query", "--queryformat", RPMName+RPMFiles, "--", p.Name)
			for _, r := range ParseRPM(listing) {
				addFiles(p, r.Files)
			}
			return err
		},
	}, nil
}

// describeRPMs resolves each required capability to the packages that provide it, as far as the records show them.
func describeRPMs(records []Record) map[string]catalog.Package {
	packages := map[string]catalog.Package{}
	requires, providers := map[string][]string{}, map[string][]string{}
	for _, r := range records {
		p := catalog.Package{Name: r.Name, Version: r.Version}
		for _, capability := range r.Provides {
			providers[capability] = append(providers[capability], r.Name)
			if validName(capability) && capability != r.Name {
				p.Provides = append(p.Provides, capability)
			}
		}
		requires[r.Name] = append(requires[r.Name], slices.Concat(r.Depends...)...)
		packages[r.Name] = p
	}
	for capability, names := range providers {
		providers[capability] = slices.Clip(slices.Compact(slices.Sorted(slices.Values(names))))
	}
	for name, p := range packages {
		for _, capability := range requires[name] {
			names := providers[capability]
			if len(names) == 0 && validName(capability) {
				names = []string{capability}
			}
			if !slices.Contains(names, name) {
				p.Depends = append(p.Depends, names)
			}
		}
		p.Depends = distinct(p.Depends)
		packages[name] = p
	}
	return packages
}
