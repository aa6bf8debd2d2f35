package ospkg

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"repair/internal/catalog"
)

const (
	rpmHeaders = `package %{NAME} %{EVR}\n[requires %{REQUIRENAME}\n][provides %{PROVIDENAME}\n]`
	rpmFiles   = `[%{FILEMODES:perms}\t%{FILEFLAGS:fflags}\t%{FILENAMES}\n]`
)

func readRPM(ctx context.Context, root string) (*Installed, error) {
	if _, err := exec.LookPath("rpm"); err != nil {
		return nil, errors.New("found no dpkg or rpm database")
	}
	headers, err := output(ctx, "", "rpm", "--root", root, "--query", "--all", "--queryformat", rpmHeaders)
	if err != nil {
		return nil, err
	}
	return &Installed{
		Packages: parseRPMHeaders(headers),
		listFiles: func(ctx context.Context, p *catalog.Package) error {
			files, err := output(ctx, "", "rpm", "--root", root, "--query", "--queryformat", rpmFiles, "--", p.Name)
			addRPMFiles(p, files)
			return err
		},
	}, nil
}

// parseRPMHeaders resolves each required capability to the packages that provide it, as far as the headers show them.
func parseRPMHeaders(headers string) map[string]catalog.Package {
	var all []catalog.Package
	requires, providers := map[string][]string{}, map[string][]string{}
	for line := range strings.SplitSeq(headers, "\n") {
		kind, rest, _ := strings.Cut(line, " ")
		if kind == "package" {
			name, version, _ := strings.Cut(rest, " ")
			all = append(all, catalog.Package{Name: name, Version: version})
		}
		if len(all) == 0 {
			continue
		}
		switch p := &all[len(all)-1]; kind {
		case "requires":
			requires[p.Name] = append(requires[p.Name], rest)
		case "provides":
			providers[rest] = append(providers[rest], p.Name)
			if validName(rest) && rest != p.Name {
				p.Provides = append(p.Provides, rest)
			}
		}
	}
	byName := map[string]catalog.Package{}
	for _, p := range all {
		for _, capability := range requires[p.Name] {
			names := slices.Compact(slices.Sorted(slices.Values(providers[capability])))
			if len(names) == 0 && validName(capability) {
				names = []string{capability}
			}
			seen := slices.ContainsFunc(p.Depends, func(other []string) bool { return slices.Equal(other, names) })
			if len(names) > 0 && !seen && !slices.Contains(names, p.Name) {
				p.Depends = append(p.Depends, names)
			}
		}
		// rpm keeps signing keys as packages.
		if p.Name != "gpg-pubkey" {
			byName[p.Name] = p
		}
	}
	return byName
}

func addRPMFiles(p *catalog.Package, listing string) {
	for line := range strings.SplitSeq(listing, "\n") {
		switch fields := strings.SplitN(line, "\t", 3); {
		case len(fields) < 3 || strings.Contains(fields[1], "g"): // A ghost is owned, but not installed.
		case strings.HasPrefix(fields[0], "d"):
			p.Directories = append(p.Directories, fields[2])
		default:
			p.Files = append(p.Files, fields[2])
			if strings.Contains(fields[1], "c") {
				p.Conffiles = append(p.Conffiles, fields[2])
			}
		}
	}
}

// validName keeps options, patterns and paths out of command lines and file names.
func validName(name string) bool {
	for i, r := range name {
		alphanumeric := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
		if !alphanumeric && (i == 0 || !strings.ContainsRune("+-._", r)) {
			return false
		}
	}
	return name != "" && len(name) <= 200
}
