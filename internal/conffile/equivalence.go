package conffile

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/secret"
)

// statement is a setting or a section, as a parser reads it.
type statement struct {
	// text is equal for statements that mean the same, apart from their children.
	text     string
	children []*statement
	// key is empty unless it is a setting that may move, and that another may move past.
	key string
	// level differs between statements that only indentation puts into different sections.
	level string
	// defines are the names by which other statements could refer to it, and uses are the words in it.
	defines, uses []string
}

// document is a text as a parser reads it.
type document struct {
	statements []*statement
	comments   []string
}

// parser reads a text. ok is false if the text is not in its format.
type parser func(text string) (d document, ok bool)

// directive matches a line that parsers take for a comment, but that some program acts on.
var directive = regexp.MustCompile(
	`(?m)^[ \t]*(#(!|include|define|if|else|endif|cloud-config)|#\s+(include\s+["</]|define\s+[A-Z_]+\b)|#\d+\s+\S+\s*=|//[\w.-]+/).*`)

// Equivalent reports whether rendered means what fixed, an edit of before, does, and lists what that assumes. lenses may be nil.
func Equivalent(lenses Lenses, name, before, fixed, rendered string) (assumed []string, ok bool) {
	before = withWordsForSecrets(before)
	fixed = withWordsForSecrets(fixed)
	rendered = withWordsForSecrets(rendered)
	if matchesAny([]string{"/etc/apt/preferences", "/etc/apt/preferences.d/*"}, name) {
		// apt_preferences(5) gives these lines as the place for comments.
		before = aptExplanation.ReplaceAllString(before, "#")
		fixed = aptExplanation.ReplaceAllString(fixed, "#")
		rendered = aptExplanation.ReplaceAllString(rendered, "#")
	}
	if !slices.Equal(directive.FindAllString(fixed, -1), directive.FindAllString(rendered, -1)) {
		return nil, false
	}
	parse := parserFor(lenses, name, before, fixed, rendered)
	old, _ := parse(before)
	want, wantParses := parse(fixed)
	have, haveParses := parse(rendered)
	// A fix that changes only comments or spacing has to be reproduced exactly.
	if !wantParses || !haveParses || identical(old.statements, want.statements) {
		return nil, false
	}
	if !slices.Equal(want.comments, have.comments) {
		assumed = append(assumed, "comments in "+name+" do not change its meaning")
	}
	if !identical(want.statements, have.statements) {
		if !onlyAddedMove(old.statements, want.statements, have.statements) {
			return nil, false
		}
		assumed = append(assumed, "the order of settings in "+name+" does not matter, as each moved one is set once and stays in its section")
	}
	if len(assumed) == 0 {
		assumed = append(assumed, "spacing in "+name+" does not change its meaning")
	}
	return assumed, true
}

var aptExplanation = regexp.MustCompile(`(?m)^Explanation:`)

var hiddenSecret = regexp.MustCompile(catalog.SensitivePrefix + `[0-9a-f]+>|` + secret.AnyPlaceholder.String())

// withWordsForSecrets keeps the brackets of tokens and placeholders from being read as syntax.
func withWordsForSecrets(text string) string {
	return hiddenSecret.ReplaceAllStringFunc(text, strings.NewReplacer("<", "__", ">", "__", " ", "_", ":", "_").Replace)
}

func identical(a, b []*statement) bool {
	return slices.EqualFunc(a, b, func(x, y *statement) bool { return x.text == y.text && identical(x.children, y.children) })
}

// identity tells apart the statements of one section that have the same text.
type identity struct {
	text       string
	occurrence int
}

func identify(statements []*statement) (identities []identity, places map[identity]int) {
	places = map[identity]int{}
	seen := map[string]int{}
	for i, s := range statements {
		identities = append(identities, identity{s.text, seen[s.text]})
		places[identities[i]] = i
		seen[s.text]++
	}
	return identities, places
}

// onlyAddedMove reports whether the one difference is that added settings stand elsewhere in their section.
func onlyAddedMove(old, want, have []*statement) bool {
	if len(want) != len(have) {
		return false
	}
	_, inOld := identify(old)
	_, inHave := identify(have)
	wanted, _ := identify(want)
	places := make([]int, len(want))
	var added, placesOfOld []int
	for i, id := range wanted {
		place, kept := inHave[id]
		if !kept {
			return false
		}
		places[i] = place
		var oldChildren []*statement
		if was, existed := inOld[id]; existed {
			oldChildren = old[was].children
			placesOfOld = append(placesOfOld, place)
		} else {
			added = append(added, i)
		}
		if !onlyAddedMove(oldChildren, want[i].children, have[place].children) {
			return false
		}
	}
	for _, i := range added {
		for j := range want {
			crosses := (i < j) != (places[i] < places[j])
			if crosses && !independent(want[i], want[j]) {
				return false
			}
		}
	}
	return slices.IsSorted(placesOfOld)
}

// independent reports whether two settings neither share a key nor name each other.
func independent(a, b *statement) bool {
	names := func(s, other *statement) bool {
		return slices.ContainsFunc(other.defines, func(name string) bool { return slices.Contains(s.uses, name) })
	}
	return a.key != "" && b.key != "" && a.key != b.key && a.level == b.level && !names(a, b) && !names(b, a)
}

var (
	plainWord    = regexp.MustCompile(`\w+`)
	compoundWord = regexp.MustCompile(`[\w.-]+`)
)

// wordsOf lists the words of a text in lower case: whole, and split at dots and hyphens.
func wordsOf(text string) []string {
	text = strings.ToLower(text)
	return append(compoundWord.FindAllString(text, -1), plainWord.FindAllString(text, -1)...)
}

// IsDirective reports whether a line that looks like a comment is one that some program acts on.
func IsDirective(line string) bool { return directive.MatchString(line) }
