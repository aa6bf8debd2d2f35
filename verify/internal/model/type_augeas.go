package model

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Augeas", rankEntry, augeasModel) }

// augeasFormat has one entry per path of the tree. Only the lens could tell what a text holds there.
var augeasFormat = &format{name: "node", unreadable: true, parse: func(text string) map[string]string {
	if key, set, ok := strings.Cut(text, "\x00"); ok {
		return map[string]string{key: set}
	}
	return nil
}}

func augeasModel(b *builder, r *Resource) *lang.Stmt {
	context := r.Text("context")
	if incl := r.Text("incl"); context == "" && incl != "" {
		context = "/files" + incl
	}
	var steps []*lang.Stmt
	var files []string
	exact := r.Param("onlyif") == nil && !r.Flag("force", false)
	isInFiles := true
	for line := range strings.Lines(strings.Join(r.Texts("changes"), "\n")) {
		verb, at, argument := augeasWords(line)
		if verb == "" {
			continue
		}
		if verb == "ins" || verb == "insert" {
			_, at, _ = augeasWords(argument)
		}
		tree, ok := strings.CutPrefix(absolute(cmp.Or(context, "/files"), at), "/files/")
		file := b.augeasFile(r, "/"+tree)
		files = append(files, file)
		isInFiles = isInFiles && ok && !strings.Contains(tree, "$") && !strings.ContainsAny(file, "*[")
		// This brings in the packages that ship it.
		b.at(file)
		// A path that counts or searches may mean another node in each run.
		exact = exact && ok && slices.Contains([]string{"set", "clear", "rm", "remove"}, verb) && !strings.ContainsAny(tree, "+*$")
		if !exact {
			continue
		}
		e := recordEntry(augeasFormat, strings.TrimPrefix("/"+tree, file))
		if verb == "rm" || verb == "remove" {
			steps = append(steps, b.keepEntryIn(file, e, ""))
		} else {
			// A node that is found by a condition cannot be made in a new file.
			if strings.Contains(tree, "[") {
				steps = append(steps, b.through(b.at(file), b.needFile))
			}
			steps = append(steps, b.keepEntryIn(file, e, e.key+"\x00"+strings.Trim(argument, `"'`)))
		}
	}
	if !exact {
		r.Confined = isInFiles
		return b.opaque("only plain set, clear and rm changes without onlyif are modelled", files...)
	}
	b.assume("Different Augeas paths lead to different nodes.")
	return lang.Do(steps...)
}

// augeasWords splits a change, minding blanks within brackets and quotes.
func augeasWords(line string) (verb, at, argument string) {
	verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	rest = strings.TrimSpace(rest)
	depth, quoted := 0, false
	for i, c := range rest {
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case depth == 0 && (c == '"' || c == '\''):
			quoted = !quoted
		case c == ' ' && depth == 0 && !quoted:
			return verb, strings.Trim(rest[:i], `"'`), strings.TrimSpace(rest[i:])
		}
	}
	return verb, strings.Trim(rest, `"'`), ""
}

// augeasFile is the part of a tree path that names the file: the first that is no directory known here.
func (b *builder) augeasFile(r *Resource, tree string) string {
	if incl := r.Text("incl"); incl != "" {
		return path.Clean(incl)
	}
	context := strings.TrimSuffix(strings.TrimPrefix(r.Text("context"), "/files"), "/")
	file, found := "", ""
	for segment := range strings.SplitSeq(tree[1:], "/") {
		file += "/" + segment
		switch {
		case b.isKnownDirectory(file) || strings.HasSuffix(file, ".d"):
		case b.layout.managed[file] || b.layout.base["files"][file] || strings.Contains(segment, ".") || file == context:
			return file
		case found == "" && !isWithin(context, file):
			found = file
		}
	}
	return cmp.Or(found, file)
}
