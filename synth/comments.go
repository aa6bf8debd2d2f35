package synth

import (
	"context"
	"path"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/splice"
	"repair/synth/internal/words"
)

// comment is one that the operator wrote into a file, and that Puppet will not print.
type comment struct {
	text string
	// about holds the words of the line that it explains.
	about []string
}

func (r *round) unprintedComments(p *plan) (comments []comment) {
	for _, outcome := range r.target.Check(p.catalog).Outcomes {
		e := outcome.Equivalent
		if e == nil || !slices.Contains(p.changes, outcome.Change) {
			continue
		}
		lines := diff.Lines(string(e.Fixed))
		for _, text := range words.AddedComments(string(e.Rewritten), string(e.Fixed)) {
			if r.isCommentedOut(outcome.Change, text) {
				continue
			}
			at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, text) })
			explained := words.WithoutAddedComments("", strings.Join(lines[at:], ""))
			line, _, _ := strings.Cut(strings.TrimSpace(explained), "\n")
			comments = append(comments, comment{secret.Mask(text), words.Of(line)})
		}
	}
	return comments
}

// isCommentedOut reports whether a comment is a line that the file had as a setting.
func (r *round) isCommentedOut(change, comment string) bool {
	return slices.ContainsFunc(r.Assessments, func(a diffmodel.Assessment) bool {
		return a.Change.String() == change && slices.ContainsFunc(a.Change.Parts(), func(part diffmodel.Part) bool {
			return part.Old != "" && slices.Equal(words.Of(part.Old), words.Of(comment))
		})
	})
}

// keepComments writes each such comment above the line of the patch that stands for the line that it explains.
func (r *round) keepComments(ctx context.Context, p *plan, comments []comment) error {
	tree := p.tree
	for _, c := range comments {
		tree = c.writtenIn(tree)
	}
	if tree == p.tree {
		return nil
	}
	// A line within a heredoc or a block of YAML would take the comment for text.
	t, err := r.compile(ctx, tree, catalog.Options{Graph: true})
	if t.catalog != nil && len(catalog.Diff(p.catalog, t.catalog)) == 0 {
		p.tree = tree
		p.catalog = t.catalog
	}
	return err
}

func (c comment) writtenIn(tree *code.Tree) *code.Tree {
	var best source.FileChange
	bestAt, bestScore := 0, 0
	for _, file := range tree.Patch() {
		for _, row := range diff.Rows(string(file.Old), string(file.New)) {
			own := words.Of(row.New)
			score := len(strings.Join(keep(c.about, func(word string) bool { return slices.Contains(own, word) }), ""))
			takesComments := slices.Contains([]string{".pp", ".yaml", ".yml", ".eyaml"}, path.Ext(file.Path))
			if takesComments && score > bestScore && !strings.HasPrefix(strings.TrimSpace(row.New), "#") {
				best = file
				bestAt = row.NewAt
				bestScore = score
			}
		}
	}
	isPlainText := splice.CheckText(c.text) == nil && !strings.ContainsFunc(c.text, splice.Unprintable)
	if bestScore == 0 || !isPlainText || secret.AnyPlaceholder.MatchString(c.text) {
		return tree
	}
	lines := diff.Lines(string(best.New))
	written := splice.Indentation(lines[bestAt]) + "# " + strings.TrimLeft(c.text, "#;/ \t") + splice.LineEnding(string(best.New))
	return tree.With(source.Overlay{best.Path: []byte(strings.Join(slices.Insert(lines, bestAt, written), ""))})
}
