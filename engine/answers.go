package engine

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
)

// storedRow is a resource of one node that PuppetDB would store otherwise. after is nil if it goes.
type storedRow struct {
	certname string
	storedChange
	after *catalog.Resource
	// isAlike is set where after is another node's, whose parameters may hold that one's name.
	isAlike bool
}

// plainQuery is one that asks which nodes have a resource, by its type and title.
type plainQuery struct {
	kind, title string
	fields      []string
	// ofNodes is set where the rows are nodes, and not resources.
	ofNodes bool
}

const (
	pqlEquality  = `\s*(?:type|title)\s*=\s*(?:"[^"\\]*"|'[^'\\]*')\s*`
	pqlCondition = `\{(` + pqlEquality + `(?:and` + pqlEquality + `)?)`
	pqlEnd       = `(?:order by certname\s*)?\}\s*`
)

var (
	queryOfResources = regexp.MustCompile(`^\s*resources\s*\[([\w\s,]+)\]\s*` + pqlCondition + pqlEnd + `$`)
	queryOfNodes     = regexp.MustCompile(`^\s*(?:nodes|inventory)\s*\[([\w\s,.]+)\]\s*\{\s*resources\s*` +
		pqlCondition + `\}\s*` + pqlEnd + `$`)
)

func readPlainQuery(text string) (q plainQuery, ok bool) {
	found := queryOfResources.FindStringSubmatch(text)
	if q.ofNodes = found == nil; q.ofNodes {
		found = queryOfNodes.FindStringSubmatch(text)
	}
	if found == nil {
		return q, false
	}
	q.fields = strings.Fields(strings.ReplaceAll(found[1], ",", " "))
	for _, equal := range equality.FindAllStringSubmatch(found[2], -1) {
		if equal[1] == "type" {
			q.kind = equal[2]
		} else {
			q.title = equal[2]
		}
	}
	tellsRowsApart := q.title != "" || !q.ofNodes && slices.Contains(q.fields, "title")
	return q, q.kind != "" && slices.Contains(q.fields, "certname") && tellsRowsApart
}

// with returns the query's rows once a resource is stored otherwise. It is false if they cannot be told.
func (q plainQuery) with(rows []any, stored storedRow) ([]any, bool) {
	if stored.kind != q.kind || q.title != "" && stored.title != q.title || q.ofNodes && stored.stays {
		return rows, true
	}
	field := func(row any, name string) string {
		v, _ := value.At(row, value.Path{name})
		return value.Text(v)
	}
	isOwn := func(row any) bool {
		return field(row, "certname") == stored.certname && (q.title != "" || field(row, "title") == stored.title)
	}
	at := slices.IndexFunc(rows, isOwn)
	if at < 0 {
		at = slices.IndexFunc(append(slices.Clone(rows), value.Hash{}.With("certname", "\xff")), func(row any) bool {
			return field(row, "certname") > stored.certname
		})
	}
	rows = slices.DeleteFunc(slices.Clone(rows), isOwn)
	if stored.after == nil {
		return rows, true
	}
	known := map[string]any{"certname": stored.certname, "type": stored.kind, "title": stored.title, "parameters": stored.after.Params}
	if stored.isAlike {
		delete(known, "parameters")
	}
	row := value.Hash{}
	for _, name := range q.fields {
		if known[name] == nil || q.ofNodes && name != "certname" || catalog.Tokens.MatchString(value.Text(known[name])) {
			return nil, false
		}
		row = row.With(name, known[name])
	}
	return slices.Insert(rows, min(at, len(rows)), any(row)), true
}

// newAnswers works out what PuppetDB will answer once the patch is deployed, for the queries that are plain enough.
func (t *trial) newAnswers(ctx context.Context) (answers value.Hash, err error) {
	remote, a := t.site.engine.remote, &t.attempts
	if remote.Database == nil {
		return nil, nil
	}
	slices.SortFunc(a.rows, func(x, y storedRow) int { return strings.Compare(x.certname+x.title, y.certname+y.title) })
	for _, text := range slices.Sorted(maps.Keys(a.queries)) {
		q, isKnown := readPlainQuery(text)
		// The recorded node has been compiled already.
		if !isKnown || t.site.recorded != nil && slices.Contains(t.baseline.Catalog.Queries, text) {
			continue
		}
		asked, _ := json.Marshal(text)
		raw, err := remote.Answer(ctx, asked)
		if err != nil {
			return nil, err
		}
		before, err := value.FromJSON(raw)
		if err != nil {
			return nil, err
		}
		rows, _ := before.([]any)
		for i := 0; i < len(a.rows) && isKnown; i++ {
			rows, isKnown = q.with(rows, a.rows[i])
		}
		if !isKnown {
			continue
		}
		a.answered[text] = maps.Clone(a.changed)
		if !value.Equal(rows, before) {
			answers = answers.With(text, append([]any{}, rows...))
		}
	}
	return answers, nil
}

func (a *attempts) noteRows(patched *catalog.Catalog, changes []storedChange) {
	for _, change := range changes {
		row := storedRow{certname: patched.Certname, storedChange: change, after: patched.Resource(change.kind + "[" + change.title + "]")}
		for _, exported := range patched.Exported {
			if exported.Type == change.kind && exported.Title == change.title {
				row.after = exported
			}
		}
		isKnown := func(other storedRow) bool {
			return other.certname == row.certname && other.kind == row.kind && other.title == row.title
		}
		if !slices.ContainsFunc(a.rows[max(len(a.rows)-len(changes), 0):], isKnown) {
			a.rows = append(a.rows, row)
			a.rowsOf[row.certname] = append(a.rowsOf[row.certname], row)
		}
	}
}
