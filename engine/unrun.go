package engine

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/source"
)

// edits are the words that a patch removes from a manifest or a template, and those that it adds, by their offsets in each text.
type edits struct {
	file           source.FileChange
	removed, added []int
}

func editsOf(file source.FileChange) *edits {
	e := &edits{file: file}
	isCode := slices.Contains([]string{".pp", ".epp", ".erb"}, path.Ext(file.Path)) || strings.Contains(file.Path, "/templates/")
	if !isCode || file.New == nil {
		return e
	}
	shift := 0
	for _, edit := range diff.Narrowest(string(file.Old), string(file.New)) {
		e.removed = append(e.removed, e.wordsIn(file.Old, edit.Span)...)
		e.added = append(e.added, e.wordsIn(file.New, source.Span{Start: edit.Start + shift, End: edit.Start + shift + len(edit.Text)})...)
		shift += len(edit.Text) - edit.Len()
	}
	return e
}

// wordsIn leaves out blanks, a manifest's lines of comment, and closing braces, which a diff may take from a neighbouring block.
func (e *edits) wordsIn(text []byte, span source.Span) (offsets []int) {
	at := span.Start
	for _, word := range diff.Tokens(string(text[span.Start:span.End])) {
		line := bytes.TrimSpace(text[bytes.LastIndexByte(text[:at], '\n')+1 : at+len(word)])
		isComment := path.Ext(e.file.Path) == ".pp" && bytes.HasPrefix(line, []byte("#"))
		if !isComment && strings.Trim(word, " \t\r\n}") != "" {
			offsets = append(offsets, at)
		}
		at += len(word)
	}
	return offsets
}

// strikeRun drops the words that one node has run.
func (e *edits) strikeRun(baseline, patched *catalog.Catalog) {
	ranIn := func(compiled *catalog.Catalog) func(int) bool {
		return func(offset int) bool {
			holds := func(block source.Span) bool { return block.Start <= offset && offset < block.End }
			return !slices.ContainsFunc(compiled.Unrun[e.file.Path], holds)
		}
	}
	e.removed = slices.DeleteFunc(e.removed, ranIn(baseline))
	e.added = slices.DeleteFunc(e.added, ranIn(patched))
}

// unrun lists the patched lines that no node has run, in files that some node reads.
func (t *trial) unrun() (places []string) {
	for _, file := range t.summary.Files {
		e := t.attempts.files[file.Path]
		if e == nil {
			continue
		}
		text, offsets := file.New, e.added
		if len(offsets) == 0 {
			text = file.Old
			offsets = e.removed
		}
		for _, offset := range offsets {
			places = append(places, source.Location{File: file.Path, Line: 1 + bytes.Count(text[:offset], []byte("\n"))}.String())
		}
	}
	return slices.Compact(places)
}
