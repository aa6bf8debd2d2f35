package host

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

const (
	dpkgDir   = "/var/lib/dpkg"
	aptStates = "/var/lib/apt/extended_states"
)

type dpkg struct{}

func (dpkg) Marker() string { return dpkgDir + "/updates/tmp.i" }

func (dpkg) Stamp() string { return stamp(dpkgDir+"/status", aptStates) }

func (dpkg) LastRun(context.Context) Period {
	// dpkg truncates its lock when it starts, and writes the status after its last script.
	return Period{modified(dpkgDir + "/lock"), modified(dpkgDir + "/status")}
}

func paragraphs(text string) []map[string]string {
	var all []map[string]string
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		fields, key := map[string]string{}, ""
		for line := range strings.Lines(paragraph) {
			if line[0] != ' ' {
				key, line, _ = strings.Cut(line, ":")
				fields[key] = strings.TrimSpace(line)
			} else if key == "Conffiles" {
				fields[key] += line
			}
		}
		all = append(all, fields)
	}
	return all
}

func (dpkg) Read(context.Context) (map[string]Package, error) {
	status, err := os.ReadFile(dpkgDir + "/status")
	if err != nil {
		return nil, err
	}
	all, native := paragraphs(string(status)), ""
	for _, fields := range all {
		if fields["Package"] == "dpkg" {
			native = fields["Architecture"]
		}
	}
	name := func(fields map[string]string) string {
		if arch := fields["Architecture"]; arch != native && arch != "all" && arch != "" && native != "" {
			return fields["Package"] + ":" + arch
		}
		return strings.Clone(fields["Package"])
	}
	auto := map[string]bool{}
	for _, fields := range paragraphs(readText(aptStates)) {
		auto[name(fields)] = fields["Auto-Installed"] == "1"
	}
	packages := map[string]Package{}
	for _, fields := range all {
		words := strings.Fields(fields["Status"])
		if len(words) != 3 || words[2] == "not-installed" {
			continue
		}
		p := Package{
			Hold: words[0] == "hold", Auto: auto[name(fields)], Provides: relationNames(fields["Provides"]),
			Needs: relationNames(fields["Pre-Depends"] + "," + fields["Depends"] + "," + fields["Recommends"]),
			Files: conffiles(fields["Conffiles"]),
		}
		if words[2] != "config-files" {
			p.Version = fields["Version"]
		}
		packages[name(fields)] = p
	}
	return packages, nil
}

func conffiles(field string) map[string]string {
	var files map[string]string
	for line := range strings.Lines(field) {
		line = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(line), " remove-on-upgrade"), " obsolete")
		if at := strings.LastIndexByte(line, ' '); at > 0 {
			if files == nil {
				files = map[string]string{}
			}
			files[line[:at]] = line[at+1:]
		}
	}
	return files
}

func relationNames(field string) []string {
	var names []string
	for relation := range strings.FieldsFuncSeq(field, func(r rune) bool { return r == ',' || r == '|' }) {
		if words := strings.FieldsFunc(relation, func(r rune) bool { return r == ' ' || r == '(' || r == ':' }); len(words) > 0 {
			names = append(names, words[0])
		}
	}
	return names
}

func (dpkg) Owners(_ context.Context, paths map[string]bool) map[string][]string {
	owners := map[string][]string{}
	lists, _ := filepath.Glob(dpkgDir + "/info/*.list")
	for _, list := range lists {
		name, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(list), ".list"), ":")
		for path := range strings.SplitSeq(readText(list), "\n") {
			noteOwner(owners, paths, path, name)
		}
	}
	return owners
}

// noteOwner allows for /bin and /lib being links into /usr.
func noteOwner(owners map[string][]string, paths map[string]bool, path, name string) {
	if paths[path] {
		owners[path] = append(owners[path], name)
	}
	if (strings.HasPrefix(path, "/lib") || strings.HasPrefix(path, "/bin") || strings.HasPrefix(path, "/sbin")) && paths["/usr"+path] {
		owners["/usr"+path] = append(owners["/usr"+path], name)
	}
}

func (dpkg) Scripts(_ context.Context, name string) string {
	var text strings.Builder
	for _, pattern := range []string{".p*inst", ":*.p*inst", ".p*rm", ":*.p*rm"} {
		scripts, _ := filepath.Glob(dpkgDir + "/info/" + name + pattern)
		for _, script := range scripts {
			text.WriteString(readText(script))
		}
	}
	return text.String()
}
