package conffile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"repair/internal/catalog"
)

// FileLine is a file_line resource. Its methods follow lib/puppet/provider/file_line/ruby.rb of puppetlabs-stdlib.
type FileLine struct {
	Line, Match, After          string
	HasLine, HasMatch, HasAfter bool
	Absent, MatchForAbsence     bool
	Multiple, AppendOnNoMatch   bool
	// ReplaceAll is replace_all_matches_not_matching_line.
	Replace, ReplaceAll bool
	// encoding is the one in which the provider reads the file.
	encoding string
}

// FileLineOf reads a resource's parameters, with the type's defaults.
func FileLineOf(r *catalog.Resource) FileLine {
	return FileLine{
		Line: r.Text("line"), HasLine: r.Param("line") != nil,
		Match: r.Text("match"), HasMatch: r.Param("match") != nil,
		After: r.Text("after"), HasAfter: r.Param("after") != nil,
		Absent:          r.Text("ensure") == "absent",
		MatchForAbsence: r.Flag("match_for_absence", false),
		Multiple:        r.Flag("multiple", false),
		AppendOnNoMatch: r.Flag("append_on_no_match", true),
		Replace:         r.Flag("replace", true),
		ReplaceAll:      r.Flag("replace_all_matches_not_matching_line", false),
		encoding:        cmp.Or(r.Text("encoding"), "UTF-8"),
	}
}

// Exists is the provider's exists?, given whether the file has the line and whether it has one that Match finds.
// With ReplaceAll, the line itself does not count as found.
func (f FileLine) Exists(hasLine, found bool) bool {
	switch {
	case !f.HasMatch:
		return hasLine
	case f.Absent:
		return hasLine || found && f.MatchForAbsence
	case found:
		return !f.ReplaceAll && (hasLine || !f.Replace)
	}
	return hasLine || !f.AppendOnNoMatch
}

// RemovesMatches reports whether an absent resource removes the lines that Match finds, instead of Line.
func (f FileLine) RemovesMatches() bool { return f.HasMatch && f.MatchForAbsence }

var oneBytePerCharacter = regexp.MustCompile(`(?i)^(iso-?8859-\d+|(windows-|cp)125\d|ascii-8bit|binary)$`)

// IsASCII reports whether a text reads the same in UTF-8 and in the encodings that have one byte for each character.
func IsASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// Apply returns the text after one run. known is false where the run fails, or a pattern needs Ruby.
func (f FileLine) Apply(text string) (edited string, known bool) {
	// Ruby refuses to match a pattern against text that is not in its encoding.
	matchable := utf8.ValidString(text)
	if !strings.EqualFold(f.encoding, "UTF-8") {
		// The manifest's strings are UTF-8, so beyond ASCII they never equal a line that was read in another encoding.
		if !oneBytePerCharacter.MatchString(f.encoding) || !IsASCII(f.Line+f.Match+f.After) {
			return text, false
		}
		matchable = true
	}
	if !f.HasLine && (!f.Absent || !f.RemovesMatches()) || f.HasMatch && !matchable {
		return text, false
	}
	lines := slices.Collect(strings.Lines(text))
	hasLine := slices.ContainsFunc(lines, f.isLine)
	if hasLine && !f.Absent && !f.ReplaceAll {
		return text, true
	}
	match, ok := LinePattern(f.Match)
	if !ok {
		return text, false
	}
	found := 0
	if f.HasMatch {
		found = f.count(lines, match)
	}
	switch {
	case f.Exists(hasLine, found > 0) != f.Absent:
		return text, true
	case f.Absent && !f.RemovesMatches():
		return strings.Join(slices.DeleteFunc(lines, f.isLine), ""), true
	case found > 1 && !f.Multiple:
		return text, false
	case f.Absent:
		return strings.Join(slices.DeleteFunc(lines, match), ""), true
	case !f.Replace && !f.HasMatch && len(lines) > 0:
		// The provider matches each line against a pattern that it does not have.
		return text, false
	case f.HasAfter && found == 0 && !matchable:
		return text, false
	case found == 0:
		return f.add(text, lines)
	}
	for i, line := range lines {
		if match(line) {
			lines[i] = f.Line
		}
	}
	return puts(lines), true
}

// add puts the line below those that After finds, or else at the end. With Match, only the first of them counts.
func (f FileLine) add(text string, lines []string) (edited string, known bool) {
	if !f.HasAfter {
		return puts(append(lines, f.Line)), true
	}
	after, ok := LinePattern(f.After)
	if !ok || !f.HasMatch && !f.Multiple && count(lines, after) > 1 {
		return text, false
	}
	var result []string
	added := false
	for _, line := range lines {
		result = append(result, line)
		if after(line) && (!added || !f.HasMatch) {
			result = append(result, f.Line)
			added = true
		}
	}
	if !added {
		result = append(result, f.Line)
	}
	return puts(result), true
}

func (f FileLine) isLine(line string) bool {
	return f.HasLine && strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") == f.Line
}

func (f FileLine) count(lines []string, match func(string) bool) int {
	return count(lines, func(line string) bool { return match(line) && (!f.ReplaceAll || !f.isLine(line)) })
}

var (
	rubyEscapes = strings.NewReplacer(`\\`, `\\`, `\Z`, `$`, `\h`, `[[:xdigit:]]`)
	// rubyOnly is syntax that Go accepts with another meaning: the flag m, {,n}, and && or \h within a class.
	rubyOnly = regexp.MustCompile(`\(\?[a-z-]*m|\{,\d|\[[^\]]*(&&|\\h)`)
)

// CompileRuby compiles a Ruby pattern. ok is false where only Ruby can read it.
func CompileRuby(pattern string) (compiled *regexp.Regexp, ok bool) {
	compiled, err := regexp.Compile("(?m)" + rubyEscapes.Replace(pattern))
	return compiled, err == nil && !rubyOnly.MatchString(pattern)
}

// LinePattern makes a Ruby pattern a test of one line with its line end.
func LinePattern(pattern string) (matches func(line string) bool, ok bool) {
	compiled, ok := CompileRuby(pattern)
	if !ok {
		return nil, false
	}
	return func(line string) bool {
		// Go takes the end of the text, after the newline, for the start of another line. Ruby does not.
		at := compiled.FindStringIndex(line)
		return at != nil && at[0] <= len(strings.TrimSuffix(line, "\n"))
	}, true
}
