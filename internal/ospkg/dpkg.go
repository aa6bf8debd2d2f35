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

// stanzas yields the paragraphs that name a package.
func stanzas(text string) iter.Seq[stanza] {
	return func(yield func(stanza) bool) {
		for paragraph := range strings.SplitSeq(text, "\n\n") {
			fields := parseStanza(paragraph)
			if fields["Package"] != "" && !yield(fields) {
				return
			}
		}
	}
}

func parseStanza(paragraph string) stanza {
	fields, from := stanza{}, 0
	for at := range len(paragraph) + 1 {
		if at == len(paragraph) || paragraph[at] == '\n' && !strings.HasPrefix(paragraph[at+1:], " ") {
			key, text, _ := strings.Cut(paragraph[from:at], ":")
			fields[key] = strings.ReplaceAll(strings.TrimLeft(text, " "), "\n ", "\n")
			from = at + 1
		}
	}
	return fields
}

// ParseDpkg reads dpkg's status file, or apt's extended_states.
func ParseDpkg(text string) []Record {
	var records []Record
	for fields := range stanzas(text) {
		records = append(records, fields.record())
	}
	return records
}

func (s stanza) record() Record {
	r := Record{
		Name: s["Package"], Version: s["Version"], Architecture: s["Architecture"], Auto: s["Auto-Installed"] == "1",
		Depends:    relations(s["Pre-Depends"] + "," + s["Depends"]),
		Recommends: relations(s["Recommends"]),
		Provides:   slices.Concat(relations(s["Provides"])...),
		Files:      conffiles(s["Conffiles"]),
	}
	if words := strings.Fields(s["Status"]); len(words) == 3 {
		r.Hold = words[0] == "hold"
		r.State = words[2]
	}
	for conflict := range strings.SplitSeq(s["Conflicts"], ",") {
		if name := strings.TrimSpace(conflict); validName(name) {
			r.Conflicts = append(r.Conflicts, name)
		}
	}
	return r
}

// conffiles reads lines of a path and a checksum, with flags after it where the file is no longer shipped.
func conffiles(field string) []File {
	var files []File
	for line := range strings.SplitSeq(field, "\n") {
		bare := strings.TrimSuffix(strings.TrimSuffix(line, " remove-on-upgrade"), " obsolete")
		if at := strings.LastIndexByte(bare, ' '); at > 0 {
			files = append(files, File{Path: bare[:at], Checksum: bare[at+1:], Config: true, Unshipped: bare != line})
		}
	}
	return files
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
		requirements = append(requirements, names)
	}
	return distinct(requirements)
}

// describeDeb leaves out the files, which dpkg lists elsewhere.
func describeDeb(r Record) catalog.Package {
	p := catalog.Package{Name: r.Name, Version: r.Version, Depends: r.Depends, Provides: r.Provides, Conflicts: r.Conflicts}
	for _, file := range r.Files {
		if !file.Unshipped {
			p.Conffiles = append(p.Conffiles, file.Path)
		}
	}
	return p
}

func readDpkg(root string) (*Installed, error) {
	status, err := os.ReadFile(filepath.Join(root, "var/lib/dpkg/status"))
	if err != nil {
		return nil, err
	}
	installed := &Installed{Packages: map[string]catalog.Package{}}
	architectures := map[string]string{}
	for _, r := range ParseDpkg(string(status)) {
		if r.State == "installed" || strings.HasPrefix(r.State, "triggers-") {
			installed.Packages[r.Name] = describeDeb(r)
			architectures[r.Name] = r.Architecture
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
		preinst, _ := os.ReadFile(info + ".preinst")
		postinst, _ := os.ReadFile(info + ".postinst")
		postrm, _ := os.ReadFile(info + ".postrm")
		p.Made = withLasting(madeBy(p, string(preinst), string(postinst), smallFilesIn(root)), string(postrm))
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
