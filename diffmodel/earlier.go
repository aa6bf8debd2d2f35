package diffmodel

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/diff"
	"repair/internal/secret"
)

// EarlierFix is what a changed file held before the hot-fix, and the code lacks. Puppet's next run would undo that too.
type EarlierFix struct {
	// Without is the file as it would have been before the hot-fix, had it not had the earlier one.
	Without []byte
	// Certain is false where the node's cached catalog does not tell it from code that is newer than the node's last run.
	Certain bool
}

// FindEarlierFix returns nil if there is none. cached gives the catalog that the node last ran, or nil.
func FindEarlierFix(c Change, baseline Baseline, cached func() *catalog.Catalog) *EarlierFix {
	recorded := func(s *State) bool { return s != nil && s.Type == File && s.Withheld == "" }
	if !recorded(c.Before) || !recorded(c.After) {
		return nil
	}
	r := WriterOf(c, baseline.Catalog)
	if r == nil || r.Content.Unknown != "" || string(r.Content.Bytes) == string(c.Before.Content) {
		return nil
	}
	before, compiled := string(c.Before.Content), string(r.Content.Bytes)
	applied, certain := lastApplied(WriterOf(c, cached()), r, before)
	loose := LooseLines(baseline.Volatile, r.Ref())
	if !certain {
		loose = append(loose, LooseLines(baseline.StoodIn, r.Ref())...)
	}
	lines := diff.Lines(before)
	ofFix := diff.Between(lines, diff.Lines(string(c.After.Content)))
	ofCode := diff.Between(lines, diff.Lines(compiled))
	var undoing []diff.Replacement
	for _, hunk := range diff.Between(lines, diff.Lines(applied)) {
		if onlyHiddenOrLoose(lines[hunk.From:hunk.To], hunk.New, loose) {
			continue
		}
		for _, edit := range byLine(lines, hunk) {
			codeLacksIt := slices.ContainsFunc(ofCode, func(other diff.Replacement) bool { return touches(edit, other) })
			if codeLacksIt && !overruled(edit, ofFix) && !onlyHiddenOrLoose(lines[edit.From:edit.To], edit.New, loose) {
				undoing = append(undoing, edit)
			}
		}
	}
	if undoing == nil {
		return nil
	}
	return &EarlierFix{Without: []byte(strings.Join(replaced(lines, undoing), "")), Certain: certain}
}

// WriterOf returns the resource that writes all of a changed file, or nil.
func WriterOf(c Change, cat *catalog.Catalog) *catalog.Resource {
	if cat == nil {
		return nil
	}
	in := newIndex(cat)
	named := []Assessment{{Change: c}}
	useCatalogNames(named, in)
	r := in.files[cmp.Or(named[0].Change.From, named[0].Change.Name)]
	if conffile.ActionOf(r) != conffile.Writes {
		return nil
	}
	return r
}

// lastApplied returns the text that the node's last run gave a file. Where that is not known, it is the code's text.
func lastApplied(cached, compiled *catalog.Resource, before string) (text string, known bool) {
	switch {
	case cached == nil:
		return string(compiled.Content.Bytes), false
	case cached.Content.Unknown == "":
		return string(cached.Content.Bytes), true
	case cached.Content.SourceDigest == fmt.Sprintf("%x", sha256.Sum256([]byte(before))):
		return before, true
	}
	return string(compiled.Content.Bytes), cached.Content.SourceDigest == compiled.Content.Digest
}

// onlyHiddenOrLoose reports whether a catalog's lines differ from the machine's only in how they hide secrets, or from compile to compile.
func onlyHiddenOrLoose(actual, compiled, loose []string) bool {
	mine, theirs := strings.Join(actual, ""), strings.Join(compiled, "")
	// A recording gives each secret one number, so another number is another secret.
	if mine != theirs && secret.Numbered.ReplaceAllString(mine, "") == secret.Numbered.ReplaceAllString(theirs, "") {
		return false
	}
	if len(compiled) == 0 {
		// LooseLines has only its mark where other compiles add lines and remove none.
		return len(loose) > 0 && strings.Join(loose, "") == ""
	}
	var looseHere []string
	for _, line := range compiled {
		alike := func(other string) bool {
			return numbers.ReplaceAllString(other, "0") == numbers.ReplaceAllString(line, "0")
		}
		if slices.ContainsFunc(loose, alike) {
			looseHere = append(looseHere, line)
		}
	}
	if looseHere == nil && secret.HoldsForeign(mine) && !hidden.MatchString(theirs) {
		return false
	}
	return OnlyIn(mine, theirs, looseHere)
}
