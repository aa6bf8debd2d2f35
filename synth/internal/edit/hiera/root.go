package hiera

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/diff"

	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

var documentEnd = regexp.MustCompile(`\n(---|\.\.\.)(\s|$)`)

func (p *pass) writeFile(wanted value.Hash) string {
	root := p.root
	switch {
	case len(wanted) == 0:
		return p.text
	case root == nil || root.value == nil || root.Kind == kindMapping && len(root.items) == 0 && !p.json:
		return p.writeFirstKeys(wanted)
	case root.Kind != kindMapping || root.odd:
		p.fail(&source.Diagnostic{
			Location: source.Location{Line: p.lineOf(root.content)},
			Summary:  "the data file is not a plain hash of keys", Remedy: "Write it as lines of the form key: value.",
		})
		return ""
	}
	plan := p.planRoot(wanted)
	if root.flow {
		return p.text[:root.content] + p.writeFlow(root, plan) + p.text[root.End:]
	}
	return p.writeBlockRoot(plan)
}

func (p *pass) writeWhole(v any) string {
	root := p.root
	hash, isHash := v.(value.Hash)
	if isHash && (root == nil || len(root.items) == 0) {
		return p.writeFile(hash)
	}
	if root != nil && !value.IsScalar(root.value) {
		if text, ok := p.inPlace(root, v, place{}, root.flow); ok {
			return p.text[:root.content] + text + p.text[root.End:]
		}
		if len(value.Texts(v)) == 0 || isHash && len(hash) == 0 {
			return p.text[:root.content] + p.inline(v, place{}, true) + p.text[root.End:]
		}
	}
	p.fail(&source.Diagnostic{Summary: "the data file would change from one kind of value to another", Remedy: "Edit it by hand."})
	return ""
}

// planRoot keeps every top-level item in its place, and puts each new key after the last one of its namespace.
func (p *pass) planRoot(wanted value.Hash) []step {
	plan := make([]step, len(p.root.items))
	lastMerge := -1
	for i, it := range p.root.items {
		plan[i] = (step{origin: i, Entry: value.Entry{Key: it.name()}, keep: true})
		if it.isMerge() {
			lastMerge = i
		}
	}
	var added value.Hash
	for _, entry := range wanted {
		it := p.root.find(entry.Key)
		if i := slices.Index(p.root.items, it); i >= 0 {
			plan[i] = step{origin: i, Entry: entry}
		} else if it == nil || !value.Equal(it.value.value, entry.Value) || len(wanted) > 1 {
			added = append(added, entry)
		}
	}
	for _, entry := range added {
		at, best := len(plan), 1
		for i, s := range plan {
			if s.origin == lastMerge && lastMerge >= 0 {
				at = len(plan)
				best = 1
			} else if shared := kinship(s.Key, entry.Key); shared >= best {
				at = i + 1
				best = shared
			}
		}
		plan = slices.Insert(plan, at, step{origin: splice.Fresh, Entry: entry})
	}
	return plan
}

// kinship says how closely two keys belong together: 0 for not at all, more for a longer common namespace.
// Profiles and roles are namespaces of unrelated classes.
func kinship(a, b string) int {
	x, y := strings.Split(a, "::"), strings.Split(b, "::")
	x = x[:len(x)-1]
	y = y[:len(y)-1]
	shared, _ := diff.CommonEnds(x, y)
	switch {
	case shared > 0 && slices.Equal(x, y):
		return 2*shared + 1
	case shared == 1 && slices.Contains([]string{"profile", "profiles", "role", "roles"}, x[0]):
		return 0
	}
	return 2 * shared
}

// separator is what goes between two top-level keys: a blank line if the file has one between keys so related.
func (p *pass) separator(before, after string) string {
	related := kinship(before, after) > 0
	blank := newTally(!related)
	var items []*item
	if p.root != nil {
		items = p.root.items
	}
	for i := 1; i < len(items); i++ {
		if kinship(items[i-1].name(), items[i].name()) > 0 == related {
			blank.see(splice.HasBlankLine(p.text[items[i-1].end:items[i].start]))
		}
	}
	if blank.best {
		return p.style.eol + p.style.eol
	}
	return p.style.eol
}

// endOfContent is the end of the document's last line that is not blank, from offset on.
func (p *pass) endOfContent(offset int) int {
	end := len(p.text)
	if marker := documentEnd.FindStringIndex(p.text[offset:]); marker != nil {
		end = offset + marker[0]
	}
	if last := len(strings.TrimRight(p.text[:end], " \t\r\n")); last > offset {
		return splice.LineEnd(p.text, last)
	}
	return offset
}

func (p *pass) writeBlockRoot(plan []step) string {
	root, column := p.root, p.column(p.root.content)
	texts := p.writeItems(root, plan)
	var out strings.Builder
	at := 0
	for j, s := range plan {
		if s.origin != splice.Fresh {
			it := root.items[s.origin]
			out.WriteString(p.text[at:it.start])
			at = it.end
		} else {
			if at == root.End && kinship(plan[j-1].Key, s.Key) == 0 {
				at = p.endOfContent(at)
				out.WriteString(p.text[root.End:at])
			}
			out.WriteString(p.separator(plan[j-1].Key, s.Key) + spaces(column))
		}
		out.WriteString(texts[j])
	}
	return out.String() + p.text[at:]
}

// writeFirstKeys fills a file that has no keys, after its comments.
func (p *pass) writeFirstKeys(wanted value.Hash) string {
	eol, head, tail := p.style.eol, "---", p.style.eol
	if strings.TrimSpace(strings.TrimPrefix(p.text, bom)) != "" {
		from := 0
		if p.root != nil && p.root.Start < p.root.End {
			from = p.root.End
		} else if marker := documentEnd.FindStringIndex("\n" + p.text); p.root != nil && marker != nil {
			from = marker[0] + len("---")
		}
		end := p.endOfContent(from)
		head = p.text[:end]
		tail = p.text[end:]
		if p.root != nil && p.root.Start < p.root.End {
			head = strings.TrimRight(p.text[:p.root.Start], " \t") + p.text[p.root.End:end]
			head = strings.TrimRight(head, "\r\n")
		}
	}
	var out strings.Builder
	out.WriteString(head)
	entries := slices.Clone(wanted)
	first := func(key string) int {
		return slices.IndexFunc(wanted, func(other value.Entry) bool { return other.Key == key || kinship(other.Key, key) > 0 })
	}
	slices.SortStableFunc(entries, func(a, b value.Entry) int { return first(a.Key) - first(b.Key) })
	for j, entry := range entries {
		if j > 0 {
			out.WriteString(p.separator(entries[j-1].Key, entry.Key))
		} else if head != "" {
			out.WriteString(eol)
		}
		out.WriteString(p.keyText(entry, 0, false) + ":" + p.afterIndicator(entry.Value, place{}, "", ""))
	}
	return out.String() + tail
}
