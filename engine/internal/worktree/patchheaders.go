package worktree

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const gitHeader = "diff --git "

// prefixDepth tells how many directories a patch puts before each path, such as a/ and b/, and gives the first path without them.
// isThere says whether a path exists.
func prefixDepth(text string, isThere func(path string) bool) (depth int, path string) {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	var lone string
	for i, line := range lines {
		var before, after string
		if names, ok := strings.CutPrefix(line, gitHeader); ok {
			if old, renamed := renamedFrom(lines[i+1:]); renamed {
				prefix, _, _ := strings.Cut(strings.TrimPrefix(names, `"`), old)
				return strings.Count(prefix, "/"), unquote(old)
			}
			before, after = splitNames(names)
		} else if strings.HasPrefix(line, "+++ ") && i > 0 && strings.HasPrefix(lines[i-1], "--- ") {
			before = nameOn(lines[i-1])
			after = nameOn(line)
		}
		if depth, path, ok := commonPath(before, after); ok {
			return depth, path
		}
		for _, name := range []string{before, after} {
			if lone == "" && name != "/dev/null" {
				lone = name
			}
		}
	}
	// Each file has one name, or two that are unrelated. A first directory that the repo lacks is taken for a prefix.
	if first, rest, nested := strings.Cut(lone, "/"); nested && !isThere(first) {
		return 1, rest
	}
	return 0, lone
}

// renamedFrom finds the old name, which has no prefix, among the lines that follow a git header.
func renamedFrom(lines []string) (name string, found bool) {
	for _, line := range lines {
		if strings.HasPrefix(line, gitHeader) || strings.HasPrefix(line, "@@") {
			break
		}
		for _, label := range []string{"rename from ", "copy from "} {
			if name, ok := strings.CutPrefix(line, label); ok {
				return strings.Trim(name, `"`), true
			}
		}
	}
	return "", false
}

// splitNames parts the two names of a git header, which may hold spaces but end alike.
func splitNames(names string) (before, after string) {
	for i, r := range names {
		if r != ' ' {
			continue
		}
		before = unquote(names[:i])
		after = unquote(names[i+1:])
		if _, _, ok := commonPath(before, after); ok {
			return before, after
		}
	}
	return "", ""
}

// commonPath drops directories from the start of both names until they are the same.
func commonPath(before, after string) (depth int, path string, found bool) {
	for ; before != "" && after != ""; depth++ {
		if before == after {
			return depth, after, true
		}
		_, before, _ = strings.Cut(before, "/")
		_, after, _ = strings.Cut(after, "/")
	}
	return 0, "", false
}

// nameOn reads a line that starts with --- or +++.
func nameOn(line string) string {
	name, _, _ := strings.Cut(line[len("+++ "):], "\t")
	return unquote(name)
}

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

var (
	// submoduleHunk is how git shows a submodule's commit by default, and submoduleSummary how it does with diff.submodule set.
	submoduleHunk    = regexp.MustCompile(`(?m)^@@ -[01](?:,0)? \+[01](?:,0)? @@\r?\n[-+]Subproject commit [0-9a-f]+`)
	submoduleSummary = regexp.MustCompile(`^Submodule (.+) (?:[0-9a-f]+\.{2,3}[0-9a-f]+|contains modified content)`)
)

// withoutSubmodules takes out of a patch what it says of submodules, which `git apply` skips or refuses, and names them.
func withoutSubmodules(text string) (rest string, submodules []string) {
	var kept strings.Builder
	for _, section := range sections(text) {
		if submoduleHunk.MatchString(section) {
			_, path := prefixDepth(section, func(string) bool { return false })
			submodules = append(submodules, path)
			continue
		}
		if summary := submoduleSummary.FindStringSubmatch(section); summary != nil {
			submodules = append(submodules, summary[1])
			continue
		}
		// With diff.submodule=diff, the submodule's own files follow its summary.
		_, path := prefixDepth(section, func(string) bool { return false })
		if !slices.ContainsFunc(submodules, func(submodule string) bool { return strings.HasPrefix(path, submodule+"/") }) {
			kept.WriteString(section)
		}
	}
	return kept.String(), slices.Compact(submodules)
}

// sections cuts a patch before each git header and each summary of a submodule.
func sections(text string) []string {
	var all []string
	start, end := 0, 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, gitHeader) || submoduleSummary.MatchString(line) {
			all = append(all, text[start:end])
			start = end
		}
		end += len(line)
	}
	return append(all, text[start:])
}

func holdsDiff(text string) bool {
	return strings.Contains(text, gitHeader) || strings.Contains(text, "\n+++ ")
}
