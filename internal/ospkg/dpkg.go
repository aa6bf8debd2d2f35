package ospkg

import (
	"context"
	"errors"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/catalog"
)

// stanza is one paragraph of a Debian control file. Continuation lines are kept, after a newline.
type stanza map[string]string

func stanzas(text string) iter.Seq[stanza] {
	return func(yield func(stanza) bool) {
		for paragraph := range strings.SplitSeq(text, "\n\n") {
			fields, from := stanza{}, 0
			for at := range len(paragraph) + 1 {
				if at == len(paragraph) || paragraph[at] == '\n' && !strings.HasPrefix(paragraph[at+1:], " ") {
					key, text, _ := strings.Cut(paragraph[from:at], ":")
					fields[key], from = strings.ReplaceAll(strings.TrimLeft(text, " "), "\n ", "\n"), at+1
				}
			}
			if fields["Package"] != "" && !yield(fields) {
				return
			}
		}
	}
}

func (s stanza) describe() catalog.Package {
	p := catalog.Package{
		Name:     s["Package"],
		Version:  s["Version"],
		Depends:  relations(s["Pre-Depends"] + "," + s["Depends"]),
		Provides: slices.Concat(relations(s["Provides"])...),
	}
	for conflict := range strings.SplitSeq(s["Conflicts"], ",") {
		if name := strings.TrimSpace(conflict); validName(name) {
			p.Conflicts = append(p.Conflicts, name)
		}
	}
	for line := range strings.SplitSeq(s["Conffiles"], "\n") {
		// A line ends in a checksum, or in a flag for a file that is no longer shipped.
		if at := strings.LastIndexByte(line, ' '); at > 0 && line[at+1:] != "obsolete" && line[at+1:] != "remove-on-upgrade" {
			p.Conffiles = append(p.Conffiles, line[:at])
		}
	}
	return p
}

// relations reads "a (>= 1) | b:any, c" as names only.
func relations(field string) [][]string {
	var requirements [][]string
	for requirement := range strings.SplitSeq(field, ",") {
		var names []string
		for alternative := range strings.SplitSeq(requirement, "|") {
			if words := strings.FieldsFunc(alternative, func(r rune) bool { return strings.ContainsRune(" \n(:", r) }); len(words) > 0 {
				names = append(names, words[0])
			}
		}
		if len(names) > 0 && !slices.ContainsFunc(requirements, func(seen []string) bool { return slices.Equal(seen, names) }) {
			requirements = append(requirements, names)
		}
	}
	return requirements
}

func readDpkg(root string) (*Installed, error) {
	status, err := os.ReadFile(filepath.Join(root, "var/lib/dpkg/status"))
	if err != nil {
		return nil, err
	}
	installed := &Installed{Packages: map[string]catalog.Package{}}
	architectures := map[string]string{}
	for fields := range stanzas(string(status)) {
		state := fields["Status"]
		if strings.HasSuffix(state, " installed") || strings.Contains(state, " triggers-") {
			installed.Packages[fields["Package"]] = fields.describe()
			architectures[fields["Package"]] = fields["Architecture"]
		}
	}
	installed.listFiles = func(_ context.Context, p *catalog.Package) error {
		info := filepath.Join(root, "var/lib/dpkg/info", p.Name)
		list, err := os.ReadFile(info + ".list")
		if errors.Is(err, os.ErrNotExist) {
			list, err = os.ReadFile(info + ":" + architectures[p.Name] + ".list")
		}
		sums, _ := os.ReadFile(info + ".md5sums")
		sortPaths(p, root, string(list), string(sums))
		return err
	}
	return installed, nil
}

// sortPaths tells directories from files, which dpkg's list does not. Only what the lists leave open is looked up on disk.
func sortPaths(p *catalog.Package, root, list, sums string) {
	isDir := map[string]bool{}
	for line := range strings.SplitSeq(sums, "\n") {
		if _, name, ok := strings.Cut(line, "  "); ok {
			isDir["/"+name] = false
		}
	}
	for _, name := range p.Conffiles {
		isDir[name] = false
	}
	names := slices.DeleteFunc(strings.Split(list, "\n"), func(name string) bool { return name == "" || name == "/." })
	for _, name := range names {
		isDir[path.Dir(name)] = true
	}
	for _, name := range names {
		dir, known := isDir[name]
		if !known {
			info, err := os.Lstat(filepath.Join(root, name))
			dir = err == nil && info.IsDir()
		}
		if dir {
			p.Directories = append(p.Directories, name)
		} else {
			p.Files = append(p.Files, name)
		}
	}
}
