package propose

import (
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/diff"
	"repair/internal/source"
	"repair/synth/internal/edit/manifest"
)

// Block lists the edits that put several lines in their order in place of one line, or of none: a file_line each, below the one before.
// file_line cannot add a line at the top, so there the first takes the place of the old top line, and the last brings that back.
func (p *Proposer) Block(gap diffmodel.Gap, hunk source.Edit) []Option {
	have := gap.Have
	above := diff.Lines(have[:hunk.Start])
	old, lines := diff.Lines(have[hunk.Start:hunk.End]), diff.Lines(hunk.Text)
	if hunk.End == 0 && have != "" {
		old = diff.Lines(have)[:1]
		lines = append(lines, old...)
	}
	appends := hunk.Start == len(have)
	if len(old) > 1 || len(lines) < 2 || len(lines) > mostLineResources || appends {
		return nil
	}
	replaced := strings.TrimSuffix(strings.Join(old, ""), "\n")
	managed := slices.ContainsFunc(conffile.Editors(p.catalog, gap.Name), func(r *catalog.Resource) bool { return r.Text("line") == replaced })
	if managed && replaced != "" || diffmodel.HoldsPlaceholder(replaced) {
		return nil
	}
	var chain []manifest.Declaration
	for i, line := range lines {
		line = strings.TrimSuffix(line, "\n")
		if strings.TrimSpace(line) == "" || diffmodel.HoldsPlaceholder(line) {
			return nil
		}
		d, ok := fileLine(gap.Name, have, replaced, line, above)
		if i > 0 {
			d, ok = fileLineBelow(gap.Name, have, line, strings.TrimSuffix(lines[i-1], "\n"))
		}
		if !ok {
			return nil
		}
		d.Title = p.freeTitle(d.Title, line)
		if i > 0 {
			chain[i-1].Attributes = chain[i-1].Attributes.With("before", manifest.Ref{Type: "File_line", Title: d.Title})
		}
		chain = append(chain, d)
	}
	return p.atHomes(gap, func(h home) []Option {
		var links [][]Option
		for _, d := range chain {
			links = append(links, p.declared(d, gap, h.near, h.place, LineResource, nil)[:1])
		}
		return all(links)
	})
}
