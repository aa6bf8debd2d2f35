package propose

import (
	"cmp"
	"slices"

	"repair/internal/catalog"
)

// hardCoding marks the options that put a literal in place of some origins, where those take their values from data.
// None is left if a stand-in goes into them, since the literal would hold what was made up.
func (p *Proposer) hardCoding(options []Option, replaced ...*catalog.Origin) []Option {
	if len(options) == 0 {
		return nil
	}
	var data string
	seen := map[*catalog.Origin]bool{nil: true}
	for queue := slices.Clone(replaced); len(queue) > 0; queue = queue[1:] {
		o := queue[0]
		if seen[o] {
			continue
		}
		seen[o] = true
		if p.isStandIn(o) {
			return nil
		}
		data = cmp.Or(data, p.dataFileOf(o))
		queue = append(queue, o.Inputs...)
		for _, part := range o.Parts {
			queue = append(queue, part.Origin)
		}
	}
	return each(options, func(o *Option) { o.HardCodes = data })
}

func (p *Proposer) isStandIn(o *catalog.Origin) bool {
	return o.Kind == catalog.Lookup && p.catalog.StoodInFor(catalog.ForKey, o.Name) ||
		slices.ContainsFunc(o.Files, func(file string) bool { return p.catalog.StoodInFor(catalog.ForFile, file) })
}

// dataFileOf leaves out the data of someone else's module, which holds its defaults and is there to be overruled.
func (p *Proposer) dataFileOf(o *catalog.Origin) string {
	for _, level := range o.Levels {
		if slices.Contains(o.Hits, level.File) && (level.Module == "" || p.tree.Writable(level.File)) {
			return level.File
		}
	}
	if i := slices.IndexFunc(o.Files, isDataFile); i >= 0 {
		return o.Files[i]
	}
	return ""
}
