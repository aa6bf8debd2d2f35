package soak

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	kindAspect    = "type"
	contentAspect = "content"
	targetAspect  = "target"
	entryAspect   = "entry"
)

// fact names one thing that can be true of a machine: an aspect of a path, or an entry in a file of entries.
type fact struct{ path, aspect, entry string }

func (f fact) String() string { return strings.TrimSpace(f.path + " " + f.aspect + " " + f.entry) }

// view is a tree as facts. What does not exist has the value "".
type view map[fact]string

func (t tree) view() view {
	v := view{}
	for name, n := range t {
		if strings.HasSuffix(name, "shadow") {
			continue // It holds the date.
		}
		v[fact{path: name, aspect: kindAspect}] = n.kind
		v[fact{path: name, aspect: "owner"}] = fmt.Sprint(n.uid)
		v[fact{path: name, aspect: "group"}] = fmt.Sprint(n.gid)
		if n.kind == link {
			v[fact{path: name, aspect: targetAspect}] = n.data
			continue
		}
		v[fact{path: name, aspect: "mode"}] = fmt.Sprintf("%04o", n.mode)
		if !holdsEntries(name) {
			v[fact{path: name, aspect: contentAspect}] = n.data
			continue
		}
		for _, entry := range entries(name, n.data) {
			v[fact{name, entryAspect, entry}] = "present"
		}
	}
	return v
}

// holdsEntries reports the files whose providers add a header with the time, and respell and reorder lines.
func holdsEntries(name string) bool {
	return slices.Contains([]string{"hosts", "aliases", "authorized_keys", "passwd", "group"}, path.Base(name))
}

// entries begin with the kind and the name of the change that they belong to, where there is such a kind.
func entries(name, text string) (all []string) {
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		fields := strings.Split(strings.TrimSpace(line), ":")
		switch {
		case len(words) == 0 || isComment(line):
		case name == hostsFile && len(words) > 1:
			all = append(all, "host "+strings.Join(words[1:], " ")+" at "+words[0])
		case name == passwdFile:
			for i, field := range fields[1:] {
				all = append(all, fmt.Sprintf("user %s has in field %d %s", fields[0], i+2, field))
			}
		case name == groupFile:
			all = append(all, "group "+fields[0]+" "+fields[2])
			for member := range strings.FieldsFuncSeq(fields[3], func(r rune) bool { return r == ',' }) {
				all = append(all, "user "+member+" in "+fields[0])
			}
		case path.Base(name) == "authorized_keys":
			all = append(all, "authorized_key "+words[len(words)-1]+" "+strings.Join(words[:len(words)-1], " "))
		default:
			all = append(all, strings.Join(words, " "))
		}
	}
	return all
}

// differences lists the facts on which two views disagree. A path's type comes before its other aspects.
func differences(a, b view) []fact {
	all := maps.Clone(a)
	maps.Copy(all, b)
	maps.DeleteFunc(all, func(f fact, _ string) bool { return a[f] == b[f] })
	order := func(f fact) string { return strings.TrimPrefix(f.aspect, kindAspect) + f.entry }
	return slices.SortedFunc(maps.Keys(all), func(f, g fact) int {
		return cmp.Or(cmp.Compare(f.path, g.path), cmp.Compare(order(f), order(g)))
	})
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

func squeeze(line string) string { return strings.Join(strings.Fields(line), "") }

func countLines(text string) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(text) {
		counts[squeeze(line)]++
	}
	delete(counts, "")
	return counts
}

// showsEdit reports whether a text has the lines that an edit added, and lacks those that it removed.
func showsEdit(before, after, text string) bool {
	was, is, has := countLines(before), countLines(after), countLines(text)
	for line := range countLines(before + "\n" + after) {
		if is[line] > was[line] && has[line] < is[line] || is[line] < was[line] && has[line] > is[line] {
			return false
		}
	}
	return true
}

func withoutComments(text string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), isComment), "")
}

// settings lists the lines that are no comments, each with its section.
func settings(text string) (all []string) {
	section := ""
	for line := range strings.Lines(withoutComments(text)) {
		if line = squeeze(line); strings.HasPrefix(line, "[") {
			section = line
		} else if line != "" {
			all = append(all, section+line)
		}
	}
	return all
}
